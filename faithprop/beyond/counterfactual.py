"""A counterfactual must reach its target class, and no clearly closer input may do so.

The distance is the weighted Manhattan one, d(x, x') = Σ |x_j − x'_j| / σ_j.
"""

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Floats
from faithprop.beyond.arguments import Bounds, as_point, breach, within
from faithprop.beyond.class_lead import Classifier, ClassLead
from faithprop.beyond.judgement import Judgement

# A smaller lead in log-odds may be float32 rounding.
_TIE = 1e-5
_BATCH = 256  # moves a call


def check_counterfactual(
    predict_proba: Classifier,
    x: ArrayLike,
    counterfactual: ArrayLike,
    *,
    target: int,
    data: ArrayLike,
    bounds: Bounds | None = None,
    tolerance: float = 0.1,
    calls: int = 40,
    seed: int = 0,
) -> Judgement:
    """Search, in at most `calls` batches, for an input closer by the share `tolerance`."""
    within("tolerance", tolerance, 0, 1)
    within("calls", calls, 1)
    lead = ClassLead(predict_proba, x, target, data, bounds)
    claimed = as_point("counterfactual", counterfactual, len(lead.x))
    before, after = lead.at(np.stack([lead.x, claimed]))
    if before >= -_TIE:
        return Judgement("undecided", f"x already reaches class {target}, so nothing must change")
    if outside := breach(claimed, lead.low, lead.high):
        return Judgement("violated", outside, {"input": claimed})
    if after < -_TIE:
        (chances,) = lead.probabilities(claimed[None])
        reason = (
            f"the counterfactual gives class {target} probability {chances[target]:.6g}, "
            f"below class {chances.argmax()} at {chances.max():.6g}"
        )
        return Judgement("violated", reason, {"input": claimed})
    move = lead.move_to(claimed)
    if (moved := np.flatnonzero(lead.fixed & ~np.isclose(claimed, lead.x, 1e-6, 0))).size:
        reason = f"feature {moved[0]} moves but is constant in the data, so there is no distance"
        return Judgement("undecided", reason)
    distance = float(np.abs(move).sum())
    radius = (1 - tolerance) * distance
    closer = _reach_within(lead, move, radius, calls, np.random.default_rng(seed))
    if closer is not None:
        reason = (
            f"class {target} is reached at distance {np.abs(closer).sum():.4g}, "
            f"but the counterfactual lies at {distance:.4g}"
        )
        return Judgement("violated", reason, {"input": lead.inputs(closer)})
    if after <= 0:
        return Judgement("undecided", f"the counterfactual only ties class {target} with another")
    reason = (
        f"class {target} is reached at distance {distance:.4g}, "
        f"and {calls} batches of inputs found it nowhere within {radius:.4g}"
    )
    return Judgement("held", reason)


def _reach_within(
    lead: ClassLead, claimed: Floats, radius: float, calls: int, rng: np.random.Generator
) -> Floats | None:
    """Climb the target's lead inside the L1 ball, and return a move at which it wins."""
    axes = np.eye(len(claimed))
    # Without bounds, a linear model's best move is a corner of the ball: one feature alone.
    corners = np.vstack([axes, -axes]) * radius
    rows = rng.permutation(lead.data_moves)[: 4 * _BATCH]
    moves = np.vstack([corners, corners / 2, claimed, claimed * (1 - axes), rows])
    for _ in range(calls):
        moves = lead.allowed(moves)
        moves *= radius / np.maximum(np.abs(moves).sum(axis=1, keepdims=True), radius)
        leads = lead(moves)
        if (winners := moves[leads > _TIE]).size:
            nearest: Floats = winners[np.abs(winners).sum(axis=1).argmin()]
            return nearest
        best = moves[np.argsort(-leads)[:8]]
        moves = best[rng.integers(len(best), size=_BATCH)]
        # Take distance from one feature and spend it on another.
        moves[np.arange(_BATCH), rng.integers(len(axes), size=_BATCH)] *= rng.random(_BATCH)
        moves += corners[rng.integers(len(corners), size=_BATCH)] * rng.random((_BATCH, 1)) ** 2
        moves = np.vstack([best, moves])
    return None
