"""Integrated Gradients with error bars, from the model's values."""

from contextlib import suppress

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.errors import Unsupported
from faithprop.truth.slopes.ladder import along_axes

_WITH_GRADIENTS, _WITH_QUOTIENTS = 256, 64  # midpoints; a quotient costs two calls a feature
_PATHS_AT_ONCE = 16  # bounds the memory, whatever the background's size
_AGREEMENT = 1e-3  # the default tolerance


def path_integrals(case: Case, x: Floats) -> tuple[Floats, Floats]:
    """Each feature's integral from the background to `x`, and a bound on its error."""
    if (
        case.domain.piecewise_constant
        or case.domain.levels
        or not np.isfinite(x + case.background).all()
    ):
        raise Unsupported("the model has no slopes along a path to the input")
    starts = np.asarray(case.background, dtype=np.float64)
    parts = [
        _integrals(case, x, starts[first : first + _PATHS_AT_ONCE])
        for first in range(0, len(starts), _PATHS_AT_ONCE)
    ]
    values, errors = np.sum(parts, axis=0) / len(starts)
    if not np.isfinite(values).all():
        raise Unsupported("the model has no value on a path to the input")
    return values, errors


def _integrals(case: Case, x: Floats, starts: Floats) -> tuple[Floats, Floats]:
    def points(count: int) -> Floats:
        along = (np.arange(count)[:, None, None] + 0.5) / count
        return np.asarray(starts + along * (x - starts)).reshape(-1, len(x))

    slopes = None
    with suppress(Unsupported):
        slopes = _confirmed_gradients(case, points(_WITH_GRADIENTS))
    if slopes is None:
        slopes = _quotients(case, points(_WITH_QUOTIENTS))
    integrand = slopes.reshape(-1, *starts.shape) * (x - starts)
    # Second differences bound the midpoint rule's error, at a kink as well as on a bend.
    bends = np.abs(np.diff(integrand, n=2, axis=0))
    return integrand.mean(axis=0).sum(axis=0), bends.sum(axis=(0, 1)) / (2 * len(integrand))


def _step(case: Case) -> Floats:
    """The cube root of the rounding balances it against a central difference's curvature."""
    return np.asarray(np.cbrt(case.domain.epsilon) * case.domain.scale)


def _confirmed_gradients(case: Case, points: Floats) -> Floats | None:
    """Autodiff only proposes. The model's values have to confirm it, but for points at kinks."""
    slopes = case.quantity.gradients(case.model, points, case.label)
    moves = _step(case) * np.random.default_rng(0).uniform(-1, 1, points.shape)
    changes = (case.values(points + moves) - case.values(points - moves)) / 2
    misses = np.abs(changes - (slopes * moves).sum(axis=1))
    return slopes if np.quantile(misses, 0.95) <= _AGREEMENT * np.abs(changes).max() else None


def _quotients(case: Case, points: Floats) -> Floats:
    targets = points[..., None] + _step(case)[:, None] * [-1, 1]
    labels = np.full(len(points), case.label)
    values = along_axes(case.model, points, labels, case.quantity, targets)
    return np.asarray(np.diff(values)[..., 0] / np.diff(targets)[..., 0])
