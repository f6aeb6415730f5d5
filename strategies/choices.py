"""The random choices behind a model and its input, drawn so that they shrink well.

Every value is picked from a table of fewer than 100 entries, simplest first. Hypothesis mixes
constants from the user's modules into wider ranges, which would make a seed's cases depend on what
is imported. A feature is four picks, the most that the shrinker deletes in one step, and every
family reads the same four, so that a failing network can shrink into a logistic model.
"""

from collections.abc import Iterable
from itertools import product
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from faithprop.arrays import Floats

T = TypeVar("T")

MOST_FEATURES = 14  # past the ten that libraries keep by default
Units = Literal["any", "mild", "none"]

POSITIONS = (0, 1, -1, 0.5, -0.5, 2, -2, 3, -3, 0.3, -0.7, 1.5, -1.3, 0.1, -0.2, 0.8, -0.4, 5, -4)
"""Distances from the background's centre, in feature scales."""
_STRONG = (1, -1, 2, -2, 0.5, -0.5, 3, -3, 1.5, -1.5, 0.7, -0.8)
_WEIGHTS = (1, -1, 2, -2, 0, 0.5, -0.5, 3, -3, 1.5, -1.5, 0.7, -0.8, 0.3, -0.2, 0.1, -0.01, 0)
_BIASES = (0, 1, -1, 0.5, -0.5, 0.2, -0.3, 2, -2)

# (scale, offset) pairs. No offset exceeds half a million scales.
_PLAIN = [(1, 0)] * 8
_MILD = [(10, 0), (0.1, 0), (1, 10), (2, -5), (100, 500), (0.01, 0.05)]
_HARSH = [(1e3, 0), (1e-3, 0), (1e6, 0), (1e-6, 0), (0.01, -50), (1, 5e5), (0.002, 1e3), (20, -1e7)]
UNITS: dict[Units, list[tuple[float, float]]] = {
    "any": [*_PLAIN, *_MILD, *_HARSH],
    "mild": [*_PLAIN, *_MILD],
    "none": [(1, 0)],
}

PATTERNS = np.array(list(product([1], [-1, 1, 2, 0], [2, -1, 1, 0], [1, -2, -1, 0])), dtype=float)
"""How one weight spreads over up to four hidden units or classes."""
_patterns = st.integers(0, len(PATTERNS) - 1)

# (fewest, most) features, besides any number of them.
_SIZES = ((2, 2), (2, 3), (2, 3), (3, 5), (3, 6), (12, 14), (11, 14))


class Feature(NamedTuple):
    unit: tuple[float, float]
    """First, so that the shrinker prefers plain units to a rounder position."""
    weight: float
    position: float
    pattern: int


class Neuron(NamedTuple):
    weight: float
    bias: float
    pattern: int


class Choices(NamedTuple):
    """Enough to build a model of any family, and a point at which to explain it."""

    n_classes: int
    bias: float
    features: list[Feature]
    neurons: list[Neuron]

    @property
    def units(self) -> dict[str, Any]:
        scale, offset = np.array([feature.unit for feature in self.features], dtype=float).T
        return {"offset": offset, "scale": scale}

    @property
    def positions(self) -> Floats:
        return np.array([feature.position for feature in self.features], dtype=float)

    @property
    def weights(self) -> Floats:
        """Smaller in a wide model, which would otherwise saturate."""
        count = len(self.features)
        damping = 1 if count <= 4 else 0.5 if count <= 8 else 0.25
        return np.array([damping * feature.weight for feature in self.features], dtype=float)

    def fanned_out(self, width: int) -> Floats:
        """The weights of a first layer with `width` outputs."""
        patterns = [feature.pattern for feature in self.features]
        return np.asarray(self.weights[:, None] * PATTERNS[patterns, :width])


def sized(
    element: st.SearchStrategy[T], sizes: Iterable[tuple[int, int]]
) -> st.SearchStrategy[list[T]]:
    """The first of the (fewest, most) pairs admits every size, so any case can shrink into it."""
    lists = [st.lists(element, min_size=low, max_size=high) for low, high in sizes if low <= high]
    # Not `one_of`, which would redraw the elements when the shrinker changes the size class.
    return st.sampled_from(lists).flatmap(lambda chosen: chosen)


def model_choices(min_features: int, max_features: int, units: Units) -> st.SearchStrategy[Choices]:
    if not 1 <= min_features <= max_features:
        raise InvalidArgument(f"need 1 <= min_features={min_features} <= {max_features=}")
    if units not in UNITS:
        raise InvalidArgument(f"units must be one of {list(UNITS)}, not {units!r}")
    feature = st.tuples(
        st.sampled_from(UNITS[units]),
        st.sampled_from(_WEIGHTS),
        st.sampled_from(POSITIONS),
        _patterns,
    )
    sizes = [(max(fewest, min_features), min(most, max_features)) for fewest, most in _SIZES]
    neuron = st.tuples(st.sampled_from(_STRONG), st.sampled_from(_BIASES), _patterns)
    return st.tuples(
        st.sampled_from([2, 2, 3, 4]),
        st.sampled_from(_BIASES),
        sized(feature, [(min_features, max_features), *sizes]),
        st.lists(neuron, min_size=1, max_size=PATTERNS.shape[1]),
    ).map(_choices)


def _choices(drawn: tuple[int, float, list[Any], list[Any]]) -> Choices:
    n_classes, bias, features, neurons = drawn
    return Choices(n_classes, bias, [*map(Feature._make, features)], [*map(Neuron._make, neurons)])
