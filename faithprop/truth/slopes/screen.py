"""A cheap test that clears most rows of a correct explainer, so that they need no ladder.

If the scores match the model's central difference along two slanted directions to a quarter of the
rounding allowance, no score can be off by the allowance, unless errors cancel in both directions.
Then every slope property holds. The user's tolerance plays no part.
"""

import numpy as np

from faithprop.arrays import Flags, Floats, Ints
from faithprop.cases.domain import Domain
from faithprop.cases.quantities import Quantity
from faithprop.models import Model
from faithprop.truth.slopes.allowance import CLEARANCE, allowance, in_single_precision
from faithprop.truth.slopes.ladder import NEAR

_STEP = 2.0**-18  # feature scales; truncation and rounding are then both near 1e-10
_DIRECTIONS = 2  # Errors may cancel along one, but hardly along two.
_KINK = 1e-3  # A smooth model bends far less over the step.


@np.errstate(all="ignore")
def screen(
    model: Model,
    rows: Floats,
    labels: Ints,
    values: Floats,
    scores: Floats,
    quantity: Quantity,
    domain: Domain,
) -> tuple[Flags, Flags]:
    """Which rows' scores equal the slopes, and which of those are saturated."""
    scale = domain.scale * ~domain.fixed
    cleared = np.zeros(len(rows), dtype=bool)
    if domain.single_precision or np.count_nonzero(scale) < 2:
        return cleared, cleared
    if domain.gaps:
        scores = np.where(np.isnan(rows), 0, scores)
    if np.isfinite([domain.lower, domain.upper]).any():
        cramped = (rows - NEAR * scale < domain.lower) | (rows + NEAR * scale > domain.upper)
        inside = ~cramped.any(axis=1)
    else:
        inside = ~cleared
    if not inside.all():
        saturated = cleared.copy()
        if inside.any():
            parts = rows[inside], labels[inside], values[inside], scores[inside]
            cleared[inside], saturated[inside] = screen(model, *parts, quantity, domain)
        return cleared, saturated

    def at(points: Floats) -> Floats:
        return quantity.values(model, points, labels)

    random = np.random.default_rng(0)
    residual, bend = np.zeros(len(rows)), np.zeros(len(rows))
    for _ in range(_DIRECTIONS):
        # Sizes are spread evenly and shuffled, so that no two features look alike twice.
        sizes = random.permutation(np.linspace(0.5, 1, len(scale)))
        step = _STEP * scale * sizes * random.choice([-1, 1], len(scale))
        ahead, behind = at(rows + step), at(rows - step)
        residual = np.maximum(residual, np.abs((ahead - behind) / 2 - scores @ step) / _STEP)
        bend = np.maximum(bend, np.abs(ahead + behind - 2 * values) / _STEP)

    largest = np.abs(np.multiply(scores.T, scale[:, None], order="C")).max(axis=0)
    allowed = allowance(largest, values, quantity, single=False)
    # Looking at the scores' digits is slow, so do it only for rows where it could matter.
    widest = allowance(largest, values, quantity, single=True)
    close = (residual <= widest / 4) & ((residual > allowed / 4) | (largest <= CLEARANCE * widest))
    allowed[close] = np.where(
        in_single_precision(scores[close])[:, 0], widest[close], allowed[close]
    )
    cleared = (residual <= allowed / 4) & (bend <= _KINK * quantity.size(values))
    saturated = largest <= allowed
    cleared &= saturated | (largest >= CLEARANCE * allowed)
    if not scores.all():
        # Definition 2 asks more of a zero score: that its feature is ignored, not just level.
        cleared &= saturated | (at(rows + NEAR * scale * sizes * (scores == 0)) == values)
    return cleared, cleared & saturated
