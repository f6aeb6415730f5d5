"""What the leaves give their players, and its computation in the path-dependent game.

Let o_j be 1 if the row passes slot j and else 0, and z_j what passes it when j is absent. A leaf
of value v gives a set S of slots

    v · ∏_{i∈S} (o_i − z_i) · ∫₀¹ ∏_{j∉S} (z_j + t·(o_j − z_j)) dt.

For one slot that is its Shapley value, and for two their Shapley interaction index. The Banzhaf
value has the integrand at t = 1/2 in place of the integral.
"""

from abc import ABC, abstractmethod
from functools import cache, cached_property
from typing import Literal

import numpy as np

from faithprop.arrays import Floats, Ints
from faithprop.errors import Unsupported
from faithprop.models.trees.ensemble import compiled
from faithprop.truth.shapley.leaves import Bytes, Paths, Rows, Steps, follow, no_failures

Index = Literal["shapley", "banzhaf", "interactions", "saabas"]

_POINTS_AT_ONCE = 16
"""Of a quadrature rule. This bounds the memory on paths that ask about hundreds of features."""


class Game(ABC):
    block_rows = 256
    """So few that what is kept for each row and depth stays in a core's cache."""

    def __init__(self, paths: Paths, index: Index, partners: int) -> None:
        self.paths, self.index, self.partners = paths, index, partners

    @abstractmethod
    def base(self) -> float:
        """The output when every feature is absent."""

    @abstractmethod
    def pay(self, steps: Steps, rows: Rows, out: Floats) -> None:
        """Add what the leaves of `steps` give to `out`, of shape `(accounts, partners, rows)`.

        With one partner, that is a value for each account. With more, it is shap's matrix of
        interaction values, in which the account a is the partner `a % partners`.
        """

    def _rule(self, steps: Steps) -> Floats:
        # The midpoint rule, exact for one slot, is the Banzhaf value for any number.
        return _quadrature(1 if self.index == "banzhaf" else int(steps.slot.max()) + 1)


class PathDependent(Game):
    """An absent feature goes both ways, in proportion to the training weight."""

    def __init__(self, paths: Paths, index: Index, partners: int) -> None:
        super().__init__(paths, index, partners)
        if len(paths.steps.fork) and not paths.trees.weight.any():
            raise Unsupported("the model does not keep its trees' training weights")

    def base(self) -> float:
        trees = self.paths.trees
        return float(trees.offset[0] + self.paths.means()[trees.roots].sum())

    def pay(self, steps: Steps, rows: Rows, out: Floats) -> None:
        whole, failed = self._rule(steps), no_failures(steps, rows)
        path = np.arange(len(failed)), np.ones(len(failed))
        for rule in np.split(whole, range(_POINTS_AT_ONCE, len(whole), _POINTS_AT_ONCE)):
            work = np.zeros((3, len(failed), len(rule), out.shape[2]))
            work[0, 0] = rule[:, 1:]
            _pay_by_weight(steps, rows, rule, failed, path, work, out)


class Saabas(PathDependent):
    """Each step of the row's own path gives its feature the change in the node's mean."""

    def pay(self, steps: Steps, rows: Rows, out: Floats) -> None:
        changes = self._means[steps.node] - self._means[steps.fork]
        failed = no_failures(steps, rows)
        _pay_on_path(steps, rows, changes, failed, np.arange(len(failed)), out)

    @cached_property
    def _means(self) -> Floats:
        return self.paths.means()


@cache
def _quadrature(width: int) -> Floats:
    """Gauss–Legendre points on [0, 1] with their weights, exact up to the degree `width − 1`."""
    points, weights = np.polynomial.legendre.leggauss((width + 1) // 2)
    return np.column_stack([(points + 1) / 2, weights / 2])


@compiled
def _pay_by_weight(
    steps: Steps,
    rows: Rows,
    rule: Floats,
    failed: Bytes,
    path: tuple[Ints, Floats],
    work: Floats,
    out: Floats,
) -> None:
    """At each point t, a slot has the factor f = z + t·(o − z), and is paid (o − z)/f times v·∏f.

    The product is carried down the tree, and its sum over the leaves is carried up. Each step is
    paid that sum times the change that it makes to its slot's rate (o − z)/f. The changes along
    a path add up to the leaf's rate, so the cost is by the step and not by the leaf and slot.
    """
    _, _, depths, _, befores, accounts, rights, shares, values = steps
    (payees, kept), (_, partners, count) = path, out.shape
    product, change, total = work[0], work[1], work[2]
    for step in range(len(depths)):
        depth, before, share, value = depths[step], befores[step], shares[step], values[step]
        follow(rows, step, rights[step], depth, before, failed)
        old, new = kept[before], kept[before] * share
        payees[depth], kept[depth] = accounts[step], new
        for point in range(len(rule)):
            t = rule[point, 0]
            undo, passing = 1 / (old + t * (1 - old)), new + t * (1 - new)
            if_failing = new * (1 - t) * undo, -1 / (1 - t) - (1 - old) * undo
            if_passing = passing * undo, (1 - new) / passing - (1 - old) * undo
            for row in range(count):
                factor, rate = if_failing if failed[depth, row] else if_passing
                factor, rate = (share, 0.0) if failed[before, row] else (factor, rate)
                here = product[depth - 1, point, row] * factor
                product[depth, point, row], change[depth, point, row] = here, rate
                total[depth, point, row] = here * value
        following = depths[step + 1] if step + 1 < len(depths) else 1
        for level in range(depth, following - 1, -1):
            account, own = payees[level], payees[level] % partners
            for point in range(len(rule)):
                for row in range(count):
                    below = total[level, point, row]
                    total[level - 1, point, row] += below
                    out[account, own, row] += below * change[level, point, row]
            if partners > 1:
                _pay_pairs(payees, level, total, change, out)


@compiled
def _pay_pairs(path: Ints, level: int, total: Floats, change: Floats, out: Floats) -> None:
    """Move half of a step's interaction with each step above it off both accounts' diagonal."""
    half, partners = change[0, 0], out.shape[1]  # no step has depth 0, so that line is free
    for above in range(1, level):
        if path[above] == path[level]:
            continue
        for point in range(total.shape[1]):
            for row in range(len(half)):
                both = change[level, point, row] * change[above, point, row]
                half[row] = (half[row] if point else 0.0) + total[level, point, row] * both / 2
        for i, j in ((path[level], path[above]), (path[above], path[level])):
            own, shared = i % partners, j % partners
            for row in range(len(half)):
                out[i, shared, row] += half[row]
                out[i, own, row] -= half[row]


@compiled
def _pay_on_path(
    steps: Steps, rows: Rows, changes: Floats, failed: Bytes, path: Ints, out: Floats
) -> None:
    depths = steps.depth
    for step, depth in enumerate(depths):
        follow(rows, step, steps.right[step], depth, depth - 1, failed)
        path[depth] = step
        if step + 1 == len(depths) or depths[step + 1] <= depth:
            for row in range(out.shape[2]):
                for level in range(1, 1 if failed[depth, row] else depth + 1):
                    out[steps.account[path[level]], 0, row] += changes[path[level]]
