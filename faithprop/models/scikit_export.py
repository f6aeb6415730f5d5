"""Generated models as fitted scikit-learn estimators, for explainers that read a model's parts."""

from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import LabelBinarizer
from sklearn.tree import DecisionTreeClassifier, _tree

from faithprop.errors import Unsupported
from faithprop.models.forest import Forest, Tree
from faithprop.models.generated import Generated
from faithprop.models.network import Network


def estimator_of(network: Network) -> Any:
    """A `LogisticRegression` or `MLPClassifier` with the units folded into its first layer."""
    binary = network.n_classes == 2
    layers = network.unit_free_layers(all_classes=not binary)
    weights, biases = ([np.array(part) for part in parts] for parts in zip(*layers, strict=True))
    if len(layers) == 1:
        return _fitted(LogisticRegression(), network, coef_=weights[0].T, intercept_=biases[0])
    if network.activation == "softplus":
        raise Unsupported("scikit-learn has no softplus network, so the query has no `estimator`")
    return _fitted(
        MLPClassifier(tuple(map(len, biases[:-1])), activation=network.activation),
        network,
        coefs_=weights,
        intercepts_=biases,
        n_layers_=len(layers) + 1,
        n_outputs_=len(biases[-1]),
        out_activation_="logistic" if binary else "softmax",
        _label_binarizer=LabelBinarizer().fit(np.arange(network.n_classes)),
    )


def forest_estimator_of(forest: Forest) -> Any:
    """A `DecisionTreeClassifier` for one tree, otherwise a `RandomForestClassifier`."""
    shape = {"n_outputs_": 1, "n_classes_": forest.n_classes}
    members = [
        _fitted(DecisionTreeClassifier(), forest, tree_=_nodes(forest, tree), **shape)
        for tree in forest.trees
    ]
    if len(members) == 1:
        return members[0]
    return _fitted(RandomForestClassifier(len(members)), forest, estimators_=members, **shape)


def _fitted(estimator: Any, model: Generated, **attributes: Any) -> Any:
    classes = np.arange(model.n_classes)
    vars(estimator).update(attributes, classes_=classes, n_features_in_=model.n_features)
    return estimator


def _nodes(forest: Forest, tree: Tree) -> Any:
    """scikit-learn has no constructor for a given tree, so this goes the way unpickling does."""
    leaf = tree.left < 0
    nodes = np.zeros(len(leaf), dtype=_tree.NODE_DTYPE)
    nodes["left_child"], nodes["right_child"] = tree.left, tree.right
    nodes["feature"] = np.where(leaf, _tree.TREE_UNDEFINED, tree.feature)
    nodes["threshold"] = np.where(leaf, _tree.TREE_UNDEFINED, forest.thresholds(tree))
    nodes["n_node_samples"] = nodes["weighted_n_node_samples"] = tree.samples
    depths = np.zeros(len(leaf), dtype=int)
    for parent in np.flatnonzero(~leaf):
        depths[[tree.left[parent], tree.right[parent]]] = depths[parent] + 1
    built = _tree.Tree(forest.n_features, np.array([forest.n_classes], dtype=np.intp), 1)
    values = np.array(tree.probabilities[:, None, :], dtype=np.float64)
    built.__setstate__(
        {"max_depth": depths.max(), "node_count": len(leaf), "nodes": nodes, "values": values}
    )
    return built
