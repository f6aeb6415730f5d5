"""A cheap test that clears most rows of a correct explainer, so that their slopes are not needed.

If the scores match the model along both slanted lines, to a fraction of the least error that the
ladder could show, every slope property holds. The user's tolerance plays no part.
"""

from dataclasses import replace

import numpy as np

from faithprop.arrays import Flags, Floats, blocks
from faithprop.truth.slopes.ladder import least_single_error
from faithprop.truth.slopes.probe import Probe, directions
from faithprop.truth.slopes.tolerance import CLEARANCE, atol, in_single_precision

_DOUBLE_STEP = 2.0**-18  # feature scales; truncation and rounding are then both near 1e-10
_SINGLE_STEPS = 2.0**-5, 2.0**-7  # The second is noisier, and is for rows where the model bends.
_KINK = 1e-3  # A smooth model bends far less over the step.
_GRADIENTS_AT_ONCE = 2**17  # rows × features


def screen(at: Probe, scores: Floats) -> tuple[Flags, Flags]:
    """Which rows' scores equal the slopes, and which of those are saturated."""
    domain = at.domain
    cleared, saturated = np.zeros((2, len(scores)), dtype=bool)
    if domain.coarse:
        return cleared, saturated
    free = ~domain.at(at.rows).fixed if domain.with_missing else ~domain.fixed
    rankable = free.sum(axis=-1) >= 2
    claimed, silent = scores if free.all() else np.where(free, scores, 0), (scores == 0) & free
    for step in _SINGLE_STEPS if domain.single_precision else (_DOUBLE_STEP,):
        cramped = at.cramped(2 * step)
        tried = ~cleared & rankable & ~(cramped.any() and cramped.any(axis=1))
        if tried.any():
            own = claimed if tried.all() else claimed[tried]
            cleared[tried], saturated[tried] = _matched(at.of(tried), own, step)
    if silent.any():
        # Definition 2 asks more of a zero score: that its feature is ignored, not just level.
        cleared &= at.ignore(silent & (cleared & ~saturated)[:, None])
    return cleared, cleared & saturated


@np.errstate(all="ignore")
def _matched(at: Probe, scores: Floats, step: float) -> tuple[Flags, Flags]:
    domain, quantity, values = at.domain, at.quantity, at.values
    scale = domain.free_scale
    measured = at.extrapolated if domain.single_precision else at.differences
    # Features go first, because NumPy reduces slowly over a short last axis.
    sizes = np.multiply(scores.T, scale[:, None], order="C")
    largest = np.maximum(sizes.max(axis=0), -sizes.min(axis=0))
    widest = atol(largest, values, quantity, single=True)
    if domain.single_precision:
        widest += least_single_error(values, quantity)

    residual, kink = np.zeros((2, len(scores)))
    for move in directions(len(scale)) * scale:
        if (residual <= widest).any():
            slope, bend, *_ = measured(move, step)
            residual = np.maximum(residual, np.abs(slope - scores @ move))
            kink = np.maximum(kink, np.abs(bend))

    if domain.single_precision:
        # Each feature moves by half a scale or more, and the ladder would accuse none within this.
        allowed, matched = widest, residual <= widest / 2
    else:
        allowed = atol(largest, values, quantity, single=False)
        # Looking at the scores' digits is slow, so do it only for rows where it could matter.
        doubtful = (residual > allowed / 4) | (largest <= CLEARANCE * widest)
        close = np.flatnonzero((residual <= widest / 4) & doubtful)
        narrow = close[in_single_precision(scores[close])[:, 0]]
        allowed[narrow] = widest[narrow]
        matched = residual <= allowed / 4
    saturated, smooth = largest <= allowed, kink <= _KINK * quantity.size(values)
    return matched & smooth & (saturated | (largest >= CLEARANCE * allowed)), saturated


def screen_by_autodiff(at: Probe, scores: Floats) -> tuple[Flags, Flags]:
    """As `screen`, for a network whose autodiff has been confirmed on other rows."""
    cleared, saturated = np.zeros((2, len(scores)), dtype=bool)
    for model in dict.fromkeys([at.model.original, at.model]):
        rest = np.flatnonzero(~cleared)
        for block in blocks(len(rest), _GRADIENTS_AT_ONCE // scores.shape[1]):
            rows = rest[block]
            slopes = replace(at.of(rows), model=model).autodiff()
            steepest = np.abs(slopes).max(axis=1)
            allowed = atol(steepest, at.values[rows], at.quantity, single=True)
            saturated[rows] = steepest <= allowed
            matched = np.abs(scores[rows] * at.domain.free_scale - slopes).max(axis=1) <= allowed
            cleared[rows] = matched & (saturated[rows] | (steepest >= CLEARANCE * allowed))
    return cleared, cleared & saturated
