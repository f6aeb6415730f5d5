"""Cases on generated architectures: vectors, sequences and images through a few blocks of layers.

A block is four picks, which the shrinker can delete in one step. Weights and inputs follow from
seeds, and the layers that suit any input come first in each menu, so a case keeps its layers while
its shape shrinks.
"""

from collections.abc import Collection
from math import prod

import numpy as np
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from faithprop.cases import Case
from faithprop.models import Architecture, Layer
from faithprop.models.generated.architecture import STYLES
from faithprop.models.generated.layers import ACTIVATIONS, BRANCHES, KINDS, POOLS, Shape

from .choices import sized
from .generated_cases import worth_checking
from .points import bell_background

MOST_FEATURES = 48
_KINK_MARGIN = 0.01  # scales; with a hundred units, few inputs are farther from all kinks
_POSITIONS = np.setdiff1d(range(-24, 25), 0) / 10
"""All distinct and none zero, so that no path from a baseline runs along a tie or a kink."""
_ROWS = (1, 1, 2, 8, 60)
_SHAPES: list[list[Shape]] = [
    [(1,), (2,), (3,), (6,), (36,)],
    [(1, 2), (2, 2), (1, 4), (2, 3), (3, 4), (4, 10)],
    [(1, 2, 2), (2, 2, 2), (3, 2, 2), (2, 4, 4), (3, 4, 4)],
]
"""None has 13 to 16 features, whose coalitions would be enumerated, and take seconds a case."""
_ANYWHERE = [None, "linear", "dropout", "batch_norm", "layer_norm"]
_LOCAL = ["convolution", "max_pool", "average_pool", "overlapping_max_pool"]
_MENUS = {
    1: [*_ANYWHERE, *["linear"] * 4, "dropout", "batch_norm", *["linear"] * 3],
    2: [*_ANYWHERE, *_LOCAL, "embedding", "attention", "gru", "lstm", "attention"],
    3: [*_ANYWHERE, *_LOCAL, "batch_norm", *["convolution"] * 4],
}
"""By the input's number of axes. A layer that is listed twice is drawn twice as often."""
_OPTIONAL = (*KINDS, *BRANCHES, *STYLES[1:], "padding")

_seeds = st.integers(0, 99)
_block = st.tuples(
    st.integers(0, len(_MENUS[1]) - 1),
    st.sampled_from([None, *ACTIVATIONS, None, "relu", "relu", "relu"]),
    st.sampled_from([None, None, None, None, "residual", "concatenated"]),
    _seeds,
)

Block = tuple[int, str | None, str | None, int]


def network_cases(
    *, max_features: int = MOST_FEATURES, without: Collection[str] = ()
) -> st.SearchStrategy[Case]:
    """Networks of up to eight layers and a head, clear of kinks and saturation.

    `without` names the layers, branches, ways of writing activations or "padding" to leave out.
    """
    without = {without} if isinstance(without, str) else set(without)
    for name in sorted(without.difference(_OPTIONAL)):
        raise InvalidArgument(f"{name!r} is not one of {', '.join(_OPTIONAL)}")
    if max_features < 1:
        raise InvalidArgument(f"{max_features=} must be at least 1")
    small = ([shape for shape in alike if prod(shape) <= max_features] for alike in _SHAPES)
    drawn = st.builds(
        _case,
        st.sampled_from([*filter(None, small)]).flatmap(st.sampled_from),
        st.sampled_from([2, 2, 3, 4]),
        st.sampled_from([1, 0, 2, 3]),
        _seeds,
        st.sampled_from(_ROWS),
        st.sampled_from([style for style in STYLES if style not in without]),
        st.sampled_from([False, False, False, "padding" not in without]),
        sized(_block, [(fewest, 4) for fewest in (0, 1, 2, 2, 3)]),
        st.just(without),
    )
    return drawn.filter(lambda case: worth_checking(case, _KINK_MARGIN))


def _case(
    shape: Shape,
    n_classes: int,
    label: int,
    seed: int,
    rows: int,
    activations: str,
    padded: bool,
    blocks: list[Block],
    without: set[str],
) -> Case:
    model = Architecture.of(
        shape,
        *_layers(shape, blocks, without),
        seed=seed,
        classes=range(n_classes),
        activations=activations,
        padded=padded and shape[0] > 1,
    )
    x = np.random.default_rng([seed, 1]).permutation(_POSITIONS)[: model.n_features]
    return Case(model, x, label % n_classes, bell_background(model, rows), seed)


def _layers(shape: Shape, blocks: list[Block], without: set[str]) -> list[Layer]:
    layers, menu = [], [name for name in _MENUS[len(shape)] if name not in without]
    for pick, activation, branch, seed in blocks:
        name, branch = menu[pick % len(menu)], None if branch in without else branch
        if name == "layer_norm" and shape[-1] < 3:
            name = None  # Of two numbers it keeps only which is the larger.
        if name in POOLS or (branch == "concatenated" and prod(shape) > MOST_FEATURES):
            branch = None
        if name and (layer := Layer(name, seed, branch)).takes(shape):
            layers.append(layer)
            shape = layer.shape_after(shape)
        if activation and activation not in without:
            layers.append(Layer(activation))
    return layers
