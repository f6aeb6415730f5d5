"""The model along two slanted lines through each row, which test all of a row's slopes at once.

Along a line, the model's slope is the sum of the features' slopes, each times how fast it moves.
Errors in them may cancel along one line, but hardly along two.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from faithprop.arrays import Flags, Floats, Ints, frozen
from faithprop.cases import Case
from faithprop.cases.domain import DOUBLE, Domain
from faithprop.cases.quantities import Quantity
from faithprop.models import Model
from faithprop.truth.slopes.ladder import stillness_reach

_LINES = 2


@lru_cache(maxsize=8)
def directions(features: int) -> Floats:
    """In scales. Sizes are spread evenly and shuffled, so that no two features look alike twice."""
    random, sizes = np.random.default_rng(0), np.linspace(0.5, 1, features)
    return frozen(
        [random.permutation(sizes) * random.choice([-1, 1], features) for _ in range(_LINES)]
    )


@dataclass(frozen=True)
class DirectionalDerivatives:
    model: Model
    quantity: Quantity
    domain: Domain
    rows: Floats
    labels: Ints
    values: Floats
    """The output at each row."""

    @classmethod
    def through(cls, rows: Floats, case: Case) -> Self:
        """For the case's output and class."""
        labels = np.full(len(rows), case.label)
        return cls(case.model, case.quantity, case.domain, rows, labels, case.values(rows))

    def of(self, chosen: Flags) -> Self:
        if chosen.all():
            return self
        rows, labels, values = self.rows[chosen], self.labels[chosen], self.values[chosen]
        return replace(self, rows=rows, labels=labels, values=values)

    def at(self, points: Floats) -> Floats:
        return self.quantity.values(self.model, points, self.labels)

    @property
    def noise(self) -> Floats:
        """Two roundings. Whatever else the model loses shows in the miss along the lines."""
        return 2 * DOUBLE * self.quantity.least_rounding(self.values)

    def autodiff(self) -> Floats:
        """The slopes that it proposes, per feature scale. NaN if there are none."""
        gradients = np.empty(self.rows.shape)
        try:
            for label in np.unique(self.labels).tolist():
                own = self.labels == label
                gradients[own] = self.quantity.gradients(self.model, self.of(own).rows, label)
        except Exception:
            # A black box has no gradient, and each library fails in its own way without one.
            return np.full(self.rows.shape, np.nan)
        return gradients * (self.domain.scale * ~self.domain.fixed)

    def cramped(self, reach: float) -> Flags:
        """The free features that lie within `reach` scales of a bound."""
        lower, upper = self.domain.lower, self.domain.upper
        if not np.isfinite([lower, upper]).any():
            return np.zeros(self.rows.shape, dtype=bool)
        room = reach * self.domain.scale * ~self.domain.fixed
        return (self.rows - room < lower) | (self.rows + room > upper)

    def differences(self, move: Floats, step: float) -> tuple[Floats, Floats]:
        """The central slope along `move`, and by how much the one-sided slopes differ."""
        shift = step * move
        ahead, behind = self.at(self.rows + shift), self.at(self.rows - shift)
        return (ahead - behind) / (2 * step), (ahead + behind - 2 * self.values) / step

    def extrapolated(self, move: Floats, step: float) -> tuple[Floats, Floats]:
        """The same at a step of zero, where curvature has gone and a kink has not."""
        (slope, bend), (coarse, wide) = (self.differences(move, n * step) for n in (1, 2))
        return (4 * slope - coarse) / 3, 2 * bend - wide

    def ignore(self, features: Flags) -> Flags:
        """Whether each row's output stays exactly as it is when these features move."""
        domain, asked = self.domain, np.asarray(features.any(axis=1))
        still = ~asked
        if asked.any():
            part = self.of(asked)
            # A batch of another size may round differently.
            values, reach = part.at(part.rows), stillness_reach(domain) * domain.scale
            moves = (side * reach * line for line in directions(len(reach)) for side in (1, -1))
            points = (part.rows + move * features[asked] for move in moves)
            same = [part.at(each.clip(domain.lower, domain.upper)) == values for each in points]
            still[asked] = np.all(same, axis=0)
        return still
