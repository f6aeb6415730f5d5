"""One form for every library's tests: the ascending values at which a test changes its answer.

A value goes right if an odd number of the thresholds are at or below it. A comparison has one; a
set of categories, or a number that stands for a missing value, has several. `<` against `≤`, and
the rounding of inputs to float32, are settled by where they lie, so nothing later knows of those.
"""

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Flags, Floats


def goes_right(thresholds: Floats, missing_right: bool, values: Floats) -> Flags:
    return np.where(
        np.isnan(values), missing_right, np.searchsorted(thresholds, values, "right") % 2 == 1
    )


def above(values: ArrayLike) -> Floats:
    """The thresholds for `x ≤ value`. Nothing is above infinity, and NaN is no threshold."""
    values = np.asarray(values, dtype=np.float64)
    return np.where(values == np.inf, np.nan, np.nextafter(values, np.inf))


@np.errstate(over="ignore", invalid="ignore")
def rounding_to(singles: ArrayLike) -> Floats:
    """The least float64 that rounds to each float32: the thresholds for `float32(x) < single`."""
    singles = np.asarray(singles, dtype=np.float32)
    halfway = (np.nextafter(singles, np.float32(-np.inf)).astype(np.float64) + singles) / 2
    rounds_up = halfway.astype(np.float32) == singles
    return np.asarray(np.where(rounds_up, halfway, np.nextafter(halfway, np.inf)))


@np.errstate(over="ignore")
def rounding_above(values: ArrayLike) -> Floats:
    """The thresholds for `float32(x) ≤ value`."""
    nearest = np.asarray(values, dtype=np.float32)
    following = np.nextafter(nearest, np.float32(np.inf))
    thresholds = rounding_to(np.where(nearest > np.asarray(values, np.float64), nearest, following))
    return np.where(nearest == np.inf, np.nan, thresholds)


def overridden(thresholds: ArrayLike, starts: ArrayLike, stops: ArrayLike, right: bool) -> Floats:
    """The test `thresholds`, except that the ascending stretches `[start, stop)` all go one way."""
    thresholds, starts, stops = (
        np.asarray(part, np.float64).ravel() for part in (thresholds, starts, stops)
    )
    points = np.unique(np.r_[-np.inf, thresholds, starts, stops])
    inside = np.searchsorted(starts, points, "right") > np.searchsorted(stops, points, "right")
    return _changes(points, np.where(inside, right, goes_right(thresholds, False, points)))


def of_codes(right: Flags) -> Floats:
    """The test that sends code `c` right if `right[c]`."""
    return _changes(np.arange(len(right), dtype=np.float64), right)


def everything(right: bool) -> Floats:
    """The test that sends all numbers one way."""
    return np.array([-np.inf] if right else [])


def members(words: ArrayLike) -> Floats:
    """The numbers in a set that is kept as the bits of 32-bit words."""
    bits = np.unpackbits(np.asarray(words, dtype="<u4").view(np.uint8), bitorder="little")
    return np.flatnonzero(bits).astype(np.float64)


def _changes(points: Floats, right: Flags) -> Floats:
    return points[np.diff(right, prepend=False)]
