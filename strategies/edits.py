"""A generated model with one part taken away or added. Where that cannot be, it is unchanged."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce, wraps
from typing import Any

import numpy as np

from faithprop.models import Architecture, Forest, Generated, Mixture, Network, Polynomial

Edit = Callable[..., Generated]


def _of_each_part(edit: Edit) -> Edit:
    @wraps(edit)
    def of_any(model: Generated, *arguments: Any) -> Generated:
        if isinstance(model, Mixture):
            return Mixture.of(*(of_any(part, *arguments) for part in model.parts))
        return edit(model, *arguments)

    return of_any


@_of_each_part
def of_classes(model: Generated, classes: Sequence[int]) -> Generated:
    """The classifier whose class `j` is this one's `classes[j]`, and that has no others."""
    match model:
        case Network():
            last = np.insert(np.vstack(model.layers[-1]), 0, 0, axis=1)[:, classes]
            last = last[:, 1:] - last[:, :1]
            weights, biases = (*model.weights[:-1], last[:-1]), (*model.biases[:-1], last[-1])
            return replace(model, weights=weights, biases=biases)
        case Architecture():
            return replace(model, classes=tuple(model.classes[each] for each in classes))
        case Polynomial() if classes[0]:
            return replace(model, coefficients=-model.coefficients, bias=-model.bias)
        case Forest():
            kept = [tree.probabilities[:, classes] for tree in model.trees]
            trees = (
                replace(tree, probabilities=p + (1 - p.sum(axis=1, keepdims=True)) / len(classes))
                for tree, p in zip(model.trees, kept, strict=True)
            )
            return replace(model, trees=tuple(trees))
    return model


@_of_each_part
def of_features(model: Generated, features: Sequence[int]) -> Generated:
    """With the other features fixed at their offsets. A tree reads the first in their place."""
    place = np.full(model.n_features + 1, -1)
    place[features] = range(len(features))
    match model:
        case Network():
            model = replace(model, weights=(model.weights[0][features], *model.weights[1:]))
        case Polynomial():
            kept = np.isin(model.factors, [*features, -1]).all(axis=1)
            factors, coefficients = place[model.factors[kept]], model.coefficients[kept]
            model = replace(model, factors=factors, coefficients=coefficients)
        case Forest():
            trees = (replace(tree, feature=place[tree.feature].clip(0)) for tree in model.trees)
            model = replace(model, trees=tuple(trees))
        case _:
            return model
    return model.in_units(model.offset[features], model.scale[features])


@_of_each_part
def smoothed(model: Generated) -> Generated:
    kinked = isinstance(model, Network) and model.activation == "relu"
    return replace(model, activation="softplus") if kinked else model  # type: ignore[call-arg]


@_of_each_part
def without_hidden_layers(model: Generated) -> Generated:
    if not isinstance(model, Network) or len(model.weights) == 1:
        return model
    weights = reduce(np.matmul, model.weights)
    return replace(model, weights=(weights,), biases=model.biases[-1:], activation="identity")


def deepened(model: Generated) -> Generated:
    """With two more hidden layers, each of which passes on its input, mixed and shifted."""
    if not isinstance(model, Network) or len(model.weights) == 1:
        return model
    *hidden, last = model.layers
    units = np.eye(len(last[0]))
    extra = units - np.roll(units, 1, axis=0) / 4, np.full(len(units), 0.2)
    weights, biases = zip(*hidden, extra, extra, last, strict=True)
    return replace(model, weights=weights, biases=biases)


def widened(model: Generated, n_features: int) -> Generated:
    """With further features in plain units, whose small weights all differ."""
    if not isinstance(model, Network) or (more := n_features - model.n_features) <= 0:
        return model
    first, *rest = model.weights
    extra = np.cos(np.outer(range(1, more + 1), range(1, first.shape[1] + 1))).round(3) / 5
    offset, scale = np.append(model.offset, np.zeros(more)), np.append(model.scale, np.ones(more))
    return replace(model, weights=(np.vstack([first, extra]), *rest), offset=offset, scale=scale)


@_of_each_part
def without_products(model: Generated) -> Generated:
    """Each monomial keeps its first factor."""
    if not isinstance(model, Polynomial):
        return model
    return replace(model, factors=np.where([True, False, False], model.factors, -1))


@_of_each_part
def restyled(model: Generated, part: str, old: str, new: str) -> Generated:
    """With the `head` or the `activations` of its PyTorch form written another way."""
    changes: dict[str, Any] = {part: new}
    return replace(model, **changes) if getattr(model, part, None) == old else model


@_of_each_part
def rebuilt(model: Generated, changes: dict[str, Any]) -> Generated:
    """An architecture with some of its fields changed."""
    return replace(model, **changes) if isinstance(model, Architecture) else model


@_of_each_part
def of_one_tree(model: Generated, index: int) -> Generated:
    return replace(model, trees=(model.trees[index],)) if isinstance(model, Forest) else model
