"""Model families, each a function from choices to a classifier, and the strategies for them.

All strategies take `min_features`, `max_features` and `units`. With `units="any"`, features have
scales from 1e-6 to 1e6 and offsets of up to half a million scales; `"mild"` stays within what
float32 can resolve; `"none"` gives every feature scale 1 and offset 0.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypedDict, Unpack

import numpy as np
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from faithprop.arrays import Floats
from faithprop.models import Forest, Generated, Network, Polynomial

from .choices import MOST_FEATURES, PATTERNS, Choices, Units, model_choices

Family = Callable[[Choices], Generated]

# The monomials that a feature "x" adds; "p" is the previous feature that the model uses.
_SHAPES = [["xx"], ["x"], ["xxx"], ["xp"], ["xx", "x"], ["x", "xx"], ["x", "xp"], ["xxp"]]
_RISING_SHAPES = [["x"], ["x", "xxx"]]


def logistic(choices: Choices) -> Generated:
    return Network.linear(choices.weights, choices.bias).in_units(**choices.units)


def softmax(choices: Choices) -> Generated:
    logits = max(choices.n_classes, 3) - 1
    biases = choices.bias * PATTERNS[0, :logits]
    return Network.linear(choices.fanned_out(logits), biases).in_units(**choices.units)


def polynomial(choices: Choices, shapes: Sequence[Sequence[str]] = _SHAPES) -> Generated:
    terms: dict[tuple[int, ...], float] = defaultdict(float)
    previous = None
    for index, weight in enumerate(choices.weights):
        if weight == 0:
            continue
        features = {"x": index, "p": index if previous is None else previous}
        for shape in shapes[choices.features[index].pattern % len(shapes)]:
            # A large cubic term would saturate the model almost everywhere.
            size = np.clip(weight, -1, 1) if len(shape) == 3 else weight
            terms[tuple(sorted(features[letter] for letter in shape))] += size
        previous = index
    return Polynomial.of(len(choices.features), terms, choices.bias).in_units(**choices.units)


def mlp(choices: Choices, activation: str, depth: int = 1) -> Network:
    strengths, biases, patterns = (np.array(part) for part in zip(*choices.neurons, strict=True))
    fan_out, logits = strengths[:, None] * PATTERNS[patterns], choices.n_classes - 1
    layers = [(choices.fanned_out(len(biases)), biases)]
    if depth == 2:
        layers.append((fan_out[:, :2], np.array([0.5, -0.3])))
        fan_out = np.array([[1.0, -1.0, 0.5], [-2.0, 0.5, 1.0]])
    layers.append((fan_out[:, :logits], choices.bias * PATTERNS[0, :logits]))
    weights, all_biases = zip(*layers, strict=True)
    return Network(weights=weights, biases=all_biases, activation=activation, **choices.units)


def monotonic_mlp(choices: Choices, activation: str) -> Generated:
    """Every path from a feature to the logit has the sign of the feature's weight."""
    network = mlp(choices._replace(n_classes=2), activation)
    first, last = network.weights
    weights = np.abs(first) * np.sign(choices.weights)[:, None], np.abs(last) / 2
    return replace(network, weights=weights)


def forests() -> list[Family]:
    # Imported here and not in a draw: the import uses `random`, which Hypothesis warns about.
    from sklearn.ensemble import RandomForestClassifier

    return [partial(_forest, RandomForestClassifier)]


def _forest(classifier: Callable[..., Any], choices: Choices) -> Generated:
    """A few shallow trees, fitted to a noisy linear rule. Units stay plain: trees use float32."""
    random = np.random.default_rng(choices.neurons[0].pattern)
    # The shift puts every threshold between the values that inputs and backgrounds take.
    rows = (random.standard_normal((48, len(choices.features))).round(1) + 0.025) * (
        choices.weights != 0
    )
    ranks = np.argsort(np.argsort(rows @ choices.weights + random.standard_normal(len(rows)) / 2))
    fitted = classifier(
        n_estimators=len(choices.neurons),
        max_depth=min(len(choices.features), 3),
        min_samples_leaf=4,
        random_state=choices.neurons[0].pattern,
    ).fit(rows, ranks * choices.n_classes // len(rows))
    return Forest.from_fitted(fitted)


def mlps(activations: Sequence[str]) -> list[Family]:
    return [partial(mlp, activation=name, depth=depth) for depth in (1, 2) for name in activations]


ACTIVATIONS = ("tanh", "softplus", "relu")

# Simplest first. A family that is listed twice is drawn twice as often.
DIFFERENTIABLE: list[Family] = [
    *[logistic] * 2,
    *[polynomial] * 3,
    *[softmax] * 2,
    *mlps(ACTIVATIONS),
]
MONOTONIC: list[Family] = [
    *[logistic] * 2,
    partial(polynomial, shapes=_RISING_SHAPES),
    partial(monotonic_mlp, activation="tanh"),
    partial(monotonic_mlp, activation="softplus"),
]


class Shape(TypedDict, total=False):
    min_features: int
    max_features: int
    units: Units


def models_with_inputs(
    kinds: Sequence[Family],
    *,
    min_features: int = 1,
    max_features: int = MOST_FEATURES,
    units: Units = "any",
) -> st.SearchStrategy[tuple[Generated, Floats]]:
    """Drawn together, so that deleting a feature deletes its part of the input too."""

    def build(parts: tuple[Family, Choices]) -> tuple[Generated, Floats]:
        family, choices = parts
        model = family(choices)
        return model, model.offset + model.scale * choices.positions

    choices = model_choices(min_features, max_features, units)
    return st.tuples(st.sampled_from(kinds), choices).map(build)


def _models(kinds: Sequence[Family], shape: Shape) -> st.SearchStrategy[Generated]:
    return models_with_inputs(kinds, **shape).map(lambda pair: pair[0])


def models(**shape: Unpack[Shape]) -> st.SearchStrategy[Generated]:
    """Logistic, polynomial, softmax and MLP classifiers; some of their features are ignored."""
    return _models(DIFFERENTIABLE, shape)


def logistic_models(**shape: Unpack[Shape]) -> st.SearchStrategy[Generated]:
    """Binary logistic regressions, as in the paper's Example 3."""
    return _models([logistic], shape)


def softmax_models(**shape: Unpack[Shape]) -> st.SearchStrategy[Generated]:
    """Linear models with three or four classes."""
    return _models([softmax], shape)


def polynomial_models(**shape: Unpack[Shape]) -> st.SearchStrategy[Generated]:
    """The paper's σ(x²), σ(x³), and sums of such terms with interactions."""
    return _models([polynomial], shape)


def mlp_models(
    *, activations: Sequence[str] = ACTIVATIONS, **shape: Unpack[Shape]
) -> st.SearchStrategy[Generated]:
    """Networks with one or two hidden layers of up to four units, and two to four classes."""
    if not activations or not set(activations) <= set(ACTIVATIONS):
        raise InvalidArgument(f"{activations=} must be some of {ACTIVATIONS}")
    return _models(mlps(activations), shape)


def monotonic_models(**shape: Unpack[Shape]) -> st.SearchStrategy[Generated]:
    """Binary models in which each feature is ignored, or has a slope of one sign everywhere."""
    return _models(MONOTONIC, shape)


def forest_models(**shape: Unpack[Shape]) -> st.SearchStrategy[Generated]:
    """Fitted scikit-learn trees and forests: up to four trees of depth three, in plain units."""
    return _models(forests(), shape)
