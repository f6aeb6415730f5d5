"""Tree models, data and explanations in the forms that teams have them."""

from contextlib import ExitStack

import joblib
import numpy as np
import pandas as pd
import pytest
import shap
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.tree import DecisionTreeClassifier
from typer.testing import CliRunner

import faithprop as fp
from benchmarks.drawn_trees import LIBRARIES, drawn_data
from benchmarks.tree_verdicts import accused, outcomes
from faithprop.cli import app
from faithprop.errors import UsageError
from faithprop.models.trees import tree_model
from faithprop.models.trees.symmetric import upside_down
from faithprop.truth.shapley.trees import TreeTruth

xgboost, lightgbm, catboost = map(pytest.importorskip, ["xgboost", "lightgbm", "catboost"])

DATA, TARGET = drawn_data(np.random.default_rng(0), gaps=True, towns=True, gaps_in_towns=False)
NUMBERS = DATA.drop(columns=["town", "seconds"])
QUIET = {"verbose": False, "allow_writing_files": False, "thread_count": 1}


def with_xgboost(data):
    model = xgboost.XGBClassifier(n_estimators=5, n_jobs=1, enable_categorical=True)
    matrix = xgboost.DMatrix(data, enable_categorical=True)
    return model.fit(data, TARGET > 1), model.get_booster().predict(matrix, pred_contribs=True)


def with_lightgbm(data):
    model = lightgbm.LGBMRegressor(n_estimators=5, n_jobs=1, verbose=-1, min_data_per_group=5)
    return model.fit(data, TARGET).booster_, model.predict(data, pred_contrib=True)


def with_catboost(data):
    towns = ["town"] if "town" in data else None
    model = catboost.CatBoostClassifier(5, depth=3, max_ctr_complexity=1, **QUIET)
    pool = catboost.Pool(data, TARGET > 1, cat_features=towns)
    return model.fit(pool), model.get_feature_importance(pool, type="ShapValues")


@pytest.mark.parametrize("library", LIBRARIES)
def test_right_values_pass_and_a_small_move_is_caught_in_its_row(library, run_seed):
    seed = 3 * run_seed + list(LIBRARIES).index(library)
    assert {outcome for _, outcome in outcomes(library, seed)} <= {"right", "all zero"}


@pytest.mark.parametrize(
    ("fit", "name", "town"),
    [
        (with_xgboost, "model.json", DATA["town"]),
        (with_lightgbm, "model.txt", DATA["town"]),
        (with_lightgbm, "model.txt", (DATA["town"].cat.codes * 10).astype("category")),
        (with_lightgbm, "model.txt", DATA["town"].cat.as_ordered()),
        (with_catboost, "model.cbm", DATA["town"].astype(str)),
        (with_catboost, "model.cbm", DATA["town"].cat.codes.astype(int)),
    ],
)
def test_a_librarys_own_file_and_a_csv_that_has_lost_its_dtypes(fit, name, town, tmp_path):
    data = DATA.assign(town=town)
    model, values = fit(data)
    values[5, 1:3] += [0.1, -0.1]
    model.save_model(str(tmp_path / name))
    data.astype({"single": float}).to_csv(tmp_path / "data.csv", index=False)
    pd.DataFrame(values, columns=[*data, "base"]).to_csv(tmp_path / "scores.csv", index=False)
    files = {"--model": name, "--data": "data.csv", "--scores": "scores.csv", "--rows": "rows.csv"}
    flags = [word for flag, file in files.items() for word in (flag, str(tmp_path / file))]
    result = CliRunner().invoke(app, ["audit", "--suite", "shapley", *flags])
    assert result.exit_code == 1, result.output
    assert "239 held, 1 violated" in result.output


def test_a_level_that_xgboost_never_saw_is_named():
    model, values = with_xgboost(DATA)
    with pytest.raises(UsageError, match="'town' has the level “York”"):
        fp.audit(values, model, DATA.assign(town="York"), suite="shapley")


@pytest.mark.parametrize("fit", [with_xgboost, with_lightgbm])
def test_booleans_nullable_dtypes_and_levels_in_another_order(fit):
    data = DATA.assign(big=DATA["single"] > 0).astype({"sparse": "Int64", "plain": "Float64"})
    model, values = fit(data)
    resorted = data.assign(town=data["town"].cat.reorder_categories(sorted(set(data["town"]))))
    assert fp.audit(values, model, resorted, suite="shapley").ok


def test_a_polars_frame():
    polars = pytest.importorskip("polars")
    frame = polars.from_pandas(DATA.astype({"town": str})).cast({"town": polars.Categorical})
    model, values = with_xgboost(DATA)
    assert fp.audit(values, model, frame, suite="shapley").ok


def test_either_order_of_a_symmetric_trees_levels_is_accepted_but_not_both_at_once():
    model, own = with_catboost(NUMBERS)
    trees, rows = tree_model(model).read({}), NUMBERS.to_numpy(float)
    assert upside_down(trees)(rows) == pytest.approx(trees(rows))
    other = np.c_[TreeTruth(upside_down(trees)).values(rows), own[:, -1]]
    report = fp.audit(other, model, NUMBERS, suite="shapley")
    assert report.ok
    assert "first split at its root" in " ".join(report.notes)
    assert not fp.audit(np.r_[own[:120], other[120:]], model, NUMBERS, suite="shapley").ok


def test_reason_codes_as_names_and_values():
    model, values = with_lightgbm(DATA)
    ranked = np.argsort(-np.abs(values[:, :-1]))
    codes = pd.DataFrame()
    for rank, features in enumerate(ranked.T[:2]):
        codes[f"reason {rank}"] = DATA.columns[features]
        codes[f"impact {rank}"] = values[np.arange(len(values)), features]
    assert fp.audit(codes, model, DATA, suite="shapley").ok
    third = ranked[3, 2]
    codes.loc[3, ["reason 1", "impact 1"]] = DATA.columns[third], values[3, third]
    assert accused(fp.audit(codes, model, DATA, suite="shapley")) == [3]
    codes.loc[3, "reason 1"] = "twon"
    with pytest.raises(UsageError, match="Did you mean 'town'"):
        fp.audit(codes, model, DATA, suite="shapley")


def test_an_explanation_of_other_rows_says_so():
    model, _ = with_lightgbm(NUMBERS)
    explanation = shap.TreeExplainer(model)(NUMBERS)
    assert "other rows" not in " ".join(fp.audit(explanation, model, NUMBERS).notes)
    with pytest.raises(UsageError, match="in row 0 it has another plain"):
        fp.audit(explanation, model, NUMBERS[::-1])
    explanation.data = None
    report = fp.audit(explanation, model, NUMBERS[::-1])
    assert report["shapley"].counterexample.cause == "rows-misaligned"


def test_a_weighted_background_is_the_explainers_own():
    rows = NUMBERS.fillna(0).to_numpy(float)
    model = RandomForestRegressor(3, max_depth=4, random_state=0).fit(rows, TARGET)
    summary = shap.kmeans(rows, 4)
    assert fp.audit(shap.KernelExplainer(model.predict, summary), model, rows[:6]).ok
    linked = shap.KernelExplainer(lambda at: 0.5 + model.predict(at) / 99, summary, link="logit")
    with pytest.raises(UsageError, match="applies its link after averaging"):
        fp.audit(linked, model, rows[:6])


def test_the_features_that_no_tree_asks_about_are_known_to_be_ignored():
    data = NUMBERS.assign(constant=1.0)
    model = fp.Model.from_sklearn(with_lightgbm(data)[0]).confirmed_on(data.to_numpy(float))
    assert model.ignored.tolist() == [False] * 4 + [True]


def test_the_built_in_tree_shap_says_what_it_does_not_take():
    rows = NUMBERS.fillna(0)[:40]
    model = catboost.CatBoostClassifier(2, depth=2, **QUIET).fit(rows, np.arange(40) % 3)
    options = {"suite": "shapley", "output": "margin", "properties": ["shapley"]}

    def explain(q):
        return fp.explainers.shap(q, algorithm="tree")

    assert "only one output" in str(fp.audit(explain, model, rows[:3], **options))
    model = lightgbm.LGBMClassifier(n_estimators=2, min_child_samples=2, verbose=-1, n_jobs=1)
    model.fit(rows, np.arange(40) % 3)
    assert fp.audit(explain, model, rows[:3], background=rows[3:], **options).ok


def test_a_sparse_matrix_as_data():
    rows = sparse.csr_matrix(NUMBERS.fillna(0).to_numpy(float))
    model = xgboost.XGBRegressor(n_estimators=5, n_jobs=1).fit(rows, TARGET)
    assert fp.audit(shap.TreeExplainer(model)(rows), model, rows).ok
    with pytest.raises(UsageError, match="give a DataFrame or an array, not a DMatrix"):
        fp.audit(np.zeros(rows.shape), model, xgboost.DMatrix(rows))


def test_a_search_stands_for_its_best_estimator():
    search = GridSearchCV(RandomForestRegressor(2, random_state=0), {"max_depth": [2]}, cv=2)
    search.fit(NUMBERS, TARGET)
    assert fp.audit(shap.TreeExplainer(search.best_estimator_)(NUMBERS), search, NUMBERS).ok


def test_an_objective_of_the_users_own():
    def squared(labels, margins):
        return margins - labels, np.ones(len(labels))

    model = lightgbm.LGBMClassifier(n_estimators=3, objective=squared, n_jobs=1, verbose=-1)
    values = model.fit(NUMBERS, TARGET > 1).booster_.predict(NUMBERS, pred_contrib=True)
    assert fp.audit(values, model, NUMBERS, suite="shapley").ok


@pytest.mark.thorough
@pytest.mark.parametrize("backend", ["loky", "dask"])
def test_workers_change_nothing(backend):
    rows = pd.concat([DATA] * 40, ignore_index=True)
    model, values = with_lightgbm(DATA)
    values = np.tile(values, (40, 1))
    values[[5, 9000], :2] += [0.1, -0.1]
    with ExitStack() as stack:
        if backend == "dask":
            cluster = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": None}
            stack.enter_context(pytest.importorskip("distributed").Client(**cluster))
        stack.enter_context(joblib.parallel_config(backend=backend))
        assert accused(fp.audit(values, model, rows, suite="shapley", jobs=2)) == [5, 9000]


@pytest.mark.parametrize("wrapper", [FixedThresholdClassifier, TunedThresholdClassifierCV])
def test_a_decision_threshold_stands_for_the_estimator_inside(wrapper):
    rows, claim = np.random.default_rng(0).normal(size=(60, 3)), {"game": "tree-paths"}
    model = wrapper(DecisionTreeClassifier(max_depth=3)).fit(rows, rows.sum(axis=1) > 0)
    values = fp.reference_values(model.estimator_, rows, **claim).values
    values[7] += [0.01, -0.01, 0]
    result = fp.audit(values, model, rows, suite="shapley", **claim)["shapley"]
    assert (result.rows.tolist(), result.counterexample.evidence) == ([7], "proved")
