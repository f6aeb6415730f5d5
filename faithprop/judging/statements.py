"""What can be said of a model near an input, given error bars and rounding.

The definitions are written with these. Each also says how badly it fails, and when a match would
be no evidence.
"""

from dataclasses import replace

import numpy as np

from faithprop.judging.comparison import Comparison, FeatureVerdicts
from faithprop.judging.pairs import Outscored, taken
from faithprop.judging.tolerance import margins
from faithprop.truth.slopes.tolerance import CLEARANCE


def rises(c: Comparison) -> FeatureVerdicts:
    return _has_trend(c, +1)


def falls(c: Comparison) -> FeatureVerdicts:
    return _has_trend(c, -1)


def _has_trend(c: Comparison, trend: int) -> FeatureVerdicts:
    found = c.against_the_trend
    return replace(found, wrong=found.wrong & (c.truth.trend != trend))


def is_ignored(c: Comparison) -> FeatureVerdicts:
    blurred = c.truth.error > c.resolution
    level = c.truth.moves & ~blurred, "a feature has a zero slope and yet is not ignored"
    return FeatureVerdicts(c.excess > 0, blurred, np.abs(c.truth.slope), *level)


def slope_is_the_score(c: Comparison) -> FeatureVerdicts:
    margin = c.tolerance * c.steepest
    unsure = c.truth.error > margin + c.resolution
    hidden = CLEARANCE * (c.atol + np.where(unsure, 0, c.truth.error)) > c.largest
    reason = "rounding could hide an error of a tenth in these scores"
    wrong = c.excess > margins(c.tolerance, c.steepest, c.scores, c.sizes)
    return FeatureVerdicts(wrong, unsure, np.abs(c.scores - c.truth.slope), hidden, reason)


@np.errstate(invalid="ignore")  # error bars can be infinite
def is_as_steep_as_those_it_outscores(c: Comparison) -> FeatureVerdicts:
    slope, error = c.truth.slope, c.truth.error
    low, high = slope - error, slope + error
    margin = c.atol + 2 * c.tolerance * c.steepest
    below = Outscored(c.scores, c.atol, c.free)
    wrong = c.free & (below.largest(low) - high > margin)
    rival = below.clearest_rival(low, high, margin)
    lead, lag = c.scores - taken(c.scores, rival), taken(slope, rival) - slope
    unsure = c.free & (error > margin / 2 + c.resolution)
    if unsure.any():
        above = Outscored(-c.scores, c.atol, c.free)
        unsure &= (below.largest(high) - low > margin) | (above.largest(-low) + high > margin)
    # Scores that all tie, beside slopes that do not, claim no order that could be right.
    spread = np.where(c.free, low, -np.inf).max(axis=-1) - np.where(c.free, high, np.inf).min(
        axis=-1
    )
    ordered = (spread[..., None] > margin) | (c.free.sum(axis=-1, keepdims=True) < 2)
    return FeatureVerdicts(
        wrong=wrong,
        unsure=unsure,
        size=np.minimum(lead, lag) * wrong,
        unmet=ordered & ~(below.count * c.free).any(axis=-1, keepdims=True),
        unmet_reason="there are not two different scores to rank",
        rival=rival,
    )
