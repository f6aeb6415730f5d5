"""A user's estimator or booster as a model: a network where it is one, else a black box."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from faithprop.arrays import Flags, Floats
from faithprop.errors import ModelError, Unsupported, UsageError, described
from faithprop.models.base import Model, forwarded
from faithprop.models.generated.network import Network
from faithprop.models.names import loosely
from faithprop.models.probabilities import softmax
from faithprop.models.trees import Ensemble, Levels, TreeModel, tree_model
from faithprop.models.wrappers.black_box import BlackBox, name_of, padded
from faithprop.models.wrappers.feature_names import input_names, levels_within, names_within
from faithprop.models.wrappers.scikit_networks import network_of, typical_rows
from faithprop.models.wrappers.scikit_steps import as_frame, dense, steps_of, through
from faithprop.models.wrappers.stand_in import WithStandIn, agree

_KEPT_ROWS = 256  # on which a column that matters is sure to show


class ScikitModel(BlackBox):
    """An estimator or a booster, given its rows in the form that it was fitted on."""

    takes_frames = True

    def __init__(
        self,
        estimator: Any,
        schema: Any = None,
        names: Sequence[str] | None = None,
        *,
        margins: bool = False,
    ) -> None:
        """With `margins`, its outputs are the estimator's raw scores."""
        self._estimator, self._schema, steps = estimator, schema, steps_of(estimator)
        self._library = _tree_library(steps[-1])
        self._bare = self._library if len(steps) == 1 else None
        self.has_trees = self._library is not None and self._library.piecewise_constant
        self.is_pipeline = len(steps) > 1
        super().__init__(
            self._margins if margins else self._predictions,
            feature_names=names
            or input_names(estimator)
            or (self._bare.feature_names if self._bare else None),
            name=" → ".join(map(name_of, steps)),
        )

    def _forms(self) -> list[str]:
        """An estimator that was fitted on an array gets one. Any other gets the user's frames."""
        frames = self._schema.frame_forms if self._schema else []
        if self._bare:
            frames = frames[-1:]
        if self.feature_names is not None or (frames and self._schema.levels):
            return frames or ["pandas"]
        return ["array", *frames] if self.n_features else [*frames, "array"]

    def _table(self, form: str, rows: ArrayLike) -> Any:
        rows = np.array(rows, dtype=np.float64, ndmin=2)
        if self._schema:
            return self._schema.in_form(form, rows)
        return rows if form == "array" else pd.DataFrame(rows, copy=False)

    def _named(self, table: Any) -> Any:
        """A frame under the names that the estimator was fitted with, or with none."""
        if hasattr(table, "iloc") and (self.feature_names or self.n_features):
            table = table.copy(deep=False)
            table.columns = self.feature_names or range(table.shape[1])
        elif hasattr(table, "columns") and self.feature_names:
            table = table.rename(dict(zip(table.columns, self.feature_names, strict=True)))
        return table

    def _predictions(self, table: Any) -> Any:
        if self._bare:
            return self._bare.predictions(self._named(table))
        method = "predict_proba" if hasattr(self._estimator, "predict_proba") else "predict"
        return getattr(self._estimator, method)(self._named(table))

    def _margins(self, table: Any) -> Any:
        table = self._named(table)
        if not self._library:
            return self._estimator.decision_function(table)
        return self._library.margins(through(steps_of(self._estimator)[:-1], table))

    @cached_property
    def last_step(self) -> Model:
        return wrap(steps_of(self._estimator)[-1])

    def transformed(self, rows: Floats) -> Any:
        steps = steps_of(self._estimator)[:-1]
        try:
            table = through(steps, self._named(self._table(self.form or self._forms()[0], rows)))
        except Exception as error:
            raise ModelError(f"the pipeline raised {described(error)}") from error
        return as_frame(dense(table, self._library.absent if self._library else 0.0), steps)

    @cached_property
    def raw(self) -> Model:
        if self._library or hasattr(self._estimator, "decision_function"):
            return ScikitModel(self._estimator, self._schema, self.feature_names, margins=True)
        return super().raw

    def confirmed_on(self, rows: Floats) -> Model:
        """Raw scores whose softmax is the outputs are logits, which never round to certainty."""
        self._rows = rows[:: max(1, len(rows) // _KEPT_ROWS)].copy()
        with suppress(Unsupported, ModelError):
            outputs, scores = self.outputs(rows), padded(self.raw.outputs(rows))
            self._has_logits = outputs.shape[1] > 1 and agree(softmax(scores), outputs)
        return self

    _has_logits = False
    _rows: Floats | None = None
    _read: tuple[object, Ensemble] | None = None

    def logits(self, rows: ArrayLike) -> Floats:
        return padded(self.raw.outputs(rows)) if self._has_logits else super().logits(rows)

    def ensemble(self, levels: Mapping[int, Sequence[Any]]) -> Ensemble:
        if not self._bare:
            return super().ensemble(levels)
        if self._read is None or self._read[0] is not levels:
            self._read = levels, self._bare.read(levels)
        return self._read[1]

    def as_fitted(self, table: Any) -> Any:
        return self._bare.as_fitted(dense(table, self._bare.absent)) if self._bare else table

    def fed_by(self, schema: Any) -> ScikitModel:
        return ScikitModel(self._estimator, schema, self.feature_names)

    def with_columns(self, names: Sequence[str]) -> ScikitModel:
        """Behind a step or a wrapper that keeps no names, a part may know these very columns."""
        if self.feature_names is None:
            given = sorted(map(loosely, names))
            for known in names_within(self._estimator):
                if sorted(map(loosely, known)) == given:
                    return ScikitModel(self._estimator, self._schema, known)
        return self

    estimator = forwarded("_estimator")

    @property
    def categories(self) -> Levels:
        if self._bare:
            return self._bare.categories
        known = dict(levels_within(self._estimator))
        names = enumerate(self.feature_names or ())
        return {column: known[name] for column, name in names if name in known}

    @cached_property
    def ignored(self) -> Flags | None:
        """What no tree asks about, once shuffling those columns has left the outputs alone."""
        with suppress(Unsupported):
            if (rows := self._rows) is not None:
                unused = self.ensemble(self._schema.levels if self._schema else {}).unused()
                shuffled = np.where(unused, np.roll(rows, 1, axis=0), rows)
                return unused if agree(self.outputs(shuffled), self.outputs(rows)) else None
        return None

    @property
    def class_names(self) -> tuple[str, ...]:
        own = self._library.classes if self._library else getattr(self._estimator, "classes_", ())
        return () if list(own) == list(range(len(own))) else tuple(map(str, own))

    @property
    def n_features(self) -> int | None:
        if self._bare:
            return self._bare.features
        return super().n_features or getattr(self._estimator, "n_features_in_", None) or None


class ScikitNetwork(ScikitModel):
    """An estimator whose parameters were read into a `Network`, which does the computing."""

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
    def raw(self) -> Model:
        """With several classes the network's logits are shifted, and so not the estimator's."""
        shifted = self._network.n_classes > 2 and not self._network.regression
        return ScikitModel(self._estimator).raw if shifted else self._network.raw

    @property
    def estimator(self) -> Any:
        return self._network.estimator if type(self._estimator) is Pipeline else self._estimator


def wrap(estimator: Any) -> Model:
    regression = not hasattr(estimator, "predict_proba")
    labels_only = regression and np.size(getattr(estimator, "classes_", ())) > 0
    if (
        isinstance(estimator, type)
        or (labels_only and not _tree_library(estimator))
        or (regression and not hasattr(estimator, "predict"))
    ):
        raise UsageError(
            f"{name_of(estimator)} is not a fitted classifier with predict_proba, nor a regressor"
        )
    if hasattr(estimator, "__sklearn_tags__"):
        try:
            check_is_fitted(estimator)
        except NotFittedError as error:
            raise UsageError(f"{name_of(estimator)} has not been fitted") from error
    black_box, network = (
        ScikitModel(estimator),
        network_of(steps_of(estimator), regression=regression),
    )
    if network is None:
        return black_box
    model = WithStandIn(black_box, ScikitNetwork(estimator, network))
    # Choosing now gives the model its `fn` before it has seen any data.
    model.outputs(typical_rows(network))
    return model


def _tree_library(model: Any) -> TreeModel | None:
    try:
        return tree_model(model)
    except Unsupported:
        return None
