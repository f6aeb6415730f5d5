"""The coefficients of an estimator that is linear, in its prediction or in its margin."""

from collections.abc import Callable
from typing import Any

import numpy as np

from faithprop.arrays import Floats
from faithprop.models.trees.base import made_by, thawed
from faithprop.models.trees.combined import members_of


def coefficients_of(estimator: Any) -> Floats | None:
    """`(outputs, features)`, if it or each of its members has them."""
    if not (members := members_of(estimator)):
        own = getattr(thawed(estimator), "coef_", None)
        return np.array(own, np.float64, ndmin=2) if isinstance(own, np.ndarray) else None
    total = np.zeros((members[-1].output + 1, estimator.n_features_in_))
    for part, weight, columns, output in members:
        if (own := coefficients_of(part)) is None or own.shape != (1, len(columns)):
            return None
        np.add.at(total[output], columns, weight * own[0])
    return total


def linear_predictor(estimator: Any) -> Callable[[Any], Any] | None:
    """A linear regressor's margin, from its own predictions: a GLM's is their logarithm."""
    if hasattr(estimator, "predict_proba") or coefficients_of(estimator) is None:
        return None
    logarithmic = made_by(estimator, "sklearn", "PoissonRegressor", "GammaRegressor")
    if made_by(estimator, "sklearn", "TweedieRegressor"):
        logarithmic = estimator.link == "log" or (estimator.link == "auto" and estimator.power > 0)
    return (lambda table: np.log(estimator.predict(table))) if logarithmic else estimator.predict
