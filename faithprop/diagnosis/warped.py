"""The model, changed only away from the input: the experiments that expose a non-local method."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.models import Model

if TYPE_CHECKING:
    from jax import Array


@dataclass(frozen=True, eq=False)
class Warped(Model):
    """`model(x + clip(gain · (row − x), ±reach))`, with `reach` in feature scales.

    A small gain zooms in until the model is linear over the whole background. A short reach
    leaves it as it is near `x`, and flat elsewhere.
    """

    case: Case
    gain: float = 1.0
    reach: float = np.inf

    def _moved(self, rows: Any) -> Any:
        x, domain = self.case.x, self.case.domain
        gains, reach = np.where(domain.fixed, 0, self.gain), self.reach * domain.scale
        return x + ((rows - x) * gains).clip(-reach, reach)

    def outputs(self, rows: ArrayLike) -> Floats:
        return self.case.model.outputs(self._moved(np.asarray(rows, dtype=np.float64)))

    def logits(self, rows: ArrayLike) -> Floats:
        return self.case.model.logits(self._moved(np.asarray(rows, dtype=np.float64)))

    @cached_property
    def raw(self) -> Model:
        return replace(self, case=replace(self.case, model=self.case.model.raw))

    def pullback(self, rows: Floats, weights: Floats) -> Floats:
        inside = np.abs(rows - self.case.x) * self.gain < self.reach * self.case.domain.scale
        return self.case.model.pullback(self._moved(rows), weights) * self.gain * inside

    @property
    def fn(self) -> Callable[[Array], Array]:
        inner = self.case.model.fn
        return lambda x: inner(self._moved(x))

    def describe(self, label: int, names: Sequence[str]) -> list[str]:
        return self.case.model.describe(label, names)
