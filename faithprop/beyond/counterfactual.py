"""A counterfactual must reach its target class, and no clearly closer input may do so.

The distance is the weighted Manhattan one, d(x, x') = Σ |x_j − x'_j| / σ_j.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize

from faithprop.arrays import Floats
from faithprop.beyond import arguments
from faithprop.beyond.arguments import Bounds, as_box, as_point, breach, finite
from faithprop.beyond.judgement import Judgement
from faithprop.errors import UsageError

Classifier = Callable[[Floats], ArrayLike]

# A smaller lead in log-odds may be float32 rounding.
_TIE = 1e-5
# Stopping this far past the boundary, in log-odds, keeps rounding from undoing the change.
_CLEAR_LEAD = 1e-4
_BATCH = 256  # moves a call


class ClassLead:
    """How far the target class leads the others, at moves away from `x`.

    Moves are in units of each feature's spread, so that a move's L1 norm is its distance.
    """

    def __init__(
        self, predict: Classifier, x: ArrayLike, target: int, data: ArrayLike, bounds: Bounds | None
    ) -> None:
        rows = finite("data", data, table=True)
        self.predict, self.target = predict, target
        self.x = as_point("x", x, rows.shape[1])
        self.low, self.high = as_box(bounds, len(self.x))
        if outside := breach(self.x, self.low, self.high):
            raise UsageError(f"x must lie within bounds, but {outside}")
        # A feature without spread is infinitely costly to move, so it stays where it is.
        self.fixed = np.ptp(rows, axis=0) == 0
        self.spread = np.where(self.fixed, 1.0, rows.std(axis=0))
        self.least = np.where(self.fixed, 0.0, np.minimum(self.move_to(self.low), 0))
        self.most = np.where(self.fixed, 0.0, np.maximum(self.move_to(self.high), 0))
        self.data_moves = self.allowed(self.move_to(rows))

    def move_to(self, inputs: Floats) -> Floats:
        return (inputs - self.x) / self.spread

    def allowed(self, moves: Floats) -> Floats:
        return np.clip(moves, self.least, self.most)

    def inputs(self, moves: Floats) -> Floats:
        return np.clip(self.x + self.allowed(moves) * self.spread, self.low, self.high)

    def probabilities(self, inputs: Floats) -> Floats:
        outputs = finite("the model's output", self.predict(inputs.copy()))
        if outputs.ndim != 2 or len(outputs) != len(inputs) or outputs.shape[1] < 2:
            raise UsageError(f"predict_proba must return (rows, classes), not {outputs.shape}")
        if outputs.min() < 0:
            raise UsageError(f"predict_proba must return probabilities, not {outputs.min():.3g}")
        if self.target not in range(outputs.shape[1]):
            raise UsageError(f"target must be a class from 0 to {outputs.shape[1] - 1}")
        return outputs

    def at(self, inputs: Floats) -> Floats:
        """Log-odds of the target against its best rival, which still slope where P saturates."""
        logs = np.log(np.maximum(self.probabilities(inputs), np.finfo(np.float64).tiny))
        lead: Floats = logs[:, self.target] - np.delete(logs, self.target, axis=1).max(axis=1)
        return lead

    def __call__(self, moves: Floats) -> Floats:
        return self.at(self.inputs(moves))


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
    arguments.require_share("tolerance", tolerance)
    arguments.require_budget("calls", calls, 1)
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


def nearest_counterfactual(
    predict_proba: Classifier,
    x: ArrayLike,
    *,
    target: int,
    data: ArrayLike,
    bounds: Bounds | None = None,
    starts: int = 16,
    seed: int = 0,
) -> Floats:
    """The closest input of class `target` that `starts` local searches find.

    Each finds the class boundary along a ray, and then slides along it.
    """
    arguments.require_budget("starts", starts, 1)
    lead = ClassLead(predict_proba, x, target, data, bounds)
    if lead.at(lead.x[None])[0] > 0:
        return lead.x.copy()
    rng = np.random.default_rng(seed)
    axes = np.eye(len(lead.x))
    # Cubes make most rays lean on a few features, as the shortest L1 moves do.
    rays = np.vstack([axes, -axes, rng.normal(size=(200, len(axes))) ** 3])
    rays /= np.abs(rays).sum(axis=1, keepdims=True)
    ends = [rays * length for length in np.geomspace(0.25, 64, 17)]
    moves = _cross(lead, np.vstack([*ends, rng.permutation(lead.data_moves)[:1000]]), 20 * starts)
    if len(moves) == 0:
        raise UsageError(f"no input of class {target} was found; widen the bounds or add data")
    slid = np.array([_slide(lead, move) for move in _far_apart(moves, starts)])
    # The optimiser may stop just short of the boundary.
    overshot = [slid * factor for factor in (1, 1.001, 1.01, 1.05)]
    return lead.inputs(_cross(lead, np.vstack([moves[:1], *overshot]), starts)[0])


def _cross(lead: ClassLead, ends: Floats, most: int) -> Floats:
    """Bisect the shortest winning moves back to the boundary. The nearest comes first."""
    ends = lead.allowed(ends)
    outer = _by_distance(ends[lead(ends) > _CLEAR_LEAD / 2])[:most]
    inner = np.zeros_like(outer)
    for _ in range(20 if len(outer) else 0):
        middle = (inner + outer) / 2
        wins = lead(middle)[:, None] > _CLEAR_LEAD
        inner, outer = np.where(wins, inner, middle), np.where(wins, middle, outer)
    return _by_distance(outer)


def _by_distance(moves: Floats) -> Floats:
    return moves[np.argsort(np.abs(moves).sum(axis=1))]


def _far_apart(moves: Floats, count: int) -> Floats:
    """The first move and those least like it, since neighbours slide to the same place."""
    chosen = moves[:1]
    for _ in range(count - 1):
        gaps = np.abs(moves[:, None] - chosen).sum(axis=2).min(axis=1)
        chosen = np.vstack([chosen, moves[gaps.argmax()]])
    return chosen


def _slide(lead: ClassLead, move: Floats) -> Floats:
    """Shorten a move on the boundary. Split into rises and falls, its L1 norm is linear."""
    k = len(move)
    nudges = np.vstack([np.eye(k), -np.eye(k)]) * 1e-3

    def surplus(parts: Floats) -> Floats:
        return lead((parts[:k] - parts[k:])[None]) - 2 * _CLEAR_LEAD

    def slopes(parts: Floats) -> Floats:
        nudged = lead.allowed(parts[:k] - parts[k:] + nudges)
        leads, spans = lead(nudged), np.diag(nudged[:k] - nudged[k:])
        slope = (leads[:k] - leads[k:]) / np.where(spans > 0, spans, 1)
        return np.concatenate([slope, -slope])

    parts: Floats = minimize(
        np.sum,
        np.maximum(np.concatenate([move, -move]), 0),
        jac=np.ones_like,
        method="SLSQP",
        bounds=[(0, most) for most in np.concatenate([lead.most, -lead.least])],
        constraints={"type": "ineq", "fun": surplus, "jac": slopes},
        options={"maxiter": 30, "ftol": 1e-4},
    ).x
    return parts[:k] - parts[k:]
