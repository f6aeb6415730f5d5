"""A user's model that is known only through its predictions."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from functools import cached_property, partial
from math import prod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Floats, blocks
from faithprop.errors import ModelError, Unsupported, UsageError, described, quoted
from faithprop.models.base import Model
from faithprop.models.probabilities import padded, softmax

_VALUES_AT_ONCE = 2**18  # of shaped inputs; a network holds hundreds of times as many
_BY_THE_BATCH = 2e-2  # of the outputs; another batch's kernels round less, even in half precision
_FIRST_AXIS = "The data's first axis counts the inputs, even if there is only one."


class BlackBox(Model):
    """Calls the user's function, and turns whatever goes wrong in it into a `ModelError`."""

    takes_text = True
    input_shape: tuple[int, ...] | None = None
    _advice = "Drop the columns it does not take; declare bounds and categorical ones."
    _schema: Any = None

    def __init__(
        self,
        predict: Callable[..., Any],
        *,
        logits: bool = False,
        feature_names: Sequence[str] | None = None,
        name: str | None = None,
    ) -> None:
        if not callable(predict):
            raise UsageError(f"the model must be callable, not {type(predict).__name__}")
        self._predict = predict
        self._logits = logits
        self.feature_names = None if feature_names is None else tuple(map(str, feature_names))
        self._name = name or name_of(predict)

    def outputs(self, rows: ArrayLike) -> Floats:
        return softmax(self.logits(rows)) if self._logits else self._returned(rows)

    def logits(self, rows: ArrayLike) -> Floats:
        return padded(self._returned(rows)) if self._logits else super().logits(rows)

    def on_table(self, table: Any) -> Floats:
        returned = self._called(table)
        return softmax(padded(returned)) if self._logits else returned

    def _returned(self, rows: ArrayLike) -> Floats:
        """The first form of the rows that the model takes is the one that it gets from then on."""
        called = partial(self._in_parts, self._called) if self.input_shape else self._called
        errors = []
        for form in [self.form] if self.form else self._forms():
            try:
                returned = called(self._table(form, rows))
            except ModelError as error:
                errors.append(error)
            else:
                self.form = form
                return returned
        raise errors[0]

    @cached_property
    def _known(self) -> dict[object, Floats]:
        """What it has returned, for models that remember. Each run has its own, in its copy."""
        return {}

    @property
    def _rows_at_once(self) -> int:
        return max(_VALUES_AT_ONCE // prod(self.input_shape or ()), 1)

    def _in_parts(self, call: Callable[..., Floats], rows: Any, *more: Floats) -> Floats:
        if len(parts := blocks(len(rows), self._rows_at_once)) < 2:
            return call(rows, *more)
        return np.vstack([call(*(each[part] for each in (rows, *more))) for part in parts])

    def _forms(self) -> list[str]:
        """A function that was promised NumPy gets a frame only where numbers will not do."""
        frames = self._schema.frame_forms if self._schema else []
        return frames if frames and self._schema.levels else ["array", *frames]

    def _table(self, form: str, rows: ArrayLike) -> Any:
        # A copy, because the user's code may write to its argument.
        rows = np.array(rows, dtype=np.float64, ndmin=2)
        return rows if form == "array" else self._schema.in_form(form, rows)

    def _shaped(self, rows: Any) -> Any:
        return rows.reshape(-1, *self.input_shape) if self.input_shape else rows

    def _predicted(self, inputs: Any) -> Any:
        return self._predict(inputs)

    @contextmanager
    def _blamed(self, given: str, advice: str = "") -> Iterator[None]:
        # Probes may leave the model's domain; the NaNs that result are dealt with later.
        with exit_as_error(), np.errstate(all="ignore"):
            try:
                yield
            except (Unsupported, UsageError):
                raise
            except Exception as error:
                message = f"on {given} the model raised {described(error)}\n{advice}"
                raise ModelError(message.rstrip()) from error

    def _called(self, rows: Any) -> Floats:
        shape = self.input_shape
        given = f"inputs of shape {shape}" if shape else f"rows of {rows.shape[1]} features"
        with self._blamed(given, _FIRST_AXIS if shape else self._advice):
            outputs = np.asarray(self._predicted(self._shaped(rows)), dtype=np.float64)
        if outputs.ndim not in (1, 2) or len(outputs) != len(rows):
            raise ModelError(
                f"{len(rows)} rows gave outputs of shape {outputs.shape}, not ({len(rows)}, "
                f"classes) or, from a regressor, ({len(rows)},)."
            )
        return outputs[:, None] if outputs.ndim == 1 else outputs

    @cached_property
    def raw(self) -> Model:
        return self._with(_logits=False, _known=self._known) if self._logits else super().raw

    def taking(self, shape: tuple[int, ...], arguments: Mapping[str, Any] | None = None) -> Model:
        return super().taking(shape, arguments) if arguments else self._with(input_shape=shape)

    def require_independence(self, rows: Floats) -> None:
        if not (self.input_shape or self.differentiable):
            return
        pair = rows[[0, -1]]
        first = self._called(pair.copy())

        def differs(outputs: Floats) -> bool:
            return bool(np.abs(outputs - first).max() > _BY_THE_BATCH * np.abs(first).max())

        if differs(self._called(pair[[1, 0, 0]])[[1, 0]]):
            raise ModelError(
                "the model's outputs are random, as they are with dropout in training mode."
                if differs(self._called(pair.copy()))
                else "the model's output for a row depends on the rest of the batch, so a row has "
                "no explanation of its own. Look for batch normalisation without running "
                "statistics, or a layer that takes the batch for a sequence (batch_first)."
            )

    def fed_by(self, schema: Any) -> Model:
        if self.takes_text and schema.frame_forms:
            return self._with(_schema=schema, form=None)
        return super().fed_by(schema)

    def _with(self, **changes: Any) -> Self:
        return copy(self)._change(**changes)

    def _change(self, **changes: Any) -> Self:
        """It forgets all that it has worked out from its former attributes."""
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)
        vars(self).update(changes)
        return self

    def describe(self, label: int, names: Sequence[str]) -> list[str]:
        return [self._name]


wrap = BlackBox


@contextmanager
def exit_as_error() -> Iterator[None]:
    """Left alone, a model's `sys.exit(0)` would end the run with the status of a pass."""
    try:
        yield
    except SystemExit as error:
        code = quoted(error.code) if isinstance(error.code, str) else error.code
        raise ModelError(f"the model called sys.exit({code})") from error


def name_of(thing: object) -> str:
    """A function's name, or an object's class name."""
    return str(getattr(thing, "__name__", type(thing).__name__))
