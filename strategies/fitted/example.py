"""A fitted case in a form that can be edited without fitting anything."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.cases.domain import DOUBLE, SINGLE, Domain, spread
from faithprop.errors import FaithpropError
from faithprop.models.fitted import Recipe


@dataclass(frozen=True, eq=False)
class Example:
    recipe: Recipe
    x: Floats
    background: Floats
    label: int
    """The class, or 0 for a regressor."""
    seed: int = 0
    output: str | None = None
    """By default the probability, or a regressor's prediction."""

    @classmethod
    def of(cls, case: Case) -> Self:
        assert case.recipe is not None
        return cls(case.recipe, case.x, case.background, case.label, case.seed, case.output)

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
    def case(self) -> Case:
        """Raises `Refused` if the library will not fit the recipe."""
        from faithprop.models.fitted.model import model_of  # It imports scikit-learn.

        recipe, model = self.recipe, model_of(self.recipe)
        domain = replace(
            Domain.unbounded(spread(recipe.rows)),
            fixed=np.array([bool(levels) for levels in recipe.levels]),
            levels=recipe.levels_by_column,
            dtypes=["category" if levels else "float64" for levels in recipe.levels],
            piecewise_constant=True,
            epsilon=SINGLE if recipe.family.single_precision else DOUBLE,
        )
        if not recipe.n_classes:
            explained = model.raw if self.output == "margin" else model
            domain = replace(domain, output_scale=float(spread(explained.outputs(recipe.rows))[0]))
        output = self.output or ("probability" if recipe.n_classes else "prediction")
        return Case(model, self.x, self.label, self.background, self.seed, output, domain)

    @cached_property
    def worth_checking(self) -> bool:
        """Whether the library takes all of it, and the input's output is not the background's."""
        try:
            if self.case.n_outputs != max(self.recipe.n_classes, 1):
                return False
            values = self.case.values(self.asked)
        except FaithpropError:
            return False
        return bool(np.isfinite(values).all() and np.ptp(values) > 0)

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
