"""Data that is read in batches gets the report that it gets in memory."""

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

import faithprop as fp
from faithprop.data import columns
from faithprop.data.tables.sources import Dask
from faithprop.errors import UsageError

ROWS, RARE, WRONG = 17_000, 16_002, [3, 9_001, 16_999]
RANDOM = np.random.default_rng(0)
DATA = pd.DataFrame(RANDOM.normal(size=(ROWS, 2)), columns=["a", "b"])
DATA["town"] = np.where(DATA.index == RARE, "Ayr", RANDOM.choice(["Ely", "Rye"], ROWS))
DATA.loc[16_004, "b"] = np.nan
TARGET = DATA.a + (DATA.town == "Ely") + 99 * (DATA.town == "Ayr") + DATA.b.fillna(-50)
LOANS = pd.Series(np.arange(ROWS) * 7, name="loan")
CLAIM = {"suite": "shapley", "game": "tree-paths"}


def fitted(last, rows=DATA):
    steps = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    return make_pipeline(steps, last).fit(rows, TARGET[rows.index])


MODEL = fitted(DecisionTreeRegressor(max_leaf_nodes=12, random_state=0))


@pytest.fixture(autouse=True)
def _short_batches(monkeypatch):
    monkeypatch.setattr("faithprop.data.batches.BATCH_CELLS", 1)


@pytest.fixture(scope="module")
def scores():
    values = pd.DataFrame(fp.reference_values(MODEL, DATA, **CLAIM).values, columns=DATA.columns)
    values.loc[WRONG, "a"] += [0.5, 2, 1]
    return values


@pytest.fixture(scope="module")
def in_memory(scores):
    return fp.audit(scores, MODEL, DATA, **CLAIM)


def folder(table, path, files=3):
    path.mkdir()
    (path / "_SUCCESS").touch()
    for at, rows in enumerate(np.array_split(np.arange(len(table)), files)):
        table.iloc[rows].to_parquet(path / f"{at}.parquet", index=False, row_group_size=4000)
    return path


def lazy(table, _):
    return pytest.importorskip("polars").from_pandas(table).lazy()


def partitioned(table, _):
    return pytest.importorskip("dask.dataframe").from_pandas(table, npartitions=table.shape[1] + 1)


def assert_alike(report, expected):
    pd.testing.assert_frame_equal(report.to_frame(), expected.to_frame())
    found, wanted = (each.to_dict() | {"run": None} for each in (report, expected))
    inputs, others = (each["explainers"].popitem()[1] for each in (found, wanted))
    assert "batches" in inputs["inputs"]["data"]["description"]
    for each in (inputs, others):
        each["inputs"] = [each["inputs"][name] for name in ("model", "background")]
    assert (found, inputs) == (wanted, others)


@pytest.mark.parametrize("form", [folder, lazy, partitioned])
def test_each_kind_of_table_with_a_level_and_a_gap_in_a_late_row(form, scores, in_memory, tmp_path):
    assert RARE not in in_memory["shapley"].rows
    assert in_memory["shapley"].rows.tolist() == WRONG
    report = fp.audit(form(scores, tmp_path / "s"), MODEL, form(DATA, tmp_path / "x"), **CLAIM)
    assert_alike(report, in_memory)


def test_shuffled_scores_for_some_ids_of_which_most_are_wrong(scores, tmp_path):
    some = scores.assign(loan=LOANS, b=scores.b * 1.1).sample(frac=0.9, random_state=0)
    data, options = DATA.assign(loan=LOANS), {"id": "loan", **CLAIM}
    report = fp.audit(
        folder(some, tmp_path / "s", 2), MODEL, folder(data, tmp_path / "x"), **options
    )
    assert report["shapley"].violated > 10_000
    assert len(report.dataset.rows) < 2_000
    assert_alike(report, fp.audit(some, MODEL, data, **options))


@pytest.mark.parametrize("form", [lazy, partitioned])
def test_ids_join_scores_of_each_kind_from_another_order(form, scores, tmp_path):
    backwards = form(scores.assign(loan=LOANS)[::-1].reset_index(drop=True), None)
    data = folder(DATA.assign(loan=LOANS), tmp_path / "x")
    assert fp.audit(backwards, MODEL, data, id="loan", **CLAIM)["shapley"].rows.tolist() == WRONG


def test_slopes_and_a_row_that_the_model_refuses(tmp_path):
    model = fitted(LinearRegression(), DATA.dropna())
    slopes = np.tile([*model[-1].coef_[-2:], 0], (ROWS, 1))
    slopes[WRONG, 0] *= -1
    report = fp.audit(slopes, model, folder(DATA, tmp_path / "x"))
    assert (report["qualitative"].rows.tolist(), report.missing_rows) == (WRONG, [16_004])
    assert report.to_frame().verdict.equals(fp.audit(slopes, model, DATA).to_frame().verdict)


def test_a_shap_explainer_of_a_pipelines_last_step(tmp_path):
    explainer = pytest.importorskip("shap").TreeExplainer(MODEL[-1])
    report = fp.audit(explainer, MODEL, folder(DATA, tmp_path / "x"))
    assert (report.ok, report["shapley"].held) == (True, ROWS)


def test_workers_read_their_own_partitions(scores, in_memory, monkeypatch):
    distributed, read_here, chunks = pytest.importorskip("distributed"), [], Dask.chunks
    monkeypatch.setattr(Dask, "chunks", lambda *own: read_here.append(own) or chunks(*own))
    cluster = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": None}
    data = partitioned(DATA, None)
    with distributed.Client(**cluster, threads_per_worker=2), joblib.parallel_config("dask"):
        assert_alike(fp.audit(scores, MODEL, data, jobs=-1, **CLAIM), in_memory)
    # Only the first rows and the sample are read here.
    assert [part for _, part in read_here if part] == [1, 2, 3]


def test_hive_partitions_become_columns(tmp_path):
    table = pd.DataFrame({"a": [1.0, 2, 3], "year": [2020, 2020, 2021], "zip": ["01", "10", "10"]})
    table.to_parquet(tmp_path, partition_cols=["year", "zip"])
    assert columns.opened(tmp_path).to_dict("list") == table.to_dict("list")


def test_a_folder_must_be_one_table(tmp_path):
    with pytest.raises(UsageError, match="holds no Parquet file"):
        columns.opened(tmp_path)
    DATA[:2].to_parquet(tmp_path / "0.parquet")
    DATA[:2].drop(columns="b").to_parquet(tmp_path / "1.parquet")
    with pytest.raises(UsageError, match=r"only one of .* has 'b'"):
        columns.opened(tmp_path)


@pytest.mark.parametrize("form", [folder, lazy, partitioned])
def test_other_commands_read_them_whole(form, tmp_path):
    values = fp.reference_values(MODEL, form(DATA[:9], tmp_path / "x")).values
    assert np.array_equal(values, fp.reference_values(MODEL, DATA[:9]).values)


@pytest.mark.parametrize("row", [16_003, 16_004])
def test_a_level_that_the_model_never_saw_is_named_with_its_row(row, scores, tmp_path):
    data = DATA.assign(town=DATA.town.mask(DATA.index == row, "Bath"), loan=LOANS)
    some = scores.assign(loan=LOANS)[16_000:]
    for table, given in ((folder(data, tmp_path / "x"), scores), (data, scores), (data, some)):
        with pytest.raises(UsageError, match=f"refuses row {row} of the data for its town, “Bath”"):
            fp.audit(given, MODEL, table, id="loan", **CLAIM)


def test_an_error_in_a_late_batch_names_the_tables_own_row(scores, tmp_path):
    data = folder(DATA.assign(e=np.where(DATA.index == 16_001, np.nan, 0)), tmp_path / "x")
    with pytest.raises(UsageError, match=r"^the offset of row 16001 is missing"):
        fp.audit(scores, MODEL, data, offset="e", **CLAIM)
    data = folder(DATA.assign(a=DATA.a.mask(DATA.index == 16_001, 99)), tmp_path / "y")
    with pytest.raises(UsageError, match=r"^row 16001 has a = .* outside its declared bounds"):
        fp.audit(scores, MODEL, data, bounds={"a": (-9, 9)}, **CLAIM)


def test_an_offset_that_is_the_same_throughout_a_batch(tmp_path):
    model = LinearRegression().fit(DATA[["a"]], TARGET)
    scores = (DATA[["a"]] * model.coef_).assign(base=model.intercept_)
    data = folder(DATA[["a"]].assign(term=np.where(DATA.index < 12_000, 1.0, 3)), tmp_path / "x")
    assert fp.audit(scores, model, data, suite="shapley", background=0, offset="term").ok


@pytest.mark.parametrize("form", [lazy, partitioned])
def test_a_lazy_frame_whose_order_changes_is_refused(form, scores):
    frame = form(DATA, None)
    if form is lazy:
        frame = frame.map_batches(lambda part: part.sample(fraction=1, shuffle=True))
    else:
        frame = frame.map_partitions(lambda part: part.sample(frac=1), meta=frame)
    with pytest.raises(UsageError, match="other rows each time"):
        fp.audit(scores, MODEL, frame, **CLAIM)


def test_ids_in_an_index_are_read_in_batches(scores, tmp_path):
    data = DATA.set_axis(pd.RangeIndex(5, 5 + 7 * ROWS, 7, name="loan"))
    (tmp_path / "x").mkdir()
    for at, part in enumerate((data[:9_000], data[9_000:])):
        part.to_parquet(tmp_path / f"x/{at}.parquet", row_group_size=4000)
    for whole, rows in ((tmp_path / "x", ROWS), (tmp_path / "x/0.parquet", 9_000)):
        assert columns.opened(whole).loan.tolist() == data.index[:rows].tolist()
    some = scores.set_axis(data.index)[::-3]
    report = fp.audit(some, MODEL, tmp_path / "x", id="loan", **CLAIM)
    assert report["shapley"].rows.tolist() == [9_001, 16_999]
    assert len(report.dataset.rows) < 2_000


def test_slow_true_values_are_not_sought_for_every_row_if_nothing_fits(tmp_path):
    model, data = fp.Model.from_predict(lambda x: np.sin(x).prod(axis=1)), DATA[["a", "b"]].dropna()
    report = fp.audit(data.to_numpy(), model, folder(data, tmp_path / "x"), suite="shapley")
    assert (report.exit_code, report["shapley"].undecided) == (2, 64)
    assert "stopped after 64 rows" in report.notes[-1]


def test_unnamed_ids_whose_order_differs_only_after_the_first_rows(scores, tmp_path):
    data = folder(DATA.assign(loan=LOANS), tmp_path / "x")
    later = scores.assign(loan=LOANS).iloc[np.r_[:2000, 9000:ROWS, 2000:9000]]
    report = fp.audit(folder(later, tmp_path / "s"), MODEL, data, **CLAIM)
    assert report["shapley"].rows.tolist() == WRONG
