"""Explainers that fit a linear model around the input and report its coefficients."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any

import numpy as np

from faithprop.arrays import Flags, Floats
from faithprop.cases.query import Query, on_flat_rows
from faithprop.errors import Unsupported
from faithprop.models import Model


def _on_present_features(explainer: Callable[..., Floats]) -> Callable[..., Floats]:
    """A surrogate cannot fit around a missing value, so those stay as they are and score zero."""

    @wraps(explainer)
    def explain(q: Query, **options: Any) -> Floats:
        from sklearn import config_context

        present = ~np.isnan(q.x)
        scores = np.zeros(len(present))
        # Checking arguments that never change takes scikit-learn a seventh of a call.
        with config_context(skip_parameter_validation=True):
            scores[present] = explainer(_narrowed(q, present), **options)
        return scores

    return explain


def _narrowed(q: Query, present: Flags) -> Query:
    complete = ~np.isnan(q.background[:, present]).any(axis=1)
    if present.all() and complete.all():
        return q
    if not (present.any() and complete.any()):
        raise Unsupported("no background row has all of the input's features")
    kept, predict = np.flatnonzero(present), q.predict

    def with_missing(rows: Floats) -> Floats:
        whole = np.full((len(rows), len(present)), np.nan)
        whole[:, kept] = rows
        return predict(whole)

    model = Model.from_predict(with_missing)
    background = q.background[np.ix_(complete, kept)]
    names = [q.feature_names[feature] for feature in kept]
    categorical = tuple(np.flatnonzero(np.isin(kept, q.categorical)).tolist())
    return Query(model, q.x[kept], 0, background, q.seed, names, "prediction", categorical)


@on_flat_rows
@_on_present_features
def lime(
    q: Query, *, num_samples: int = 5000, discretize_continuous: bool = False, **options: Any
) -> Floats:
    """LIME (Ribeiro, Singh and Guestrin, 2016) through the lime library, for every feature.

    The library's weights are per standard deviation; these are slopes in the features' own units.
    With `discretize_continuous=True` a weight compares the input's quartile with the rest, and is
    returned as it is. `options` go to `LimeTabularExplainer`, as `sample_around_instance` does.
    """
    from lime.lime_tabular import LimeTabularExplainer

    defaults = {"feature_selection": "none", "categorical_features": list(q.categorical)}
    # An explainer object carries its generator's state from call to call, so each query gets one.
    explainer = LimeTabularExplainer(
        q.background,
        mode="regression",
        discretize_continuous=discretize_continuous,
        random_state=q.seed,
        **(defaults | options),
    )
    explanation = explainer.explain_instance(
        q.x,
        q.predict,
        num_features=len(q.x),
        num_samples=num_samples,
    )
    weights = np.zeros_like(q.x)
    # In regression mode, entry 1 has the weights and entry 0 their negatives.
    for feature, weight in explanation.as_map()[1]:
        weights[feature] = weight
    return np.asarray(weights / explainer.scaler.scale_)


@on_flat_rows
@_on_present_features
def silo(
    q: Query,
    *,
    n_estimators: int | None = None,
    min_samples_leaf: int = 10,
    alpha: float = 1e-3,
    top_features: int | None = None,
) -> Floats:
    """SILO (Bloniarz et al., 2016): a ridge regression on the rows that share leaves with `x`.

    A forest learns the model's output on the background. In each tree, the rows in `x`'s leaf
    share a weight of one. With `top_features`, only the features that MAPLE (Plumb et al., 2018)
    ranks highest enter the regression, and the others score zero.

    By default there is a tree for every two rows, up to the paper's 200: a few dozen rows allow
    so few different trees that more would only cost time.
    """
    from sklearn.linear_model import Ridge

    # On [0, 1] the forest's float32 loses nothing, and `alpha` means the same in any units.
    low, span = q.background.min(axis=0), np.ptp(q.background, axis=0)
    span = np.where(span > 0, span, 1.0)
    rows, x = (q.background - low) / span, (q.x - low) / span
    targets = q.predict(q.background)
    n_estimators = n_estimators or min(200, 1 + len(rows) // 2)
    forest = _forest(rows.tobytes(), targets.tobytes(), n_estimators, min_samples_leaf, q.seed)
    leaves = forest.apply(np.vstack([x, rows])).T
    neighbours = leaves[:, 1:] == leaves[:, :1]
    weights = (neighbours / neighbours.sum(axis=1, keepdims=True)).sum(axis=0)
    kept = np.argsort(-_root_gains(forest), kind="stable")[:top_features]
    scores = np.zeros_like(q.x)
    scores[kept] = Ridge(alpha=alpha).fit(rows[:, kept], targets, sample_weight=weights).coef_
    return np.asarray(scores / span)


@lru_cache(maxsize=8)
def _forest(rows: bytes, targets: bytes, n_estimators: int, leaf: int, seed: int) -> Any:
    """Cached on the arrays' bytes, because the forest does not depend on the input explained."""
    from sklearn.ensemble import RandomForestRegressor

    y = np.frombuffer(targets)
    forest = RandomForestRegressor(n_estimators, min_samples_leaf=leaf, random_state=seed, n_jobs=1)
    return forest.fit(np.frombuffer(rows).reshape(len(y), -1), y)


def _root_gains(forest: Any) -> Floats:
    """MAPLE's ranking: the impurity that each feature removes where it splits a tree's root."""
    gains = np.zeros(forest.n_features_in_)
    for tree in (member.tree_ for member in forest.estimators_):
        if tree.node_count > 1:
            impurity = tree.impurity * tree.weighted_n_node_samples
            children = [tree.children_left[0], tree.children_right[0]]
            gains[tree.feature[0]] += impurity[0] - impurity[children].sum()
    return gains
