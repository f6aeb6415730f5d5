"""The reference counterfactual: find the class boundary along rays, then slide along it."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize

from faithprop.arrays import Floats
from faithprop.beyond.arguments import Bounds, within
from faithprop.beyond.class_lead import Classifier, ClassLead
from faithprop.errors import UsageError

# Stopping this far past the boundary, in log-odds, keeps rounding from undoing the change.
_CLEAR_LEAD = 1e-4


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
    """The closest input of class `target` that `starts` local searches find."""
    within("starts", starts, 1)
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
