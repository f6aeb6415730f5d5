"""Gradients at thousands of points, for definitions that are an integral or a mean of them."""

from contextlib import suppress

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.errors import Unsupported
from faithprop.truth.slopes.ladder import along_axes

_AGREEMENT = 1e-3  # the default tolerance
_CHECKED_POINTS = 256
_BESIDE = 0.1  # scales; a step from there seldom meets one of the hundreds of kinks that were tied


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

    def confirms(at: Floats, slopes: Floats) -> bool:
        ahead, behind = (case.values(at + side * moves) for side in (1, -1))
        misses = np.abs(ahead - behind - 2 * (slopes * moves).sum(axis=1))
        return bool(np.quantile(misses, 0.95) <= _AGREEMENT * np.abs(ahead - behind).max())

    with suppress(Unsupported):
        # Autodiff only proposes. The model's values have to confirm it, but for points at kinks.
        slopes = case.quantity.gradients(case.model, points, case.label)
        # A whole path can lie on a tie in a max-pool. The gradient is then confirmed beside it.
        beside = (points[checked] + _BESIDE / root * moves).clip(
            case.domain.lower, case.domain.upper
        )
        if confirms(points[checked], slopes[checked]) or (
            case.model.differentiable
            and confirms(beside, case.quantity.gradients(case.model, beside, case.label))
        ):
            return slopes, np.where(case.domain.fixed, np.inf, 0)
    targets = points[..., None] + np.where(step, step, np.nan)[:, None] * [-1, 1]
    values = along_axes(
        case.model, points, np.full(len(points), case.label), case.quantity, targets
    )
    slopes = np.where(step, np.diff(values)[..., 0] / np.diff(targets)[..., 0], 0)
    noise = (
        root**2
        * case.quantity.most_rounding(case.values(points[checked])).mean()
        / case.domain.scale
    )
    return slopes, np.where(case.domain.fixed, np.inf, noise)
