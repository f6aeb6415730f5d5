"""What is explained. A quantity gives its values, their size and their rounding."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Floats, Ints
from faithprop.models import Model

Labels = int | Ints

_RARE = 1 / 64  # the slopes of a likelier class can be made of terms as large as any class's
_VISIBLE = 0.01  # a change that shows in the second decimal


@dataclass(frozen=True)
class Quantity:
    """A regressor's prediction, of about the size `scale`. The other quantities depart from it."""

    scale: float = 1.0
    classes: bool = True
    """Whether the model is a classifier."""
    symbol: ClassVar[str] = "the prediction"
    heading: ClassVar[str] = symbol
    """Its title, with a place for the class."""
    bounded: ClassVar[bool] = False
    """Whether it lies in [0, 1], and may have been computed as 1 minus the other outputs."""
    linear: ClassVar[bool] = True
    """Whether it is one of the model's outputs as it is, and so averages as models do."""
    of_classifiers: ClassVar[bool | None] = False
    """Whether only classifiers have it, or only regressors. None stands for both."""

    def title(self, label: int | str) -> str:
        return self.heading.format(label if isinstance(label, str) else f"class {label}")

    def values(self, model: Model, rows: ArrayLike, labels: Labels) -> Floats:
        return self.among(model.outputs(rows), labels)

    def among(self, outputs: Floats, labels: Labels) -> Floats:
        return np.asarray(outputs[np.arange(len(outputs)), labels])

    def gradients(self, model: Model, rows: Floats, label: int) -> Floats:
        """At each row, as autodiff has them."""
        chosen = np.arange(model.outputs(rows[:1]).shape[1]) == label
        return model.pullback(rows, np.tile(chosen * 1.0, (len(rows), 1)))

    def traced(self, model: Model, label: int) -> tuple[Callable[..., Any], int, bool]:
        """For the prover: a JAX function, which of its outputs, and whether as log-odds."""
        return model.fn, label, False

    def size(self, values: ArrayLike) -> Floats:
        """Of the terms that make up these values and their slopes. Allowances follow it."""
        return np.full(np.shape(values), self.scale)

    def visible_change(self, values: ArrayLike) -> Floats:
        return _VISIBLE * self.size(values)

    def headroom(self, values: Floats) -> Floats:
        """How far the output can move before it saturates."""
        return self.size(values)

    def least_rounding(self, values: Floats) -> Floats:
        """The error in `values`, in epsilons, if the model's outputs have every digit right."""
        return np.abs(values) + self.scale

    def most_rounding(self, values: Floats) -> Floats:
        """The same, if a probability on the way was taken as 1 minus the others."""
        return self.least_rounding(values)


class Probability(Quantity):
    symbol, bounded, of_classifiers = "P", True, True
    heading = "P({})"

    def size(self, values: ArrayLike) -> Floats:
        return np.clip(np.asarray(values, dtype=np.float64) / _RARE, 0, 1)

    def visible_change(self, values: ArrayLike) -> Floats:
        """For a rare class, a tenth of it."""
        return np.fmin(_VISIBLE, np.maximum(np.divide(values, 10), np.finfo(np.float64).tiny))

    def headroom(self, values: Floats) -> Floats:
        return values * (1 - values)

    def least_rounding(self, values: Floats) -> Floats:
        return np.abs(values)

    def most_rounding(self, values: Floats) -> Floats:
        return np.ones_like(values)


class LogOdds(Quantity):
    """log(p / (1 − p)). From logits it stays finite where p has rounded to 0 or 1."""

    symbol, linear, of_classifiers = "the logit", False, True
    heading = "logit P({})"

    @np.errstate(divide="ignore", invalid="ignore")
    def values(self, model: Model, rows: ArrayLike, labels: Labels) -> Floats:
        logs = model.logits(rows)
        own = np.arange(logs.shape[1]) == np.reshape(labels, (-1, 1))
        if logs.shape[1] == 2:
            return np.asarray(np.where(own[:, 1], 1, -1) * (logs[:, 1] - logs[:, 0]))
        from scipy.special import logsumexp

        others = logsumexp(np.where(own, -np.inf, logs), axis=1)
        return np.asarray(self.among(logs, labels) - others)

    def gradients(self, model: Model, rows: Floats, label: int) -> Floats:
        chances = model.outputs(rows)
        own = np.arange(chances.shape[1]) == label
        # Summing the rest keeps digits that 1 − p loses.
        shares = np.where(own, chances, -(chances @ ~own)[:, None])
        return model.pullback(rows, np.copysign(1 / np.maximum(np.abs(shares), 1e-300), shares))

    def traced(self, model: Model, label: int) -> tuple[Callable[..., Any], int, bool]:
        return model.fn, label, True

    def most_rounding(self, values: Floats) -> Floats:
        return np.asarray(2 + 2 * np.cosh(np.clip(values, -300, 300)))  # 1 / (p (1 − p))


class Margin(Quantity):
    """The model's raw score for the class, before its link function."""

    symbol, linear, of_classifiers = "the margin", False, None
    heading = "the margin of {}"

    def title(self, label: int | str) -> str:
        return super().title(label) if self.classes else self.symbol

    def _column(self, raw_outputs: int, labels: Labels) -> tuple[Labels, Any]:
        """Where two classes share one score, the first has its negative."""
        shared = raw_outputs == 1 and self.classes
        return (labels * 0, 2 * labels - 1) if shared else (labels, 1)

    def values(self, model: Model, rows: ArrayLike, labels: Labels) -> Floats:
        scores = model.raw.outputs(rows)
        column, sign = self._column(scores.shape[1], labels)
        return np.asarray(sign * self.among(scores, column))

    def gradients(self, model: Model, rows: Floats, label: int) -> Floats:
        column, sign = self._column(model.raw.outputs(rows[:1]).shape[1], label)
        return np.asarray(sign * super().gradients(model.raw, rows, int(column)))

    def traced(self, model: Model, label: int) -> tuple[Callable[..., Any], int, bool]:
        fn = model.raw.fn

        def margin(x: Any) -> Any:
            column, sign = self._column(len(scores := fn(x)), label)
            return sign * scores[column][None]

        return margin, 0, False


QUANTITIES: dict[str, type[Quantity]] = {
    "probability": Probability,
    "margin": Margin,
    "logit": LogOdds,
    "prediction": Quantity,
}
"""By the name that `output=` gives them."""
