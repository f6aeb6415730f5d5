"""One value of one row as a rational number, with no rounding anywhere."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from math import prod
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq, fmpq_poly

from faithprop.arrays import Floats
from faithprop.models.trees.thresholds import goes_right
from faithprop.truth.shapley.games import Game, Index
from faithprop.truth.shapley.interventional import Interventional
from faithprop.truth.shapley.leaves import Steps

_MOST_FACTORS = 60_000
"""In the products of all the leaves that have a part in a value. So many take half a second."""


class _Slot(NamedTuple):
    """With the o and z of `games`. Against a background, z has a flag for each of its rows."""

    account: int
    o: int
    z: Any


def exact_value(game: Game, row: Floats, column: int) -> Fraction | None:
    """Of the trees as read: each leaf's value and each weight is the float that it is."""
    paths, total, factors = game.paths, fmpq(0), 0
    account, partner = divmod(column, game.partners)
    leaves = paths.at_leaf & paths.below(paths.steps.account == account)
    if game.index == "interactions":
        leaves &= paths.below(paths.steps.account == partner)
    if paths.steps.depth[leaves].sum() > _MOST_FACTORS:
        return None
    on_diagonal = game.index == "interactions" and account == partner
    for value, slots in _leaves(game, paths.towards(leaves), row):
        cases = _mixtures(slots) if isinstance(game, Interventional) else [(fmpq(1), slots)]
        for chance, case in cases:
            factors += len(case) ** 2 if on_diagonal else len(case)
            if factors > _MOST_FACTORS:
                return None
            total += _rational(value) * chance * _paid(game.index, case, account, partner)
    return Fraction(int(total.p), int(total.q))


def _leaves(game: Game, steps: Steps, row: Floats) -> Iterator[tuple[float, list[_Slot]]]:
    """Each leaf's value and slots. For Saabas values, each step is a slot of its own."""
    trees, path = game.paths.trees, [dict[int, _Slot]()]
    feature, start, thresholds, missing_right = trees.splits
    rows = np.c_[row, game.columns] if isinstance(game, Interventional) else row[:, None]
    listed = zip(*(field.tolist() for field in steps), strict=True)
    for fork, node, depth, slot, _, account, right, _, value in listed:
        own = thresholds[start[fork] : start[fork + 1]]
        passes = goes_right(own, missing_right[fork], rows[feature[fork]]) == right
        if isinstance(game, Interventional):
            kept = passes[1:]
        else:
            part, whole = _rational(trees.weight[node]), _rational(trees.weight[fork])
            kept = part / whole if whole > 0 else fmpq(1, 2)
        key = depth if game.index == "saabas" else slot
        _, o, z = path[depth - 1].get(key, (account, 1, 1))
        path[depth:] = [path[depth - 1] | {key: _Slot(account, o * int(passes[0]), z * kept)}]
        if value:
            yield value, list(path[depth].values())


def _mixtures(slots: list[_Slot]) -> Iterator[tuple[fmpq, list[_Slot]]]:
    """The background's patterns that reach the leaf when mixed with the row, and their shares."""
    passed = np.array([slot.z for slot in slots], np.uint8)
    mixing = passed[[not slot.o for slot in slots]].all(axis=0)
    for pattern, count in Counter(map(bytes, passed.T[mixing])).items():
        pairs = zip(slots, pattern, strict=True)
        yield fmpq(count, passed.shape[1]), [_Slot(a, o, z) for (a, o, _), z in pairs if o != z]


def _paid(index: Index, slots: list[_Slot], account: int, partner: int) -> fmpq:
    """What a leaf of value 1 gives."""
    total = fmpq(0)
    for i, (own, o, z) in enumerate(slots):
        if own != account:
            continue
        if index == "saabas":
            reached = prod(slot.o for slot in slots[:i])
            total += reached * (o - z) * prod(slot.z for slot in slots[i + 1 :])
            continue
        others = slots[:i] + slots[i + 1 :]
        if index != "interactions" or partner == account:
            total += (o - z) * _integral(index, others)
        for j, other in enumerate(others if index == "interactions" else ()):
            # What goes to the other partners comes off the diagonal.
            if sign := (other.account == partner) - (account == partner):
                rest = _integral(index, others[:j] + others[j + 1 :])
                total += sign * (o - z) * (other.o - other.z) * rest / 2
    return total


def _integral(index: Index, slots: list[_Slot]) -> fmpq:
    product = prod((fmpq_poly([z, o - z]) for _, o, z in slots), start=fmpq_poly([1]))
    return product(fmpq(1, 2)) if index == "banzhaf" else product.integral()(1)


def _rational(number: float) -> fmpq:
    return fmpq(*number.as_integer_ratio())
