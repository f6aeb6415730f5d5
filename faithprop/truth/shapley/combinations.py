"""CatBoost's convention for a split on the target statistic of several columns at once.

The set of its categorical columns is one player, whose value they share equally. A numeric
column inside a combination gets none of it.
"""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from faithprop.arrays import Flags, Floats, Ints
from faithprop.errors import Unsupported
from faithprop.models.trees import Ensemble
from faithprop.truth.shapley.games import Index
from faithprop.truth.shapley.trees import TreeTruth

_CHUNK_ROWS = 2048  # widened by a column for each statistic, of which there can be thousands


class SharedEqually:
    """A `TreeTruth` for trees with combinations, with the same arguments."""

    def __init__(
        self,
        trees: Ensemble,
        background: Floats | None,
        players: Ints,
        *,
        index: Index,
        summed: bool,
        count: int,
    ) -> None:
        if index == "interactions":
            raise Unsupported("CatBoost's combinations of columns have no interaction values")
        assert trees.combinations
        own, self._widened = np.arange(trees.features) if summed else players, trees.widened
        seat_of = dict(zip(own.tolist(), players.tolist(), strict=True))
        sets = [[column] for column in range(trees.features)] + trees.combinations.columns
        teams = [frozenset(own[columns].tolist()) for columns in sets]
        numbers = {team: number for number, team in enumerate(dict.fromkeys(teams))}
        self._members = np.array(
            [np.bincount([seat_of[each] for each in team], minlength=count) for team in numbers]
        )
        self._truth = TreeTruth(
            replace(trees, features=len(sets), combinations=None),
            None if background is None else trees.widened(background),
            np.array([numbers[team] for team in teams]),
            index=index,
        )
        self.base = self._truth.base

    def values(self, rows: Floats) -> Floats:
        shares = self._members / self._members.sum(axis=1, keepdims=True)
        chunks = np.split(rows, range(_CHUNK_ROWS, len(rows), _CHUNK_ROWS))
        return np.vstack([self._truth.values(self._widened(each)) @ shares for each in chunks])

    def clears(self, rows: Floats, scores: Floats, margins: Floats) -> Flags:
        return np.asarray((np.abs(self.values(rows) - scores) <= margins).all(axis=1))

    def exact(self, row: Floats, column: int) -> Fraction | None:
        total, (wide,) = Fraction(0), self._widened(row[None])
        for team in np.flatnonzero(self._members[:, column]).tolist():
            if (value := self._truth.exact(wide, team)) is None:
                return None
            total += value * int(self._members[team, column]) / int(self._members[team].sum())
        return total
