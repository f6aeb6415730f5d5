"""Checking is cheaper than computing: a weighted sum of a row's true values takes few lookups.

The weights are complex, so one lookup serves two sums.
"""

import numpy as np
from numpy.typing import NDArray

from faithprop.arrays import Floats, Ints
from faithprop.models.trees.ensemble import Splits, compiled
from faithprop.truth.shapley.games import Game
from faithprop.truth.shapley.leaves import by_column
from faithprop.truth.shapley.tables import BLOCK_ROWS, MOST_BYTES, TESTS, Groups, answer

Complexes = NDArray[np.complex128]

_AT_ONCE = 4
"""Tables added up before a sum goes back to memory, which saves a quarter of the time."""
_ENTRIES_AT_ONCE = 512
"""Before they are weighted, these take 1 MB."""
_DIRECTIONS = 64
"""More would be so nearly parallel that float32 rounding could not be told from a fault."""


def weights(columns: int, seed: int) -> tuple[Complexes, float]:
    """Weights of shape `(sums, columns)`, and the least gain g that they guarantee.

    If one or two scores are wrong, by at most e, then some weighted sum misses by g·e or more:
    in some sum the two weights point in directions at least π/directions from parallel. Random
    lengths keep more errors than that from cancelling, except by a chance of about (miss/e)².
    """
    random = np.random.default_rng(seed)
    sums = 1
    while _DIRECTIONS**sums < columns:
        sums += 1
    directions = max(2, int(np.ceil(columns ** (1 / sums))))
    digits = random.permutation(columns) // directions ** np.arange(sums)[:, None] % directions
    lengths = random.uniform(1, 1.5, digits.shape)
    turn = np.pi / directions
    return np.asarray(lengths * np.exp(1j * turn * digits)), float(np.sin(turn))


def weighted(values: Floats, weights: Complexes) -> Complexes:
    """`values @ weights`, without making the values complex."""
    return np.asarray(values @ np.ascontiguousarray(weights).view(np.float64)).view(np.complex128)


class Sums:
    """The weighted sums that the shallow leaves give. The paths to the others are in `rest`."""

    def __init__(self, game: Game, weights: Complexes) -> None:
        groups = Groups(game, MOST_BYTES // (weights[:, 0].nbytes * 2**TESTS))
        self.rest, self._splits = groups.rest, game.paths.trees.splits
        padding = [(0, -len(groups.tests) % _AT_ONCE), (0, 0)]
        self._tests = np.pad(groups.tests, padding, constant_values=-1)
        self._entries = np.zeros((len(weights), len(self._tests), 2**TESTS), np.complex128)
        count = _ENTRIES_AT_ONCE // groups.columns.shape[1]
        for start in range(0, len(groups.tests), count):
            tables = groups.tables(start, start + count).swapaxes(1, 2)
            sums = weighted(tables, weights.T[groups.columns[start : start + count]])
            self._entries[:, start : start + len(sums)] = np.moveaxis(sums, 2, 0)

    def __call__(self, rows: Floats) -> Complexes:
        """`(n, features) -> (n, sums)`."""
        found = np.empty((len(rows), len(self._entries)), np.complex128)
        for part, columns in by_column(rows, BLOCK_ROWS):
            sums = np.zeros(found[part].shape[::-1], np.complex128)
            _look_up(self._splits, self._tests, self._entries, columns, sums)
            found[part] = sums.T
        return found


@compiled
def _look_up(
    splits: Splits, tests: Ints, entries: Complexes, columns: Floats, sums: Complexes
) -> None:
    answers = np.zeros((_AT_ONCE, columns.shape[1]), np.uint8)
    for table in range(len(tests)):
        now, before = table % _AT_ONCE, (table - 1) % _AT_ONCE
        for row in range(answers.shape[1]):
            answers[now, row] = answers[before, row]
        answer(splits, tests, table, columns, answers, now)
        if (table + 1) % _AT_ONCE == 0:
            for index in range(len(sums)):
                known, total = entries[index, table + 1 - _AT_ONCE :], sums[index]
                for row in range(len(total)):
                    part = known[0, answers[0, row]]
                    for other in range(1, _AT_ONCE):
                        part += known[other, answers[other, row]]
                    total[row] += part
