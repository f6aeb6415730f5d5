"""The exact attributions of trees: Shapley, Banzhaf and interaction values, and Saabas values."""

from fractions import Fraction
from functools import cached_property
from typing import get_args

import numpy as np

from faithprop.arrays import Flags, Floats, Ints, blocks
from faithprop.models.trees.ensemble import Ensemble
from faithprop.truth.shapley import screen
from faithprop.truth.shapley.exact import exact_value
from faithprop.truth.shapley.games import Game, Index, PathDependent, Saabas
from faithprop.truth.shapley.interventional import Interventional
from faithprop.truth.shapley.leaves import Paths, Rows, Steps, by_column
from faithprop.truth.shapley.tables import Tables

_CHUNK_ROWS, _CHUNK_VALUES = 8_000, 2**20
"""Rows are taken a chunk at a time, so that the copies of them and of their values stay small."""
_TYPICAL_ROWS = 64
_ROWS_WORTH_TABLES = 1024
"""Tables cost about as much as taking this many rows down the trees, the background's included."""


class TreeTruth:
    """For one output of `trees`: interventional with a background, and else path-dependent.

    `players` gives each feature the number of its player, where several features act as one.
    With `summed` they play apart, and only their values are added up. `count` is the number of
    players, if the last of them have no feature.

    The values have a column for each player. Interaction values have one for each ordered pair:
    shap's matrix, flattened.
    """

    def __init__(
        self,
        trees: Ensemble,
        background: Floats | None = None,
        players: Ints | None = None,
        *,
        index: Index = "shapley",
        summed: bool = False,
        count: int = 0,
        seed: int = 0,
    ) -> None:
        if trees.outputs != 1:
            raise ValueError(f"choose one of the {trees.outputs} outputs with `of_output`")
        if index not in get_args(Index):
            raise ValueError(f"the index must be one of {get_args(Index)}, not {index!r}")
        if index == "saabas" and background is not None:
            raise ValueError("Saabas values take no background")
        seats = np.arange(trees.features) if players is None else np.array(players, np.int64)
        if seats.shape != (trees.features,) or seats.min() < 0:
            raise ValueError(f"each of the {trees.features} features needs a player")
        self.trees, self.players = trees, max(count, int(seats.max()) + 1)
        partners = self.players if index == "interactions" else 1
        self.columns = self.players * partners
        paths = Paths(trees, np.arange(trees.features) if summed else seats, seats)
        self._game: Game = (
            (Saabas if index == "saabas" else PathDependent)(paths, index, partners)
            if background is None
            else Interventional(paths, index, partners, self._checked(background))
        )
        self._worth_tables = _ROWS_WORTH_TABLES - (0 if background is None else len(background))
        self._weights, self._gain = screen.weights(self.columns, seed)
        self._units: Floats | None = None

    @cached_property
    def base(self) -> float:
        """The output when every feature is absent."""
        return self._game.base()

    def values(self, rows: Floats) -> Floats:
        """`(n, features) -> (n, columns)`."""
        rows = self._checked(rows)
        tabled = len(rows) >= self._worth_tables or "_tables" in vars(self)
        rest = self._tables.rest if tabled else self._game.paths.steps
        values = np.empty((len(rows), self.columns))
        for chunk in self._chunks(rows):
            values[chunk] = self._paid(rest, rows[chunk])
            if tabled:
                self._tables.add(rows[chunk], values[chunk])
        return values

    def clears(self, rows: Floats, scores: Floats, margins: Floats) -> Flags:
        """The rows whose scores are all within their margins, as far as `misses` can tell.

        Each score is weighted by its usual margin. Else the rounding of the large scores would be
        held to the margin of the smallest.
        """
        if self._units is None and "_sums" not in vars(self):
            usual = np.median(np.broadcast_to(margins, scores.shape)[:_TYPICAL_ROWS], axis=0)
            self._units = np.where(np.isfinite(usual) & (usual > 0), usual, 1)
            self._weights = self._weights / self._units
        room = margins if self._units is None else margins / self._units
        return np.asarray(self.misses(rows, scores) <= room.min(axis=1))

    def misses(self, rows: Floats, scores: Floats) -> Floats:
        """For each row, a bound on its scores' largest error, at a fraction of `values`' cost.

        It is certain where at most two scores are wrong, and all but certain for more. It can
        overstate an error many times, so it clears rows and never accuses one. It is NaN for a
        row with a score that is not finite. Once `clears` has run, it is in usual margins.
        """
        rows = self._checked(rows)
        if scores.shape != (len(rows), self.columns):
            raise ValueError(f"expected {(len(rows), self.columns)} scores, not {scores.shape}")
        tabled = len(rows) >= self._worth_tables or "_sums" in vars(self)
        rest = self._sums.rest if tabled else self._game.paths.steps
        sums = self._sums(rows) if tabled else np.zeros((len(rows), len(self._weights)), complex)
        for chunk in self._chunks(rows):
            left = scores[chunk]
            if len(rest.fork):
                left = left - self._paid(rest, rows[chunk])
            with np.errstate(invalid="ignore", over="ignore"):
                sums[chunk] -= screen.weighted(left, self._weights.T)
        misses = np.abs(sums).max(axis=1) / self._gain
        return np.where(np.isfinite(misses), misses, np.nan)

    def exact(self, row: Floats, column: int) -> Fraction | None:
        """One value as a rational number, or None if too many leaves have a part in it."""
        if not 0 <= column < self.columns:
            raise ValueError(f"the values have {self.columns} columns, and no column {column}")
        return exact_value(self._game, self._checked(row[None])[0], column)

    @cached_property
    def _tables(self) -> Tables:
        return Tables(self._game)

    @cached_property
    def _sums(self) -> screen.Sums:
        return screen.Sums(self._game, self._weights)

    def _checked(self, rows: Floats) -> Floats:
        """Compiled loops check no index, so the shape must be right before they run."""
        if rows.shape[1:] != (self.trees.features,):
            raise ValueError(f"the trees take {self.trees.features} features, not {rows.shape}")
        return rows

    def _chunks(self, rows: Floats) -> list[slice]:
        return blocks(len(rows), min(_CHUNK_ROWS, _CHUNK_VALUES // self.columns + 1))

    def _paid(self, steps: Steps, rows: Floats) -> Floats:
        """`(n, columns)`: what the leaves of these steps give."""
        paid = np.zeros((len(rows), self.columns))
        for part, columns in by_column(rows, self._game.block_rows) if len(steps.fork) else ():
            out = np.zeros((self.players, self._game.partners, columns.shape[1]))
            self._game.pay(steps, Rows(columns, self.trees.splits, steps.fork), out)
            paid[part] = out.reshape(self.columns, -1).T
        return paid
