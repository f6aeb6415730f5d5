"""Strategies for whole cases on generated models."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.models import Generated, Network
from faithprop.models.generated.network import HEADS

from . import families
from .choices import POSITIONS, Choices
from .families import Shape, models_with_inputs
from .points import (
    KINK_MARGIN,
    SAMPLE_ROWS,
    awkward_backgrounds,
    bell_background,
    inputs,
    row_counts,
)

_FEW_ROWS = (1, 2, 3, 8, 20, 120)
_ENUMERABLE = 12  # features; exact Shapley values stay quick
_SATURATION = 1e-3  # Nearer to 0 or 1, a reader sees no change in three decimals.
_NUDGE = 1e-5  # scales; short enough for a slope, and far above rounding

# A case's seed also picks what only some explainers can tell apart, so that shrinking has no
# further choices to try on all the others. Seed 0 is the plainest.
_FIRST_WITH_REPEATS = 64  # of 100 seeds
_LARGE, _DEEP, _WIDE = range(16, 20), range(20, 28), range(28, 36)
_LARGE_ROWS, _WIDE_FEATURES = 300, 34  # past a batch of 256, and past the bits of an int32
_WITH_THE_INPUT, _WITH_A_CONSTANT = range(36, 50), range(50, 64)
_STYLES = (
    *[(head, "separate") for head in HEADS],
    *[(head, "shared") for head in HEADS],
    ("softmax", "in-place"),
    ("sigmoid", "in-place"),
)


def cases(
    models: st.SearchStrategy[Generated] | None = None,
    *,
    backgrounds: Callable[[Generated], st.SearchStrategy[Floats]] | None = None,
    rows: Sequence[int] | None = None,
    **shape: Unpack[Shape],
) -> st.SearchStrategy[Case]:
    """The slope suite's default: any differentiable model, away from kinks and saturation.

    Pass `models` to choose the classifiers, or the options of `models()` to shape the default ones.
    `backgrounds` is a strategy function such as `awkward_backgrounds`; without it, `rows` lists
    the background sizes to choose from.
    """
    sizes = SAMPLE_ROWS if rows is None else rows
    if models is None:
        pairs = models_with_inputs(families.DIFFERENTIABLE, **shape)
        wide = "max_features" not in shape
        return _cases(pairs, sizes, backgrounds, large=rows is None, deep=True, wide=wide)
    if shape:
        raise InvalidArgument(f"pass {', '.join(shape)} to the model strategy instead")
    pairs = models.flatmap(lambda model: st.tuples(st.just(model), inputs(model)))
    return _cases(pairs, sizes, backgrounds)


def mild_cases() -> st.SearchStrategy[Case]:
    """For explainers that compute in float32: no offset exceeds ten scales."""
    return cases(units="mild")


def monotonic_cases(**shape: Unpack[Shape]) -> st.SearchStrategy[Case]:
    """Cases on `monotonic_models`, the premise of the global properties."""
    return _cases(models_with_inputs(families.MONOTONIC, **shape), SAMPLE_ROWS)


def contribution_cases(**shape: Unpack[Shape]) -> st.SearchStrategy[Case]:
    """The contribution suite's default: forests too, and backgrounds of 1 to 300 rows."""
    shape.setdefault("max_features", _ENUMERABLE)
    kinds = [*families.DIFFERENTIABLE, *families.forests() * 2]
    pairs = models_with_inputs(kinds, **shape)
    return _cases(pairs, _FEW_ROWS, large=True, deep=True).map(_with_ties)


def monotonic_contribution_cases() -> st.SearchStrategy[Case]:
    """As `contribution_cases`, on monotonic models: the premise of demand monotonicity."""
    return _cases(models_with_inputs(families.MONOTONIC, max_features=_ENUMERABLE), _FEW_ROWS)


def forest_cases(**shape: Unpack[Shape]) -> st.SearchStrategy[Case]:
    """As `contribution_cases`, on fitted trees and forests only."""
    shape.setdefault("max_features", _ENUMERABLE)
    return _cases(models_with_inputs(families.forests(), **shape), _FEW_ROWS).map(_with_ties)


def regression_cases() -> st.SearchStrategy[Case]:
    """The default models as regressors, which predict their score for class 1."""

    def of_regressor(case: Case) -> Case:
        assert case.generated
        return Case(case.generated.regressor(), case.x, 0, case.background, case.seed, "prediction")

    return cases().map(of_regressor)


def awkward_cases() -> st.SearchStrategy[Case]:
    """Small models whose backgrounds have tied, constant and integer columns."""
    return cases(backgrounds=awkward_backgrounds, max_features=3, units="none")


def tied_cases() -> st.SearchStrategy[Case]:
    """Columns like flags: most rows share the lower of two values, and the input has the other."""

    def build(drawn: tuple[int, Case]) -> Case:
        ties, case = drawn
        return replace(case, background=np.array([*[case.x - 1] * ties, case.x]))

    return st.tuples(st.integers(2, 9), cases(max_features=3, units="none")).map(build)


def kink_cases() -> st.SearchStrategy[Case]:
    """ReLU networks with a unit exactly at its kink.

    In half of them a mirrored unit makes the model smooth there, as in relu(x) − relu(−x), and
    autodiff is wrong. The others fail the premise of the slope properties, and are skipped.
    """

    def lone(choices: Choices) -> Network:
        first, *rest = choices.neurons
        return families.mlp(choices._replace(neurons=[first._replace(bias=0), *rest]), "relu")

    def mirrored(choices: Choices) -> Network:
        single = lone(choices._replace(neurons=choices.neurons[:1]))
        first, last = single.weights
        weights = np.hstack([first, -first]), np.vstack([last, -last])
        return replace(single, weights=weights, biases=(np.zeros(2), single.biases[1]))

    return models_with_inputs([mirrored, lone], max_features=3).map(
        lambda pair: Case(pair[0], pair[0].offset, 1, bell_background(pair[0], SAMPLE_ROWS[0]))
    )


def _cases(
    pairs: st.SearchStrategy[tuple[Generated, Floats]],
    rows: Sequence[int],
    backgrounds: Callable[[Generated], st.SearchStrategy[Floats]] | None = None,
    *,
    large: bool = False,
    deep: bool = False,
    wide: bool = False,
) -> st.SearchStrategy[Case]:
    """The flags allow a few cases a large background, a deep network or a wide one."""
    # The picks of fixed number come first, so they keep their place when the model shrinks.
    parts = st.tuples(st.sampled_from([1, 0, 2, 3]), st.integers(0, 99), row_counts(rows), pairs)

    def build(drawn: tuple[int, int, int, tuple[Generated, Floats]]) -> Case:
        label, seed, count, (model, x) = drawn
        if large and seed in _LARGE:
            count = _LARGE_ROWS
        if deep and seed in _DEEP and isinstance(model, Network) and len(model.layers) > 1:
            model = _deepened(model)
        if wide and seed in _WIDE and isinstance(model, Network):
            model = _widened(model)
            x = np.append(x, np.resize(POSITIONS[:7], model.n_features - len(x)))
        if isinstance(model, Network) and (model.head, model.activations) == _STYLES[0]:
            head, activations = _STYLES[seed % len(_STYLES)]
            model = replace(model, head=head, activations=activations)
        rows = bell_background(model, count, count // 3 if seed >= _FIRST_WITH_REPEATS else 0)
        return Case(model, x, label % model.n_classes, rows, seed)

    built = parts.map(build).filter(worth_checking)
    if backgrounds is None:
        return built

    def with_background(case: Case) -> st.SearchStrategy[Case]:
        assert isinstance(case.model, Generated)
        return backgrounds(case.model).map(lambda drawn: replace(case, background=drawn))

    return built.flatmap(with_background)


def _deepened(model: Network) -> Network:
    """With two more hidden layers, each of which passes on its input, mixed and shifted."""
    *hidden, last = model.layers
    units = np.eye(len(last[0]))
    extra = units - np.roll(units, 1, axis=0) / 4, np.full(len(units), 0.2)
    return model.with_layers([*hidden, extra, extra, last])


def _widened(model: Network) -> Network:
    """With further features in plain units, whose small weights all differ."""
    more = _WIDE_FEATURES - model.n_features
    first, *rest = model.weights
    extra = np.cos(np.outer(range(1, more + 1), range(1, first.shape[1] + 1))).round(3) / 5
    offset, scale = np.append(model.offset, np.zeros(more)), np.append(model.scale, np.ones(more))
    return replace(model, weights=(np.vstack([first, extra]), *rest), offset=offset, scale=scale)


def _with_ties(case: Case) -> Case:
    """Some backgrounds hold the input, as a training set does, and some a constant column."""
    rows = case.background.copy()
    if case.seed in _WITH_THE_INPUT and len(rows) > 1:
        rows[-1] = case.x
    elif case.seed in _WITH_A_CONSTANT:
        rows[:, 0] = rows[0, 0]
    else:
        return case
    return replace(case, background=rows)


def worth_checking(case: Case, kink_margin: float = KINK_MARGIN) -> bool:
    """Saturated and flat cases would be skipped, and a kink fails the properties' premise."""
    assert isinstance(case.model, Generated)
    nudges = np.vstack([np.zeros(case.n_features), np.diag(_NUDGE * case.domain.scale)])
    value, *nudged = case.values(case.x + nudges)
    slopes = (
        case.domain.piecewise_constant
        or np.abs(np.subtract(nudged, value)).max() > _NUDGE * _SATURATION
    )
    unsaturated = _SATURATION < value < 1 - _SATURATION
    return bool(slopes and unsaturated and case.model.kink_distance(case.x) > kink_margin)
