"""The paper's local definitions: a score is the feature's effect near the input.

Potyka, Yin and Toni, "Towards a Theory of Faithfulness" (2022). The premise of all four is that
the model is differentiable at the input.
"""

import numpy as np

from faithprop.properties.comparison import Comparison, Judgement
from faithprop.properties.pairs import Outscored
from faithprop.truth.allowance import CLEARANCE

_SILENT = "all scores are zero, so they claim no sign that could be right"


def qualitative(c: Comparison) -> Judgement:
    """Definition 1: each nonzero score has the sign in which the output strictly moves."""
    claims, known = c.scores != 0, ~np.isnan(c.truth.trend)
    sizes = np.abs(c.scores), np.abs(c.truth.slope)
    return Judgement(
        wrong=claims & known & (np.sign(c.scores) != c.truth.trend) & (c.excess > 0),
        unsure=claims & ~known & (np.maximum(sizes[0], c.truth.error) > c.resolution),
        # A wrong sign convinces most when the score and the slope are both sizeable.
        size=np.maximum(np.minimum(*sizes), 0.05 * np.maximum(*sizes)),
        unmet=~claims.any(axis=-1, keepdims=True),
        unmet_reason=_SILENT,
    )


def strong_qualitative(c: Comparison) -> Judgement:
    """Definition 2: Definition 1, and a score is zero only where the feature is ignored."""
    signs, silent = qualitative(c), c.scores == 0
    return Judgement(
        wrong=signs.wrong | (silent & (c.excess > 0)),
        unsure=signs.unsure | (silent & (c.truth.error > c.resolution)),
        size=np.where(silent, np.abs(c.truth.slope), signs.size),
        unmet=silent & c.truth.moves & (c.truth.error <= c.resolution),
        unmet_reason="a feature has a zero slope and yet is not ignored",
    )


def quantitative(c: Comparison) -> Judgement:
    """Definition 4: the error of `C(x) + h·s` vanishes faster than `‖h‖`.

    Along a feature, that error over `‖h‖` tends to the slope minus the score.
    """
    margin = c.tolerance * c.steepest
    blur = c.allowance + np.where(c.truth.error > margin + c.resolution, 0, c.truth.error)
    return Judgement(
        wrong=c.excess > margin,
        unsure=c.truth.error > margin + c.resolution,
        size=np.abs(c.scores - c.truth.slope),
        unmet=CLEARANCE * blur > c.largest,
        unmet_reason="rounding could hide an error of a tenth in these scores",
    )


@np.errstate(invalid="ignore")  # error bars can be infinite
def ranking(c: Comparison) -> Judgement:
    """Section 6.4: no feature outscores one whose slope is clearly larger."""
    slope, error = c.truth.slope, c.truth.error
    low, high = slope - error, slope + error
    margin = c.allowance + 2 * c.tolerance * c.steepest
    below, above = (Outscored(sign * c.scores, c.allowance, c.free) for sign in (1, -1))
    wrong = c.free & (below.largest(low) - high > margin)
    rival = below.clearest_rival(low, high, margin)
    lead, lag = (
        c.scores - np.take_along_axis(c.scores, rival, -1),
        np.take_along_axis(slope, rival, -1) - slope,
    )
    may_be_wrong = (below.largest(high) - low > margin) | (above.largest(-low) + high > margin)
    # Scores that all tie, beside slopes that do not, claim no order that could be right.
    spread = np.where(c.free, low, -np.inf).max(axis=-1) - np.where(c.free, high, np.inf).min(
        axis=-1
    )
    ordered = (spread[..., None] > margin) | (c.free.sum() < 2)
    return Judgement(
        wrong=wrong,
        unsure=may_be_wrong & (error > margin / 2 + c.resolution),
        size=np.where(wrong, np.minimum(lead, lag), 0),
        unmet=ordered & ~(below.count * c.free).any(axis=-1, keepdims=True),
        unmet_reason="there are not two different scores to rank",
        rival=rival,
    )
