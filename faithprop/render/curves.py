"""The numbers behind the pictures: the model's values along one feature, within its bounds."""

from typing import NamedTuple

import numpy as np

from faithprop.arrays import Floats
from faithprop.results.counterexample import Counterexample

_POINTS = 200  # on each side of the input


class Curve(NamedTuple):
    """One feature is moved, in its own units, with all the others held still."""

    moves: Floats
    """From the input."""
    values: Floats
    """NaN where the model gave no finite output."""
    at_input: float

    @np.errstate(over="ignore")
    def line(self, slope: float) -> Floats:
        """What the values would be if the model had this slope throughout."""
        return self.at_input + slope * self.moves


def curve_around(example: Counterexample, feature: int, reach: float) -> Curve | None:
    """Evenly spaced points to `reach` feature scales on each side, or to a nearer bound."""
    case, domain, x = example.case, example.case.domain, example.x[feature]
    if domain.fixed[feature] or case.model.large:
        return None
    lower, upper = domain.lower[feature], domain.upper[feature]
    room = np.array([x - lower, upper - x])
    if example.private:  # The exact distance to a bound would give the input away.
        room = np.where(room > 0, 2 ** np.floor(np.log2(np.maximum(room, 1e-300))), 0)
    below, above = np.minimum(room, reach * domain.scale[feature])
    sides = np.linspace(x - below, x, _POINTS), np.linspace(x, x + above, _POINTS)
    # A step that ends on a bound may be rounded past it.
    positions = np.unique(np.clip(sides, lower, upper))
    try:
        values, at_input = case.values_along(feature, positions), case.value
    except Exception:  # The verdict did not need these points, so it must outlive their failure.
        return None
    finite = np.isfinite(values)
    if finite.sum() < 2 or not np.isfinite(at_input):
        return None
    return Curve(positions - x, np.where(finite, values, np.nan), at_input)
