"""Reading a scikit-learn linear model or MLP, with the scalers before it, as a `Network`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from faithprop.arrays import Floats
from faithprop.models.generated.network import Network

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
        if _kind(scaler) not in _AFFINE or getattr(scaler, "clip", False):
            return None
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
