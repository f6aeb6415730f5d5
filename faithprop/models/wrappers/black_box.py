"""A user's model that is known only through its predictions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Floats
from faithprop.errors import ModelError, Unsupported, UsageError, described, quoted
from faithprop.models.base import Model, forwarded
from faithprop.models.probabilities import softmax


class BlackBox(Model):
    """Calls the user's function, and turns whatever goes wrong in it into a `ModelError`."""

    takes_text = True
    _schema: Any = None

    def __init__(
        self,
        predict: Callable[[Any], ArrayLike],
        *,
        logits: bool = False,
        feature_names: Sequence[str] | None = None,
        name: str | None = None,
    ) -> None:
        if not callable(predict):
            raise UsageError(f"the model must be callable, not {type(predict).__name__}")
        self._predict = predict
        self._logits = logits
        self._feature_names = None if feature_names is None else tuple(map(str, feature_names))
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
        errors = []
        for form in [self.form] if self.form else self._forms():
            try:
                returned = self._called(self._table(form, rows))
            except ModelError as error:
                errors.append(error)
            else:
                self.form = form
                return returned
        raise errors[0]

    def _forms(self) -> list[str]:
        """A function that was promised NumPy gets a frame only where numbers will not do."""
        frames = self._schema.frame_forms if self._schema else []
        return frames if frames and self._schema.levels else ["array", *frames]

    def _table(self, form: str, rows: ArrayLike) -> Any:
        # A copy, because the user's code may write to its argument.
        rows = np.array(rows, dtype=np.float64, ndmin=2)
        return rows if form == "array" else self._schema.in_form(form, rows)

    def _called(self, rows: Any) -> Floats:
        # Probes may leave the model's domain; the NaNs that result are dealt with later.
        with exit_as_error(), np.errstate(all="ignore"):
            try:
                outputs = np.asarray(self._predict(rows), dtype=np.float64)
            except Unsupported:
                raise
            except Exception as error:
                raise ModelError(
                    f"on rows of {rows.shape[1]} features the model raised {described(error)}\n"
                    "Drop the columns it does not take; declare bounds and categorical ones."
                ) from error
        if outputs.ndim not in (1, 2) or len(outputs) != len(rows):
            raise ModelError(
                f"{len(rows)} rows gave outputs of shape {outputs.shape}, not ({len(rows)}, "
                f"classes) or, from a regressor, ({len(rows)},)."
            )
        return outputs[:, None] if outputs.ndim == 1 else outputs

    @cached_property
    def raw(self) -> Model:
        return self._unsquashed() if self._logits else super().raw

    def _unsquashed(self) -> Model:
        return self._with(_logits=False)

    def fed_by(self, schema: Any) -> Model:
        if self.takes_text and schema.frame_forms:
            return self._with(_schema=schema, form=None)
        return super().fed_by(schema)

    def _with(self, **changes: Any) -> Self:
        """A copy with other attributes, which has yet to work out what follows from them."""
        changed = copy(self)
        for name in vars(self):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(changed, name)
        vars(changed).update(changes)
        return changed

    def describe(self, label: int, names: Sequence[str]) -> list[str]:
        return [self._name]

    feature_names = forwarded("_feature_names")


wrap = BlackBox


def padded(logits: Floats) -> Floats:
    """A single logit is that of the second class."""
    return np.pad(logits, ((0, 0), (1, 0))) if logits.shape[1] == 1 else logits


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
