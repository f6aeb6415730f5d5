"""Model families: each is a function from a sketch to a classifier."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from faithprop.models import Forest, Generated, Network, Polynomial

from .sketches import PATTERNS, Sketch

Family = Callable[[Sketch], Generated]

# The monomials that a feature "x" adds; "p" is the previous feature that the model uses.
_SHAPES = [["xx"], ["x"], ["xxx"], ["xp"], ["xx", "x"], ["x", "xx"], ["x", "xp"], ["xxp"]]
_RISING_SHAPES = [["x"], ["x", "xxx"]]


def logistic(sketch: Sketch) -> Generated:
    return Network.linear(sketch.weights, sketch.bias).in_units(**sketch.units)


def softmax(sketch: Sketch) -> Generated:
    logits = max(sketch.n_classes, 3) - 1
    biases = sketch.bias * PATTERNS[0, :logits]
    return Network.linear(sketch.fanned_out(logits), biases).in_units(**sketch.units)


def polynomial(sketch: Sketch, shapes: Sequence[Sequence[str]] = _SHAPES) -> Generated:
    terms: dict[tuple[int, ...], float] = defaultdict(float)
    previous = None
    for index, weight in enumerate(sketch.weights):
        if weight == 0:
            continue
        features = {"x": index, "p": index if previous is None else previous}
        for shape in shapes[sketch.features[index].pattern % len(shapes)]:
            # A large cubic term would saturate the model almost everywhere.
            size = np.clip(weight, -1, 1) if len(shape) == 3 else weight
            terms[tuple(sorted(features[letter] for letter in shape))] += size
        previous = index
    return Polynomial.of(len(sketch.features), terms, sketch.bias).in_units(**sketch.units)


def mlp(sketch: Sketch, activation: str, depth: int = 1) -> Network:
    strengths, biases, patterns = (np.array(part) for part in zip(*sketch.neurons, strict=True))
    fan_out, logits = strengths[:, None] * PATTERNS[patterns], sketch.n_classes - 1
    layers = [(sketch.fanned_out(len(biases)), biases)]
    if depth == 2:
        layers.append((fan_out[:, :2], np.array([0.5, -0.3])))
        fan_out = np.array([[1.0, -1.0, 0.5], [-2.0, 0.5, 1.0]])
    layers.append((fan_out[:, :logits], sketch.bias * PATTERNS[0, :logits]))
    weights, all_biases = zip(*layers, strict=True)
    return Network(weights=weights, biases=all_biases, activation=activation, **sketch.units)


def monotonic_mlp(sketch: Sketch, activation: str) -> Generated:
    """Every path from a feature to the logit has the sign of the feature's weight."""
    network = mlp(sketch._replace(n_classes=2), activation)
    first, last = network.weights
    weights = np.abs(first) * np.sign(sketch.weights)[:, None], np.abs(last) / 2
    return Network(weights=weights, biases=network.biases, activation=activation, **sketch.units)


def forests() -> list[Family]:
    # Imported here and not in a draw: the import uses `random`, which Hypothesis warns about.
    from sklearn.ensemble import RandomForestClassifier

    return [partial(_forest, RandomForestClassifier)]


def _forest(classifier: Callable[..., Any], sketch: Sketch) -> Generated:
    """A few shallow trees, fitted to a noisy linear rule. Units stay plain: trees use float32."""
    random = np.random.default_rng(sketch.neurons[0].pattern)
    # The shift puts every threshold between the values that inputs and backgrounds take.
    rows = (random.standard_normal((48, len(sketch.features))).round(1) + 0.025) * (
        sketch.weights != 0
    )
    ranks = np.argsort(np.argsort(rows @ sketch.weights + random.standard_normal(len(rows)) / 2))
    fitted = classifier(
        n_estimators=len(sketch.neurons),
        max_depth=min(len(sketch.features), 3),
        min_samples_leaf=4,
        random_state=sketch.neurons[0].pattern,
    ).fit(rows, ranks * sketch.n_classes // len(rows))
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
