"""scikit-learn's wrappers that are weighted sums of tree models, and so are tree models too."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from faithprop.arrays import Floats, Ints
from faithprop.errors import Unsupported
from faithprop.models.trees.base import Levels, Table, TreeModel, as_columns, made_by
from faithprop.models.trees.ensemble import Ensemble, concatenated


class Member(NamedTuple):
    estimator: Any
    weight: float
    columns: Ints
    """The wrapper's columns that it gets."""
    output: int = 0


def members_of(model: Any) -> list[Member]:
    """Empty unless the model's prediction is a weighted sum of its members', plus a constant."""
    parts = getattr(model, "estimators_", None)
    if parts is None or not hasattr(model, "n_features_in_"):
        return []
    every = np.arange(model.n_features_in_)
    if made_by(model, "sklearn", "BaggingRegressor", "BaggingClassifier"):
        pairs = zip(parts, model.estimators_features_, strict=True)
        return [Member(part, 1 / len(parts), columns) for part, columns in pairs]
    if made_by(model, "sklearn", "MultiOutputRegressor"):
        return [Member(part, 1, every, target) for target, part in enumerate(parts)]
    if made_by(model, "sklearn", "VotingRegressor") or getattr(model, "voting", "") == "soft":
        weights = np.ones(len(model.estimators)) if model.weights is None else model.weights
        weights = np.array(weights, np.float64)[[part != "drop" for _, part in model.estimators]]
        weights /= weights.sum()
    elif made_by(model, "sklearn", "StackingRegressor") and not model.passthrough:
        weights = np.ravel(getattr(model.final_estimator_, "coef_", ()))
    else:
        return []
    return [Member(part, weight, every) for part, weight in zip(parts, weights, strict=False)]


class CombinedTrees(TreeModel):
    def __init__(self, model: Any, members: Sequence[Member]) -> None:
        """Each member's estimator is a `TreeModel`."""
        super().__init__(model)
        self._members = members
        self._set_task(getattr(model, "classes_", None), members[-1].output + 1, targets=True)
        self.features = model.n_features_in_
        self.feature_names = tuple(getattr(model, "feature_names_in_", ())) or None
        self.piecewise_constant = all(each.estimator.piecewise_constant for each in members)
        self.absent = members[0].estimator.absent
        self.categories = {
            int(each.columns[column]): known
            for each in members
            for column, known in each.estimator.categories.items()
        }

    def margins(self, table: Table) -> Floats:
        if self.task != "regression":
            raise Unsupported("a mean of probabilities has no margin")
        return self.sums(table)

    def sums(self, table: Table) -> Floats:
        return as_columns(self.predictions(table))

    def as_fitted(self, table: Table) -> Table:
        for each in self._members if self.categories else ():
            table = each.estimator.as_fitted(table)
        return table

    def read(self, levels: Levels) -> Ensemble:
        parts, outputs = [], max(self.targets, len(self.classes))
        for library, weight, columns, output in self._members:
            own = {at: levels[each] for at, each in enumerate(columns.tolist()) if each in levels}
            trees = library.read(own)
            if trees.adds_up_to == "margin" or trees.combinations:
                raise Unsupported(f"its {type(library.model).__name__} is no plain sum of trees")
            offset = np.zeros(outputs)
            offset[output : output + trees.outputs] = weight * trees.offset
            parts.append(
                replace(
                    trees,
                    features=self.features,
                    offset=offset,
                    first_output=trees.first_output + output,
                    splits=trees.splits._replace(feature=columns[trees.splits.feature.clip(0)]),
                    value=weight * trees.value,
                )
            )
        whole = concatenated(parts)
        start = getattr(getattr(self.model, "final_estimator_", None), "intercept_", 0)
        return replace(whole, offset=whole.offset + start)
