"""The libraries, called as their documentation shows.

The hunt is for wrong answers given in silence. A library that raises has refused, so the case is
skipped.
"""

from functools import wraps
from types import SimpleNamespace

import numpy as np

import faithprop as fp


def may_refuse(explainer):
    @wraps(explainer)
    def explain(q, **options):
        try:
            return explainer(q, **options)
        except Exception as error:
            raise fp.Unsupported(f"the library raised {type(error).__name__}") from error

    return explain


def _row(q):
    return q.schema.table(q.x[None])


def _with_base_last(contributions, q):
    columns = np.reshape(contributions, (-1, len(q.x) + 1)).T
    return SimpleNamespace(values=columns[:-1], base_values=columns[-1])


@may_refuse
def shap_tree(q, *, background=True, **options):
    import shap

    rows = q.schema.table(q.background) if background else None
    return shap.TreeExplainer(q.estimator, rows, **options)(_row(q), check_additivity=False)


@may_refuse
def shap_kernel(q, **options):
    import shap

    explainer = shap.KernelExplainer(q.predict, q.background, **options)
    return explainer.shap_values(q.x, silent=True)


@may_refuse
def shap_masked(q, *, kind):
    import shap

    explainer = getattr(shap, f"{kind}Explainer")(q.predict, q.background)
    return explainer(q.x[None], silent=True).values[0]


@may_refuse
def xgboost_own(q):
    import xgboost

    model = q.estimator
    matrix = xgboost.DMatrix(_row(q), missing=model.missing, enable_categorical=True)
    rounds = 0, getattr(model, "best_iteration", -1) + 1
    booster = model.get_booster()
    return _with_base_last(booster.predict(matrix, pred_contribs=True, iteration_range=rounds), q)


@may_refuse
def lightgbm_own(q):
    return _with_base_last(q.estimator.predict(_row(q), pred_contrib=True), q)


@may_refuse
def catboost_own(q):
    import catboost

    pool = catboost.Pool(_row(q), cat_features=list(q.schema.levels))
    values = q.estimator.get_feature_importance(pool, type="ShapValues", thread_count=1)
    return _with_base_last(values, q)


@may_refuse
def shapiq_tree(q):
    import shapiq

    if any(levels != tuple(range(len(levels))) for levels in q.schema.levels.values()):
        raise TypeError("shapiq takes an array, in which categories must be their codes")
    if q.output == "margin" and q.label == 0 and len(getattr(q.estimator, "classes_", ())) == 2:
        raise TypeError("a binary booster has no trees for class 0")
    label = q.label if q.quantity.classes else None
    explainer = shapiq.TreeExplainer(q.estimator, index="SV", max_order=1, class_index=label)
    explanation = explainer.explain(q.x)
    values = np.array([explanation[(feature,)] for feature in range(len(q.x))])
    # A lone column would be read as class 1's.
    return _with_base_last(np.tile([*values, explanation.baseline_value], q.label + 2), q)


def shap_tree_of_numbers(q):
    """For CatBoost, whose categories shap reads as positions in an array."""
    if q.schema.levels:
        raise fp.Unsupported("shap takes no categorical CatBoost model with a background")
    return shap_tree(q)
