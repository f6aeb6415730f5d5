"""Slopes with error bars, from difference quotients on a ladder of steps.

No single step is right: a long one bends with the model or crosses a kink, and a short one drowns
in rounding. So each side of each feature climbs from the shortest step for as long as the
estimates agree, and keeps the narrowest. The error bar then spans both sides, which is what keeps
it honest when a kink lies close by on one of them.
"""

from dataclasses import dataclass, fields
from math import prod
from typing import Self

import numpy as np

from faithprop.arrays import Flags, Floats, Ints
from faithprop.cases.domain import SINGLE, Domain
from faithprop.cases.quantities import Quantity
from faithprop.errors import Unsupported
from faithprop.models import Model

# In feature scales, shortest first, each four times the last.
_DOUBLE_STEPS = 2.0 ** np.arange(-27, -2, 2)
_SINGLE_STEPS = 2.0 ** np.arange(-17, 0, 2)
_NEAR = 2.0**-7  # scales within which a feature must not matter, to count as ignored nearby
_SIDES = np.array([-1.0, 1.0])
_ROUNDINGS = 3  # An extrapolated quotient takes its noise from three values.
_SLOPES_AT_ONCE = 2**14  # The ladder holds a few hundred numbers for each.
_BATCH_VALUES = 2**17  # 1 MB of rows a call, which stays in the cache
_MOST_VALUES = 2**27  # in all the inputs for one row's truth: 891 images of 3 × 224 × 224


@dataclass(frozen=True)
class Slopes:
    """The truth about each feature, in output per feature scale. Arrays end in an axis of `k`."""

    slope: Floats
    error: Floats
    """The true slope lies within this of `slope`. Infinite where nothing could be measured."""
    trend: Floats
    """+1 or −1 where the output strictly rises or falls, 0 where it does neither, else NaN."""
    moves: Flags
    """Whether the output visibly depends on the feature nearby."""
    jump: Floats
    """The least amount by which the left and right slopes differ; positive at a kink."""
    value: Floats
    """The output at the row itself, repeated for each feature."""
    noise: Floats
    """The rounding error of one output, repeated for each feature."""
    offset: Floats
    """How many scales the feature lies from zero, which is what rounding it costs."""
    rounding: Floats
    """How far a network's own gradient was seen to stray, repeated for each feature."""

    def row(self, index: int | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[index] for field in fields(self)))


def require_reach(model: Model, calls: float, remedy: str = "") -> None:
    """The size of a network's input stands in for what a call costs."""
    if model.large and calls > (most := _MOST_VALUES // prod(model.input_shape or ())):
        raise Unsupported(
            f"it is out of reach at this size: it takes more than {most:,} calls of the model for "
            f"each row{remedy}"
        )


def along_axes(
    model: Model, rows: Floats, labels: Ints, quantity: Quantity, targets: Floats
) -> Floats:
    """The output when one feature of one row is set to `targets[row, feature, ...]`.

    A NaN target is not evaluated. It gives NaN, as does any output that is not finite.
    """
    values = np.full(targets.shape, np.nan)
    wanted = np.flatnonzero(~np.isnan(targets))
    require_reach(model, len(wanted))
    step = max(1, _BATCH_VALUES // rows.shape[1])
    for start in range(0, len(wanted), step):
        batch = wanted[start : start + step]
        row, feature = np.divmod(batch // targets[0, 0].size, rows.shape[1])
        points = rows[row]
        points[np.arange(len(batch)), feature] = targets.ravel()[batch]
        values.ravel()[batch] = quantity.values(model, points, labels[row])
    return np.where(np.isfinite(values), values, np.nan)


def measure(
    model: Model,
    rows: Floats,
    labels: Ints,
    quantity: Quantity,
    domain: Domain,
    wanted: Flags | np.bool_ = np.True_,
) -> Slopes:
    """The slopes at each of `rows`, of shape `(n, k)`, for the free features that are `wanted`."""
    wanted, step = np.broadcast_to(wanted, rows.shape), max(1, _SLOPES_AT_ONCE // rows.shape[1])
    blocks = (slice(start, start + step) for start in range(0, len(rows), step))
    parts = [_climbed(model, rows[b], labels[b], quantity, domain, wanted[b]) for b in blocks]
    return Slopes(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


@np.errstate(all="ignore")
def _climbed(
    model: Model, rows: Floats, labels: Ints, quantity: Quantity, domain: Domain, wanted: Flags
) -> Slopes:
    value, noise = domain.values_and_noise(model, rows, labels, quantity)
    ladder = _SINGLE_STEPS if domain.single_precision else _DOUBLE_STEPS
    # Axes from here on: row, feature, side, rung.
    x, scale, lower, upper, fixed = (
        array[..., None, None]
        for array in (rows, domain.scale, domain.lower, domain.upper, domain.fixed | ~wanted)
    )
    targets = x + scale * _SIDES[:, None] * ladder
    grain = domain.input_epsilon * np.abs(x) / scale  # how finely the model can resolve the input
    targets[(targets < lower) | (targets > upper) | fixed | (ladder < 4 * grain)] = np.nan
    changes = along_axes(model, rows, labels, quantity, targets) - value[:, None, None, None]
    low, high = _one_sided(changes, (targets - x) / scale, noise[:, None, None, None], grain)

    jump = np.fmax(low.max(axis=-1) - high.min(axis=-1), 0)
    # A side that a bound cuts short is mostly noise, and only the other side is worth keeping.
    rungs = np.isfinite(changes).sum(axis=-1)
    width = high - low
    dropped = (rungs < rungs[..., ::-1]) & ~(width <= width[..., ::-1])
    low = np.where(dropped, np.inf, low).min(axis=-1)
    high = np.where(dropped, -np.inf, high).max(axis=-1)
    measured = np.isfinite(high - low)

    near = np.abs(np.nan_to_num(changes[..., ladder <= _NEAR])).max(axis=(-1, -2))
    # An unchanged output shows that a feature is ignored only if a change could have shown.
    flat = ~(np.abs(changes[..., ladder <= stillness_reach(domain)]) > 0).any(axis=(-1, -2))
    flat &= measured & (noise < 1e-4 * quantity.headroom(value))[:, None]
    return Slopes(
        slope=np.where(measured & ~flat, (low + high) / 2, 0),
        error=np.where(measured, (high - low) / 2, np.inf),
        trend=np.where(low > 0, 1, np.where(high < 0, -1, np.where(flat, 0, np.nan))),
        moves=near > 2 * noise[:, None],
        jump=jump,
        value=np.broadcast_to(value[:, None], rows.shape),
        noise=np.broadcast_to(noise[:, None], rows.shape),
        offset=offsets(rows, domain),
        rounding=np.broadcast_to(0.0, rows.shape),
    )


def offsets(rows: Floats, domain: Domain) -> Floats:
    return np.asarray(np.fmax(np.abs(rows), 0) * (~domain.fixed / domain.scale))


def stillness_reach(domain: Domain) -> float:
    """The scales over which the output must stand still, for a feature to count as ignored."""
    return float(_SINGLE_STEPS[-1]) if domain.single_precision else _NEAR


def least_single_error(values: Floats, quantity: Quantity) -> Floats:
    """No bar is narrower in single precision: two roundings, over the last step to have a bar."""
    return np.asarray(_ROUNDINGS * 2 * SINGLE * quantity.least_rounding(values) / _SINGLE_STEPS[-3])


def _one_sided(
    changes: Floats, steps: Floats, noise: Floats, grain: Floats
) -> tuple[Floats, Floats]:
    """The narrowest interval for the slope that the shorter steps do not contradict."""
    quotients = changes / steps
    short, long = steps[..., :-1], steps[..., 1:]
    # Extrapolating two rungs to a step of zero cancels the curvature.
    estimates = (long * quotients[..., :-1] - short * quotients[..., 1:]) / (long - short)
    steepest = np.fmax.reduce(np.abs(quotients), axis=-1, keepdims=True)
    rounding = _ROUNDINGS * (noise + grain * steepest) / np.abs(short)
    # What is left grows sixteenfold a rung, so a third of the drift to the next one covers it.
    drift = np.abs(np.diff(estimates))
    errors = rounding[..., :-1] + drift / 3
    errors[..., 1:] += np.fmax(drift - rounding[..., :-1], 0)[..., :-1]
    estimates = estimates[..., :-1]
    # A drift well above rounding at the very first rung means that no step is short enough.
    # A kink within the shortest step shows in this way too: its line misses the row's own value.
    converged = ~(drift[..., :1] > 16 * rounding[..., :1])
    floor = np.fmax.accumulate(estimates - errors, axis=-1)
    ceiling = np.fmin.accumulate(estimates + errors, axis=-1)
    contradicted = np.logical_or.accumulate((estimates < floor) | (estimates > ceiling), axis=-1)
    errors = np.where(contradicted | np.isnan(errors) | ~converged, np.inf, errors)
    best = errors.argmin(axis=-1, keepdims=True)
    estimate = np.nan_to_num(np.take_along_axis(estimates, best, axis=-1)[..., 0])
    error = errors.min(axis=-1)
    return estimate - error, estimate + error
