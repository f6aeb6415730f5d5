"""Model families: each is a function from a choices to a classifier."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from faithprop.models import Forest, Generated, Network, Polynomial

from .choices import PATTERNS, Choices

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
    return Network(weights=weights, biases=network.biases, activation=activation, **choices.units)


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
