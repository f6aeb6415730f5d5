"""Columns as they occur in tables, and the inputs on which readers of trees go wrong.

A row is one small number, and a cell is looked up from that and its column's pattern. So deleting
a row or a column leaves every other cell as it was, and a number drawn twice is a duplicate row.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from faithprop.arrays import Floats
from faithprop.models.fitted import Family, Levels

ROWS = PATTERNS = 64
# The legacy generator, because NumPy promises that its stream will never change.
_PICKS, _MISSING_PICKS = np.random.RandomState(0).randint(720720, size=(2, PATTERNS, ROWS))
_ONE_MISSING_IN = 4


class Kind(NamedTuple):
    values: Sequence[float]
    levels: Levels = ()


_COUNTS = Kind((1, 2, 3, 4))
_TENTHS = Kind((0.1, 0.2, 0.3, 0.4, 0.6, 0.7))
_MEASURES = Kind((4.7, 4.8, 4.9, 5.0, 5.1, 5.4))
_SIGNED = Kind((-2, -1, 0, 1, 2))
# Epoch seconds: float32 holds only every 128th.
_TIMESTAMPS = Kind([1_700_000_000 + seconds for seconds in (0, 100, 3_700, 86_400, 90_001)])
KINDS = (
    _COUNTS,
    Kind((0, 1)),
    _SIGNED,
    _TENTHS,
    _MEASURES,
    Kind((0, 0, 0, 0, 1, 3)),
    Kind((-1.28, -0.84, -0.52, -0.25, 0.03, 0.27, 0.55, 0.81, 1.33, 2.06)),
    Kind((7,)),
    _TIMESTAMPS,
    Kind([1_000_000 + step for step in range(4)]),
    Kind((1e-9, 2e-9, 3e-9, 5e-9)),
    Kind((-3e12, 1e12, 2e12, 5e12)),
    *(_SIGNED, _TENTHS, _MEASURES, _TIMESTAMPS),
)
"""Simplest first. A kind that is listed twice is drawn twice as often."""

# Each has a level that training never sees.
_CATEGORIES = (
    Kind((0, 1, 2), tuple(range(4))),
    Kind(range(7), tuple(range(8))),
    Kind((0, 1, 3), (10, 20, 30, 40)),
    Kind((0, 1, 2), ("red", "green", "blue", "grey")),
    # More levels than a 32-bit mask holds.
    Kind((1, 2, 33, 34, 39), tuple(range(40))),
)


class Missing(NamedTuple):
    training: bool = False
    background: bool = False
    input: bool = False


MISSING = (Missing(), *map(Missing._make, product([False, True], repeat=3)))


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


class Theme(NamedTuple):
    """What a whole case may have. Most lack each, so that one fault does not hide the others."""

    categories: bool = False
    missing: bool = False


THEMES = (*[Theme()] * 3, *[Theme(missing=True)] * 2, Theme(categories=True), Theme(True, True))


class Column(NamedTuple):
    """Four picks, the most that the shrinker deletes in one step."""

    kind: Kind
    missing: Missing
    place: int
    pattern: int

    def suited_to(self, family: Family, theme: Theme) -> "Column":
        kind = self.kind
        if theme.categories and family.categories and self.pattern % 2:
            kind = _CATEGORIES[self.pattern // 2 % len(_CATEGORIES)]
        allowed = theme.missing and (
            family.takes_missing_categories if kind.levels else family.takes_missing
        )
        return self._replace(kind=kind, missing=self.missing if allowed else Missing())

    def training(self, rows: Sequence[int]) -> Floats:
        return self._cells(rows, self.missing.training, awkward=False)

    def background(self, rows: Sequence[int], awkward: bool) -> Floats:
        """Like the training rows, or each as awkward as an input: then each tests a threshold."""
        return self._cells(rows, self.missing.background, awkward)

    @property
    def input(self) -> float:
        return np.nan if self.missing.input else self._placed(self.pattern, self.place)

    def _cells(self, rows: Sequence[int], any_missing: bool, awkward: bool) -> Floats:
        values = self.kind.values
        cells = [
            self._placed(*divmod(pick, len(PLACES))) if awkward else values[pick % len(values)]
            for pick in _PICKS[self.pattern, rows]
        ]
        missing = any_missing & (_MISSING_PICKS[self.pattern, rows] % _ONE_MISSING_IN == 0)
        return np.where(missing, np.nan, cells)

    def _placed(self, pair: int, place: int) -> float:
        values = sorted(set(self.kind.values))
        if self.kind.levels:
            unseen = min(set(range(len(self.kind.levels))) - set(values))
            return [*values, unseen][place % (len(values) + 1)]
        pairs = list(pairwise(values)) or [(values[0], values[0] + 1)]
        return PLACES[place](*pairs[pair % len(pairs)])
