"""The paths to the leaves as one list of steps, depth first, so that neighbours share their work.

A leaf's game has few players: those that its path asks about, each in a slot of its own. A row
enters that game only by which slots it fails, and it fails a slot if it fails any of its tests.
"""

from collections.abc import Iterator
from typing import NamedTuple, cast

import numba
import numpy as np
from numpy.typing import NDArray

from faithprop.arrays import Flags, Floats, Ints, blocks
from faithprop.models.trees.ensemble import Ensemble, Loop, Splits, compiled

Bytes = NDArray[np.uint8]


def inlined(loop: Loop) -> Loop:
    """Part of a compiled loop. A call would count references, at twenty times one row's work."""
    return cast(Loop, numba.njit(loop, inline="always"))


class Steps(NamedTuple):
    """Each goes from a fork to one of its children. The steps from a root have depth 1."""

    fork: Ints
    node: Ints
    depth: Ints
    slot: Ints
    before: Ints
    """The depth of the last step above with the same slot, or 0."""
    account: Ints
    """Where the slot's value is added up."""
    right: Bytes
    share: Floats
    """Of the fork's training weight, what follows this step."""
    value: Floats
    """The leaf's, or 0 if the step ends at a fork."""

    def take(self, which: Ints) -> "Steps":
        return Steps._make(field[which] for field in self)


class Rows(NamedTuple):
    """A block of rows as `(features, rows)`. Each step puts one of the `tests` to them."""

    columns: Floats
    splits: Splits
    tests: Ints


class Paths:
    """The paths of one output. `players` and `accounts` have a number for each feature."""

    def __init__(self, trees: Ensemble, players: Ints, accounts: Ints) -> None:
        self.trees = trees
        found = np.empty((len(trees.children), 5), np.int64)
        count = _descend(trees.roots, trees.children, trees.splits.feature, players, found)
        fork, node, depth, slot, before = np.ascontiguousarray(found[:count].T)
        self.at_leaf = trees.children[node, 0] < 0
        # Where no training row came, an even split at least keeps the values' sum right.
        whole = trees.weight[fork]
        share = np.divide(trees.weight[node], whole, out=np.full(count, 0.5), where=whole > 0)
        value = np.where(self.at_leaf, trees.value[node, 0], 0.0)
        right = (trees.children[fork, 1] == node).astype(np.uint8)
        account = accounts[trees.splits.feature[fork]]
        self.steps = Steps(fork, node, depth, slot, before, account, right, share, value)

    def means(self) -> Floats:
        """For each node, the mean of the leaves below it, by their training weight."""
        trees, steps = self.trees, self.steps
        means = np.where(trees.children[:, 0] < 0, trees.value[:, 0], 0.0)
        _carry(steps.node[::-1], steps.fork[::-1], steps.share[::-1], means)
        return means

    def below(self, chosen: Flags) -> Flags:
        """The chosen steps, and all that follow from one."""
        return self._spread(chosen, self.steps.fork, self.steps.node)

    def towards(self, leaves: Flags) -> Steps:
        """The paths that end in these steps."""
        kept = self._spread(leaves, self.steps.node[::-1], self.steps.fork[::-1])
        return self.steps.take(np.flatnonzero(kept))

    def _spread(self, chosen: Flags, sources: Ints, targets: Ints) -> Flags:
        marks = np.zeros(len(self.trees.children))
        marks[self.steps.node[chosen]] = 1
        _carry(sources, targets, np.ones(len(sources)), marks)
        return np.asarray(marks[self.steps.node] > 0)


def by_column(rows: Floats, size: int) -> Iterator[tuple[slice, Floats]]:
    """The rows in blocks, each with a feature's values side by side."""
    for part in blocks(len(rows), size):
        yield part, np.array(rows[part].T, np.float64, order="C")


def no_failures(steps: Steps, rows: Rows) -> Bytes:
    """`(depths, rows)`, for `follow`: whether a row has failed the slot of the step at a depth."""
    return np.zeros((steps.depth.max() + 1, rows.columns.shape[1]), np.uint8)


@compiled
def _descend(roots: Ints, children: Ints, feature: Ints, players: Ints, found: Ints) -> int:
    """Fill in the first five fields of each step, and return the number of steps."""
    count, path = 0, np.empty(len(children), np.int64)
    for root in roots:
        waiting = [(root, 1, 1), (root, 0, 1)]
        while children[root, 0] >= 0 and waiting:
            fork, side, depth = waiting.pop()
            node, before, width = children[fork, side], 0, 0
            for level in range(1, depth):
                width = max(width, found[path[level], 3] + 1)
                if players[feature[found[path[level], 0]]] == players[feature[fork]]:
                    before = level
            slot = found[path[before], 3] if before else width
            for field, number in enumerate((fork, node, depth, slot, before)):
                found[count, field] = number
            path[depth], count = count, count + 1
            if children[node, 0] >= 0:
                waiting.append((node, 1, depth + 1))
                waiting.append((node, 0, depth + 1))
    return count


@compiled
def _carry(sources: Ints, targets: Ints, factors: Floats, totals: Floats) -> None:
    for step in range(len(sources)):
        totals[targets[step]] += factors[step] * totals[sources[step]]


@inlined
def decide(splits: Splits, fork: int, columns: Floats, out: Bytes, line: int, bit: int) -> None:
    """Set a bit of `out[line]` for the rows that go right at `fork`, and clear it for the rest."""
    feature, start, thresholds, missing_right = splits
    column, threshold, missing = feature[fork], thresholds[start[fork]], missing_right[fork]
    mask, zero = np.uint8(1 << bit), np.uint8(0)
    for row in range(out.shape[1]):
        value = columns[column, row]
        right = (value >= threshold) | (missing & (value != value))
        out[line, row] = out[line, row] & ~mask | (mask if right else zero)
    for index in range(start[fork] + 1, start[fork + 1]):
        threshold = thresholds[index]
        for row in range(out.shape[1]):
            out[line, row] ^= mask if columns[column, row] >= threshold else zero


@inlined
def follow(rows: Rows, step: int, right: int, depth: int, before: int, failed: Bytes) -> None:
    """Set `failed[depth]` to 1 for the rows that go the other way, or had failed at `before`."""
    columns, splits, tests = rows
    decide(splits, tests[step], columns, failed, depth, 0)
    for row in range(failed.shape[1]):
        failed[depth, row] = failed[depth, row] ^ right | failed[before, row]
