"""Validation of the arguments that the checks share."""

from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from faithprop.arrays import Floats, frozen
from faithprop.errors import UsageError

Bounds = tuple[ArrayLike, ArrayLike]


def finite(name: str, values: ArrayLike, *, table: bool = False) -> Floats:
    try:
        return frozen(check_array(values, ensure_2d=table, allow_nd=not table, input_name=name))
    except (TypeError, ValueError) as error:
        raise UsageError(f"{name} must be finite numbers: {error}") from error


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


def require_share(name: str, value: float) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise UsageError(f"{name} must be a number above 0 and below 1, not {value!r}")


def require_budget(name: str, value: int, least: int) -> None:
    if not (isinstance(value, Integral) and value >= least):
        raise UsageError(f"{name} must be a whole number from {least}, not {value!r}")


def breach(point: Floats, low: Floats, high: Floats) -> str | None:
    """Words for the first feature that lies outside its bounds by more than float32 rounding."""
    excess = np.abs(point - np.clip(point, low, high))
    outside = np.flatnonzero(excess > np.finfo(np.float32).eps * np.abs(point))
    if outside.size == 0:
        return None
    j = outside[0]
    return f"feature {j} is {point[j]:.8g}, outside its bounds [{low[j]:.8g}, {high[j]:.8g}]"
