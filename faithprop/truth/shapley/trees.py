"""The exact Shapley values of trees, in either game."""

from fractions import Fraction
from functools import cached_property

import numpy as np

from faithprop.arrays import Floats, Ints
from faithprop.models.trees.ensemble import Ensemble, compiled
from faithprop.truth.shapley import screen
from faithprop.truth.shapley.exact import exact_value
from faithprop.truth.shapley.games import Background, Game, TreePaths
from faithprop.truth.shapley.leaves import BLOCK_ROWS, Paths, blocks

_CHUNK_ROWS = 8 * BLOCK_ROWS
"""Enough to repay a batch's table, and few enough that the copy of them stays small."""
_WIDEST_TABLE = 10
"""A batch's table of this many slots takes 5 MB."""
_ROWS_WORTH_TABLES = 1024
"""The screen's tables cost about as much as all values of this many rows."""


class TreeTruth:
    """For one output of `trees`: over a background if there is one, and else over the trees' paths.

    `players` gives each feature the number of its player, where several features act as one.
    With `summed` they play apart, and only their values are added up. `count` is the number of
    players, if the last of them have no feature.
    """

    def __init__(
        self,
        trees: Ensemble,
        background: Floats | None = None,
        players: Ints | None = None,
        *,
        summed: bool = False,
        count: int = 0,
        seed: int = 0,
    ) -> None:
        if trees.outputs != 1:
            raise ValueError(f"choose one of the {trees.outputs} outputs with `of_output`")
        seats = np.arange(trees.features) if players is None else np.array(players, np.int64)
        if seats.shape != (trees.features,) or seats.min() < 0:
            raise ValueError(f"each of the {trees.features} features needs a player")
        self.trees, self.players = trees, max(count, int(seats.max()) + 1)
        self._paths = Paths(trees, np.arange(trees.features) if summed else seats)
        self._accounts = seats if summed else np.arange(self.players)
        self._game: Game = (
            TreePaths(self._paths)
            if background is None
            else Background(self._paths, self._checked(background))
        )
        self._weights, self._gain = screen.weights(self.players, seed)

    @cached_property
    def base(self) -> float:
        return self._game.base()

    def values(self, rows: Floats) -> Floats:
        """`(n, features) -> (n, players)`."""
        rows = self._checked(rows)
        values = np.empty((len(rows), self.players))
        for chunk in self._chunks(rows):
            values[chunk] = self._paid(self._paths.leaves, blocks(rows[chunk])).T
        return values

    def misses(self, rows: Floats, scores: Floats) -> Floats:
        """For each row, a bound on its scores' largest error, at a fraction of `values`' cost.

        It is certain where at most two scores are wrong, and all but certain for more. It can
        overstate an error many times, so it clears rows and never accuses one. It is NaN for a
        row with a score that is not finite.
        """
        rows = self._checked(rows)
        tabled = len(rows) >= _ROWS_WORTH_TABLES or "_tables" in vars(self)
        rest = self._tables.rest if tabled else self._paths.leaves
        misses = np.empty(len(rows))
        for chunk in self._chunks(rows):
            columns, given = blocks(rows[chunk]), scores[chunk].T
            left = given - self._paid(rest, columns) if len(rest) else given
            with np.errstate(invalid="ignore"):
                sums = self._weights.real @ left + 1j * (self._weights.imag @ left)
            if tabled:
                sums -= np.hstack([self._tables.sums(block) for block in columns])
            misses[chunk] = np.abs(sums).max(axis=0) / self._gain
        return np.where(np.isfinite(misses), misses, np.nan)

    def exact(self, row: Floats, player: int) -> Fraction:
        row, parts = self._checked(row[None])[0], np.flatnonzero(self._accounts == player)
        return sum((exact_value(self._game, row, part) for part in parts.tolist()), Fraction())

    @cached_property
    def _tables(self) -> screen.Tables:
        return screen.Tables(self._game, self._weights[:, self._accounts])

    def _checked(self, rows: Floats) -> Floats:
        """Compiled loops check no index, so the shape must be right before they run."""
        if rows.shape[1:] != (self.trees.features,):
            raise ValueError(f"the trees take {self.trees.features} features, not {rows.shape}")
        return rows

    def _chunks(self, rows: Floats) -> list[slice]:
        return [slice(start, start + _CHUNK_ROWS) for start in range(0, len(rows), _CHUNK_ROWS)]

    def _paid(self, leaves: Ints, columns: list[Floats]) -> Floats:
        """`(players, rows)`: what these leaves give, for these blocks of rows."""
        paid = [np.zeros((self.players, block.shape[1])) for block in columns]
        count = sum(block.shape[1] for block in columns)
        for batch in map(self._paths.batch, self._paths.batches(leaves)):
            accounts = self._accounts[batch.players]
            if batch.width <= _WIDEST_TABLE and 2**batch.width < count:
                table = self._game.table(batch)
                for block, out in zip(columns, paid, strict=True):
                    _pay_from(table, self._paths.patterns(batch, block), accounts, out)
            else:
                pay = self._game.payer(batch)
                for block, out in zip(columns, paid, strict=True):
                    pay(self._paths.patterns(batch, block), accounts, out)
        return np.hstack(paid)


@compiled
def _pay_from(table: Floats, patterns: Ints, accounts: Ints, out: Floats) -> None:
    for leaf in range(len(table)):
        for slot in range(table.shape[1]):
            known, account = table[leaf, slot], out[accounts[leaf, slot]]
            for row in range(len(account)):
                account[row] += known[np.uint64(patterns[leaf, row])]
