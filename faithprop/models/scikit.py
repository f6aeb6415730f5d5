"""A user's scikit-learn classifier as a model: a network where it is one, else a black box."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import preprocessing
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from faithprop.arrays import Flags, Floats
from faithprop.errors import UsageError
from faithprop.models.black_box import BlackBox, name_of
from faithprop.models.network import Network

if TYPE_CHECKING:
    from jax import Array

# Each scaler as the (offset, scale) of z = (x − offset) / scale. Types match exactly, because a
# subclass may do anything.
_AFFINE: dict[type, Callable[[Any], tuple[Any, Any]]] = {
    preprocessing.StandardScaler: lambda step: (
        step.mean_ if step.with_mean else 0,
        step.scale_ if step.with_std else 1,
    ),
    preprocessing.RobustScaler: lambda step: (
        step.center_ if step.with_centering else 0,
        step.scale_ if step.with_scaling else 1,
    ),
    preprocessing.MinMaxScaler: lambda step: (
        -step.min_ / step.scale_.astype(np.float64),
        1 / step.scale_.astype(np.float64),
    ),
    preprocessing.MaxAbsScaler: lambda step: (0, step.scale_),
}


class ScikitModel(BlackBox):
    """Any classifier with `predict_proba`, given its rows in the form that it was fitted on."""

    def __init__(self, estimator: Any, levels: Mapping[int, Sequence[Any]] | None = None) -> None:
        """`levels` turns the codes 0, 1, … of the columns it names back into their categories."""
        self._estimator, self.levels = estimator, dict(levels or {})
        super().__init__(
            self._call,
            feature_names=getattr(estimator, "feature_names_in_", None),
            name=" → ".join(map(name_of, _steps(estimator))),
        )

    def _call(self, rows: Floats) -> Any:
        if self.feature_names is None and not self.levels:
            return self._estimator.predict_proba(rows)
        frame = pd.DataFrame(rows, columns=self.feature_names, copy=False)
        for column, levels in self.levels.items():
            codes = np.clip(np.rint(rows[:, column]), 0, len(levels) - 1).astype(int)
            frame.isetitem(column, np.asarray(levels, dtype=object)[codes])
        return self._estimator.predict_proba(frame)

    def with_categories(self, levels: Mapping[int, Sequence[Any]]) -> ScikitModel:
        return ScikitModel(self._estimator, levels)

    @property
    def estimator(self) -> Any:
        return self._estimator

    @property
    def class_names(self) -> tuple[str, ...]:
        classes = list(getattr(self._estimator, "classes_", ()))
        return () if classes == list(range(len(classes))) else tuple(map(str, classes))

    @property
    def n_features(self) -> int | None:
        return getattr(self._estimator, "n_features_in_", None)


class ScikitNetwork(ScikitModel):
    """A classifier whose parameters were read into a `Network`, which does the computing."""

    def __init__(self, estimator: Any, network: Network) -> None:
        super().__init__(estimator)
        self._network = network

    def predict_proba(self, rows: ArrayLike) -> Floats:
        return self._network.predict_proba(rows)

    def pullback(self, rows: Floats, weights: Floats) -> Floats:
        return self._network.pullback(rows, weights)

    @property
    def fn(self) -> Callable[[Array], Array]:
        return self._network.fn

    @property
    def estimator(self) -> Any:
        return self._network.estimator if type(self._estimator) is Pipeline else self._estimator

    @property
    def torch_module(self) -> Any:
        return self._network.torch_module

    @property
    def n_features(self) -> int:
        return self._network.n_features

    @property
    def ignored(self) -> Flags:
        return self._network.ignored


def wrap(estimator: Any) -> ScikitModel:
    if isinstance(estimator, type) or not hasattr(estimator, "predict_proba"):
        raise UsageError(f"{name_of(estimator)} is not a fitted classifier with predict_proba")
    if hasattr(estimator, "__sklearn_tags__"):
        try:
            check_is_fitted(estimator)
        except NotFittedError as error:
            raise UsageError(f"{name_of(estimator)} has not been fitted") from error
    black_box, network = ScikitModel(estimator), _network_of(estimator)
    if network is None or not _agree(network, black_box):
        return black_box
    return ScikitNetwork(estimator, network)


def _steps(estimator: Any) -> list[Any]:
    if type(estimator) is not Pipeline:
        return [estimator]
    present = (step for _, step in estimator.steps if step not in (None, "passthrough"))
    return [inner for step in present for inner in _steps(step)]


def _network_of(estimator: Any) -> Network | None:
    *scalers, last = _steps(estimator)
    if type(last) in (LogisticRegression, LogisticRegressionCV) and type(last.coef_) is np.ndarray:
        weights, biases = [last.coef_.T], [np.broadcast_to(last.intercept_, len(last.coef_))]
    elif type(last) is MLPClassifier:
        weights, biases = list(last.coefs_), list(last.intercepts_)
    else:
        return None
    offset, scale = np.zeros(len(weights[0])), np.ones(len(weights[0]))
    for scaler in scalers:
        if type(scaler) not in _AFFINE or getattr(scaler, "clip", False):
            return None
        next_offset, next_scale = _AFFINE[type(scaler)](scaler)
        offset, scale = offset + scale * next_offset, scale * next_scale
    if len(biases[-1]) > 1:
        last_weights, last_biases = weights[-1].astype(np.float64), biases[-1].astype(np.float64)
        weights[-1] = last_weights[:, 1:] - last_weights[:, :1]
        biases[-1] = last_biases[1:] - last_biases[0]
    return Network(
        offset=offset,
        scale=scale,
        weights=tuple(weights),
        biases=tuple(biases),
        activation=getattr(last, "activation", "identity"),
    )


def _agree(network: Network, original: ScikitModel) -> bool:
    """Catches what the parameters do not show, such as one-vs-rest or multi-label outputs."""
    sizes = np.geomspace(1e-3, 3, 64)[:, None]
    z = sizes * np.random.default_rng(0).standard_normal((len(sizes), network.n_features))
    rows = network.offset + network.scale * z
    ours, theirs = network.predict_proba(rows), original.predict_proba(rows)
    return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=0, atol=1e-5)
