"""Validation of the arguments that the checks share."""

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Floats, frozen
from faithprop.errors import UsageError

Bounds = tuple[ArrayLike, ArrayLike]


def finite(name: str, values: ArrayLike) -> Floats:
    try:
        array = frozen(values)
    except (TypeError, ValueError) as error:
        raise UsageError(f"{name} must be an array of numbers: {error}") from error
    if not np.isfinite(array).all():
        raise UsageError(f"{name} must be finite, but has NaN or infinite values")
    return array


def as_rows(name: str, values: ArrayLike) -> Floats:
    rows = finite(name, values)
    if rows.ndim != 2 or rows.size == 0:
        raise UsageError(f"{name} must have shape (rows, features), not {rows.shape}")
    return rows


def as_point(name: str, values: ArrayLike, features: int) -> Floats:
    point = finite(name, values)
    if point.shape != (features,):
        raise UsageError(f"{name} must have shape ({features},) like a row, not {point.shape}")
    return point


def as_box(bounds: Bounds | None, features: int) -> tuple[Floats, Floats]:
    pair = (-np.inf, np.inf) if bounds is None else bounds
    try:
        low, high = (np.broadcast_to(frozen(side), features) for side in pair)
    except (TypeError, ValueError) as error:
        raise UsageError(f"bounds must be (low, high), each one number or {features}") from error
    if not (low <= high).all():
        raise UsageError("bounds must have low <= high for every feature")
    return low, high


def check_share(name: str, share: float) -> None:
    if not 0 < share < 1:
        raise UsageError(f"{name} must lie between 0 and 1, not {share}")


def check_budget(name: str, budget: int, least: int) -> None:
    if budget < least:
        raise UsageError(f"{name} must be at least {least}, not {budget}")


def breach(point: Floats, low: Floats, high: Floats) -> str | None:
    """Words for the first feature that lies outside its bounds by more than float32 rounding."""
    excess = np.abs(point - np.clip(point, low, high))
    outside = np.flatnonzero(excess > np.finfo(np.float32).eps * np.abs(point))
    if outside.size == 0:
        return None
    j = outside[0]
    return f"feature {j} is {point[j]:.8g}, outside its bounds [{low[j]:.8g}, {high[j]:.8g}]"
