"""Two inputs that anyone can evaluate, between which the model moves against a score."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.errors import Unprovable
from faithprop.truth.slopes.proofs import Proofs, open_sides

_RADII = [mantissa * 10.0**-power for power in range(1, 11) for mantissa in (5, 2, 1)]
_ATTEMPTS = 8  # radii; each costs the prover many passes


@dataclass(frozen=True)
class Witness:
    feature: int
    trend: int
    """What the output does as the feature rises: +1, −1, or 0 for nothing."""
    epsilon: float
    """In the feature's own units."""
    certified: bool
    """Whether the trend is proved for every point within `epsilon`, not only seen at a few."""
    positions: tuple[float, ...]
    """Rising values of the feature: the input's, and ε away on each side where the trend holds."""
    values: tuple[float, ...]

    def pair(self, case: Case) -> Floats:
        """The two outer positions as whole inputs."""
        rows = np.array([case.x, case.x])
        rows[:, self.feature] = self.positions[0], self.positions[-1]
        return rows


def find_witness(case: Case, feature: int, score: float, proofs: Proofs) -> Witness | None:
    """The widest round neighbourhood found in which the output does not follow `score`."""
    if case.model.large:
        return None  # Looking takes hundreds of calls.
    observed = (_observed(case, feature, score, radius) for radius in _RADII)
    seen = [found for found in observed if found]
    # One side alone is for a turning point, or for an input at a bound.
    seen = [found for found in seen if found.trend and len(found.positions) == 3] or seen
    with suppress(Unprovable):
        prover = proofs.prover(case)
        # Near a kink only the short radii can succeed, so the later attempts take long strides.
        attempts = seen[: _ATTEMPTS // 2] + seen[_ATTEMPTS // 2 :: 5][: _ATTEMPTS // 2]
        for found in attempts:
            offsets = np.subtract(found.positions, case.x[feature]).tolist()
            sides = {int(np.sign(offset)): abs(offset) for offset in offsets if offset}
            if all(prover.certify(case.x, feature, s, found.trend, sides[s]) for s in sides):
                return replace(found, certified=True)
    return seen[0] if seen else None


def _observed(case: Case, feature: int, score: float, radius: float) -> Witness | None:
    """What the model's values suggest, which is cheap and spares the prover hopeless radii."""
    x, domain = case.x[feature], case.domain
    epsilon = float(f"{radius * domain.scale[feature]:.1g}")
    trends = {}
    for side in open_sides(case, feature):
        if not domain.lower[feature] <= x + side * epsilon <= domain.upper[feature]:
            return None
        line = x + side * epsilon * np.linspace(0, 1, 9)
        steps = side * np.diff(case.values_along(feature, line))
        signs = set(np.sign(steps).tolist())
        if len(signs) > 1 or np.isnan(steps).any():
            return None
        if (trend := int(signs.pop())) != np.sign(score):
            trends[side] = trend
    if not trends:
        return None
    trend = max(trends.values(), key=abs)
    positions = sorted([x, *(x + side * epsilon for side in trends if trends[side] == trend)])
    if len(set(positions)) < len(positions):
        return None
    values = case.values_along(feature, np.array(positions)).tolist()
    return Witness(feature, trend, epsilon, False, tuple(map(float, positions)), tuple(values))
