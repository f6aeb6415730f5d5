"""The model around some rows, along two slanted lines that test all of a row's slopes at once.

Along a line, the model's slope is the sum of the features' slopes, each times how fast it moves.
Errors in them may cancel along one line, but hardly along two.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from faithprop.arrays import Flags, Floats, Ints, frozen
from faithprop.cases import Case
from faithprop.cases.domain import DOUBLE, Domain
from faithprop.cases.quantities import Quantity
from faithprop.models import Model

_LINES = 2
NEAR, _FAR = 2.0**-7, 2.0**-1  # scales


@lru_cache(maxsize=8)
def directions(features: int) -> Floats:
    """In scales. Sizes are spread evenly and shuffled, so that no two features look alike twice."""
    random, sizes = np.random.default_rng(0), np.linspace(0.5, 1, features)
    return frozen(
        [random.permutation(sizes) * random.choice([-1, 1], features) for _ in range(_LINES)]
    )


@dataclass(frozen=True)
class Probe:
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

    def of(self, chosen: Flags | Ints | slice) -> Self:
        if isinstance(chosen, np.ndarray) and chosen.dtype == bool and chosen.all():
            return self
        rows, labels, values = self.rows[chosen], self.labels[chosen], self.values[chosen]
        return replace(self, rows=rows, labels=labels, values=values)

    def at(self, points: Floats) -> Floats:
        return self.quantity.values(self.model, points, self.labels)

    @property
    def noise(self) -> Floats:
        """Two roundings. Whatever else the model loses shows in the miss along the lines."""
        return 2 * DOUBLE * self.quantity.least_rounding(self.values)

    @property
    def free(self) -> Flags:
        """The features that have a slope, in each row."""
        return ~self.domain.at(self.rows).fixed & np.isfinite(self.values)[:, None]

    @cached_property
    def offsets(self) -> Floats:
        """How many scales each free feature lies from zero."""
        sizes = np.fmax(np.abs(self.rows, order="F"), 0)
        return np.asarray(sizes * (~self.domain.fixed / self.domain.scale))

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
        return gradients * self.domain.free_scale

    def cramped(self, reach: float) -> Flags:
        """The free features that lie within `reach` scales of a bound."""
        if not self.domain.bounded:
            return np.zeros(self.rows.shape, dtype=bool)
        room = reach * self.domain.free_scale
        return (self.rows - room < self.domain.lower) | (self.rows + room > self.domain.upper)

    def differences(self, move: Floats, step: float) -> tuple[Floats, Floats]:
        """The central slope along `move`, and by how much the one-sided slopes differ."""
        shift = step * move
        ahead, behind = self.at(self.rows + shift), self.at(self.rows - shift)
        return (ahead - behind) / (2 * step), (ahead + behind - 2 * self.values) / step

    def extrapolated(self, move: Floats, step: float) -> tuple[Floats, Floats, Floats]:
        """The same at a step of zero, where only a kink is left, and how far the slope drifted."""
        (slope, bend), (coarse, wide) = (self.differences(move, n * step) for n in (1, 2))
        return (4 * slope - coarse) / 3, 2 * bend - wide, slope - coarse

    def along_the_lines(self, moved: Flags, step: float) -> Floats:
        """What `extrapolated` gives, of shape `(3, lines, rows)`."""
        return np.stack([self.extrapolated(move, step) for move in self._moves(moved)], axis=1)

    def _moves(self, moved: Flags) -> list[Floats]:
        """For each line, how fast the features move along it, in their own units."""
        scale = self.domain.scale * (moved[0] if (moved == moved[0]).all() else moved)
        return [direction * scale for direction in directions(moved.shape[1])]

    @property
    def stillness_reach(self) -> float:
        """The scales over which the output must stand still, for a feature to count as ignored."""
        return _FAR if self.domain.single_precision else NEAR

    def ignore(self, features: Flags) -> Flags:
        """Whether each row's output stays exactly as it is when these features move."""
        asked = np.asarray(features.any(axis=1))
        still = ~asked
        if asked.any():
            part, reach = self.of(asked), self.stillness_reach
            values = part.at(part.rows)  # A batch of another size may round differently.
            shifts = (n * move for move in self._moves(features[asked]) for n in (reach, -reach))
            same = [part.at(self.domain.clipped(part.rows + shift)) == values for shift in shifts]
            still[asked] = np.all(same, axis=0)
        return still
