"""The numbers behind the pictures: the model's values along one feature, within its bounds."""

from dataclasses import dataclass

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.results.counterexample import Counterexample

_POINTS = 200  # on each side of the input
_STEPS = 31  # six to a decade


@dataclass(frozen=True, eq=False)
class Curve:
    """One feature of a counterexample, in its own units, with all the others held still."""

    case: Case
    feature: int
    score: float
    slope: float | None
    positions: Floats
    values: Floats
    """NaN where the model gave no finite output."""
    origin: float | None
    """The user's own input, from which a picture measures positions so that it does not show."""

    @property
    def x(self) -> float:
        return float(self.case.x[self.feature])

    @property
    def scale(self) -> float:
        return float(self.case.domain.scale[self.feature])

    @np.errstate(over="ignore")
    def line(self, slope: float) -> Floats:
        """What the values would be if the model had this slope throughout."""
        return self.case.value + slope * (self.positions - self.x)

    @np.errstate(over="ignore")
    def error(self, slope: float) -> Floats:
        """Definition 4's `|C(x+h) − C(x) − h·s| / ‖h‖`. No position may be the input's own."""
        return np.asarray(np.abs(self.values - self.line(slope)) / np.abs(self.positions - self.x))

    def most_contrary(self) -> int | None:
        """The point at which the output has moved farthest against the score's sign."""
        claimed = np.sign(self.score) * np.sign(self.positions - self.x)
        against = np.nan_to_num(claimed * (self.case.value - self.values))
        return int(against.argmax()) if against.max() > 0 else None


def curve_around(example: Counterexample, feature: int, reach: float) -> Curve | None:
    """Evenly spaced points to `reach` feature scales on each side, or to a nearer bound."""
    x, domain = example.x[feature], example.case.domain
    low = max(x - reach * domain.scale[feature], domain.lower[feature])
    high = min(x + reach * domain.scale[feature], domain.upper[feature])
    if example.private:  # The exact distance to a bound would give the input away.
        low, high = x - _power_of_two_below(x - low), x + _power_of_two_below(high - x)
    sides = np.linspace(low, x, _POINTS), np.linspace(x, high, _POINTS)
    return _sampled(example, feature, np.concatenate(sides))


def _power_of_two_below(distance: float) -> float:
    return float(2 ** np.floor(np.log2(distance))) if distance > 0 else 0.0


def curve_approaching(example: Counterexample, feature: int) -> Curve | None:
    """Points that close in on the input from its roomier side, until rounding would take over."""
    x, domain = example.x[feature], example.case.domain
    scale = domain.scale[feature]
    above, below = domain.upper[feature] - x, x - domain.lower[feature]
    longest = min(scale, max(above, below))
    if example.private:
        longest = _power_of_two_below(longest)
    finest = 1e-3 if domain.single_precision else 1e-5
    shortest = max(finest * scale, 100 * domain.input_epsilon * abs(x))
    if not shortest < longest:
        return None
    side = 1 if above >= longest else -1
    return _sampled(example, feature, x + side * np.geomspace(shortest, longest, _STEPS))


def _sampled(example: Counterexample, feature: int, positions: Floats) -> Curve | None:
    case, domain = example.case, example.case.domain
    if example.scores is None or domain.fixed[feature]:
        return None
    # A step that ends on a bound may be rounded past it.
    positions = np.unique(np.clip(positions, domain.lower[feature], domain.upper[feature]))
    try:
        values, at_input = case.values_along(feature, positions), case.value
    except Exception:  # The verdict did not need these points, so it must outlive their failure.
        return None
    finite = np.isfinite(values)
    if finite.sum() < 2 or not np.isfinite(at_input):
        return None
    slope = np.nan if example.slopes is None else example.slopes[feature]
    return Curve(
        case,
        feature,
        float(example.scores[feature]),
        float(slope) if np.isfinite(slope) else None,
        positions,
        np.where(finite, values, np.nan),
        float(case.x[feature]) if example.private else None,
    )
