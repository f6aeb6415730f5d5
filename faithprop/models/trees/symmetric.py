"""A symmetric tree asks the same on a whole level, so nothing says which level is its root.

The path-dependent game rests on that choice, and libraries differ: some read the levels in the
order in which they were grown, and some from the last to the first.
"""

from dataclasses import replace

import numpy as np

from faithprop.arrays import Floats
from faithprop.models.trees.ensemble import Ensemble


def heap_weights(of_leaves: Floats) -> Floats:
    """The weight of every node of a full tree, level by level."""
    levels = len(of_leaves).bit_length()
    return np.concatenate([of_leaves.reshape(2**level, -1).sum(axis=1) for level in range(levels)])


def upside_down(trees: Ensemble) -> Ensemble:
    """The same function, with the levels of each tree in the opposite order."""
    source, weight = np.arange(len(trees.children)), trees.weight.copy()
    for root in trees.roots.tolist():
        depth, node = 0, root
        while (node := trees.children[node, 0]) >= 0:
            depth += 1
        levels = np.arange(depth)
        forks = np.repeat(2 ** levels[::-1] - 1, 2**levels)
        leaves = len(forks) + np.arange(2**depth).reshape((2,) * depth).T.ravel()
        nodes = slice(root, root + len(forks) + len(leaves))
        source[nodes], weight[nodes] = (
            root + np.r_[forks, leaves],
            heap_weights(weight[root + leaves]),
        )
    splits = trees.splits.take(source)
    return replace(trees, splits=splits, weight=weight, value=trees.value[source])
