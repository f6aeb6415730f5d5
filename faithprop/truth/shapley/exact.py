"""One Shapley value of one row as a rational number, with no rounding anywhere."""

from collections.abc import Iterator
from fractions import Fraction
from math import prod

import numpy as np
from flint import fmpq, fmpq_poly

from faithprop.arrays import Floats
from faithprop.truth.shapley.games import Background, Game
from faithprop.truth.shapley.leaves import Batch, blocks


def exact_value(game: Game, row: Floats, player: int) -> Fraction:
    """Of the trees as read: each leaf's value and each weight is the float that it is."""
    paths, total = game.paths, fmpq(0)
    (columns,) = blocks(row[None])
    for batch in map(paths.batch, paths.batches(paths.leaves)):
        patterns = paths.patterns(batch, columns)[:, 0].tolist()
        leaves, slots = (part.tolist() for part in np.nonzero(batch.players == player))
        census = game.census(batch) if isinstance(game, Background) and leaves else None
        for leaf, slot in zip(leaves, slots, strict=True):
            present = _passed(patterns[leaf], batch.width)
            if census is None:
                share = _share(present, _kept(game, batch, leaf), slot)
            else:
                theirs, counts = census[0][leaf], census[1][leaf]
                mixing = np.flatnonzero((theirs & patterns[leaf] == 0) & (counts > 0))
                share = fmpq(0)
                for other in mixing:
                    absent = _passed(int(theirs[other]), batch.width)
                    share += _share(present, absent, slot) * int(counts[other])
                share /= int(counts.sum())
            total += _rational(batch.value[leaf]) * share
    return Fraction(int(total.p), int(total.q))


def _share(present: list[fmpq], absent: list[fmpq], slot: int) -> fmpq:
    factors: Iterator[fmpq_poly] = (
        fmpq_poly([z, o - z])
        for index, (o, z) in enumerate(zip(present, absent, strict=True))
        if index != slot
    )
    integral: fmpq = prod(factors, start=fmpq_poly([1])).integral()(1)
    return (present[slot] - absent[slot]) * integral


def _passed(pattern: int, width: int) -> list[fmpq]:
    return [fmpq(~pattern >> slot & 1) for slot in range(width)]


def _kept(game: Game, batch: Batch, leaf: int) -> list[fmpq]:
    trees, kept = game.paths.trees, [fmpq(1)] * batch.width
    for fork, side, slot in zip(
        batch.forks[leaf], batch.sides[leaf], batch.slots[leaf], strict=True
    ):
        if fork >= 0:
            part, whole = map(_rational, trees.weight[[trees.children[fork, side], fork]])
            kept[slot] *= part / whole if whole > 0 else fmpq(1, 2)
    return kept


def _rational(number: float) -> fmpq:
    return fmpq(*number.as_integer_ratio())
