"""The paper's local definitions: a score is the feature's effect near the input.

Potyka, Yin and Toni, "Towards a Theory of Faithfulness" (2022). The premise of all four is that
the model is differentiable at the input. Each is stated for every feature at once, and also says
how badly it fails, and when a match would be no evidence.
"""

from dataclasses import replace

import numpy as np

from faithprop.judging.comparison import Comparison, FeatureVerdicts
from faithprop.judging.pairs import Outscored, taken
from faithprop.judging.tolerance import margins
from faithprop.truth.slopes.tolerance import CLEARANCE


def qualitative(c: Comparison) -> FeatureVerdicts:
    """Definition 1: the output strictly rises with a positive score, and falls with a negative."""
    signs = _has_the_sign_of_its_score(c)
    silent = (c.scores == 0).all(axis=-1, keepdims=True)
    return signs.unless(silent, "all scores are zero, so they claim no sign that could be right")


def strong_qualitative(c: Comparison) -> FeatureVerdicts:
    """Definition 2: Definition 1, and a score is zero only where the feature is ignored."""
    return _has_the_sign_of_its_score(c) & _is_ignored(c).wherever(c.scores == 0)


def quantitative(c: Comparison) -> FeatureVerdicts:
    """Definition 4: the error of `C(x) + h·s` vanishes faster than `‖h‖`.

    Along a feature, that error over `‖h‖` tends to the slope minus the score.
    """
    margin = c.tolerance * c.steepest
    unsure = c.truth.error > margin + c.resolution
    hidden = CLEARANCE * (c.atol + np.where(unsure, 0, c.truth.error)) > c.largest
    reason = "rounding could hide an error of a tenth in these scores"
    wrong = c.excess > margins(c.tolerance, c.steepest, c.scores, c.sizes)
    return FeatureVerdicts(wrong, unsure, np.abs(c.scores - c.truth.slope), hidden, reason)


@np.errstate(invalid="ignore")  # error bars can be infinite
def ranking(c: Comparison) -> FeatureVerdicts:
    """Section 6.4: no feature outscores one whose slope is clearly larger."""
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
    highest = np.where(c.free, low, -np.inf).max(axis=-1, keepdims=True)
    lowest = np.where(c.free, high, np.inf).min(axis=-1, keepdims=True)
    ordered = (highest - lowest > margin) | (c.free.sum(axis=-1, keepdims=True) < 2)
    return FeatureVerdicts(
        wrong=wrong,
        unsure=unsure,
        size=np.minimum(lead, lag) * wrong,
        unmet=ordered & ~(below.count * c.free).any(axis=-1, keepdims=True),
        unmet_reason="there are not two different scores to rank",
        rival=rival,
    )


def _has_the_sign_of_its_score(c: Comparison) -> FeatureVerdicts:
    found = c.against_the_trend
    against = found.wrong & (c.truth.trend != np.sign(c.scores))
    return replace(found, wrong=against).wherever(c.scores != 0)


def _is_ignored(c: Comparison) -> FeatureVerdicts:
    blurred = c.truth.error > c.resolution
    level = c.truth.moves & ~blurred, "a feature has a zero slope and yet is not ignored"
    return FeatureVerdicts(c.excess > 0, blurred, np.abs(c.truth.slope), *level)
