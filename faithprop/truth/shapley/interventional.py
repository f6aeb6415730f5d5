"""The leaves' game against a background: an absent feature takes a background row's value.

Each z is then 0 or 1. A mixture of two rows reaches a leaf only if no slot fails both. It must
take the slots that the background row fails from the row, and those gain; and the slots that the
row fails from the background, and those lose. All that the leaf gives follows from their numbers.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from faithprop.arrays import Floats, Ints
from faithprop.models.trees.ensemble import compiled
from faithprop.truth.shapley.games import Game, Index
from faithprop.truth.shapley.leaves import Bytes, Paths, Rows, Steps, follow, inlined, no_failures

_WORD = 63
"""The bits of an int64, without its sign."""
_WIDEST_CENSUS = 12


class Interventional(Game):
    block_rows = 8_000
    """So many that most leaves have far fewer patterns of failed slots than rows."""

    def __init__(self, paths: Paths, index: Index, partners: int, background: Floats) -> None:
        super().__init__(paths, index, partners)
        self.columns = np.array(background.T, np.float64, order="C")

    def base(self) -> float:
        return float(self.paths.trees(self.columns.T).mean())

    def pay(self, steps: Steps, rows: Rows, out: Floats) -> None:
        (t, weights), powers = self._rule(steps).T, np.arange(steps.slot.max() + 2)[:, None]
        integrals = (weights * t**powers) @ ((1 - t) ** powers).T
        background = Rows(self.columns, self.paths.trees.splits, steps.fork)
        mine, theirs = _Side.of(rows, steps), _Side.of(background, steps)
        partners = _WIDEST_CENSUS if out.shape[1] > 1 else 1
        table = np.zeros((_WIDEST_CENSUS, partners, min(out.shape[2], 2**_WIDEST_CENSUS)))
        _pay_by_rows(steps, mine, theirs, integrals, table, out)


class _Side(NamedTuple):
    """The rows, or the background, on the way down the trees."""

    rows: Rows
    failed: Bytes
    patterns: Bytes
    """`(slots, patterns)`: at a leaf, the slots that each pattern fails."""
    pattern_of: NDArray[np.uint32]

    @classmethod
    def of(cls, rows: Rows, steps: Steps) -> Self:
        failed = no_failures(steps, rows)
        return cls(rows, failed, failed.copy(), np.zeros(failed.shape[1], np.uint32))


@compiled
def _pay_by_rows(
    steps: Steps, mine: _Side, theirs: _Side, integrals: Floats, table: Floats, out: Floats
) -> None:
    """`integrals[a, b]` is that of tᵃ·(1 − t)ᵇ."""
    _, _, depths, slots, befores, step_accounts, rights, _, values = steps
    levels, count, size = len(mine.failed), out.shape[2], len(theirs.pattern_of)
    path, last, accounts = np.arange(levels), np.arange(levels), np.arange(levels)
    stakes, places = np.zeros(size), np.arange(levels)
    work = np.zeros(count, np.int64), np.zeros((_WORD + 1, levels + 1), np.int64)
    for step in range(len(depths)):
        depth, stake, width = depths[step], values[step] / size, 0
        follow(mine.rows, step, rights[step], depth, befores[step], mine.failed)
        follow(theirs.rows, step, rights[step], depth, befores[step], theirs.failed)
        path[depth] = step
        if stake == 0:
            continue
        for level in range(1, depth + 1):
            slot = slots[path[level]]
            last[slot], accounts[slot] = level, step_accounts[path[level]]
            width = max(width, slot + 1)
        my_count, their_count = _census(mine, last, width), _census(theirs, last, width)
        stakes[:their_count] = 0.0
        for row in range(size):
            stakes[theirs.pattern_of[row]] += stake
        tabled = my_count < count
        payees, target = (places, table) if tabled else (accounts, out)
        sides = mine.patterns, my_count, theirs.patterns, their_count
        _mix(sides, stakes, integrals, payees, width, work, target)
        for slot in range(width if tabled else 0):
            for other in range(width if out.shape[1] > 1 else 1):
                account, partner = accounts[slot], accounts[other] % out.shape[1]
                for row in range(count):
                    out[account, partner, row] += table[slot, other, mine.pattern_of[row]]
                table[slot, other, :my_count] = 0.0


@inlined
def _census(side: _Side, depths: Ints, width: int) -> int:
    """List and count a leaf's patterns: all there can be, or each row's if those are fewer."""
    _, failed, patterns, pattern_of = side
    count = len(pattern_of)
    every = width <= _WIDEST_CENSUS and 1 << width < count
    for row in range(count):
        pattern_of[row] = 0 if every else row
    for slot in range(width):
        depth = depths[slot]
        if every:
            for row in range(count):
                pattern_of[row] |= failed[depth, row] << slot
            for pattern in range(1 << width):
                patterns[slot, pattern] = pattern >> slot & 1
        else:
            for row in range(count):
                patterns[slot, row] = failed[depth, row]
    return 1 << width if every else count


@inlined
def _mix(
    sides: tuple[Bytes, int, Bytes, int],
    stakes: Floats,
    integrals: Floats,
    accounts: Ints,
    width: int,
    work: tuple[Ints, Ints],
    out: Floats,
) -> None:
    """Background patterns go a word at a time, so that the many that cannot mix cost little."""
    (mine, my_count, theirs, their_count), (mixings, failing) = sides, work
    partners = out.shape[1]
    for first in range(0, their_count, _WORD):
        size, present, listed = min(_WORD, their_count - first), 0, 0
        for other in range(size):
            present |= int(stakes[np.uint64(first + other)] != 0) << other
        for row in range(my_count):
            mixings[row] = present
        for slot in range(width):
            word = 0
            for other in range(size):
                word |= int(theirs[slot, np.uint64(first + other)] != 0) << other
            for row in range(my_count):
                mixings[row] &= ~word if mine[slot, row] else -1
        for row in range(my_count):
            mixing, loss = mixings[row], 0.0
            losers = _list(mine, row, accounts, width, failing, _WORD) if mixing else 0
            while mixing:
                other, mixing = _lowest_bit(mixing), mixing & (mixing - 1)
                if not listed >> other & 1:
                    listed |= 1 << other
                    _list(theirs, first + other, accounts, width, failing, other)
                gainers, stake = failing[other, -1], stakes[first + other]
                gain = stake * integrals[gainers - 1, losers]
                loss += stake * integrals[gainers, losers - 1]
                for place in range(gainers):
                    i = failing[other, place]
                    out[i, i % partners if partners > 1 else 0, row] += gain
                if partners > 1:
                    _pay_pairs(failing, other, stake, integrals, row, out)
            for place in range(losers):
                i = failing[_WORD, place]
                out[i, i % partners if partners > 1 else 0, row] -= loss


@inlined
def _pay_pairs(
    failing: Ints, other: int, stake: float, integrals: Floats, row: int, out: Floats
) -> None:
    """Move half of each pair's interaction off the diagonal."""
    gainers, losers, partners = failing[other, -1], failing[_WORD, -1], out.shape[1]
    for one in range(gainers + losers):
        i = failing[other, one] if one < gainers else failing[_WORD, one - gainers]
        for two in range(gainers + losers):
            if one != two:
                j = failing[other, two] if two < gainers else failing[_WORD, two - gainers]
                gains = int(one < gainers) + int(two < gainers)
                half = stake * integrals[gainers - gains, losers + gains - 2] / 2
                half = -half if gains == 1 else half
                out[i, j % partners, row] += half
                out[i, i % partners, row] -= half


@inlined
def _list(patterns: Bytes, which: int, accounts: Ints, width: int, lists: Ints, line: int) -> int:
    """Write the accounts of the slots that a pattern fails into a line, and their number last."""
    count = 0
    for slot in range(width):
        lists[line, count] = accounts[slot]
        count += patterns[slot, which]
    lists[line, -1] = count
    return count


@compiled
def _lowest_bit(word: int) -> int:
    below, count = ~word & (word - 1), 0
    while below:
        below &= below - 1
        count += 1
    return count
