"""Declared bounds, in the forms that people write them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from faithprop.arrays import Floats
from faithprop.data.columns import position
from faithprop.errors import UsageError, quoted

Bounds = Mapping[Any, Sequence[float | None]] | Sequence[Any]
"""`{column: (low, high)}`, one `(low, high)` for each feature, or `(lows, highs)` for all."""


def resolve(bounds: Bounds | None, names: Sequence[str], rows: Floats) -> tuple[Floats, Floats]:
    """The lower and upper bound of each feature, which `rows` must respect. `None` is no bound."""
    if bounds is None:
        return _filled(None, None, len(names))
    readings = _readings(bounds, names)
    least, most = np.fmin.reduce(rows), np.fmax.reduce(rows)
    fitting = [(low, high) for low, high in readings if not ((least < low) | (high < most)).any()]
    if not fitting:
        low, high = readings[0]
        row, column = np.argwhere((rows < low) | (rows > high))[0]
        raise UsageError(
            f"row {row} has {names[column]} = {quoted(f'{rows[row, column]:g}')}, "
            f"outside its declared bounds [{low[column]:g}, {high[column]:g}]"
        )
    if not np.array_equal(fitting[0], fitting[-1]):
        raise UsageError("these bounds can be read in two ways; write {column: (low, high)}")
    return fitting[0]


def _readings(bounds: Bounds, names: Sequence[str]) -> list[tuple[Floats, Floats]]:
    """With two features, a 2 × 2 table has two readings."""
    count, readings = len(names), []
    edges: Sequence[Any]
    if isinstance(bounds, Mapping):
        by_position = {position(column, names): pair for column, pair in bounds.items()}
        pairs, edges = [by_position.get(i, (None, None)) for i in range(count)], ()
    else:
        pairs, edges = list(bounds), bounds
    with suppress(TypeError, ValueError):
        lows, highs = zip(*pairs, strict=True)
        readings += [_filled(lows, highs, count)] if len(pairs) == count else []
    with suppress(TypeError, ValueError):
        lows, highs = edges
        readings.append(_filled(lows, highs, count))
    if not readings:
        raise UsageError(f"bounds must be {{column: (low, high)}}, {count} pairs, or (low, high)")
    return readings


def _filled(low: Any, high: Any, count: int) -> tuple[Floats, Floats]:
    lower, upper = (
        np.broadcast_to(np.array(edge, dtype=np.float64), count) for edge in (low, high)
    )
    return np.where(np.isnan(lower), -np.inf, lower), np.where(np.isnan(upper), np.inf, upper)
