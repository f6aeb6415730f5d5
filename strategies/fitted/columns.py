"""Columns as they occur in tables, and the inputs on which readers of trees go wrong.

A row is one small number, and a cell is looked up from that and its column's pattern. So deleting
a row or a column leaves every other cell as it was, and a number drawn twice is a duplicate row.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from faithprop.arrays import Floats
from faithprop.models.fitted import Family, Levels

ROWS = PATTERNS = 64
# The legacy generator, because NumPy promises that its stream will never change.
_PICKS, _GAP_PICKS = np.random.RandomState(0).randint(720720, size=(2, PATTERNS, ROWS))
_ONE_GAP_IN = 4


class Kind(NamedTuple):
    values: Sequence[float]
    levels: Levels = ()


def _categories(levels: Sequence[int | str], seen: Sequence[int]) -> Kind:
    return Kind(seen, tuple(levels))


_COUNTS = Kind((1, 2, 3, 4))
_TENTHS = Kind((0.1, 0.2, 0.3, 0.4, 0.6, 0.7))
_MEASURES = Kind((4.7, 4.8, 4.9, 5.0, 5.1, 5.4))
_SIGNED = Kind((-2, -1, 0, 1, 2))
_CODES = _categories(range(4), (0, 1, 2))
KINDS = (
    _COUNTS,
    Kind((0, 1)),
    _SIGNED,
    _TENTHS,
    _MEASURES,
    Kind((0, 0, 0, 0, 1, 3)),
    Kind((-1.28, -0.84, -0.52, -0.25, 0.03, 0.27, 0.55, 0.81, 1.33, 2.06)),
    Kind((7,)),
    # Epoch seconds: float32 holds only every 128th.
    Kind([1_700_000_000 + seconds for seconds in (0, 100, 3_700, 86_400, 90_001)]),
    Kind([1_000_000 + step for step in range(4)]),
    Kind((1e-9, 2e-9, 3e-9, 5e-9)),
    Kind((-3e12, 1e12, 2e12, 5e12)),
    _CODES,
    _categories(range(8), range(7)),
    _categories((10, 20, 30, 40), (0, 1, 3)),
    _categories(("red", "green", "blue", "grey"), (0, 1, 2)),
    # More levels than a 32-bit mask holds.
    _categories(range(40), (1, 2, 33, 34, 39)),
    *(_COUNTS, _SIGNED, _TENTHS, _MEASURES, _CODES),
)
"""Simplest first. A kind that is listed twice is drawn twice as often."""


class Gaps(NamedTuple):
    training: bool = False
    input: bool = False


GAPS = (*[Gaps()] * 6, Gaps(training=True), Gaps(input=True), Gaps(True, True))


def _beside(value: float, toward: float, precision: type[np.floating]) -> float:
    return float(np.nextafter(precision(value), precision(toward)))


def _midway(low: float, high: float) -> float:
    """As a person would write it, which can be a rounding away from the true middle."""
    return float(f"{(low + high) / 2:.14g}")


# XGBoost splits at a training value, and the other libraries midway between two.
PLACES: tuple[Callable[[float, float], float], ...] = (
    lambda low, high: low,
    lambda low, high: high,
    _midway,
    _midway,
    lambda low, high: 0.0,
    lambda low, high: _midway(low, _midway(low, high)),
    lambda low, high: _midway(low, low + 20 * (high - low)),
    lambda low, high: _midway(low, low - 20 * (high - low)),
    lambda low, high: _beside((low + high) / 2, np.inf, np.float64),
    lambda low, high: _beside((low + high) / 2, np.inf, np.float32),
    lambda low, high: _beside(high, -np.inf, np.float64),
    lambda low, high: _beside(high, -np.inf, np.float32),
)
"""Where the input lies, given two neighbouring training values."""


class Column(NamedTuple):
    """Four picks, the most that the shrinker deletes in one step."""

    kind: Kind
    gaps: Gaps
    place: int
    pattern: int

    def suited_to(self, family: Family) -> "Column":
        """A library that has no categories gets their codes, as its users would give it."""
        kind = self.kind if family.categories else Kind(self.kind.values)
        takes_gaps = family.category_gaps if kind.levels else family.gaps
        return self._replace(kind=kind, gaps=self.gaps if takes_gaps else Gaps())

    def cells(self, rows: Sequence[int]) -> Floats:
        values = np.array(self.kind.values, dtype=float)
        missing = self.gaps.training & (_GAP_PICKS[self.pattern, rows] % _ONE_GAP_IN == 0)
        return np.where(missing, np.nan, values[_PICKS[self.pattern, rows] % len(values)])

    @property
    def input(self) -> float:
        if self.gaps.input:
            return np.nan
        if self.kind.levels:
            # The last choice is a level that training never sees.
            unseen = min(set(range(len(self.kind.levels))) - set(self.kind.values))
            choices = [*self.kind.values, unseen]
            return choices[self.place % len(choices)]
        values = sorted(set(self.kind.values))
        pairs = list(pairwise(values)) or [(values[0], values[0] + 1)]
        return PLACES[self.place](*pairs[self.pattern % len(pairs)])
