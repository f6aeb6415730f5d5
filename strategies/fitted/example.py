"""A recipe, with the input, background and class to explain on it."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from faithprop.arrays import Floats
from faithprop.models.fitted import Recipe


@dataclass(frozen=True, eq=False)
class Example:
    recipe: Recipe
    x: Floats
    background: Floats
    label: int
    """The class, or 0 for a regressor."""

    @property
    def key(self) -> tuple[str, bytes, int]:
        return self.recipe.key, self.asked.tobytes(), self.label

    @property
    def asked(self) -> Floats:
        """The input, and under it the background."""
        return np.vstack([self.x, self.background])

    @property
    def cells(self) -> Floats:
        """`asked`, and under it the training rows."""
        return np.vstack([self.asked, self.recipe.rows])

    @cached_property
    def worth_checking(self) -> bool:
        """Whether the library takes all of it, and the input's output is not the background's."""
        recipe = self.recipe
        try:
            model = recipe.fitted
            with warnings.catch_warnings(action="ignore"):
                predict = model.predict_proba if recipe.n_classes else model.predict
                outputs = np.reshape(predict(recipe.table(self.asked)), (len(self.asked), -1))
        except Exception:
            return False
        if outputs.shape[1] != max(recipe.n_classes, 1) or not np.isfinite(outputs).all():
            return False
        return bool(np.ptp(outputs[:, self.label]) > 0)

    def with_recipe(self, **changes: Any) -> Self:
        return replace(self, recipe=replace(self.recipe, **changes))

    def with_cells(self, cells: Floats, **changes: Any) -> Self:
        """With these in place of `cells`, and any other changes to the recipe."""
        x, background, rows = np.split(cells, [1, len(self.asked)])
        return replace(self.with_recipe(rows=rows, **changes), x=x[0], background=background)

    def with_numbers(self, change: Callable[[Floats, Floats], Floats]) -> Self:
        """Each column of numbers through `change(its cells, its distinct training values)`."""
        cells = self.cells
        for column, levels in enumerate(self.recipe.levels):
            trained = self.recipe.rows[:, column]
            if not levels and not np.isnan(trained).all():
                cells[:, column] = change(cells[:, column], np.unique(trained[~np.isnan(trained)]))
        return self.with_cells(cells)

    def keeping_columns(self, kept: Sequence[int]) -> Self:
        levels = [self.recipe.levels[column] for column in kept]
        return self.with_cells(self.cells[:, kept], levels=levels)

    def keeping_rows(self, kept: Sequence[int]) -> Self:
        """With only these training rows."""
        recipe, rows = self.recipe, list(kept)
        weights = None if recipe.weights is None else recipe.weights[rows]
        fewer = self.with_recipe(
            rows=recipe.rows[rows], targets=recipe.targets[rows], weights=weights
        )
        return fewer.with_classes_counted()

    def with_classes_counted(self) -> Self:
        """With the classes that occur numbered from 0, as XGBoost demands."""
        if not self.recipe.n_classes:
            return self
        classes, targets = np.unique(self.recipe.targets, return_inverse=True)
        label = min(int(np.searchsorted(classes, self.label)), len(classes) - 1)
        return replace(self.with_recipe(targets=targets), label=label)
