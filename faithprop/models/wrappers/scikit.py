"""A user's estimator or booster as a model: a network where it is one, else a black box."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from xxhash import xxh3_128_digest

from faithprop.arrays import Flags, Floats, same, strided
from faithprop.errors import ModelError, Unsupported, UsageError, described
from faithprop.models.base import Model, forwarded
from faithprop.models.generated.network import Network
from faithprop.models.probabilities import padded, softmax
from faithprop.models.trees import LIBRARIES, Ensemble, Levels, TreeModel, tree_model
from faithprop.models.trees.base import made_by
from faithprop.models.trees.combined import members_of
from faithprop.models.wrappers.black_box import BlackBox, name_of
from faithprop.models.wrappers.feature_names import (
    input_names,
    levels_within,
    names_within,
    parts_of,
)
from faithprop.models.wrappers.scikit_steps import (
    as_frame,
    behind,
    dense,
    is_pipeline,
    models_inside,
    steps_of,
    through,
)
from faithprop.models.wrappers.scikit_weights import (
    coefficients_of,
    linear_predictor,
    network_of,
    typical_rows,
)
from faithprop.models.wrappers.stand_in import agree, gives
from faithprop.words import loosely

_KEPT_ROWS = 256  # on which a column that matters is sure to show
_REMEMBERED, _REMEMBERED_CALLS = 2**22, 512  # outputs, which take 32 MB
_WRAP = "Give the output that is explained as a function, with faithprop.Model.from_predict."


class ScikitModel(BlackBox):
    """An estimator or a booster, given its rows in the form that it was fitted on."""

    takes_frames = True
    _has_logits = False
    _rows: Floats | None = None
    _read: tuple[object, Ensemble] | None = None

    def __init__(
        self,
        estimator: Any,
        schema: Any = None,
        names: Sequence[str] | None = None,
        steps: Sequence[Any] = (),
    ) -> None:
        """`steps` overrule those that the estimator seems to have."""
        self._estimator, self._schema = estimator, schema
        self._steps = steps = steps or steps_of(estimator)
        self._library = library = _tree_library(steps[-1])
        self._bare = library if len(steps) == 1 else None
        self.has_trees = library is not None and library.piecewise_constant
        self.holds_trees = any(
            made_by(part, *each.kinds)
            for part in parts_of(estimator)
            for each in LIBRARIES.values()
        )
        self.is_pipeline = len(steps) > 1
        self.targets = library.targets if library else 0
        super().__init__(
            library.predictions if library and steps[-1] is estimator else _predictor(estimator),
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
        return rows if form == "array" else import_module("pandas").DataFrame(rows, copy=False)

    def _named(self, table: Any) -> Any:
        """A frame under the names that the estimator was fitted with, or with none."""
        names = self.feature_names
        if names and len(names) != table.shape[1]:
            raise ModelError(f"the model takes {len(names)} features, not {table.shape[1]}")
        if hasattr(table, "iloc") and self.n_features:
            table = table.copy(deep=False)
            table.columns = names or range(table.shape[1])
        elif hasattr(table, "columns") and names:
            table = table.rename(dict(zip(table.columns, names, strict=True)))
        return table

    def _returned(self, rows: ArrayLike) -> Floats:
        """Trees never vary, and a run asks about the same rows again for each class and claim."""
        if not (self.has_trees and self._schema):
            return super()._returned(rows)
        numbers, known = np.ascontiguousarray(rows, dtype=np.float64), self._known
        if (key := (numbers.shape, xxh3_128_digest(numbers.data))) not in known:
            if len(known) > _REMEMBERED_CALLS or sum(a.size for a in known.values()) > _REMEMBERED:
                known.clear()
            known[key] = super()._returned(numbers)
        return known[key].copy()

    def _called(self, rows: Any) -> Floats:
        return super()._called(self._named(rows))

    def _ending_in(self, last: Any) -> Model:
        """The steps run one by one, with the function `last` for the last."""
        return self._with(_predict=partial(through, self._steps[:-1], last=last), _has_logits=False)

    @cached_property
    def raw(self) -> Model:
        if self._library:
            return self._ending_in(self._library.margins)
        if hasattr(self._estimator, "decision_function"):
            return self._with(_predict=self._estimator.decision_function, _has_logits=False)
        if margin := linear_predictor(self._steps[-1]):
            return self._ending_in(margin)
        if inside := self.inner_models:
            raise Unsupported(
                f"{self._name} has no margin of its own. To check scores of the "
                f"{inside[0].describe(0, ())[0]} inside it, pass that as the model"
            )
        return super().raw

    @cached_property
    def inner_models(self) -> Sequence[Model]:
        *before, last = self._steps
        inside = (behind(before, each) for each in models_inside(last))
        return [wrap(each) for each in inside if not _labels_only(each)]

    @cached_property
    def members(self) -> Sequence[tuple[float, Model]]:
        *before, last = self._steps
        if not made_by(last, "sklearn", "VotingRegressor", "VotingClassifier", "StackingRegressor"):
            return ()
        return [
            (weight, ScikitModel(behind(before, member), self._schema, self.feature_names))
            for member, weight, *_ in members_of(last)
        ]

    def linear_weights(self) -> Floats:
        found = coefficients_of(self._steps[-1])
        return super().linear_weights() if found is None else found

    def replaced_by_an_offset(self) -> Floats | None:
        return self._library.replaced_by_an_offset() if self._library else None

    @cached_property
    def last_step(self) -> Model:
        return wrap(self._steps[-1])

    def transformed(self, rows: Floats) -> Any:
        if not self.is_pipeline:
            return super().transformed(rows)
        steps, table = self._steps[:-1], self._table(self.form or self._forms()[0], rows)
        try:
            table = through(steps, self._named(table))
        except Exception as error:
            raise ModelError(f"the pipeline raised {described(error)}") from error
        return as_frame(dense(table, self._library.absent if self._library else 0.0), steps)

    def confirmed_on(self, rows: Floats) -> Model:
        """Its steps count only if they give its outputs, and so do its raw scores as logits."""
        self._rows, last = strided(rows, _KEPT_ROWS).copy(), self._steps[-1]
        outputs = self.outputs(rows)
        if made_by(last, "sklearn", "RegressorMixin"):
            self.targets = outputs.shape[1]
        if last is not self._estimator and not gives(
            self._ending_in(_predictor(last)), rows, outputs
        ):
            whole = ScikitModel(
                self._estimator, self._schema, self.feature_names, [self._estimator]
            )
            return whole.confirmed_on(rows)
        with suppress(Unsupported, ModelError):
            scores = padded(self.raw.outputs(rows))
            self._has_logits = outputs.shape[1] > 1 and agree(softmax(scores), outputs)
        return self

    def logits(self, rows: ArrayLike) -> Floats:
        """Raw scores never round to certainty, as probabilities do."""
        return padded(self.raw.outputs(rows)) if self._has_logits else super().logits(rows)

    def ensemble(self, levels: Levels) -> Ensemble:
        if not self._bare:
            return super().ensemble(levels)
        if self._read is None or self._read[0] is not levels:
            self._read = levels, self._bare.read(levels)
        return self._read[1]

    def as_fitted(self, table: Any) -> Any:
        return self._bare.as_fitted(dense(table, self._bare.absent)) if self._bare else table

    def fed_by(self, schema: Any) -> ScikitModel:
        return self._with(_schema=schema, form=None)

    def with_columns(self, names: Sequence[str]) -> ScikitModel:
        """Behind a step or a wrapper that keeps no names, a part may know these very columns."""
        given = sorted(map(loosely, names))
        for known in names_within(self._estimator) if self.feature_names is None else ():
            if sorted(map(loosely, known)) == given:
                return self._with(feature_names=tuple(known), form=None)
        return self

    estimator = forwarded("_estimator")

    @cached_property
    def categories(self) -> Levels:
        if self._bare:
            return self._bare.categories
        known = dict(levels_within(self._estimator))
        names = enumerate(self.feature_names or ())
        return {column: known[name] for column, name in names if name in known}

    @cached_property
    def ignored(self) -> Flags | None:
        """What no tree asks about, once other values in those columns have changed no output."""
        if (rows := self._rows) is None:
            return None
        with suppress(Unsupported):
            levels = self._schema.levels if self._schema else {}
            unused, others = self.ensemble(levels).unused(), np.roll(rows, 1, axis=0)
            # Shuffling shows nothing of a column that is constant in the data.
            constant, outputs = same(rows, others).all(axis=0), self.outputs(rows)
            unused[[at for at, known in levels.items() if len(known) < 2]] = False
            far = 1 + 2 * np.abs(known := np.nan_to_num(rows, posinf=0, neginf=0))
            moved = (np.where(constant, known + side * far, others) for side in (1, -1))
            if all(gives(self, np.where(unused, each, rows), outputs) for each in moved):
                return unused
        return None

    @cached_property
    def class_names(self) -> tuple[str, ...]:
        own = self._library.classes if self._library else getattr(self._estimator, "classes_", ())
        return () if list(own) == list(range(len(own))) else tuple(map(str, own))

    @cached_property
    def n_features(self) -> int | None:
        if self._bare:
            return self._bare.features
        return super().n_features or getattr(self._estimator, "n_features_in_", None) or None


class ScikitNetwork(ScikitModel):
    """An estimator whose parameters were read into a `Network`, which does the computing."""

    takes_frames = takes_text = False

    def __init__(self, estimator: Any, network: Network) -> None:
        super().__init__(estimator)
        self._network = network
        self.targets = len(network.biases[-1]) if network.regression else 0

    outputs = forwarded("_network.outputs")
    logits = forwarded("_network.logits")
    pullback = forwarded("_network.pullback")
    fn = forwarded("_network.fn")
    torch_module = forwarded("_network.torch_module")
    n_features = forwarded("_network.n_features")
    ignored = forwarded("_network.ignored")

    def _itself(self) -> ScikitModel:
        """The estimator as its user calls it, which like the network takes any numbers."""
        model = ScikitModel(self._estimator, self._schema, self.feature_names)
        model.takes_frames = model.takes_text = False
        return model

    def confirmed_on(self, rows: Floats) -> Model:
        itself = self._itself()
        return self if gives(self, rows, itself.outputs(rows)) else itself.confirmed_on(rows)

    @property
    def raw(self) -> Model:
        """With several classes the network's logits are shifted, and so not the estimator's."""
        shifted = self._network.n_classes > 2 and not self._network.regression
        return self._itself().raw if shifted else self._network.raw

    @property
    def estimator(self) -> Any:
        return self._network.estimator if is_pipeline(self._estimator) else self._estimator


def wrap(estimator: Any) -> Model:
    regression = not hasattr(estimator, "predict_proba")
    classes = getattr(estimator, "classes_", None)
    if isinstance(classes, list) and any(np.ndim(each) for each in classes):
        raise UsageError(f"{name_of(estimator)} has classes for each of several targets. {_WRAP}")
    if (
        isinstance(estimator, type)
        or (_labels_only(estimator) and not _tree_library(estimator))
        or (regression and not hasattr(estimator, "predict"))
    ):
        raise UsageError(
            f"{name_of(estimator)} is not a fitted classifier with predict_proba, nor a "
            f"regressor. {_WRAP}"
        )
    # A sum of CatBoost models predicts, though it calls itself unfitted.
    if hasattr(estimator, "__sklearn_tags__") and not made_by(estimator, "catboost", "CatBoost"):
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        try:
            check_is_fitted(estimator)
        except NotFittedError as error:
            raise UsageError(f"{name_of(estimator)} has not been fitted") from error
    if (network := network_of(steps_of(estimator), regression=regression)) is None:
        return ScikitModel(estimator)
    # Choosing now gives the model its `fn` before it has seen any data.
    return ScikitNetwork(estimator, network).confirmed_on(typical_rows(network))


def _labels_only(estimator: Any) -> bool:
    has_classes = np.size(getattr(estimator, "classes_", ())) > 0
    return has_classes and not hasattr(estimator, "predict_proba")


def _predictor(estimator: Any) -> Any:
    if made_by(steps_of(estimator)[-1], "sklearn", "IsolationForest"):
        return estimator.decision_function  # Its `predict` gives labels.
    return getattr(estimator, "predict_proba", None) or estimator.predict


def _tree_library(model: Any) -> TreeModel | None:
    try:
        return tree_model(model)
    except Unsupported:
        return None
