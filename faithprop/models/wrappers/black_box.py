"""A user's model that is known only through its predictions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Floats
from faithprop.errors import ModelError, UsageError
from faithprop.models.base import Model, forwarded
from faithprop.models.probabilities import softmax


class BlackBox(Model):
    """Calls the user's function, and turns whatever goes wrong in it into a `ModelError`."""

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
            except Exception as error:
                raise ModelError(
                    f"the model raised {type(error).__name__} on rows of {rows.shape[1]} features: "
                    f"{error}\nDrop the columns it does not take; declare bounds and categorical "
                    "ones."
                ) from error
        if self._logits and outputs.ndim == 1:
            outputs = outputs[:, None]
        least = 1 if self._logits else 2
        if outputs.ndim != 2 or len(outputs) != len(rows) or outputs.shape[1] < least:
            raise ModelError(
                f"the model's outputs are not probabilities: {len(rows)} rows gave shape "
                f"{outputs.shape}, not ({len(rows)}, classes). A binary model must return both "
                "[1 - p, p], or one logit with logits=True."
            )
        return outputs

    def describe(self, label: int, names: Sequence[str]) -> list[str]:
        return [f"P(class {label}) of {self._name}"]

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
