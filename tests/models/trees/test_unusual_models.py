"""Models that only some releases make, or that lack what most models of their library have."""

import inspect

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeRegressor

import faithprop as fp
from benchmarks.drawn_trees import Fitted
from faithprop.models.trees import agreement, tree_model
from faithprop.models.trees.ensemble import compiled

TOWNS = ["Zürich", "Genève", "Bern", "東京", "Łódź"]
RANDOM = np.random.default_rng(0)
DATA = pd.DataFrame(
    {"size": RANDOM.random(150), "town": pd.Categorical(RANDOM.choice(TOWNS, 150), sorted(TOWNS))}
)
TARGET = DATA["size"] + np.array([3, 0, 4, 1, 2])[DATA["town"].cat.codes]
NUMBERS = DATA.assign(town=DATA["town"].cat.codes.astype(float))


def assert_judged(values, model, data, **options):
    assert fp.audit(values, model, data, suite="shapley", **options).ok
    values[5, :2] += [0.1, -0.1]
    assert list(fp.audit(values, model, data, suite="shapley", **options)["shapley"].rows) == [5]


def assert_read(model, data):
    fitted = Fitted(model, data, as_array=False)
    trees = tree_model(model).read(fitted.levels)
    rounding = agreement(trees, fitted.own_sums, fitted.rows, np.r_[fitted.rows, [[np.nan] * 2]])
    assert rounding.max() < 1e-4


@pytest.mark.parametrize("form", ["as fitted", "as text", "in another order", "fitted on polars"])
def test_xgboost_with_names_beyond_ascii(form):
    xgboost, data = pytest.importorskip("xgboost"), DATA
    if form == "in another order":
        data = DATA.assign(town=DATA["town"].cat.reorder_categories(TOWNS))
    if form == "fitted on polars":
        polars = pytest.importorskip("polars")
        data = polars.from_pandas(DATA.astype({"town": str})).cast({"town": polars.Enum(TOWNS)})
    model = xgboost.XGBRegressor(n_estimators=3, enable_categorical=True).fit(data, TARGET)
    values = model.get_booster().predict(
        xgboost.DMatrix(data, enable_categorical=True), pred_contribs=True
    )
    assert_judged(values, model, data.astype({"town": str}) if form == "as text" else data)


@pytest.mark.filterwarnings("ignore:.*(deprecated|not used)")
@pytest.mark.parametrize("booster", ["dart", "gbtree"])
def test_xgboost_with_dropout(booster):
    kind = pytest.importorskip("xgboost").XGBRegressor
    assert_read(kind(n_estimators=5, booster=booster, rate_drop=0.5).fit(NUMBERS, TARGET), NUMBERS)


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize("native", [False, True])
def test_gblinear_is_an_ordinary_model_with_a_margin(native):
    kind = pytest.importorskip("xgboost").XGBClassifier
    model, rows = kind(n_estimators=5, booster="gblinear").fit(NUMBERS, TARGET > 2), NUMBERS[:20]
    values = (rows - rows.mean()).to_numpy() * model.coef_
    model = model.get_booster() if native else model
    assert_judged(values, model, rows, background=rows, output="margin")


@pytest.mark.parametrize(
    ("losses", "task"),
    [
        (("RMSE", "RMSE"), "regression"),
        (("RMSE", "MAE"), "regression"),
        (("Logloss", "Logloss"), "binary"),
    ],
)
def test_a_sum_of_catboost_models(losses, task):
    catboost = pytest.importorskip("catboost")
    pool = catboost.Pool(NUMBERS, TARGET > 2 if task == "binary" else TARGET)
    options = {"iterations": 3, "depth": 2, "verbose": False, "allow_writing_files": False}
    members = [catboost.CatBoost(options | {"loss_function": loss}).fit(pool) for loss in losses]
    model = catboost.sum_models(members, weights=[0.3, 0.7])
    assert tree_model(model).task == task
    assert_judged(model.get_feature_importance(pool, type="ShapValues"), model, NUMBERS)


@pytest.mark.parametrize("data", [DATA, NUMBERS], ids=["names", "numbers"])
@pytest.mark.parametrize(
    ("kind", "options", "target"),
    [
        (DecisionTreeRegressor, {}, TARGET),
        (RandomForestRegressor, {"n_estimators": 3}, TARGET),
        (ExtraTreesClassifier, {"n_estimators": 3}, TARGET // 2),
        (HistGradientBoostingRegressor, {"max_iter": 3, "loss": "gamma"}, 1 + TARGET / 1e3),
    ],
)
def test_scikit_learns_splits_on_categories(kind, options, target, data):
    if "categorical_features" not in inspect.signature(kind).parameters:
        pytest.skip("these trees take categories from scikit-learn 1.10 on")
    seen = data["town"] != data["town"][0]
    model = kind(categorical_features=["town"], random_state=0, **options)
    assert_read(model.fit(data[seen], target[seen]), data)


def test_loops_compile_where_no_cache_can_be_kept():
    """numba finds no place for the cache of a function that has no file, as in a locked folder."""
    loop = {}
    exec(compile("def double(x): return 2 * x", "<nowhere>", "exec"), loop)
    assert compiled(loop["double"])(2) == 4
