"""Explainers built on autodiff."""

import numpy as np

from faithprop.arrays import Floats, Ints
from faithprop.cases.query import Query, on_flat_rows

_FIRST_PIECES = 8  # so that a narrow bump cannot hide between the first nodes
_MOST_PIECES_PER_ROW = 4096  # A path that needs more has a singularity.
_NARROWEST_SPIKE = 2.0**-9  # Beyond it, the model's derivative rule is more likely to be wrong.
_ROUNDING = 100  # times the tolerance, which at its default is what float32 outputs need
_NODES = np.linspace(0, 1, 5)
_SIMPSON = np.array([1, 0, 4, 0, 1]) / 6
_SIMPSON_HALVED = np.array([1, 4, 2, 4, 1]) / 12


@on_flat_rows
def gradient(q: Query) -> Floats:
    """Definition 3: `jax.grad` of the explained output, or PyTorch's autograd on its models."""
    return np.asarray(q.quantity.gradients(q.model, q.x[None], q.label)[0])


@on_flat_rows
def integrated_gradients(q: Query, *, tolerance: float = 1e-7) -> Floats:
    """Integrated Gradients (Sundararajan, Taly and Yan, 2017), averaged over the background.

    Each straight path is integrated by Simpson's rule, and a piece is halved until halving moves
    no score by more than its part of `tolerance`, times the output's size. The scores are never
    rescaled to fit their sum.
    """
    starts = np.asarray(q.background, dtype=np.float64)
    tolerance *= float(q.quantity.size(q.predict(np.vstack([q.x, starts]))).max()) or 1
    travel = q.x - starts
    total = np.zeros_like(q.x)
    rows: Ints = np.arange(len(starts)).repeat(_FIRST_PIECES)
    width = 1 / _FIRST_PIECES
    left = np.tile(np.arange(_FIRST_PIECES) * width, len(starts))
    while len(rows):
        if len(rows) > _MOST_PIECES_PER_ROW * len(starts):
            raise ArithmeticError(f"the path integral does not settle to within {tolerance:g}")
        along = left[:, None, None] + width * _NODES[:, None]
        points = starts[rows, None] + along * travel[rows, None]
        slopes = q.quantity.gradients(q.model, points.reshape(-1, len(q.x)), q.label)
        integrand = slopes.reshape(points.shape) * travel[rows, None] * width
        fine = _SIMPSON_HALVED @ integrand
        change = np.abs(fine - _SIMPSON @ integrand).max(axis=1)
        # The piece around a kink improves only as fast as it narrows, so its part has a floor.
        rough = change > tolerance * max(width, 1 / 32)
        if width > _NARROWEST_SPIKE:
            # A spike between two nodes shows in no slope, but does in the output.
            ends = q.predict(points[:, [0, -1]].reshape(-1, len(q.x))).reshape(-1, 2)
            rough |= np.abs(ends[:, 1] - ends[:, 0] - fine.sum(axis=1)) > _ROUNDING * tolerance
        total += fine[~rough].sum(axis=0)
        width /= 2
        rows, left = np.tile(rows[rough], 2), np.concatenate([left[rough], left[rough] + width])
    return total / len(starts)
