"""A recipe as a `Model`. Its values are always the library's own."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Floats
from faithprop.errors import FaithpropError
from faithprop.models.base import Model
from faithprop.models.fitted.recipe import Recipe
from faithprop.models.trees import Ensemble, agreement, tree_model
from faithprop.models.trees.thresholds import goes_right
from faithprop.models.wrappers.scikit import ScikitModel

_SHOWN_LEAVES, _SHOWN_CELLS = 12, 16  # about four lines of each
_KEPT_MODELS = 256  # shrinking returns to the same recipe with other inputs


class Fitted(ScikitModel):
    recipe: Recipe

    def __init__(self, recipe: Recipe) -> None:
        names = recipe.names if recipe.categorical else None
        super().__init__(recipe.fit(), _Tables(recipe), names)
        self.recipe = recipe
        self._rows = recipe.rows

    def logits(self, rows: ArrayLike) -> Floats:
        """Most recipes are never asked for logits, so their margins are confirmed only now."""
        self.confirmed_on(self.recipe.rows)
        return super().logits(rows)

    def fed_by(self, schema: object) -> ScikitModel:
        return self

    def describe(self, label: int, names: Sequence[str]) -> list[str]:
        recipe = self.recipe
        chosen = recipe.arguments.items()
        shown = {*recipe.options, recipe.family.trees, "max_depth"}
        call = ", ".join(f"{name}={value!r}" for name, value in chosen if name in shown)
        return [f"{recipe.estimator}({call})", _training(recipe), *self._trees(label, names)]

    def _trees(self, label: int, names: Sequence[str]) -> list[str]:
        if (trees := self._confirmed_trees) is None:
            return []
        shared = trees.outputs < self.recipe.n_classes
        trees = trees.of_output(0 if shared else label)
        paths = [list(_leaves(trees, root, self.recipe, names, ())) for root in trees.roots]
        if sum(map(len, paths)) > _SHOWN_LEAVES:
            return []
        whose = f" of class {1 if shared else label}" if self.recipe.n_classes else ""
        start = f"{trees.offset[0]:.4g} plus " if trees.offset[0] else ""
        title = f"its {trees.adds_up_to}{whose} is {start}a leaf of each tree:"
        return [title, *(f"• {'; '.join(leaves)}" for leaves in paths)]

    @cached_property
    def _confirmed_trees(self) -> Ensemble | None:
        recipe, library = self.recipe, tree_model(self.estimator)
        assert library is not None
        with suppress(FaithpropError):
            trees = library.read(recipe.levels_by_column)
            agreement(trees, lambda rows: library.sums(recipe.table(rows)), recipe.rows)
            return trees
        return None


@lru_cache(_KEPT_MODELS)
def model_of(recipe: Recipe) -> Model:
    """One object for equal recipes, so that they are fitted and their trees read once."""
    return Fitted(recipe)


class _Tables:
    """As much of a schema as the wrapper needs."""

    def __init__(self, recipe: Recipe) -> None:
        self.levels, self._recipe = recipe.levels_by_column, recipe
        self.frame_forms = ["pandas"] if self.levels else []

    def in_form(self, form: str, rows: Floats) -> object:
        return self._recipe.table(rows)


def _training(recipe: Recipe) -> str:
    weighted = "" if recipe.weights is None else " weighted"
    if recipe.rows.size > _SHOWN_CELLS or weighted:
        return f"fitted to {len(recipe.rows)}{weighted} rows"

    def shown(value: float, levels: Sequence[object]) -> str:
        if np.isnan(value):
            return "missing"
        return str(levels[int(value)]) if levels else f"{value:.12g}"

    rows = (", ".join(map(shown, row, recipe.levels)) for row in recipe.rows)
    pairs = (f"({row}) → {target:g}" for row, target in zip(rows, recipe.targets, strict=True))
    return f"fitted to {', '.join(pairs)}"


def _leaves(
    trees: Ensemble, node: int, recipe: Recipe, names: Sequence[str], path: tuple[str, ...]
) -> Iterator[str]:
    if trees.children[node, 0] < 0:
        yield f"{trees.value[node, 0] + 0:.4g}" + (f" if {' and '.join(path)}" if path else "")
        return
    feature, start, thresholds, missing_right = trees.splits
    column, own = feature[node], thresholds[start[node] : start[node + 1]]
    for right, child in enumerate(trees.children[node]):
        test = _test(names[column], own, recipe.levels[column], bool(right))
        if recipe.family.takes_missing and missing_right[node] == right:
            test = f"({test} or missing)" if test else f"{names[column]} is missing"
        yield from _leaves(trees, child, recipe, names, (*path, test or "never"))


def _test(name: str, thresholds: Floats, levels: Sequence[object], right: bool) -> str:
    """The values that go this way, or nothing if none does."""
    if levels:
        sides = goes_right(thresholds, False, np.arange(len(levels), dtype=float))
        going = [str(level) for level, side in zip(levels, sides, strict=True) if side == right]
        return f"{name} in {{{', '.join(going)}}}" if going else ""
    edges = [-np.inf, *thresholds[~np.isnan(thresholds)], np.inf]
    spans = list(zip(edges[right::2], edges[right + 1 :: 2], strict=False))
    return " or ".join(_span(name, low, high) for low, high in spans if low < high)


def _span(name: str, low: float, high: float) -> str:
    """A library that tests `x ≤ 2.5` sends the next float right, which is no number to print."""

    def bound(threshold: float) -> tuple[str, bool]:
        before = float(np.nextafter(threshold, -np.inf))
        return min(
            (repr(float(threshold)), False), (repr(before), True), key=lambda each: len(each[0])
        )

    (start, open_below), (end, closed_above) = bound(low), bound(high)
    if high == np.inf:
        return f"{name} is a number" if low == -np.inf else f"{name} {'≥>'[open_below]} {start}"
    below = "" if low == -np.inf else f"{start} {'≤<'[open_below]} "
    return f"{below}{name} {'<≤'[closed_above]} {end}"
