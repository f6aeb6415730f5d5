"""The model gets the user's own rows, whatever their dtypes and wherever they were saved."""

import datetime as dt
from decimal import Decimal
from zlib import crc32

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import faithprop as fp
from faithprop.errors import UsageError
from faithprop.explainers import shapley
from tests.helpers import ROWS, loaded, words

WORDS = ["01067", "1067", "3+", "1.50", "NA", "None", "true", " a", "é", "2024-01-02"]
CODES = ["01067", "10115", "007"]
LARGE = [2**62 + 1, 2**62 + 2, -(2**53) - 1, 5]
FLOATS = [0.1, -2.5, 3.0, np.inf]
DECIMALS = [Decimal("0.10"), Decimal("2.50"), Decimal("12345678901234567.01")]
DAYS = [dt.date(2024, 1, 2), dt.date(1999, 12, 31)]
MOMENTS = [dt.datetime(2024, 3, 31, 5, 0, 0, 1), dt.datetime(1999, 12, 31)]
SPANS = [dt.timedelta(days=2), dt.timedelta(microseconds=1)]
TIMES = [dt.time(1, 2), dt.time(23, 59)]

PANDAS = [
    *[(dtype, [0, 1, 100]) for dtype in ("int8", "uint8", "int32", "int64", "Sparse[int]")],
    *[(dtype, [*FLOATS, np.nan]) for dtype in ("float16", "float32", "float64", "Sparse[float]")],
    *[(dtype, [*FLOATS, None]) for dtype in ("Float32", "Float64", "double[pyarrow]")],
    *[(dtype, [*LARGE, None]) for dtype in ("Int64", "int64[pyarrow]", object)],
    *[(dtype, [True, False, None]) for dtype in ("boolean", "bool[pyarrow]", object)],
    *[(dtype, [*WORDS, None]) for dtype in ("string", "string[pyarrow]", "category", object)],
    *[(dtype, [*CODES, None]) for dtype in (pd.ArrowDtype(pa.string()), "category", object)],
    *[(dtype, [*MOMENTS, None]) for dtype in ("datetime64[ns]", "datetime64[us, Europe/Oslo]")],
    *[(dtype, [*SPANS, None]) for dtype in ("timedelta64[ns]", "duration[us][pyarrow]")],
    *[(dtype, [*DAYS, None]) for dtype in ("date32[pyarrow]", object)],
    *[(dtype, [*DECIMALS, None]) for dtype in (pd.ArrowDtype(pa.decimal128(22, 2)), object)],
    ("int64", LARGE),
    ("uint64", [2**64 - 1, 2**64 - 2, 0]),
    ("UInt8", [0, 200, None]),
    ("bool", [True, False]),
    ("complex128", [1j, 2 + 0j]),
    ("period[M]", ["2024-01", "2023-07", None]),
    ("interval", [pd.Interval(0, 1), pd.Interval(1, 5)]),
    (pd.CategoricalDtype([30, 10, 20], ordered=True), [10, 20, None]),
    (object, ["p", "q", None, np.nan, pd.NA]),
    (object, [0.5, 2.0, None]),
    (object, [b"p", b"q", None]),
    (object, TIMES),
]
POLARS = [
    *[(name, (), [0, 1, 100, None]) for name in ("Int8", "UInt16", "Int32", "Int64")],
    *[(name, (), [*FLOATS, None]) for name in ("Float32", "Float64")],
    *[(name, (), [*WORDS, None]) for name in ("String", "Categorical")],
    ("Float64", (), [0.5, np.nan]),
    ("Int64", (), [*LARGE, None]),
    ("UInt64", (), [2**64 - 1, 2**64 - 2, None]),
    ("Boolean", (), [True, False, None]),
    ("Enum", (CODES,), [*CODES, None]),
    ("Decimal", (22, 2), [*DECIMALS, None]),
    ("Date", (), [*DAYS, None]),
    ("Time", (), [*TIMES, None]),
    ("Datetime", ("ns",), [*MOMENTS, None]),
    ("Datetime", ("us", "Europe/Oslo"), [*MOMENTS, None]),
    ("Duration", ("us",), [*SPANS, None]),
    ("Binary", (), [b"p", b"q", None]),
]
PICKS = st.lists(st.integers(0, 10), min_size=2, max_size=8)
FEW = settings(max_examples=1, database=None, derandomize=True, deadline=None)
EVERY_CELL = list(range(11))


class Exacting:
    """A wrapper of frames whose output changes with any cell, or with the type of one."""

    def predict(self, frame):
        cells = zip(*(frame[name].to_list() for name in frame.columns), strict=True)
        return [crc32(repr(row).encode()) / 2**32 for row in cells]


def picked(cells, picks):
    return [cells[pick % len(cells)] for pick in picks]


def pandas_table(kind, picks):
    dtype, cells = kind
    return pd.DataFrame({"k": pd.Series(picked(cells, picks), dtype=dtype), "n": picks})


def polars_table(kind, picks):
    polars, (name, arguments, cells) = pytest.importorskip("polars"), kind
    column = polars.Series(picked(cells, picks), dtype=getattr(polars, name)(*arguments))
    return polars.DataFrame({"k": column, "n": picks})


KINDS = [*((pandas_table, kind) for kind in PANDAS), *((polars_table, kind) for kind in POLARS)]
QUICK_KINDS = [
    pytest.param(*each, marks=[pytest.mark.thorough] if at % 5 else [])
    for at, each in enumerate(KINDS)
]


def encoding(table, *before):
    """A pipeline whose output shows which level each cell was taken for."""
    encoder = make_pipeline(*before, OneHotEncoder(handle_unknown="ignore", sparse_output=False))
    trees = ExtraTreesRegressor(4, max_features=1, random_state=0)
    pipeline = make_pipeline(make_column_transformer((encoder, ["k"])), trees)
    return pipeline.fit(table, np.arange(len(table)) ** 2)


def assert_same_outputs(model, table, source):
    dataset = loaded(model, source)
    assert len(dataset.rows) == len(table)
    np.testing.assert_allclose(dataset.outputs(dataset.rows)[:, 0], model.predict(table))


@pytest.mark.parametrize(("build", "kind"), KINDS)
@FEW
@example(picks=EVERY_CELL)
@given(picks=PICKS)
def test_a_frame_of_any_dtype_reaches_the_model_as_it_is(build, kind, picks):
    table = build(kind, picks)
    assert_same_outputs(Exacting(), table, table)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(("build", "kind"), QUICK_KINDS)
@FEW
@example(picks=EVERY_CELL)
@given(picks=PICKS)
def test_a_saved_table_gives_the_same_outputs_or_is_refused(
    tmp_path_factory, suffix, build, kind, picks
):
    table, path = build(kind, picks), tmp_path_factory.mktemp("rows") / f"rows.{suffix}"
    try:
        (getattr(table, f"write_{suffix}", None) or getattr(table, f"to_{suffix}"))(path)
        model = encoding(table)
        model.predict(table)
    except Exception:  # scikit-learn and the file formats take only some dtypes
        pytest.skip("this dtype cannot be saved, or encoded")
    refusal = None
    try:
        assert_same_outputs(model, table, path)
    except UsageError as error:
        refusal = str(error)
    assert refusal is None or "column 'k'" in refusal


@pytest.mark.parametrize("cells", [CODES, WORDS, ["1", "2"], ["p", None], ["0", "1", "2", "3+"]])
def test_a_column_of_a_csv_file_has_the_type_that_the_model_knows(tmp_path, cells):
    table = pandas_table((object, cells), EVERY_CELL)
    table.to_csv(tmp_path / "rows.csv", index=False)
    imputer = SimpleImputer(strategy="most_frequent")
    for model in (encoding(table), encoding(table, imputer)):
        assert_same_outputs(model, table, tmp_path / "rows.csv")


def test_a_level_is_known_again_with_padding_or_decomposed_accents(tmp_path):
    table = pandas_table((object, ["Köln", "Ely"]), [0, 1])
    (tmp_path / "rows.csv").write_text("k,n\nKo\u0308ln,0\n Ely ,1\n", encoding="utf-8")
    levels = loaded(encoding(table), tmp_path / "rows.csv").domain.levels
    assert list(levels[0]) == ["Ely", "Köln"]


def test_a_code_that_may_be_a_number_is_not_guessed(tmp_path):
    table = pandas_table((object, CODES), EVERY_CELL)
    table.to_csv(path := tmp_path / "rows.csv", index=False)
    with pytest.raises(UsageError, match=r"column 'k' may be text.*--categorical"):
        loaded(Exacting(), path)
    dataset = loaded(Exacting(), path, categorical=["k"])
    assert dataset.outputs(dataset.rows)[:, 0].tolist() == Exacting().predict(table)
    assert loaded(fp.Model.from_predict(lambda rows: rows[:, 0]), path).rows[0, 0] == 1067


@pytest.mark.parametrize(
    ("cells", "cause"), [(["p", 1, True], "cannot be handed"), ([[1], [2]], "holds lists")]
)
def test_a_column_that_cannot_be_rebuilt_is_refused_by_name(cells, cause):
    with pytest.raises(UsageError, match=f"column 'k' .*{cause}"):
        loaded(Exacting(), pandas_table((object, cells), EVERY_CELL))


def test_a_model_that_reads_the_index_is_refused():
    model = fp.Model.from_predict(lambda frame: frame["n"] + frame.index)
    with pytest.raises(UsageError, match="frame's index"):
        loaded(model, pd.DataFrame({"n": [1.0, 2.0]}, index=[7, 9]))


def test_a_wrapper_that_wants_arrays_gets_them():
    class Slicing:
        def predict(self, rows):
            return rows[:, 0]

    dataset = loaded(Slicing(), pd.DataFrame(ROWS, columns=list("abc")))
    assert dataset.outputs(dataset.rows)[:, 0].tolist() == ROWS[:, 0].tolist()


@pytest.mark.parametrize("suite", ["slope", "shapley"])
def test_infinities_are_judged_where_the_model_takes_them(suite):
    rows, model = ROWS[:8].copy(), fp.Model.from_predict(lambda at: np.tanh(at) @ [1, 2, 3])
    rows[[2, 5], 0] = np.inf, -np.inf
    slopes, contributions = np.cosh(rows) ** -2, np.tanh(rows)
    scores = (slopes if suite == "slope" else contributions) * [1, 2, 3]
    options = {"suite": suite, "background": np.zeros((1, 3))}
    assert fp.audit(scores, model, rows, **options).ok
    scores[5, 1] *= -1
    verdicts = fp.audit(scores, model, rows, **options).to_frame()["verdict"]
    assert np.flatnonzero(verdicts == "violated").tolist() == [5]
    refusing = fp.audit(np.ones((8, 3)), Ridge(alpha=0).fit(ROWS, ROWS.sum(axis=1)), rows)
    assert "infinite or missing values: 2 rows (2, 5)" in words(refusing)


@pytest.mark.parametrize("include_data", [pytest.param(False, marks=pytest.mark.thorough), True])
@pytest.mark.parametrize(
    "kind",
    [(object, ["p", None]), ("float64", [np.inf, -np.inf, 1]), (object, DECIMALS), (object, DAYS)],
)
def test_a_saved_case_gives_the_model_the_same_rows(tmp_path, kind, include_data):
    table, model = pandas_table(kind, [0, 1, 2]), Exacting()
    options = {"suite": "shapley", "properties": ["shapley"], "include_data": include_data}
    options |= {"examples": 2, "shrink_budget": 1}
    report = fp.check(
        lambda q: 2 * shapley(q), model=model, data=table, case_dir=tmp_path, **options
    )
    file, data = report["shapley"].counterexample.file, None if include_data else table
    assert fp.replay(file, shapley, model=model, data=data).status == "fixed"


def test_local_times_of_a_csv_file_are_not_taken_for_utc(tmp_path):
    times = pd.to_datetime(["2024-01-05 09:00", "2024-07-05 10:00", "2024-07-06 11:00"])
    table = pd.DataFrame({"at": times.tz_localize("Europe/Berlin"), "n": [1.5, 2, 3]})
    hours = fp.Model.from_predict(lambda rows: rows["at"].dt.hour)
    instants = fp.Model.from_predict(lambda rows: rows["at"].dt.tz_convert("UTC").dt.hour)
    table.to_csv(path := tmp_path / "rows.csv", index=False)
    with pytest.raises(UsageError, match="'at' has times with several UTC offsets"):
        loaded(hours, path)
    dataset = loaded(instants, path)
    assert dataset.outputs(dataset.rows)[:, 0].tolist() == [8, 8, 9]
    table[1:].to_csv(path, index=False)
    dataset = loaded(hours, path)
    assert dataset.outputs(dataset.rows)[:, 0].tolist() == [10, 11]
