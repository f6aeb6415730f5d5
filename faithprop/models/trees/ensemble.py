"""Any library's trees as plain arrays, on rows of float64 with NaN for a missing value."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, NamedTuple, TypeVar, cast

import numba
import numpy as np

from faithprop.arrays import Flags, Floats, Ints
from faithprop.errors import ModelError, Unsupported
from faithprop.models.trees.thresholds import goes_right, of_codes

Sum = Literal["margin", "probability", "prediction"]

_ROWS_ABREAST = 64
"""They go down a tree together, so that the processor need not wait for each one's next node."""

Loop = TypeVar("Loop", bound=Callable[..., object])


def compiled(loop: Loop) -> Loop:
    """Compiled at its first call, and kept on disk. Write plain loops: they compile fastest."""
    njit = partial(numba.njit, loop, nogil=True, error_model="numpy")
    try:
        return cast(Loop, njit(cache=True))
    except RuntimeError:  # no folder can be written to, so each process compiles for itself
        return cast(Loop, njit())


@dataclass
class Tree:
    """One tree as a reader hands it over. Node 0 is the root, and a leaf's `left` is negative."""

    left: Ints
    right: Ints
    feature: Ints
    threshold: Floats
    """The least value that goes right, or NaN if none does."""
    missing_right: Flags
    weight: Floats
    """How much of the training data came this way, as the library's own SHAP counts it."""
    value: Floats
    """`(nodes, width)`: what a leaf adds to the `width` outputs from `output` on."""
    output: int = 0
    thresholds: dict[int, Floats] = field(default_factory=dict)
    """In place of `threshold`, for the nodes whose test is not a comparison."""

    def thresholds_at(self, node: int) -> Floats:
        return self.thresholds.get(node, self.threshold[node : node + 1])

    def check(self, features: int, outputs: int) -> None:
        """Compiled code follows these indices without looking, here and in the libraries."""
        forks = self.left >= 0
        children, asked = np.r_[self.left[forks], self.right[forks]], self.feature[forks]
        outside = (children < 1) | (children >= len(forks))
        if outside.any() or (np.bincount(children) > 1).any():
            raise ModelError("a tree's nodes do not form a tree")
        if ((asked < 0) | (asked >= features)).any():
            raise ModelError(f"a tree asks about a feature that is not one of the {features}")
        if not 0 <= self.output <= outputs - self.value.shape[1]:
            raise ModelError(f"a tree adds to an output that is not one of the {outputs}")

    def recode(self, column: int, numbers: Floats) -> None:
        """Make the tests of `column` ask about codes, given the model's number for each code."""
        for node in np.flatnonzero((self.feature == column) & (self.left >= 0)).tolist():
            self.thresholds[node] = of_codes(
                goes_right(self.thresholds_at(node), self.missing_right[node], numbers)
            )


class Splits(NamedTuple):
    """The test of node `i` has the thresholds `thresholds[start[i]:start[i + 1]]`, at least one."""

    feature: Ints
    start: Ints
    thresholds: Floats
    missing_right: Flags

    def take(self, nodes: Ints) -> "Splits":
        counts = self.start[nodes + 1] - self.start[nodes]
        thresholds, start = (
            self.thresholds[_ranges(self.start[nodes], counts)],
            np.r_[0, counts.cumsum()],
        )
        return Splits(self.feature[nodes], start, thresholds, self.missing_right[nodes])


def _ranges(starts: Ints, sizes: Ints) -> Ints:
    """One range after the other."""
    return np.asarray(np.repeat(starts - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum()))


class Combinations(NamedTuple):
    """Columns that the model makes of several features each. They follow the features."""

    of: Callable[[Floats], Floats]
    """From rows to these columns."""
    columns: list[list[int]]
    """For each of them, the categorical features that it combines."""


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The nodes of all trees, numbered through. The outputs are `offset` plus a leaf a tree."""

    features: int
    adds_up_to: Sum
    offset: Floats
    epsilon: float
    """The precision in which the library adds up."""
    roots: Ints
    first_output: Ints
    children: Ints
    """`(nodes, 2)`: left and right, or −1 at a leaf."""
    splits: Splits
    weight: Floats
    value: Floats
    symmetric: bool = False
    """Whether each tree is a full heap that asks the same on a whole level."""
    combinations: Combinations | None = None

    @property
    def outputs(self) -> int:
        return len(self.offset)

    def __call__(self, rows: Floats) -> Floats:
        """`(n, features) -> (n, outputs)`."""
        if rows.shape[1:] != (self.features,):
            raise ValueError(f"the trees take {self.features} features, not rows of {rows.shape}")
        sums = np.tile(self.offset, (len(rows), 1))
        rows = np.require(self.widened(rows), np.float64, ["C", "W"])
        _add_leaves(
            self.splits, self.children, self.value, self.roots, self.first_output, rows, sums
        )
        return sums

    def widened(self, rows: Floats) -> Floats:
        """The rows with every column that a split asks about."""
        return np.c_[rows, self.combinations.of(rows)] if self.combinations else rows

    def of_output(self, output: int) -> "Ensemble":
        """The trees of one output alone."""
        width = self.value.shape[1]
        own = self.only(np.flatnonzero(self.first_output == output - output % width))
        return replace(
            own,
            offset=self.offset[[output]],
            first_output=np.zeros_like(own.roots),
            value=np.ascontiguousarray(own.value[:, [output % width]]),
        )

    def only(self, trees: Ints) -> "Ensemble":
        """These trees, without the nodes of the others."""
        sizes = np.diff(self.roots, append=len(self.children))[trees]
        nodes, roots = _ranges(self.roots[trees], sizes), sizes.cumsum() - sizes
        children, moved = self.children[nodes], (nodes - np.arange(len(nodes)))[:, None]
        return replace(
            self,
            roots=roots,
            first_output=self.first_output[trees],
            children=np.where(children < 0, -1, children - moved),
            splits=self.splits.take(nodes),
            weight=self.weight[nodes],
            value=self.value[nodes],
        )

    def negated(self) -> "Ensemble":
        """With one margin for two classes, this is the first class's."""
        return replace(self, offset=-self.offset, value=-self.value)

    def unused(self) -> Flags:
        """The features that no tree asks about. Any may be inside a combination."""
        if self.combinations:
            return np.zeros(self.features, dtype=bool)
        forks = (self.descent()[1] >= 0) & (self.children[:, 0] >= 0)
        return ~np.isin(range(self.features), self.splits.feature[forks])

    def descent(self) -> tuple[Ints, Ints]:
        """Each node's parent (−1 for a root), and its depth (−1 if no root leads to it)."""
        parent, depth = np.full((2, len(self.children)), -1)
        level, steps = self.roots, 0
        while len(level):
            depth[level] = steps
            forks = level[self.children[level, 0] >= 0]
            level, steps = self.children[forks].ravel(), steps + 1
            parent[level] = forks.repeat(2)
        return parent, depth


def joined(
    trees: Sequence[Tree],
    numbers: Mapping[int, Floats],
    *,
    features: int,
    adds_up_to: Sum,
    offset: Floats,
    epsilon: float = float(np.finfo(np.float64).eps),
) -> Ensemble:
    """`numbers` says, for each column of codes, what the model sees in place of each code."""
    for tree in trees:
        tree.check(features, len(offset))
        for column, seen in numbers.items():
            tree.recode(column, seen)
    roots = np.cumsum([0] + [len(tree.left) for tree in trees[:-1]])
    children = [
        np.where(tree.left[:, None] < 0, -1, np.c_[tree.left, tree.right] + root)
        for tree, root in zip(trees, roots, strict=True)
    ]
    return Ensemble(
        features=features,
        adds_up_to=adds_up_to,
        offset=np.asarray(offset, np.float64),
        epsilon=epsilon,
        roots=roots,
        first_output=np.array([tree.output for tree in trees]),
        children=np.concatenate(children, dtype=np.int64),
        splits=_splits(trees, roots),
        weight=np.concatenate([tree.weight for tree in trees], dtype=np.float64),
        value=np.concatenate([tree.value for tree in trees], dtype=np.float64),
    )


def concatenated(parts: Sequence[Ensemble]) -> Ensemble:
    """The sum of ensembles that have the same features and outputs."""
    if len({part.value.shape[1] for part in parts}) > 1:
        raise Unsupported("the members' leaves hold different numbers of outputs")
    sizes = np.array([len(part.children) for part in parts])
    placed = list(zip(parts, sizes.cumsum() - sizes, strict=True))
    feature, starts, thresholds, missing_right = zip(*(part.splits for part in parts), strict=True)
    start = np.r_[0, np.concatenate([np.diff(each) for each in starts]).cumsum()]
    return replace(
        parts[0],
        offset=np.sum([part.offset for part in parts], axis=0),
        epsilon=max(part.epsilon for part in parts),
        roots=np.hstack([part.roots + first for part, first in placed]),
        first_output=np.hstack([part.first_output for part in parts]),
        children=np.vstack([np.where(p.children < 0, -1, p.children + at) for p, at in placed]),
        splits=Splits(np.hstack(feature), start, np.hstack(thresholds), np.hstack(missing_right)),
        weight=np.hstack([part.weight for part in parts]),
        value=np.vstack([part.value for part in parts]),
        symmetric=all(part.symmetric for part in parts),
    )


def _splits(trees: Sequence[Tree], roots: Ints) -> Splits:
    threshold = np.concatenate([tree.threshold for tree in trees], dtype=np.float64)
    several = {
        root + node: thresholds if len(thresholds) else np.array([np.nan])
        for tree, root in zip(trees, roots, strict=True)
        for node, thresholds in tree.thresholds.items()
    }
    counts = np.ones(len(threshold), np.int64)
    counts[list(several)] = [len(thresholds) for thresholds in several.values()]
    start, all_thresholds = np.r_[0, counts.cumsum()], threshold.repeat(counts)
    for node, thresholds in several.items():
        all_thresholds[start[node] : start[node + 1]] = thresholds
    return Splits(
        np.concatenate([tree.feature for tree in trees], dtype=np.int64),
        start,
        all_thresholds,
        np.concatenate([tree.missing_right for tree in trees]).astype(bool),
    )


@compiled
def _add_leaves(
    splits: Splits,
    children: Ints,
    value: Floats,
    roots: Ints,
    first_output: Ints,
    rows: Floats,
    sums: Floats,
) -> None:
    feature, start, thresholds, missing_right = splits
    one_each = len(thresholds) == len(feature)
    nodes, walking = np.empty(_ROWS_ABREAST, np.uint64), np.empty(_ROWS_ABREAST, np.uint64)
    for first in range(0, len(rows), _ROWS_ABREAST):
        block, totals = rows[first : first + _ROWS_ABREAST], sums[first : first + _ROWS_ABREAST]
        for tree in range(len(roots)):
            for at in range(len(block)):
                nodes[at], walking[at] = roots[tree], at
            count = len(block) if children[roots[tree], 0] >= 0 else 0
            while count:
                places, count = count, 0
                for place in range(places):
                    row = walking[place]
                    node = nodes[row]
                    x = block[row, np.uint64(feature[node])]
                    right = missing_right[node] & (x != x)
                    if one_each:
                        right |= x >= thresholds[node]
                    else:
                        for threshold in range(start[node], start[node + np.uint64(1)]):
                            right ^= x >= thresholds[threshold]
                    nodes[row], walking[np.uint64(count)] = children[node, np.uint64(right)], row
                    count += children[nodes[row], 0] >= 0
            for output in range(value.shape[1]):
                column = np.uint64(first_output[tree] + output)
                for at in range(len(block)):
                    totals[at, column] += value[nodes[at], output]
