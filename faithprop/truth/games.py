"""The values of a cooperative game: from the model's trees or weights, or from its outputs."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from faithprop.arrays import Flags, Floats, Ints
from faithprop.cases import Case
from faithprop.cases.players import Players
from faithprop.memory import Memory
from faithprop.truth.references import Expected, Reference
from faithprop.truth.shapley.coalitions import AllOrders, MaskedSamples
from faithprop.truth.shapley.combinations import SharedEqually
from faithprop.truth.shapley.games import Index
from faithprop.truth.shapley.linear import ROUNDING, Linear
from faithprop.truth.shapley.of_models import Trees, Variant
from faithprop.truth.shapley.sampling import estimate, rough_estimate
from faithprop.truth.shapley.trees import TreeTruth

_WORTH_SCREENING = 256  # rows; for fewer, the screen's tables cost more than all the values
_REMEMBERED_ROWS = 128  # as many as an inference and a diagnosis look at


class OfOutputs(Reference):
    """For any model, over the background: enumerated, or sampled with error bars."""

    def __init__(self, case: Case, players: Players, weights: AllOrders, rows_in_run: int) -> None:
        super().__init__(case)
        self._seats = players.seats(case.n_features) if players.groups else None
        self._weights, self._rows_in_run = weights, rows_in_run
        self._estimated = Memory(_REMEMBERED_ROWS)

    def _masked(self, x: Floats) -> MaskedSamples:
        return MaskedSamples(self.case.values, x, self.case.background, self._seats, self._weights)

    def expected(self, rows: Floats, scores: Floats, tolerance: float, atol: float) -> Expected:
        found = [
            estimate(self._masked(x), given, tolerance, atol, self._rows_in_run)
            for x, given in zip(rows, scores, strict=True)
        ]
        values, errors = np.array([(each.values, each.errors) for each in found]).swapaxes(0, 1)
        # Sampling stops at the first wrong score, and then says nothing of the others.
        reached = [np.inf if each.wrong.any() else each.resolution for each in found]
        return Expected(values, errors, np.where(errors.any(axis=1), reached, 0))

    def rough_estimate(self, x: Floats) -> tuple[Floats, Floats]:
        return self._estimated(x.tobytes(), lambda: rough_estimate(self._masked(x)))


class AsRead(Reference):
    """From parameters that give the model's own values wherever that was tried."""

    in_bulk = True
    fallback: Reference | None
    """For rows on which they miss the model's value."""

    @abstractmethod
    def values(self, rows: Floats) -> Floats: ...

    @abstractmethod
    def _misreads(self, rows: Floats, atol: float) -> Flags: ...

    @cached_property
    def _foreseen(self) -> dict[bytes, Floats]:
        return {}

    def foresee(self, rows: Floats) -> None:
        self._foreseen.clear()
        self._foreseen.update(zip(map(np.ndarray.tobytes, rows), self.values(rows), strict=True))

    def rough_estimate(self, x: Floats) -> tuple[Floats, Floats]:
        known = self._foreseen.get(x.tobytes())
        values = self.values(x[None])[0] if known is None else known
        return values, np.zeros_like(values)

    def expected(self, rows: Floats, scores: Floats, tolerance: float, atol: float) -> Expected:
        expected = Expected.exactly(self.values(rows))
        # No row is accused on the word of parameters that miss the model's own value there.
        misread = self._misreads(rows, atol)
        if misread.any() and self.fallback:
            others = self.fallback.expected(rows[misread], scores[misread], tolerance, atol)
            for whole, part in zip(expected, others, strict=True):
                whole[misread] = part
        elif misread.any():
            expected.errors[misread] = expected.resolution[misread] = np.inf
        return expected


@dataclass(frozen=True, eq=False)
class OfLinear(AsRead):
    case: Case
    linear: Linear
    players: Players
    fallback: Reference | None

    @cached_property
    def _means(self) -> Floats:
        return np.asarray(self.linear.terms(self.case.background).mean(axis=0))

    @cached_property
    def _scores(self) -> Ints:
        """The score to which each of the model's terms goes."""
        count = self.case.n_features
        seats = self.players.seats(count)[self.linear.sources]
        return seats * (self.players.side(count) + 1) if self.players.pairs else seats

    def values(self, rows: Floats) -> Floats:
        values = np.zeros((self.players.count(self.case.n_features), len(rows)))
        for score, terms in zip(
            self._scores, (self.linear.terms(rows) - self._means).T, strict=True
        ):
            values[score] += terms
        return values.T

    def exact(self, row: Floats, player: int) -> Fraction | None:
        if self._misreads(row[None], 0)[0]:
            return None
        return self.linear.exact(row, self.case.background, np.flatnonzero(self._scores == player))

    def _misreads(self, rows: Floats, atol: float) -> Flags:
        return self.linear.misreads(rows, self.case.values(rows))


@dataclass(frozen=True, eq=False)
class OfTrees(AsRead):
    case: Case
    trees: Trees
    game: str
    variant: Variant
    index: Index = "shapley"
    players: Players = field(default_factory=Players)
    fallback: Reference | None = None

    @cached_property
    def _truth(self) -> TreeTruth | SharedEqually:
        background = self.case.background if self.game == "background" else None
        return self.trees.truth(
            background, self.variant, self.players.seats(self.case.n_features), self.index
        )

    @property
    def base(self) -> float:
        return self._truth.base

    def against(self, background: Floats) -> "OfTrees":
        return replace(self, case=replace(self.case, background=background), game="background")

    def values(self, rows: Floats) -> Floats:
        return self._truth.values(self.trees.encoded(rows))

    def screen(self, rows: Floats, scores: Floats, margins: Floats) -> Flags:
        if len(rows) < _WORTH_SCREENING:
            return super().screen(rows, scores, margins)
        return self._truth.clears(self.trees.encoded(rows), scores, margins)

    def exact(self, row: Floats, player: int) -> Fraction | None:
        if self._misreads(row[None], 0)[0]:
            return None
        return self._truth.exact(self.trees.encoded(row[None])[0], player)

    def _misreads(self, rows: Floats, atol: float) -> Flags:
        sums = self.trees.ensemble(self.trees.encoded(rows))[:, 0]
        return np.asarray(np.abs(sums - self.case.values(rows)) > max(atol, self.trees.rounding))


@dataclass(frozen=True, eq=False)
class OfMembers(AsRead):
    """The values of a weighted sum of models are that sum of theirs."""

    case: Case
    members: Sequence[tuple[float, AsRead]]
    fallback: Reference | None

    def values(self, rows: Floats) -> Floats:
        return np.asarray(sum(weight * member.values(rows) for weight, member in self.members))

    def exact(self, row: Floats, player: int) -> Fraction | None:
        total = Fraction(0)
        for weight, member in self.members:
            if (value := member.exact(row, player)) is None:
                return None
            total += Fraction(weight) * value
        return total if self.add_up(row[None])[0] else None

    def add_up(self, rows: Floats) -> Flags:
        """Where the model is its members' sum, plus the constant that the background shows."""
        rows = np.vstack([self.case.background[:1], rows])
        terms = np.array([weight * member.case.values(rows) for weight, member in self.members])
        rest, size = self.case.values(rows) - terms.sum(axis=0), np.abs(terms).sum(axis=0)
        rounding = ROUNDING * (size + size[0] + abs(rest[0]))
        return np.asarray(np.abs(rest - rest[0]) <= rounding)[1:]

    def _misreads(self, rows: Floats, atol: float) -> Flags:
        theirs = np.any([member._misreads(rows, atol) for _, member in self.members], axis=0)
        return np.asarray(theirs | ~self.add_up(rows))
