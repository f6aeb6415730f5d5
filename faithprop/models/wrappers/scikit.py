"""A user's scikit-learn classifier as a model: a network where it is one, else a black box."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn import preprocessing
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from faithprop.arrays import Floats
from faithprop.errors import UsageError
from faithprop.models.base import Model, forwarded
from faithprop.models.generated.network import Network
from faithprop.models.names import loosely
from faithprop.models.wrappers.black_box import BlackBox, name_of
from faithprop.models.wrappers.feature_names import input_names, names_within
from faithprop.models.wrappers.stand_in import WithStandIn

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
    """Any classifier with `outputs`, given its rows in the form that it was fitted on."""

    def __init__(
        self,
        estimator: Any,
        frame_of: Callable[[Floats], Any] | None = None,
        names: Sequence[str] | None = None,
    ) -> None:
        self._estimator, self._frame_of = estimator, frame_of
        super().__init__(
            self._call,
            feature_names=names or input_names(estimator),
            name=" → ".join(map(name_of, _steps(estimator))),
        )

    def _call(self, rows: Floats) -> Any:
        if self.feature_names is None and not self._frame_of:
            return self._estimator.predict_proba(rows)
        frame = self._frame_of(rows) if self._frame_of else pd.DataFrame(rows, copy=False)
        frame.columns = self.feature_names or range(rows.shape[1])
        return self._estimator.predict_proba(frame)

    def fed_by(self, frame_of: Callable[[Floats], Any]) -> ScikitModel:
        return ScikitModel(self._estimator, frame_of, self.feature_names)

    def with_columns(self, names: Sequence[str]) -> ScikitModel:
        """Behind a step or a wrapper that keeps no names, a part may know these very columns."""
        if self.feature_names is None:
            given = sorted(map(loosely, names))
            for known in names_within(self._estimator):
                if sorted(map(loosely, known)) == given:
                    return ScikitModel(self._estimator, self._frame_of, known)
        return self

    @property
    def estimator(self) -> Any:
        return self._estimator

    @property
    def class_names(self) -> tuple[str, ...]:
        classes = list(getattr(self._estimator, "classes_", ()))
        return () if classes == list(range(len(classes))) else tuple(map(str, classes))

    @property
    def n_features(self) -> int | None:
        # CatBoost says 0 where it does not know.
        return super().n_features or getattr(self._estimator, "n_features_in_", None) or None


class ScikitNetwork(ScikitModel):
    """A classifier whose parameters were read into a `Network`, which does the computing."""

    def __init__(self, estimator: Any, network: Network) -> None:
        super().__init__(estimator)
        self._network = network

    outputs = forwarded("_network.outputs")
    logits = forwarded("_network.logits")
    pullback = forwarded("_network.pullback")
    fn = forwarded("_network.fn")
    torch_module = forwarded("_network.torch_module")
    n_features = forwarded("_network.n_features")
    ignored = forwarded("_network.ignored")

    @property
    def estimator(self) -> Any:
        return self._network.estimator if type(self._estimator) is Pipeline else self._estimator


def wrap(estimator: Any) -> Model:
    if isinstance(estimator, type) or not hasattr(estimator, "predict_proba"):
        raise UsageError(f"{name_of(estimator)} is not a fitted classifier with predict_proba")
    if hasattr(estimator, "__sklearn_tags__"):
        try:
            check_is_fitted(estimator)
        except NotFittedError as error:
            raise UsageError(f"{name_of(estimator)} has not been fitted") from error
    black_box, network = ScikitModel(estimator), _network_of(estimator)
    if network is None:
        return black_box
    model = WithStandIn(black_box, ScikitNetwork(estimator, network))
    # Choosing now gives the model its `fn` before it has seen any data.
    model.outputs(_typical_rows(network))
    return model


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


def _typical_rows(network: Network) -> Floats:
    """These show what the parameters do not, such as one-vs-rest or multi-label outputs."""
    sizes = np.geomspace(1e-3, 3, 64)[:, None]
    z = sizes * np.random.default_rng(0).standard_normal((len(sizes), network.n_features))
    return np.asarray(network.offset + network.scale * z)
