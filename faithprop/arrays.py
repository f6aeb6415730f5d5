"""Array types, and the read-only copies that keep models and cases immutable."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Ints = NDArray[np.int64]


def frozen(values: ArrayLike) -> Floats:
    """`values` as read-only float64. An array that already is one is shared, not copied."""
    if isinstance(values, np.ndarray) and values.dtype == np.float64 and not values.flags.writeable:
        return values
    copy = np.array(values, dtype=np.float64, order="C")
    copy.flags.writeable = False
    return copy


def same(first: ArrayLike, second: ArrayLike) -> Flags:
    """Equality in which a missing value equals a missing value."""
    return np.asarray(np.equal(first, second) | (np.isnan(first) & np.isnan(second)))


def blocks(count: int, size: int) -> list[slice]:
    """`count` rows, `size` at a time but at least one."""
    size = max(size, 1)
    return [slice(start, start + size) for start in range(0, count, size)]


def strided(rows: Floats, count: int) -> Floats:
    """Evenly spaced: from `count` to twice as many, or all if they are fewer."""
    return rows[:: max(1, len(rows) // count)]
