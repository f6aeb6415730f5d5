"""Gradients at thousands of points, for definitions that are an integral or a mean of them."""

from contextlib import suppress

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.errors import Unsupported
from faithprop.truth.slopes.ladder import along_axes

_AGREEMENT = 1e-3  # the default tolerance
_CHECKED_POINTS = 256


@np.errstate(invalid="ignore")  # log-odds can be infinite
def gradients_at(case: Case, points: Floats) -> tuple[Floats, Floats]:
    """In the features' own units, and for each feature how far off rounding may leave them."""
    if case.model.large:  # Its reference has had autodiff confirmed.
        slopes = case.quantity.gradients(case.model.original, points, case.label)
        return slopes, np.where(case.domain.fixed, np.inf, 0)
    # The cube root of the rounding balances it against a central difference's curvature.
    root = np.cbrt(case.domain.epsilon)
    step = root * case.domain.scale * ~case.domain.fixed
    random = np.random.default_rng(0)
    checked = random.permutation(len(points))[:_CHECKED_POINTS]
    moves = step * random.uniform(-1, 1, points[checked].shape)
    ahead, behind = (case.values(points[checked] + side * moves) for side in (1, -1))
    with suppress(Unsupported):
        # Autodiff only proposes. The model's values have to confirm it, but for points at kinks.
        slopes = case.quantity.gradients(case.model, points, case.label)
        misses = np.abs(ahead - behind - 2 * (slopes[checked] * moves).sum(axis=1))
        if np.quantile(misses, 0.95) <= _AGREEMENT * np.abs(ahead - behind).max():
            return slopes, np.where(case.domain.fixed, np.inf, 0)
    targets = points[..., None] + np.where(step, step, np.nan)[:, None] * [-1, 1]
    values = along_axes(
        case.model, points, np.full(len(points), case.label), case.quantity, targets
    )
    slopes = np.where(step, np.diff(values)[..., 0] / np.diff(targets)[..., 0], 0)
    noise = root**2 * case.quantity.most_rounding(ahead).mean() / case.domain.scale
    return slopes, np.where(case.domain.fixed, np.inf, noise)
