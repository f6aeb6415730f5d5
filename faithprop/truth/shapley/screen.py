"""Checking is cheaper than computing: a weighted sum of a row's true values takes few lookups.

The weights are complex, so one lookup serves two sums. Neighbouring leaves share a table, which
is indexed by one byte: the answers to the eight tests on their paths.
"""

import numpy as np
from numpy.typing import NDArray

from faithprop.arrays import Floats, Ints
from faithprop.models.trees.ensemble import Splits, compiled
from faithprop.truth.shapley.games import Game
from faithprop.truth.shapley.leaves import Batch, Bytes, Paths, decide

Complexes = NDArray[np.complex128]

_TESTS = 8
_AT_ONCE = 4
"""Tables added up before a sum goes back to memory, which saves a quarter of the time."""
_MOST_TABLES = 2**14
"""64 MB. The leaves that get no table are computed in full."""
_DIRECTIONS = 64
"""More would be so nearly parallel that float32 rounding could not be told from a fault."""


def weights(players: int, seed: int) -> tuple[Complexes, float]:
    """Weights of shape `(sums, players)`, and the least gain g that they guarantee.

    If one or two scores are wrong, by at most e, then some weighted sum misses by g·e or more:
    in some sum the two weights point in directions at least π/directions from parallel. Random
    lengths keep more errors than that from cancelling, except by a chance of about (miss/e)².
    """
    random = np.random.default_rng(seed)
    sums = 1
    while _DIRECTIONS**sums < players:
        sums += 1
    directions = max(2, int(np.ceil(players ** (1 / sums))))
    digits = random.permutation(players) // directions ** np.arange(sums)[:, None] % directions
    lengths = random.uniform(1, 1.5, digits.shape)
    turn = np.pi / directions
    return np.asarray(lengths * np.exp(1j * turn * digits)), float(np.sin(turn))


class Tables:
    """The weighted sums that the shallow leaves give. The others are left in `rest`."""

    def __init__(self, game: Game, weights: Complexes) -> None:
        paths = self.paths = game.paths
        self.tests, table_of = _groups(paths, _MOST_TABLES // len(weights))
        self.rest = paths.leaves[table_of[paths.leaves] < 0]
        self.entries = np.zeros((len(weights), len(self.tests), 2**_TESTS), np.complex128)
        for leaves in paths.batches(np.flatnonzero(table_of >= 0)):
            batch = paths.batch(leaves)
            patterns = _patterns_by_answers(batch, self.tests[table_of[leaves]])
            weighted = np.einsum("slj,ljp->slp", weights[:, batch.players], game.table(batch))
            for entries, part in zip(self.entries, weighted, strict=True):
                np.add.at(entries, table_of[leaves], np.take_along_axis(part, patterns, axis=1))

    def sums(self, columns: Floats) -> Complexes:
        """`(sums, rows)`, for a block of rows."""
        sums = np.zeros((len(self.entries), columns.shape[1]), np.complex128)
        answers = np.zeros((_AT_ONCE, columns.shape[1]), np.uint8)
        right = answers[0].copy()
        _look_up(self.paths.trees.splits, self.tests, self.entries, columns, right, answers, sums)
        return sums


def _groups(paths: Paths, most: int) -> tuple[Ints, Ints]:
    """Each table's forks (−1 where it has fewer), and each leaf's table (−1 if it has none)."""
    children = paths.trees.children
    tests: list[list[int]] = []
    table_of = np.full(len(children), -1)
    waiting: list[tuple[int, list[int]]] = [(root, []) for root in paths.trees.roots.tolist()]
    while waiting and len(tests) < most:
        node, path = waiting.pop()
        left, right = children[node].tolist()
        if left >= 0:
            if len(path) < _TESTS:
                waiting += [(right, [*path, node]), (left, [*path, node])]
        elif path:
            shared = list(dict.fromkeys(tests[-1] + path)) if tests else None
            if shared and len(shared) <= _TESTS:
                tests[-1] = shared
            else:
                tests.append(path)
            table_of[node] = len(tests) - 1
    tests += [[]] * (-len(tests) % _AT_ONCE)
    padded = [forks + [-1] * (_TESTS - len(forks)) for forks in tests]
    return np.array(padded, np.int64).reshape(-1, _TESTS), table_of


def _patterns_by_answers(batch: Batch, tests: Ints) -> Bytes:
    """`(leaves, 256)`: a leaf's pattern, for each byte of answers to its table's tests."""
    bit = (batch.forks[:, :, None] == tests[:, None]).argmax(axis=2)
    bit, sides, slots, real = (
        part.astype(np.uint8)[:, :, None]
        for part in (bit, batch.sides, batch.slots, batch.forks >= 0)
    )
    failed = (np.arange(2**_TESTS, dtype=np.uint8) >> bit ^ sides) & real
    return np.asarray(np.bitwise_or.reduce(failed << slots, axis=1))


@compiled
def _look_up(
    splits: Splits,
    tests: Ints,
    entries: Complexes,
    columns: Floats,
    right: Bytes,
    answers: Bytes,
    sums: Complexes,
) -> None:
    for table in range(len(tests)):
        now, before = answers[table % _AT_ONCE], answers[(table - 1) % _AT_ONCE]
        for row in range(len(right)):
            now[row] = before[row]
        for bit in range(_TESTS):
            fork = tests[table, bit]
            # The table before has mostly asked the same, since it lies beside this one.
            if fork >= 0 and (table == 0 or fork != tests[table - 1, bit]):
                decide(splits, fork, columns, right)
                mask = np.uint8(1 << bit)
                for row in range(len(right)):
                    now[row] = now[row] & ~mask | -right[row] & mask
        if (table + 1) % _AT_ONCE == 0:
            for index in range(len(sums)):
                known, total = entries[index, table + 1 - _AT_ONCE :], sums[index]
                for row in range(len(right)):
                    part = known[0, answers[0, row]]
                    for other in range(1, _AT_ONCE):
                        part += known[other, answers[other, row]]
                    total[row] += part
