"""Slopes that are proposed cheaply, and count only once the model's own values confirm them.

Autodiff proposes first, and then one central difference for each feature. Neither is trusted: the
model must follow a row's slopes along both slanted lines, on both sides, far more closely than a
score has to. What is not confirmed is left to the ladder.
"""

from contextlib import suppress

import numpy as np

from faithprop.arrays import Flags, Floats
from faithprop.cases import Case
from faithprop.cases.domain import DOUBLE, SINGLE
from faithprop.cases.noise import Lines, third_differences
from faithprop.errors import Unsupported
from faithprop.truth.slopes import networks
from faithprop.truth.slopes.ladder import Slopes, central_differences, measure
from faithprop.truth.slopes.probe import Probe, directions
from faithprop.truth.slopes.tolerance import CLEARANCE, atol

_STEP = 2.0**-17  # feature scales; short enough that a ReLU network's kinks are seldom within it
_FEW_SLOPES = 64  # The ladder measures so many in the time that confirming takes to start.
_WORTH_COMPILING = 2**16  # rows × features², which is what the central differences would cost
_CLOSELY = 1 / 16  # of the absolute tolerance: the widest bar that a confirmed slope may have
_MISSES = 4  # A feature moves by half a scale or more, and a miss may be half hidden by noise.
_SURE = 16  # bars from zero; two lines only estimate the bar, and a sign must not hang on that

_LONG, _SHORT = 2.0**-7, 2.0**-10  # in single precision; the second is for a row near a kink
_NOISIEST = 16  # times the rounding that the model was measured to have

_AGREEMENT = 1e-3  # the default tolerance
_CHECKED_POINTS = 256
_BESIDE = 0.1  # scales; a step from there seldom meets one of the hundreds of kinks that were tied


@np.errstate(all="ignore")
def slopes_at(at: Probe) -> Slopes:
    """What `measure` would find, at a cost that is linear in the width if there is a gradient."""
    double = at.domain.epsilon == DOUBLE
    if at.model.large or (at.model.is_network and double):
        return measure(at, networks.proposed(at))
    return measure(at, _proposed(at) if double and at.rows.size > _FEW_SLOPES else None)


def _proposed(at: Probe) -> tuple[Slopes, Flags]:
    """With the features that are left to measure."""
    free = at.free
    roomy = free & ~at.cramped(2 * _STEP)
    slope, bar = _confirmed(at, roomy)
    level = roomy & (slope == 0)
    if level.any():
        # An unchanged output shows that a feature is ignored only if a change could have shown.
        level &= _SURE * bar < at.quantity.headroom(at.values)[:, None]
        level &= at.ignore(level)[:, None]
    error = np.full_like(slope, bar)
    error[~free] = np.inf
    return Slopes.smooth(at, slope, error, level), free & ~(np.abs(slope) > _SURE * bar) & ~level


def _confirmed(at: Probe, moved: Flags) -> tuple[Floats, Floats]:
    """The slopes of the features that are `moved`, and each row's bar: infinite if none stood."""
    count, features = moved.shape
    actual, kink, _ = at.along_the_lines(moved, _STEP)
    # Half of a kink lies on each side.
    doubt = np.abs(kink) / 2 + at.noise / _STEP

    def bars(slope: Floats) -> Floats:
        found = _MISSES * (np.abs(directions(features) @ slope.T - actual) + doubt).max(axis=0)
        widest = _CLOSELY * atol(np.abs(slope).max(axis=1), at.values, at.quantity, single=False)
        return np.where(found < widest, found, np.inf)

    slope, bar = np.zeros(moved.shape, order="F"), np.full(count, np.inf)
    if count * features**2 >= _WORTH_COMPILING:
        np.copyto(slope, at.autodiff(), where=moved)
        bar = bars(slope)
    if (tried := np.isinf(bar)).any():
        slope[tried] = central_differences(at.of(tried), _STEP * moved[tried])[0]
        bar = bars(slope)
    slope[np.isinf(bar)] = 0
    return slope, bar[:, None]


@np.errstate(all="ignore")
def rough_slopes(at: Probe) -> tuple[Slopes, Flags]:
    """In single precision, with bars a few times the ladder's, and the rows in which they stand.

    Nothing here searches for steps or tells a kink. A row stands only if it shows neither.
    """
    domain, quantity, free = at.domain, at.quantity, at.free
    table = Lines(at.model, quantity, domain, at.rows, at.labels).table(domain.table_length)
    least = domain.epsilon * quantity.least_rounding(at.values)
    worst = domain.epsilon * quantity.most_rounding(at.values)
    # An output that stands still shows none of its rounding, so assume the worst.
    unseen = (np.diff(table) == 0).any(axis=1)
    noise = 2 * (np.abs(third_differences(table)).max(axis=1) + np.where(unseen, worst, least))

    roomy = free & ~at.cramped(2 * _LONG)
    far, near = (at.along_the_lines(roomy, step) for step in (_LONG, _SHORT))
    (far_kink, far_drift), (kink, drift) = (np.abs(each[1:]).max(axis=1) for each in (far, near))
    long = np.maximum(far_kink / 2, far_drift) <= 2 * noise / _LONG
    step, actual = np.where(long, _LONG, _SHORT), np.where(long, far[0], near[0])
    smooth = np.maximum(kink / 2, drift) <= 2 * noise / _SHORT
    # A kink beside the row fades at the shorter step, and one at the row does not.
    smooth &= (far_kink / 2 <= 2 * noise / _LONG) | (kink < far_kink / 4)

    slope, bend = central_differences(at, step[:, None] * roomy)
    steepest, blur = np.abs(slope).max(axis=1), noise / step
    miss = np.abs(directions(free.shape[1]) @ slope.T - actual).max(axis=0)
    level = roomy & (slope == 0)
    error = np.abs(bend, order="F") / 2 + blur[:, None] + 2 * miss[:, None] * ~level
    error += at.offsets * (SINGLE * steepest / step)[:, None]  # from rounding the input
    error[~free] = np.inf

    stands = smooth & (noise <= _NOISIEST * worst) & (steepest * step > CLEARANCE * worst)
    # A feature that barely moves the output may be rounded to treads longer than the step.
    stands &= ((np.abs(slope) > blur[:, None] / 4) | level | ~free).all(axis=1)
    stands &= at.ignore(level & stands[:, None]) & np.isfinite(miss)
    found = Slopes.smooth(at, slope, error, level)
    found.noise[:, 0] = noise
    return found, stands


@np.errstate(invalid="ignore")  # log-odds can be infinite
def gradients_at(case: Case, points: Floats) -> tuple[Floats, Floats]:
    """At thousands of points, for definitions that are an integral or a mean of gradients.

    In the features' own units, and for each feature how far off rounding may leave them.
    """
    domain, quantity = case.domain, case.quantity
    blur = np.where(domain.fixed, np.inf, 0)
    if case.model.large:  # Its reference has had autodiff confirmed.
        return quantity.gradients(case.model.original, points, case.label), blur
    # The cube root of the rounding balances it against a central difference's curvature.
    step, random = np.cbrt(domain.epsilon), np.random.default_rng(0)
    checked = random.permutation(len(points))[:_CHECKED_POINTS]
    moves = step * domain.free_scale * random.uniform(-1, 1, points[checked].shape)

    def confirms(at: Floats, slopes: Floats) -> bool:
        ahead, behind = (case.values(at + side * moves) for side in (1, -1))
        misses = np.abs(ahead - behind - 2 * (slopes * moves).sum(axis=1))
        return bool(np.quantile(misses, 0.95) <= _AGREEMENT * np.abs(ahead - behind).max())

    with suppress(Unsupported):
        # Autodiff only proposes. The model's values have to confirm it, but for points at kinks.
        slopes = quantity.gradients(case.model, points, case.label)
        # A whole path can lie on a tie in a max-pool. The gradient is then confirmed beside it.
        beside = domain.clipped(points[checked] + _BESIDE / step * moves)
        if confirms(points[checked], slopes[checked]) or (
            case.model.differentiable
            and confirms(beside, quantity.gradients(case.model, beside, case.label))
        ):
            return slopes, blur
    at = Probe.through(points, case)
    slopes = central_differences(at, np.broadcast_to(step * ~domain.fixed, points.shape))[0]
    noise = step**2 * quantity.most_rounding(at.values[checked]).mean()
    return slopes / domain.scale, blur + noise / domain.scale
