"""Banzhaf, interaction and Saabas values against those that other libraries compute."""

from inspect import signature

import numpy as np
import pytest
import shap
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor

from faithprop.models.trees import tree_model
from faithprop.truth.shapley.trees import TreeTruth

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 5)).astype(np.float32).astype(np.float64)
Y = X[:, 0] * X[:, 1] + X[:, 2] * (X[:, 3] > 0) + RANDOM.normal(size=300) / 3
WEIGHTS = RANDOM.uniform(0.2, 3, 300)
ROWS = X[:6]


def fit(model):
    return model.fit(X, Y, sample_weight=WEIGHTS)


def assert_equal(theirs, model, index, background=None):
    ours = TreeTruth(tree_model(model).read({}), background, index=index).values(ROWS)
    assert np.reshape(theirs, ours.shape) == pytest.approx(ours, abs=1e-5 * np.abs(ours).max())


@pytest.mark.parametrize("kind", [RandomForestRegressor, GradientBoostingRegressor])
def test_shap(kind):
    model = fit(kind(n_estimators=3, max_depth=5, random_state=0))
    explainer = shap.TreeExplainer(model)
    assert_equal(explainer.shap_interaction_values(ROWS), model, "interactions")
    assert_equal(explainer.shap_values(ROWS, approximate=True), model, "saabas")


def test_xgboost():
    xgboost = pytest.importorskip("xgboost")
    model = fit(xgboost.XGBRegressor(n_estimators=4, max_depth=4, n_jobs=1))
    booster, rows = model.get_booster(), xgboost.DMatrix(ROWS)
    assert_equal(booster.predict(rows, pred_interactions=True)[:, :-1, :-1], model, "interactions")
    approximate = booster.predict(rows, pred_contribs=True, approx_contribs=True)
    assert_equal(approximate[:, :-1], model, "saabas")


def test_catboost():
    catboost = pytest.importorskip("catboost")
    quiet = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
    model, rows = fit(catboost.CatBoostRegressor(4, depth=4, **quiet)), catboost.Pool(ROWS)
    matrices = model.get_feature_importance(rows, type="ShapInteractionValues")
    assert_equal(matrices[:, :-1, :-1], model, "interactions")
    approximate = model.get_feature_importance(rows, "ShapValues", shap_calc_type="Approximate")
    assert_equal(approximate[:, :-1], model, "saabas")


@pytest.mark.parametrize("background", [None, X[100:120]], ids=["paths", "background"])
def test_shapiq(background):
    shapiq = pytest.importorskip("shapiq")
    if "reference_dataset" not in signature(shapiq.TreeExplainer.__init__).parameters:
        pytest.skip("this shapiq has no Banzhaf values of trees, and takes no background")
    model = fit(RandomForestRegressor(3, max_depth=5, random_state=0))
    game = {} if background is None else {"mode": "interventional", "reference_dataset": background}

    def explained(index, order):
        return map(shapiq.TreeExplainer(model, index=index, max_order=order, **game).explain, ROWS)

    banzhaf = [each.get_n_order_values(1) for each in explained("BV", 1)]
    assert_equal(banzhaf, model, "banzhaf", background)
    matrices = [
        each.get_n_order_values(2) / 2 + np.diag(each.get_n_order_values(1))
        for each in explained("k-SII", 2)
    ]
    assert_equal(matrices, model, "interactions", background)
