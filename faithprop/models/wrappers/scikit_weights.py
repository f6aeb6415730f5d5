"""Reading the weights of a scikit-learn linear model or MLP, and of the scalers before it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from faithprop.arrays import Floats
from faithprop.models.generated.network import Network
from faithprop.models.trees.base import made_by, thawed
from faithprop.models.trees.combined import members_of

# Each scaler as the (offset, scale) of z = (x − offset) / scale.
_AFFINE: dict[str | None, Callable[[Any], tuple[Any, Any]]] = {
    "StandardScaler": lambda step: (
        step.mean_ if step.with_mean else 0,
        step.scale_ if step.with_std else 1,
    ),
    "RobustScaler": lambda step: (
        step.center_ if step.with_centering else 0,
        step.scale_ if step.with_scaling else 1,
    ),
    "MinMaxScaler": lambda step: (
        -step.min_ / step.scale_.astype(np.float64),
        1 / step.scale_.astype(np.float64),
    ),
    "MaxAbsScaler": lambda step: (0, step.scale_),
}


def _kind(step: Any) -> str | None:
    """The name of scikit-learn's own class. A subclass has none, because it may do anything."""
    return type(step).__name__ if type(step).__module__.startswith("sklearn.") else None


def network_of(steps: Sequence[Any], *, regression: bool) -> Network | None:
    *scalers, last = steps
    if any(_kind(each) not in _AFFINE or getattr(each, "clip", False) for each in scalers):
        return None
    linear = type(last).__module__.startswith("sklearn.linear_model")
    if linear and type(getattr(last, "coef_", None)) is np.ndarray:
        # One with another link, as a Poisson regression has, will not agree with its network.
        matrix = np.atleast_2d(last.coef_).T
        weights, biases = [matrix], [np.broadcast_to(last.intercept_, matrix.shape[1])]
    elif _kind(last) in ("MLPClassifier", "MLPRegressor"):
        weights, biases = list(last.coefs_), list(last.intercepts_)
    else:
        return None
    offset, scale = np.zeros(len(weights[0])), np.ones(len(weights[0]))
    for scaler in scalers:
        next_offset, next_scale = _AFFINE[_kind(scaler)](scaler)
        offset, scale = offset + scale * next_offset, scale * next_scale
    if len(biases[-1]) > 1 and not regression:
        last_weights, last_biases = weights[-1].astype(np.float64), biases[-1].astype(np.float64)
        weights[-1] = last_weights[:, 1:] - last_weights[:, :1]
        biases[-1] = last_biases[1:] - last_biases[0]
    return Network(
        offset=offset,
        scale=scale,
        weights=tuple(weights),
        biases=tuple(biases),
        regression=regression,
        activation=getattr(last, "activation", "identity"),
    )


def typical_rows(network: Network) -> Floats:
    """These show what the parameters do not, such as one-vs-rest or multi-label outputs."""
    sizes = np.geomspace(1e-3, 3, 64)[:, None]
    z = sizes * np.random.default_rng(0).standard_normal((len(sizes), network.n_features))
    return np.asarray(network.offset + network.scale * z)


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
