"""A method's definition, worked out for one model: the values that scores are held to."""

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from faithprop.arrays import Flags, Floats
from faithprop.cases import Case
from faithprop.cases.players import Players
from faithprop.memory import Memory
from faithprop.truth.shapley.linear import Linear
from faithprop.truth.shapley.of_models import Trees

_REMEMBERED = 256  # one for each class and output that a run tries
_LARGE_ROWS = 32  # kept beside the last ones, where a row takes seconds


class Expected(NamedTuple):
    values: Floats
    """`(rows, players)`."""
    errors: Floats
    """The true values lie within these of `values`. Infinite for a player that has none."""
    resolution: Floats
    """For each row, the smallest error in a score that would be noticed; 0 if exact.

    It is in the output's units, also where the scores are per unit of a feature.
    """

    @classmethod
    def exactly(cls, values: Floats) -> "Expected":
        return cls(values, np.zeros_like(values), np.zeros(len(values)))


class Reference(ABC):
    """Of one output for one class. `case` gives those and the background, whatever its input."""

    in_bulk = False
    """Whether thousands of rows at once take no time worth spreading over workers."""

    def __init__(self, case: Case) -> None:
        self.case = case

    @property
    def base(self) -> float:
        """The output with every feature absent."""
        return self.case.background_mean

    @abstractmethod
    def expected(self, rows: Floats, scores: Floats, tolerance: float, atol: float) -> Expected:
        """The other arguments only say where to look harder. NaN stands for a score not given."""

    def rough_estimate(self, x: Floats) -> tuple[Floats, Floats]:
        """One row's values and how far off they may well be, at the least cost."""
        expected = self.expected(x[None], np.full((1, 1), np.nan), 1e-3, 0)
        return expected.values[0], expected.errors[0]

    def foresee(self, rows: Floats) -> None:  # noqa: B027
        """These rows are about to be estimated one by one, which may be quicker done at once."""

    def screen(self, rows: Floats, scores: Floats, margins: Floats) -> Flags:
        """Rows whose scores are all within their margins, as far as a cheap test can tell."""
        return np.zeros(len(rows), dtype=bool)

    def exact(self, row: Floats, player: int) -> Fraction | None:
        """One value in exact arithmetic, with which a violation is proved."""
        return None


class RowByRow(Reference):
    """A definition that is worked out for one row at a time, whatever its scores are."""

    def __init__(self, case: Case, players: Players) -> None:
        super().__init__(case)
        self.players = players
        self._last: dict[bytes, tuple[Floats, Floats]] = {}

    @abstractmethod
    def of_row(self, x: Floats, tolerance: float) -> tuple[Floats, Floats]:
        """The values, and their error bars."""

    def expected(self, rows: Floats, scores: Floats, tolerance: float, atol: float) -> Expected:
        # The last rows are kept, since a sampler is asked about one under dozens of seeds.
        kept = [*self._last.items()][-_LARGE_ROWS:] if self.case.model.large else []
        self._last = dict(kept) | {
            x.tobytes(): self._last.get(x.tobytes()) or self.of_row(x, tolerance) for x in rows
        }
        values, errors = np.array([self._last[x.tobytes()] for x in rows]).swapaxes(0, 1)
        known = np.isfinite(values) & ~np.isnan(errors)
        errors = np.where(known, errors, np.inf)
        return Expected(np.where(known, values, 0), errors, errors.max(axis=1))


class References:
    """What one run has worked out. Trees are read, confirmed and tabulated once."""

    def __init__(self, sample: Floats | None = None, rows_in_run: int = 1_000) -> None:
        """Trees are confirmed on `sample`. Error bars widen with the rows that could err."""
        self._sample, self.rows_in_run = sample, rows_in_run
        self.remembered = Memory(_REMEMBERED)

    def trees(self, case: Case) -> Trees:
        """They are confirmed once, with the first background. Each accused row is tried again."""
        key = case.model, case.output

        def of_every_class() -> Trees:
            return self.remembered(key, lambda: Trees.of(case, self.sample_for(case)))

        return self.remembered((*key, case.label), lambda: of_every_class().of_class(case))

    def linear(self, case: Case) -> Linear:
        key = Linear, case.model, case.output, case.label
        return self.remembered(key, lambda: Linear.of(case, self.sample_for(case)))

    def sample_for(self, case: Case) -> Floats:
        return case.background if self._sample is None else self._sample
