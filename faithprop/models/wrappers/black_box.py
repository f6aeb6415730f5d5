"""A user's model that is known only through its predictions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Floats
from faithprop.errors import ModelError, Unsupported, UsageError
from faithprop.models.base import Model, forwarded
from faithprop.models.probabilities import softmax


class BlackBox(Model):
    """Calls the user's function, and turns whatever goes wrong in it into a `ModelError`."""

    takes_text = True

    def __init__(
        self,
        predict: Callable[[Floats], ArrayLike],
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
        if not self._logits:
            return super().logits(rows)
        logits = self._returned(rows)
        return np.pad(logits, ((0, 0), (1, 0))) if logits.shape[1] == 1 else logits

    def _returned(self, rows: ArrayLike) -> Floats:
        # A copy, because the user's code may write to its argument.
        return self._called(np.array(rows, dtype=np.float64, ndmin=2))

    def _called(self, rows: Floats) -> Floats:
        # Probes may leave the model's domain; the NaNs that result are dealt with later.
        with exit_as_error(), np.errstate(all="ignore"):
            try:
                outputs = np.asarray(self._predict(rows), dtype=np.float64)
            except Unsupported:
                raise
            except Exception as error:
                raise ModelError(
                    f"the model raised {type(error).__name__} on rows of {rows.shape[1]} features: "
                    f"{error}\nDrop the columns it does not take; declare bounds and categorical "
                    "ones."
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
        return BlackBox(self._predict, feature_names=self._feature_names, name=self._name)

    def fed_by(self, schema: Any) -> Model:
        """A function that was promised NumPy gets a frame only where numbers would not do."""
        if not (self.takes_text and schema.levels):
            return super().fed_by(schema)
        predict, names = self._predict, self._feature_names
        return BlackBox(
            lambda rows: predict(schema.frame(rows)),
            logits=self._logits,
            feature_names=names,
            name=self._name,
        )

    def describe(self, label: int, names: Sequence[str]) -> list[str]:
        return [self._name]

    feature_names = forwarded("_feature_names")


@contextmanager
def exit_as_error() -> Iterator[None]:
    """Left alone, a model's `sys.exit(0)` would end the run with the status of a pass."""
    try:
        yield
    except SystemExit as error:
        raise ModelError(f"the model called sys.exit({error.code!r})") from error


def name_of(thing: object) -> str:
    """A function's name, or an object's class name."""
    return str(getattr(thing, "__name__", type(thing).__name__))
