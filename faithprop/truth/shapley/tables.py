"""Neighbouring leaves share a table, indexed by one byte: the answers to their eight tests."""

import numpy as np

from faithprop.arrays import Flags, Floats, Ints
from faithprop.models.trees.ensemble import Splits, compiled
from faithprop.truth.shapley.games import Game
from faithprop.truth.shapley.leaves import Bytes, Rows, by_column, decide, inlined

TESTS = 8
BLOCK_ROWS = 2048
MOST_BYTES = 2**26
"""The leaves that get no table within 64 MB are computed in full."""

_EVERY_BYTE = np.array(np.arange(2**TESTS) >> np.arange(TESTS)[:, None] & 1, np.float64)
_BITS = Splits(np.arange(TESTS), np.arange(TESTS + 1), np.ones(TESTS), np.zeros(TESTS, bool))


class Groups:
    """The shallow leaves in at most `most` groups. The paths to the others are left in `rest`."""

    def __init__(self, game: Game, most: int) -> None:
        paths, self._game = game.paths, game
        tests, found = np.full((most, TESTS), -1), np.empty((most * TESTS * 2, 3), np.int64)
        count = _group(paths.steps.fork, paths.steps.depth, paths.at_leaf, tests, found)
        taken, self._group, self._bit = found[:count].T.copy()
        self.tests = tests[tests[:, 0] >= 0]
        """Each group's forks, with −1 where it has fewer."""
        left = paths.at_leaf.copy()
        left[taken] = False
        self.rest, steps = paths.towards(left), paths.steps.take(taken)
        asked = np.full(self.tests.shape, -1)
        asked[self._group, self._bit] = steps.account
        # In a group, an account has the place of the first test that asks about it.
        places = (asked[:, :, None] == asked[:, None]).argmax(axis=2)
        self._steps = steps._replace(account=places[self._group, self._bit])
        used = (places == np.arange(TESTS)) & (asked >= 0)
        if game.partners > 1:
            used = used[:, :, None] & used[:, None]
            asked = asked[:, :, None] * game.partners + asked[:, None]
        self.columns = np.where(used, asked, -1).reshape(-1, _entries(game))
        """For each entry of a group's table, the column of the values that it adds to, or −1."""

    def tables(self, start: int, stop: int) -> Floats:
        """`(groups, entries, bytes)`: the game played on one made-up row for each byte."""
        which = np.arange(*np.searchsorted(self._group, [start, stop]))
        steps, (count, entries) = self._steps.take(which), self.columns[start:stop].shape
        out = np.zeros((count * TESTS, entries // TESTS, 2**TESTS))
        if len(which):
            steps = steps._replace(account=(self._group[which] - start) * TESTS + steps.account)
            self._game.pay(steps, Rows(_EVERY_BYTE, _BITS, self._bit[which]), out)
        return out.reshape(count, entries, 2**TESTS)


class Tables:
    """The values that the shallow leaves give."""

    def __init__(self, game: Game) -> None:
        most = MOST_BYTES // (_entries(game) * _EVERY_BYTE[0].nbytes)
        self._groups, self._splits = Groups(game, most), game.paths.trees.splits
        self.rest, self._entries = self._groups.rest, self._groups.tables(0, most)

    def add(self, rows: Floats, values: Floats) -> None:
        tests, targets = self._groups.tests, self._groups.columns
        for part, columns in by_column(rows, BLOCK_ROWS):
            out = np.zeros(values[part].shape[::-1])
            _add_entries(self._splits, tests, self._entries, targets, columns, out)
            values[part] += out.T


def _entries(game: Game) -> int:
    return TESTS**2 if game.partners > 1 else TESTS


@compiled
def _group(forks: Ints, depths: Ints, at_leaf: Flags, tests: Ints, found: Ints) -> int:
    """Fill in `tests`, and list each group's steps with the group and the bit of their test."""
    path, bits = np.zeros(TESTS + 1, np.int64), np.zeros(TESTS + 1, np.int64)
    count, group, used, listed = 0, -1, TESTS, -1
    for step, depth in enumerate(depths):
        if depth <= TESTS:
            path[depth] = step
        if depth > TESTS or not at_leaf[step]:
            continue
        needed = used
        for level in range(1, depth + 1):
            needed += tests[group, bits[level]] != forks[path[level]]
        if needed > TESTS:
            group, used, listed = group + 1, 0, -1
            if group == len(tests):
                break
        for level in range(1, depth + 1):
            if tests[group, bits[level]] != forks[path[level]]:
                tests[group, used], bits[level], used = forks[path[level]], used, used + 1
            if path[level] > listed:
                found[count, 0], found[count, 1], found[count, 2] = path[level], group, bits[level]
                count += 1
        listed = step
    return count


@inlined
def answer(
    splits: Splits, tests: Ints, table: int, columns: Floats, answers: Bytes, line: int
) -> None:
    """Turn the answers to the table before, which mostly asks the same, into this table's."""
    for bit in range(TESTS):
        fork = tests[table, bit]
        if fork >= 0 and (table == 0 or fork != tests[table - 1, bit]):
            decide(splits, fork, columns, answers, line, bit)


@compiled
def _add_entries(
    splits: Splits, tests: Ints, entries: Floats, targets: Ints, columns: Floats, out: Floats
) -> None:
    answers = np.zeros((1, out.shape[1]), np.uint8)
    for table in range(len(tests)):
        answer(splits, tests, table, columns, answers, 0)
        for entry in range(entries.shape[1]):
            if targets[table, entry] >= 0:
                known, total = entries[table, entry], out[targets[table, entry]]
                for row in range(len(total)):
                    total[row] += known[answers[0, row]]
