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
from sklearn.preprocessing import LabelEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import Bunch

from faithprop.arrays import Floats
from faithprop.errors import Unsupported

_UNDEFINED = -2  # the feature and the threshold of a leaf


def estimator_of(layers: Sequence[tuple[Floats, Floats]], activation: str, regression: bool) -> Any:
    """A linear model or an MLP. A classifier's one output is the logit of class 1."""
    shape = {"n_features_in_": len(layers[0][0]), "classes_": np.arange(max(len(layers[-1][1]), 2))}
    weights, biases = ([np.array(part) for part in parts] for parts in zip(*layers, strict=True))
    if len(layers) == 1 and regression:
        return with_attributes(
            LinearRegression(),
            n_features_in_=len(weights[0]),
            coef_=weights[0][:, 0],
            intercept_=biases[0][0],
        )
    if len(layers) == 1:
        return with_attributes(
            LogisticRegression(), **shape, coef_=weights[0].T, intercept_=biases[0]
        )
    if activation == "softplus":
        raise Unsupported("scikit-learn has no softplus network, so the query has no `estimator`")
    kind = MLPRegressor if regression else MLPClassifier
    sizes = tuple(map(len, biases[:-1]))
    return with_weights(kind(hidden_layer_sizes=sizes, activation=activation), weights, biases)


def forest_estimator_of(trees: Sequence[Any], n_features: int) -> Any:
    """A decision tree for one, otherwise a random forest. One output makes it a regressor."""
    regression = trees[0].probabilities.shape[1] == 1
    if len(trees) == 1:
        estimator = DecisionTreeRegressor() if regression else DecisionTreeClassifier()
    else:
        estimator = (RandomForestRegressor if regression else RandomForestClassifier)(len(trees))
    nodes = [
        {
            "children_left": tree.left,
            "children_right": tree.right,
            "feature": np.where(tree.left < 0, _UNDEFINED, tree.feature),
            "threshold": np.where(tree.left < 0, _UNDEFINED, tree.threshold),
            "weighted_n_node_samples": tree.samples,
            "value": tree.probabilities[:, None, :],
        }
        for tree in trees
    ]
    return with_nodes(estimator, n_features, nodes)


def average_of(members: Sequence[Any], regression: bool) -> Any:
    named = [(f"member{index}", member) for index, member in enumerate(members)]
    fitted = {"estimators_": list(members), "named_estimators_": Bunch(**dict(named))}
    if regression:
        return with_attributes(VotingRegressor(named), **fitted)
    classes = members[0].classes_
    voting = VotingClassifier(named, voting="soft")
    return with_attributes(voting, **fitted, classes_=classes, le_=LabelEncoder().fit(classes))


# `replay --script` prints the next three functions, so they use nothing but NumPy.


def with_attributes(estimator: Any, **attributes: Any) -> Any:
    vars(estimator).update(attributes)
    return estimator


def with_weights(network: Any, weights: Any, biases: Any) -> Any:
    """scikit-learn has no constructor for given weights, so fit one step and replace them."""
    classes = np.arange(max(len(biases[-1]), 2))
    known = {"classes": classes} if hasattr(network, "predict_proba") else {}
    network.set_params(random_state=0).partial_fit(np.zeros((1, len(weights[0]))), [0], **known)
    network.coefs_, network.intercepts_ = weights, biases
    return network


def with_nodes(estimator: Any, n_features: Any, trees: Any) -> Any:
    """scikit-learn has no constructor for given trees, so grow as many nodes and fill them in."""
    n_classes = trees[0]["value"].shape[2]

    def grow(model: Any, leaves: Any) -> Any:
        steps = np.arange(max(leaves, n_classes))
        rows = np.outer(np.minimum(steps, leaves - 1), np.ones(n_features))
        return model.set_params(random_state=0).fit(rows, steps % max(n_classes, 2))

    members = grow(estimator, 1).estimators_ if len(trees) > 1 else [estimator]
    for member, nodes in zip(members, trees, strict=True):
        tree = grow(member, (len(nodes["value"]) + 1) // 2).tree_
        for name, column in nodes.items():
            getattr(tree, name)[:] = column
        tree.n_node_samples[:] = tree.weighted_n_node_samples
        tree.impurity[:] = tree.missing_go_to_left[:] = 0
        if hasattr(tree, "split_kind"):  # from scikit-learn 1.10: −1 at a leaf, 0 at a threshold
            tree.split_kind[:] = np.where(tree.children_left < 0, -1, 0)
        tree.max_depth = tree.compute_node_depths().max() - 1
    return estimator
