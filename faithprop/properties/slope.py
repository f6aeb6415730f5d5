"""The paper's local definitions: a score is the feature's effect near the input.

Potyka, Yin and Toni, "Towards a Theory of Faithfulness" (2022). The premise of all four is that
the model is differentiable at the input.
"""

import numpy as np

from faithprop.properties.comparison import Comparison, Judgement


def qualitative(c: Comparison) -> Judgement:
    """Definition 1: each nonzero score has the sign in which the output strictly moves."""
    claims, known = c.scores != 0, ~np.isnan(c.truth.trend)
    sizes = np.abs(c.scores), np.abs(c.truth.slope)
    return Judgement(
        wrong=claims & known & (np.sign(c.scores) != c.truth.trend) & (c.excess > 0),
        unsure=claims & ~known & (np.maximum(sizes[0], c.truth.error) > c.resolution),
        # A wrong sign convinces most when the score and the slope are both sizeable.
        size=np.maximum(np.minimum(*sizes), 0.05 * np.maximum(*sizes)),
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
    return Judgement(
        wrong=c.excess > margin,
        unsure=c.truth.error > margin + c.resolution,
        size=np.abs(c.scores - c.truth.slope),
    )


def ranking(c: Comparison) -> Judgement:
    """Section 6.4: no feature outscores one whose slope is clearly larger."""

    def gaps(values: np.ndarray) -> np.ndarray:
        return np.asarray(values[..., :, None] - values[..., None, :])

    allowance, error = c.allowance[..., None], c.truth.error
    outscores = (gaps(c.scores) > allowance) & c.free & c.free[:, None]
    behind, blur = -gaps(c.truth.slope), error[..., :, None] + error[..., None, :]
    margin = allowance + 2 * c.tolerance * c.steepest[..., None]
    inverted = outscores & (behind - blur > margin)
    sizes = np.where(inverted, np.minimum(gaps(c.scores), behind), 0)
    blurred = outscores & (behind + blur > margin) & (blur > margin + 2 * c.resolution[..., None])
    # Scores that all tie, beside slopes that do not, claim no order that could be right.
    ordered = ((behind - blur > margin) & c.free & c.free[:, None]).any(axis=(-1, -2))
    silent = ~outscores.any(axis=(-1, -2)) & (ordered | (c.free.sum() < 2))
    return Judgement(
        wrong=inverted.any(axis=-1),
        unsure=blurred.any(axis=-1) | blurred.any(axis=-2),
        size=sizes.max(axis=-1),
        unmet=silent[..., None],
        unmet_reason="there are not two different scores to rank",
        rival=sizes.argmax(axis=-1),
    )
