"""What one leaf gives each of its players, in the two meanings of an absent feature.

Let o_j be 1 if the row passes slot j and else 0, and z_j what passes it when j is absent. A leaf
of value v gives slot i

    v · (o_i − z_i) · ∫₀¹ ∏_{j≠i} (z_j + t·(o_j − z_j)) dt.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache, partial
from math import comb

import numpy as np

from faithprop.arrays import Floats, Ints
from faithprop.errors import Unsupported
from faithprop.models.trees.ensemble import compiled
from faithprop.truth.shapley.leaves import MOST_SLOTS, Batch, Paths, blocks

Payer = Callable[[Ints, Ints, Floats], None]
"""`pay(patterns, accounts, out)` adds what a leaf gives a slot to `out[accounts[leaf, slot]]`."""

_MOST_REMEMBERED = 2**21
"""Patterns of a background, 32 MB of them. Those of a deep forest beyond that are found again."""


class Game(ABC):
    def __init__(self, paths: Paths) -> None:
        self.paths = paths

    @abstractmethod
    def base(self) -> float:
        """The output when every feature is absent."""

    @abstractmethod
    def payer(self, batch: Batch) -> Payer: ...

    def table(self, batch: Batch) -> Floats:
        """`(leaves, slots, patterns)`: what each slot gets, for every pattern there is."""
        patterns = np.tile(np.arange(2**batch.width), (len(batch.leaves), 1))
        table = np.zeros((batch.players.size, 2**batch.width))
        self.payer(batch)(patterns, np.arange(len(table)).reshape(batch.players.shape), table)
        return table.reshape(*batch.players.shape, -1)


class TreePaths(Game):
    """An absent feature goes both ways, in proportion to the training weight."""

    def __init__(self, paths: Paths) -> None:
        super().__init__(paths)
        if len(paths.leaves) and not paths.trees.weight.any():
            raise Unsupported("the model does not keep its trees' training weights")

    def base(self) -> float:
        paths, trees = self.paths, self.paths.trees
        stumps = trees.roots[trees.children[trees.roots, 0] < 0]
        batches = map(paths.batch, paths.batches(paths.leaves))
        mean = sum(batch.value @ batch.kept.prod(axis=1) for batch in batches)
        return float(trees.offset[0] + trees.value[stumps].sum() + mean)

    def payer(self, batch: Batch) -> Payer:
        def pay(patterns: Ints, accounts: Ints, out: Floats) -> None:
            rule, scratch = _quadrature(batch.width), np.empty(out.shape[1])
            _pay_by_weight(batch.value, batch.kept, rule, scratch, patterns, accounts, out)

        return pay


class Background(Game):
    """An absent feature takes a background row's value, so each z is 0 or 1."""

    def __init__(self, paths: Paths, rows: Floats) -> None:
        super().__init__(paths)
        self.rows, self._blocks = rows, blocks(rows)
        self._remembered: dict[bytes, tuple[Ints, Floats]] = {}
        self._room = _MOST_REMEMBERED

    def base(self) -> float:
        return float(self.paths.trees(self.rows).mean())

    def payer(self, batch: Batch) -> Payer:
        theirs, counts = self.census(batch)
        theirs, stakes = theirs.copy(), counts * (batch.value / len(self.rows))[:, None]
        return partial(_pay_by_rows, theirs, stakes, _orderings(), np.empty(batch.width, np.int64))

    def census(self, batch: Batch) -> tuple[Ints, Floats]:
        """Each leaf's patterns in the background, and how many rows have each."""
        key, count, kinds = batch.leaves.tobytes(), len(batch.leaves), 2**batch.width
        if key in self._remembered:
            return self._remembered[key]
        found = (self.paths.patterns(batch, block) for block in self._blocks)
        if kinds > len(self.rows):
            patterns = np.hstack(list(found))
            counts = np.ones(patterns.shape)
        else:
            counts = np.zeros((count, kinds))
            patterns = np.broadcast_to(np.arange(kinds), counts.shape)
            for part in found:
                part += kinds * np.arange(count)[:, None]
                counts += np.bincount(part.ravel(), minlength=counts.size).reshape(count, -1)
        if patterns.size <= self._room:
            self._remembered[key], self._room = (patterns, counts), self._room - patterns.size
        return patterns, counts


@cache
def _quadrature(width: int) -> Floats:
    """Gauss–Legendre points on [0, 1] with their weights, exact up to the degree `width − 1`."""
    points, weights = np.polynomial.legendre.leggauss((width + 1) // 2)
    return np.column_stack([(points + 1) / 2, weights / 2])


@cache
def _orderings() -> Floats:
    """At `[a, b]`, the share of orders with `a` players before `b` more, and a given one last."""
    sizes = range(MOST_SLOTS + 1)
    return np.array([[a and 1 / (a * comb(a + b, a)) for b in sizes] for a in sizes])


@compiled
def _pay_by_weight(
    value: Floats,
    kept: Floats,
    rule: Floats,
    product: Floats,
    patterns: Ints,
    accounts: Ints,
    out: Floats,
) -> None:
    for leaf in range(len(value)):
        for point in range(len(rule)):
            t, start = rule[point, 0], value[leaf] * rule[point, 1]
            for row in range(len(product)):
                product[row] = start
            for slot in range(kept.shape[1]):
                z, bit = kept[leaf, slot], 1 << slot
                failing, passing = z * (1 - t), z + t * (1 - z)
                for row in range(len(product)):
                    product[row] *= failing if patterns[leaf, row] & bit else passing
            # Dividing the product by a slot's own factor leaves that of the others.
            for slot in range(kept.shape[1]):
                z, bit, account = kept[leaf, slot], 1 << slot, out[accounts[leaf, slot]]
                failing, passing = -1 / (1 - t), (1 - z) / (z + t * (1 - z))
                for row in range(len(product)):
                    account[row] += product[row] * (
                        failing if patterns[leaf, row] & bit else passing
                    )


@compiled
def _count_bits(word: int) -> int:
    count = 0
    while word:
        word &= word - 1
        count += 1
    return count


@compiled
def _pay_by_rows(
    theirs: Ints,
    stakes: Floats,
    orderings: Floats,
    failing: Ints,
    patterns: Ints,
    accounts: Ints,
    out: Floats,
) -> None:
    """A mixture of two rows reaches a leaf only if no slot fails both.

    It must then take the slots that the background row fails from the row, and those gain; and
    the slots that the row fails from the background, and those lose. Background patterns are
    taken a word at a time, one to a bit, so that the many that cannot mix cost next to nothing.
    """
    for leaf in range(len(theirs)):
        for first in range(0, theirs.shape[1], MOST_SLOTS):
            present = 0
            for slot in range(len(failing)):
                failing[slot] = 0
            for other in range(min(MOST_SLOTS, theirs.shape[1] - first)):
                present |= int(stakes[leaf, first + other] != 0) << other
                for slot in range(len(failing)):
                    failing[slot] |= (theirs[leaf, first + other] >> slot & 1) << other
            for row in range(patterns.shape[1]):
                mine, mixing, loss = patterns[leaf, row], present, 0.0
                for slot in range(len(failing)):
                    mixing &= ~(failing[slot] & -(mine >> slot & 1))
                if not mixing:
                    continue
                losers = _count_bits(mine)
                while mixing:
                    other = first + _count_bits(~mixing & (mixing - 1))
                    mixing &= mixing - 1
                    slots, stake = theirs[leaf, other], stakes[leaf, other]
                    gainers = _count_bits(slots)
                    loss += stake * orderings[losers, gainers]
                    while slots:
                        slot = _count_bits(~slots & (slots - 1))
                        slots &= slots - 1
                        out[accounts[leaf, slot], row] += stake * orderings[gainers, losers]
                while mine:
                    slot = _count_bits(~mine & (mine - 1))
                    mine &= mine - 1
                    out[accounts[leaf, slot], row] -= loss
