"""Decision trees and forests as plain arrays, so that a saved case needs no refitting."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Flags, Floats, Ints
from faithprop.models.generated.base import Generated
from faithprop.models.trees import Ensemble
from faithprop.models.trees.scikit_trees import ScikitTrees


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes in scikit-learn's layout: node 0 is the root, and a leaf has children −1."""

    left: Ints
    right: Ints
    feature: Ints
    threshold: Floats
    """A row goes left if its standardised feature is at most this."""
    samples: Floats
    """The training weight that reached each node."""
    probabilities: Floats

    def __post_init__(self) -> None:
        for field in fields(self):
            array = np.array(getattr(self, field.name))
            array.flags.writeable = False
            object.__setattr__(self, field.name, array)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Forest(Generated):
    """The mean of the trees' leaf probabilities."""

    trees: tuple[Tree, ...]

    @classmethod
    def from_fitted(cls, estimator: Any) -> Self:
        """From a fitted `DecisionTreeClassifier` or `RandomForestClassifier`."""
        fitted = [member.tree_ for member in getattr(estimator, "estimators_", [estimator])]
        trees = tuple(
            Tree(
                left=tree.children_left,
                right=tree.children_right,
                feature=np.maximum(tree.feature, 0),
                threshold=tree.threshold,
                samples=tree.weighted_n_node_samples,
                probabilities=tree.value[:, 0],
            )
            for tree in fitted
        )
        count = estimator.n_features_in_
        return cls(offset=np.zeros(count), scale=np.ones(count), trees=trees)

    @property
    def n_classes(self) -> int:
        return int(self.trees[0].probabilities.shape[1])

    @property
    def ignored(self) -> Flags:
        used = np.concatenate([tree.feature[tree.left >= 0] for tree in self.trees])
        return ~np.isin(np.arange(self.n_features), used)

    def thresholds(self, tree: Tree) -> Floats:
        """The tree's thresholds in the features' own units."""
        return self.offset[tree.feature] + self.scale[tree.feature] * tree.threshold

    def outputs(self, rows: ArrayLike) -> Floats:
        # scikit-learn rounds a tree's inputs to float32, and `estimator` must agree with this.
        inputs = np.atleast_2d(np.asarray(rows, dtype=np.float32))
        total = np.zeros((len(inputs), self.n_classes))
        for tree in self.trees:
            thresholds, nodes = self.thresholds(tree), np.zeros(len(inputs), dtype=np.int64)
            while (splits := tree.left[nodes] >= 0).any():
                values = inputs[np.arange(len(inputs)), tree.feature[nodes]]
                child = np.where(values <= thresholds[nodes], tree.left[nodes], tree.right[nodes])
                nodes = np.where(splits, child, nodes)
            total += tree.probabilities[nodes]
        return total / len(self.trees)

    @property
    def estimator(self) -> Any:
        from faithprop.models.exports.scikit import forest_estimator_of

        return forest_estimator_of(
            [replace(t, threshold=self.thresholds(t)) for t in self.trees], self.n_features
        )

    def regressor(self) -> Self:
        trees = tuple(
            replace(tree, probabilities=tree.probabilities[:, 1:2]) for tree in self.trees
        )
        return replace(self, trees=trees, regression=True)

    def ensemble(self, levels: Mapping[int, Sequence[Any]]) -> Ensemble:
        return ScikitTrees(self.estimator).read({})

    def of_features(self, features: Ints) -> Self:
        """A tree reads the first feature in place of one that is left out."""
        places = self._places(features).clip(0)
        trees = tuple(replace(tree, feature=places[tree.feature]) for tree in self.trees)
        return replace(self, trees=trees).in_units(self.offset[features], self.scale[features])

    def describe(self, label: int, names: Sequence[str]) -> list[str]:
        def leaves(tree: Tree, node: int, path: tuple[str, ...]) -> Iterator[str]:
            if tree.left[node] < 0:
                condition = f" if {' and '.join(path)}" if path else ""
                yield f"{tree.probabilities[node, min(label, self.n_classes - 1)]:.4g}{condition}"
                return
            name, threshold = names[tree.feature[node]], self.thresholds(tree)[node]
            yield from leaves(tree, tree.left[node], (*path, f"{name} ≤ {threshold:.6g}"))
            yield from leaves(tree, tree.right[node], (*path, f"{name} > {threshold:.6g}"))

        count = len(self.trees)
        output = "prediction" if self.regression else f"P(class {label})"
        title = f"{output} = {'one tree' if count == 1 else f'the mean of {count} trees'}:"
        return [title, *(f"• {'; '.join(leaves(tree, 0, ()))}" for tree in self.trees)]
