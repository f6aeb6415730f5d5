"""Generated models as fitted scikit-learn estimators, for explainers that read a model's parts."""

from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import LabelBinarizer
from sklearn.tree import _tree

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
    count = len(forest.trees)
    estimator = RandomForestClassifier(count, random_state=0)
    # scikit-learn has no constructor for given trees, so this goes the way unpickling does.
    estimator.fit(np.zeros((forest.n_classes, forest.n_features)), np.arange(forest.n_classes))
    for member, tree in zip(estimator.estimators_, forest.trees, strict=True):
        kind, arguments, _ = member.tree_.__reduce__()
        member.tree_ = kind(*arguments)
        member.tree_.__setstate__(_state(forest, tree))
    return estimator if count > 1 else estimator.estimators_[0]


def _fitted(estimator: Any, model: Generated, **attributes: Any) -> Any:
    classes = np.arange(model.n_classes)
    vars(estimator).update(attributes, classes_=classes, n_features_in_=model.n_features)
    return estimator


def _state(forest: Forest, tree: Tree) -> dict[str, Any]:
    leaf = tree.left < 0
    nodes = np.zeros(len(leaf), dtype=_tree.NODE_DTYPE)
    nodes["left_child"], nodes["right_child"] = tree.left, tree.right
    nodes["feature"] = np.where(leaf, _tree.TREE_UNDEFINED, tree.feature)
    nodes["threshold"] = np.where(leaf, _tree.TREE_UNDEFINED, forest.thresholds(tree))
    nodes["n_node_samples"] = nodes["weighted_n_node_samples"] = tree.samples
    depths = np.zeros(len(leaf), dtype=int)
    for parent in np.flatnonzero(~leaf):
        depths[[tree.left[parent], tree.right[parent]]] = depths[parent] + 1
    values = np.array(tree.probabilities[:, None, :], dtype=np.float64)
    return {"max_depth": depths.max(), "node_count": len(leaf), "nodes": nodes, "values": values}
