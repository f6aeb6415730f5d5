"""A leaf's game has few players: those that its path asks about, each in a slot of its own.

A row enters that game only as a pattern, with a bit set for each slot whose tests it fails.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from faithprop.arrays import Floats, Ints
from faithprop.errors import Unsupported
from faithprop.models.trees.ensemble import Ensemble, Splits, compiled

Bytes = NDArray[np.uint8]

MOST_SLOTS = 63
"""A pattern is one int64."""
BLOCK_ROWS = 1024
_BATCH_LEAVES = 64
"""The patterns of a batch of leaves for a block of rows then fit a core's cache."""


class Batch(NamedTuple):
    """Leaves with equally many slots. Steps go from the leaf up, and end with the fork −1."""

    leaves: Ints
    value: Floats
    forks: Ints
    """`(leaves, steps)`, like `sides` (1 for right) and `slots`."""
    sides: Ints
    slots: Ints
    players: Ints
    """`(leaves, slots)`, like `kept`."""
    kept: Floats
    """The share of the training weight that follows the path at a slot's tests."""

    @property
    def width(self) -> int:
        return int(self.players.shape[1])


class Paths:
    """The paths of one output's leaves. They are traced on demand, since forests can be huge."""

    def __init__(self, trees: Ensemble, players: Ints) -> None:
        self.trees, self.players = trees, players
        self.parent, self.depth = trees.descent()
        self.leaves = np.flatnonzero((self.depth > 0) & (trees.children[:, 0] < 0))
        self.width = np.zeros(len(self.depth), np.int64)
        for start in range(0, len(self.leaves), BLOCK_ROWS):
            leaves = self.leaves[start : start + BLOCK_ROWS]
            self.width[leaves] = self._traced(leaves, self.depth[leaves].max()).slots.max(1) + 1
        if self.width.max() > MOST_SLOTS:
            raise Unsupported(f"a path of a tree asks about more than {MOST_SLOTS} features")

    def batches(self, leaves: Ints) -> list[Ints]:
        widths = self.width[leaves]
        alike = [leaves[widths == width] for width in np.unique(widths)]
        return [
            group[start : start + _BATCH_LEAVES]
            for group in alike
            for start in range(0, len(group), _BATCH_LEAVES)
        ]

    def batch(self, leaves: Ints) -> Batch:
        return self._traced(leaves, self.width[leaves[0]])

    def _traced(self, leaves: Ints, width: int) -> Batch:
        trees, count = self.trees, len(leaves)
        forks, sides, slots = np.full((3, count, self.depth[leaves].max()), -1)
        players, kept = np.full((count, width), -1), np.ones((count, width))
        batch = Batch(leaves, trees.value[leaves, 0], forks, sides, slots, players, kept)
        _trace(batch, self.parent, trees.children, trees.splits.feature, self.players, trees.weight)
        return batch

    def patterns(self, batch: Batch, columns: Floats) -> Ints:
        """`(leaves, rows)`, for a block of rows as `(features, rows)`."""
        count = columns.shape[1]
        patterns = np.zeros((len(batch.leaves), count), np.int64)
        _mark_failures(batch, self.trees.splits, columns, np.empty(count, np.uint8), patterns)
        return patterns


def blocks(rows: Floats) -> list[Floats]:
    """The rows in blocks, each with a feature's values side by side."""
    return [
        np.array(rows[start : start + BLOCK_ROWS].T, np.float64, order="C")
        for start in range(0, len(rows), BLOCK_ROWS)
    ]


@compiled
def _trace(
    batch: Batch, parent: Ints, children: Ints, feature: Ints, players: Ints, weight: Floats
) -> None:
    leaves, _, forks, sides, slots, seated, kept = batch
    for leaf in range(len(leaves)):
        node, step = leaves[leaf], 0
        while parent[node] >= 0:
            fork, slot = parent[node], 0
            player = players[feature[fork]]
            while seated[leaf, slot] >= 0 and seated[leaf, slot] != player:
                slot += 1
            seated[leaf, slot] = player
            # Where no training row came, an even split at least keeps the values' sum right.
            kept[leaf, slot] *= weight[node] / weight[fork] if weight[fork] > 0 else 0.5
            forks[leaf, step], slots[leaf, step] = fork, slot
            sides[leaf, step] = children[fork, 1] == node
            node, step = fork, step + 1


@compiled
def decide(splits: Splits, fork: int, columns: Floats, right: Bytes) -> None:
    """Set `right` to 1 for the rows that go right at `fork`, and to 0 for the others."""
    feature, start, cuts, missing_right = splits
    values, cut, gap = columns[feature[fork]], cuts[start[fork]], missing_right[fork]
    for row in range(len(right)):
        right[row] = (values[row] >= cut) | (gap & (values[row] != values[row]))
    for index in range(start[fork] + 1, start[fork + 1]):
        cut = cuts[index]
        for row in range(len(right)):
            right[row] ^= values[row] >= cut


@compiled
def _mark_failures(
    batch: Batch, splits: Splits, columns: Floats, right: Bytes, patterns: Ints
) -> None:
    forks, sides, slots = batch.forks, batch.sides, batch.slots
    for leaf in range(len(forks)):
        for step in range(forks.shape[1]):
            if forks[leaf, step] >= 0:
                decide(splits, forks[leaf, step], columns, right)
                side, slot = sides[leaf, step], slots[leaf, step]
                for row in range(len(right)):
                    patterns[leaf, row] |= (right[row] ^ side) << slot
