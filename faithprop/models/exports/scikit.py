"""Generated models as fitted scikit-learn estimators, for explainers that read a model's parts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import (
    RandomForestClassifier,
    RandomForestRegressor,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import LabelBinarizer, LabelEncoder
from sklearn.tree import _tree
from sklearn.utils import Bunch

from faithprop.arrays import Floats
from faithprop.errors import Unsupported


def estimator_of(layers: Sequence[tuple[Floats, Floats]], activation: str, regression: bool) -> Any:
    """A linear model or an MLP. A classifier's one output is the logit of class 1."""
    binary, classes = len(layers[-1][1]) == 1, np.arange(max(len(layers[-1][1]), 2))
    shape = {"n_features_in_": len(layers[0][0])} | ({} if regression else {"classes_": classes})
    weights, biases = ([np.array(part) for part in parts] for parts in zip(*layers, strict=True))
    if len(layers) == 1 and regression:
        return _fitted(
            LinearRegression(),
            n_features_in_=len(weights[0]),
            coef_=weights[0][:, 0],
            intercept_=biases[0][0],
        )
    if len(layers) == 1:
        return _fitted(LogisticRegression(), **shape, coef_=weights[0].T, intercept_=biases[0])
    if activation == "softplus":
        raise Unsupported("scikit-learn has no softplus network, so the query has no `estimator`")
    return _fitted(
        (MLPRegressor if regression else MLPClassifier)(
            hidden_layer_sizes=tuple(map(len, biases[:-1])), activation=activation
        ),
        **shape,
        coefs_=weights,
        intercepts_=biases,
        n_layers_=len(layers) + 1,
        n_outputs_=len(biases[-1]),
        out_activation_="identity" if regression else "logistic" if binary else "softmax",
        _label_binarizer=LabelBinarizer().fit(classes),
    )


def forest_estimator_of(trees: Sequence[Any], n_features: int) -> Any:
    """A decision tree for one, otherwise a random forest. One output makes it a regressor."""
    count, n_classes = len(trees), trees[0].probabilities.shape[1]
    estimator = (RandomForestClassifier if n_classes > 1 else RandomForestRegressor)(
        count, random_state=0
    )
    # scikit-learn has no constructor for given trees, so this goes the way unpickling does.
    estimator.fit(np.zeros((n_classes, n_features)), np.arange(n_classes))
    for member, tree in zip(estimator.estimators_, trees, strict=True):
        kind, arguments, _ = member.tree_.__reduce__()
        member.tree_ = kind(*arguments)
        member.tree_.__setstate__(_state(tree))
    return estimator if count > 1 else estimator.estimators_[0]


def average_of(members: Sequence[Any], regression: bool) -> Any:
    named = [(f"member{index}", member) for index, member in enumerate(members)]
    fitted = {"estimators_": list(members), "named_estimators_": Bunch(**dict(named))}
    if regression:
        return _fitted(VotingRegressor(named), **fitted)
    classes = members[0].classes_
    voting = VotingClassifier(named, voting="soft")
    return _fitted(voting, **fitted, classes_=classes, le_=LabelEncoder().fit(classes))


def _fitted(estimator: Any, **attributes: Any) -> Any:
    vars(estimator).update(attributes)
    return estimator


def _state(tree: Any) -> dict[str, Any]:
    leaf = tree.left < 0
    nodes = np.zeros(len(leaf), dtype=_tree.NODE_DTYPE)
    nodes["left_child"], nodes["right_child"] = tree.left, tree.right
    nodes["feature"] = np.where(leaf, _tree.TREE_UNDEFINED, tree.feature)
    nodes["threshold"] = np.where(leaf, _tree.TREE_UNDEFINED, tree.threshold)
    nodes["n_node_samples"] = nodes["weighted_n_node_samples"] = tree.samples
    depths = np.zeros(len(leaf), dtype=int)
    for parent in np.flatnonzero(~leaf):
        depths[[tree.left[parent], tree.right[parent]]] = depths[parent] + 1
    values = np.array(tree.probabilities[:, None, :], dtype=np.float64)
    return {"max_depth": depths.max(), "node_count": len(leaf), "nodes": nodes, "values": values}
