"""Strategies for classifiers.

All take `min_features`, `max_features` and `units`. With `units="any"`, features have scales from
1e-6 to 1e6 and offsets of up to half a million scales; `"mild"` stays within what float32 can
resolve; `"none"` gives every feature scale 1 and offset 0.
"""

from collections.abc import Sequence
from typing import TypedDict, Unpack

from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from faithprop.arrays import Floats
from faithprop.models import Generated

from . import families
from .choices import MOST_FEATURES, Choices, Units, model_choices


class Shape(TypedDict, total=False):
    min_features: int
    max_features: int
    units: Units


def models_with_inputs(
    kinds: Sequence[families.Family],
    *,
    min_features: int = 1,
    max_features: int = MOST_FEATURES,
    units: Units = "any",
) -> st.SearchStrategy[tuple[Generated, Floats]]:
    """Drawn together, so that deleting a feature deletes its part of the input too."""

    def build(parts: tuple[families.Family, Choices]) -> tuple[Generated, Floats]:
        family, choices = parts
        model = family(choices)
        return model, model.offset + model.scale * choices.positions

    return st.tuples(st.sampled_from(kinds), model_choices(min_features, max_features, units)).map(
        build
    )


def _models(kinds: Sequence[families.Family], shape: Shape) -> st.SearchStrategy[Generated]:
    return models_with_inputs(kinds, **shape).map(lambda pair: pair[0])


def models(**shape: Unpack[Shape]) -> st.SearchStrategy[Generated]:
    """Logistic, polynomial, softmax and MLP classifiers; some of their features are ignored."""
    return _models(families.DIFFERENTIABLE, shape)


def logistic_models(**shape: Unpack[Shape]) -> st.SearchStrategy[Generated]:
    """Binary logistic regressions, as in the paper's Example 3."""
    return _models([families.logistic], shape)


def softmax_models(**shape: Unpack[Shape]) -> st.SearchStrategy[Generated]:
    """Linear models with three or four classes."""
    return _models([families.softmax], shape)


def polynomial_models(**shape: Unpack[Shape]) -> st.SearchStrategy[Generated]:
    """The paper's σ(x²), σ(x³), and sums of such terms with interactions."""
    return _models([families.polynomial], shape)


def mlp_models(
    *, activations: Sequence[str] = families.ACTIVATIONS, **shape: Unpack[Shape]
) -> st.SearchStrategy[Generated]:
    """Networks with one or two hidden layers of up to four units, and two to four classes."""
    if not activations or not set(activations) <= set(families.ACTIVATIONS):
        raise InvalidArgument(f"{activations=} must be some of {families.ACTIVATIONS}")
    return _models(families.mlps(activations), shape)


def monotonic_models(**shape: Unpack[Shape]) -> st.SearchStrategy[Generated]:
    """Binary models in which each feature is ignored, or has a slope of one sign everywhere."""
    return _models(families.MONOTONIC, shape)


def forest_models(**shape: Unpack[Shape]) -> st.SearchStrategy[Generated]:
    """Fitted scikit-learn trees and forests: up to four trees of depth three, in plain units."""
    return _models(families.forests(), shape)
