"""A pipeline's scores may be of its inputs, of its transformed columns, or those summed."""

import numpy as np
import pandas as pd
import pytest
import shap
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import faithprop as fp
from benchmarks.tree_verdicts import accused
from faithprop.truth.shapley.coalitions import MaskedSamples

RANDOM = np.random.default_rng(0)
TOWNS = ["Ayr", "Bath", "Cork", "Ely"]
DATA = pd.DataFrame(
    {
        "age": RANDOM.normal(size=300),
        "town": RANDOM.choice(TOWNS, 300),
        "pay": np.where(RANDOM.random(300) < 0.2, np.nan, RANDOM.normal(size=300)),
    }
)
TARGET = DATA["age"] * DATA["town"].map(TOWNS.index) + DATA["pay"].fillna(3) * (DATA["town"] > "B")
SOURCES = np.eye(3)[[1, 1, 1, 1, 2, 0, 2]]


def encoder(**options):
    numbers = SimpleImputer(add_indicator=True)
    return make_column_transformer(
        (OneHotEncoder(), ["town"]), (numbers, ["pay", "age"]), **options
    )


def booster():
    return GradientBoostingRegressor(n_estimators=10, max_depth=4, random_state=0)


@pytest.fixture(scope="module")
def pipeline():
    return make_pipeline(encoder(), booster()).fit(DATA, TARGET)


def notes(report):
    return " ".join(report.notes)


def test_scores_of_the_transformed_columns(pipeline):
    explainer = shap.TreeExplainer(pipeline[-1])
    explanation = explainer(pipeline[0].transform(DATA))
    for given in (explanation, explainer):
        report = fp.audit(given, pipeline, DATA)
        assert report.ok
        assert "7 columns that the pipeline makes: onehotencoder__town_Ayr" in notes(report)
    explanation.values[9, :2] += [0.2, -0.2]
    assert accused(fp.audit(explanation, pipeline, DATA)) == [9]


@pytest.mark.parametrize("background", [None, pytest.param(DATA[:20], marks=pytest.mark.thorough)])
def test_summed_scores_are_judged_as_what_they_are(pipeline, background):
    rows = DATA[DATA["town"] != "Ely"]  # Its column is then constant, and still has a value.
    inner = None if background is None else pipeline[0].transform(background)
    scores = shap.TreeExplainer(pipeline[-1], inner).shap_values(pipeline[0].transform(rows))
    summed = scores @ SOURCES
    summed[9, :2] += [0.2, -0.2]
    report = fp.audit(summed, pipeline, rows, suite="shapley", background=background)
    assert accused(report) == [9]
    assert "summed over the columns" in notes(report)


def test_the_shapley_values_of_the_inputs_are_exact_too(pipeline):
    rows = DATA.assign(town=DATA["town"].map(TOWNS.index)).to_numpy()

    def predict(rows):
        frame = pd.DataFrame(rows, columns=DATA.columns)
        return pipeline.predict(frame.assign(town=np.array(TOWNS)[rows[:, 1].astype(int)]))

    scores = np.array([MaskedSamples(predict, x, rows[-9:]).enumerated() for x in rows[:12]])
    scores[9, :2] += [0.2, -0.2]
    report = fp.audit(scores, pipeline, DATA[:12], suite="shapley", background=DATA[-9:])
    assert accused(report) == [9]
    assert report["shapley"].counterexample.evidence == "proved"
    assert "summed" not in notes(report)


def test_reordered_columns_are_inferred_unless_the_scores_name_them():
    rows = DATA[["age", "pay"]].fillna(3)
    swap = make_column_transformer((StandardScaler(), ["pay", "age"]))
    pipeline = make_pipeline(swap, booster()).fit(rows, TARGET)
    scores = shap.TreeExplainer(pipeline[-1]).shap_values(swap.transform(rows))
    report = fp.audit(scores, pipeline, rows, suite="shapley")
    assert report.ok
    assert "makes: standardscaler__pay, standardscaler__age" in notes(report)
    mislabelled = fp.audit(
        pd.DataFrame(scores, columns=rows.columns), pipeline, rows, suite="shapley"
    )
    assert mislabelled["shapley"].counterexample.cause == "permuted-features"


def test_xgboost_takes_the_empty_cells_of_a_sparse_matrix_for_gaps():
    xgboost = pytest.importorskip("xgboost")
    model = xgboost.XGBRegressor(n_estimators=5, max_depth=3, n_jobs=1)
    pipeline = make_pipeline(encoder(sparse_threshold=1), model).fit(DATA, TARGET)
    sparse, explainer = pipeline[0].transform(DATA), shap.TreeExplainer(model)
    assert fp.audit(explainer.shap_values(sparse) @ SOURCES, pipeline, DATA, suite="shapley").ok
    dense = fp.audit(explainer(sparse.toarray()), pipeline, DATA)
    assert dense["shapley"].counterexample.cause == "missing-values-filled"


def test_a_step_that_mixes_columns_leaves_a_black_box():
    rows = DATA[["age", "pay"]].fillna(3).to_numpy()
    pipeline = make_pipeline(PCA(), booster()).fit(rows, TARGET)
    scores = [MaskedSamples(pipeline.predict, x, rows[-9:]).enumerated() for x in rows[:8]]
    assert fp.audit(np.array(scores), pipeline, rows[:8], suite="shapley", background=rows[-9:]).ok


def test_the_right_rows_show_the_reading_though_most_are_wrong(pipeline):
    explanation = shap.TreeExplainer(pipeline[-1])(pipeline[0].transform(DATA[:60]))
    scores = np.c_[explanation.values @ SOURCES, explanation.base_values]
    scores[15:, 0] += 1
    assert accused(fp.audit(scores, pipeline, DATA[:60], suite="shapley")) == [*range(15, 60)]


def with_scores_of_components():
    """Those of row 7 are wrong."""
    data = DATA[["age", "pay"]].dropna()[:20].reset_index(drop=True)
    model = make_pipeline(PCA(), booster()).fit(data, data["age"])
    values = shap.TreeExplainer(model[-1]).shap_values(model[0].transform(data))
    values[7] *= 2
    return model, data, pd.DataFrame(values, columns=["pca0", "pca1"])


def test_scores_of_made_columns_are_matched_by_the_datas_index_or_ids():
    model, data, scores = with_scores_of_components()
    made = pd.DataFrame(model[0].transform(data), columns=scores.columns)
    for given, rows, wrong in [
        (scores[::-1], data[::-1], 12),
        (scores[5:], data[5:][::-1], 12),
        (scores.reset_index()[::-1].reset_index(drop=True), data.reset_index(), 7),
        (scores.add_prefix("shap_").join(made), data, 7),
    ]:
        assert fp.audit(given, model, rows, suite="shapley")["shapley"].rows.tolist() == [wrong]


def test_scores_may_have_or_lack_a_row_that_the_pipeline_refuses(tmp_path):
    model, data, scores = with_scores_of_components()
    data.loc[3, "pay"] = np.nan
    data.to_parquet(file := tmp_path / "rows.parquet")
    for given, rows in [(scores, data), (scores, file), (scores.drop(3), data)]:
        report = fp.audit(given, model, rows, suite="shapley")
        assert (report.missing_rows, report["shapley"].rows.tolist()) == ([3], [7])


def test_rows_keep_their_numbers_behind_one_that_the_pipeline_refuses():
    data = DATA[["age", "pay"]].dropna()[:20].reset_index(drop=True)
    model = make_pipeline(PCA(), booster()).fit(data, data["age"])
    data.loc[3, "pay"] = np.nan
    report = fp.audit(shap.TreeExplainer(model[-1]), model, data)
    assert (report.missing_rows, len(report.to_frame())) == ([3], 20)


def test_a_check_and_its_saved_case_count_a_row_that_the_pipeline_refuses(tmp_path):
    data = DATA[["age", "pay"]].dropna()[:20].reset_index(drop=True)
    model = make_pipeline(PCA(), booster()).fit(data, data["age"])
    data.loc[0, "pay"] = np.nan
    doubled = shap.TreeExplainer(model[-1])
    doubled.model.values *= 2
    report = fp.check(doubled, model=model, data=data, examples=3, case_dir=tmp_path)
    example = report["shapley"].counterexample
    assert example.origin == "row 1 of the data"
    np.testing.assert_allclose(example.x, model[0].transform(data[1:2])[0])
    assert "missing values: row 0" in notes(report)
    assert fp.replay(example.file, doubled, model=model, data=data).status == "still violated"


def test_each_rows_class_behind_one_that_the_pipeline_refuses():
    data = DATA[["age", "pay"]].dropna()[:20].reset_index(drop=True)
    labels = np.arange(20) % 2
    model = make_pipeline(PCA(), DecisionTreeClassifier(max_depth=2)).fit(data, labels)
    data.loc[3, "pay"] = np.nan
    report = fp.audit(shap.TreeExplainer(model[-1]), model, data, label=labels)
    assert (report.ok, report.missing_rows) == (True, [3])


@pytest.mark.filterwarnings("ignore:invalid value")  # shap's, for a missing value
@pytest.mark.parametrize("groups", [[0, 1, 0], [0, 0, 1]])
def test_reference_values_of_groups_can_be_plotted(pipeline, groups):
    from matplotlib import pyplot

    data, options = DATA[:12], {"groups": groups, "background": DATA[:4]}
    values = fp.reference_values(pipeline, data, **options)
    age, town, pay = data.iloc[0]
    first = [age + pay, town] if groups[1] else [f"{age:g}, {town}", pay]
    assert values.data[0].tolist() == first
    for name in values.feature_names:
        shap.plots.scatter(values[:, name], show=False)
    pyplot.close("all")
    assert fp.audit(values, pipeline, data, **options).ok
