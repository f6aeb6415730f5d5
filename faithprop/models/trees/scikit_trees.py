"""scikit-learn: `x ≤ threshold` goes left, after rounding to float32 except in histogram trees."""

from typing import Any

import numpy as np

from faithprop.arrays import Floats
from faithprop.errors import Unsupported
from faithprop.models.trees import cuts
from faithprop.models.trees.base import (
    Levels,
    Table,
    TreeModel,
    as_columns,
    as_numbers,
    made_by,
    positions,
)
from faithprop.models.trees.ensemble import Ensemble, Sum, Tree, joined

_AVERAGING = ("BaseDecisionTree", "ForestClassifier", "ForestRegressor")
_CONSTANT = ("DummyClassifier", "DummyRegressor")
_CLASSIC, _HISTOGRAM = "BaseGradientBoosting", "BaseHistGradientBoosting"


class ScikitTrees(TreeModel):
    def __init__(self, model: Any) -> None:
        from sklearn.utils.validation import check_is_fitted

        super().__init__(model)
        check_is_fitted(model)
        self._averaging = made_by(model, "sklearn", *_AVERAGING)
        self._histogram = made_by(model, "sklearn", _HISTOGRAM)
        targets = getattr(model, "n_outputs_", 1)
        self._set_task(getattr(model, "classes_", None) if targets == 1 else None, targets)
        self.features = model.n_features_in_
        self.feature_names = tuple(getattr(model, "feature_names_in_", ())) or None
        start = getattr(model, "init_", "zero")
        self.piecewise_constant = start == "zero" or made_by(start, "sklearn", *_CONSTANT)
        self.categories = {}
        if self._histogram and model.is_categorical_ is not None:
            known = model._preprocessor.named_transformers_["encoder"].categories_
            self.categories = {
                column: tuple(level for level in levels.tolist() if level == level)
                for column, levels in zip(
                    np.flatnonzero(model.is_categorical_).tolist(), known, strict=True
                )
            }

    @staticmethod
    def recognises(model: object) -> bool:
        return made_by(model, "sklearn", *_AVERAGING, _CLASSIC, _HISTOGRAM)

    def margins(self, table: Table) -> Floats:
        if self.task == "regression":
            linked = self._histogram and self._linked
            return as_columns((self.model._raw_predict if linked else self.model.predict)(table))
        if self._averaging:
            raise Unsupported("a forest or a single tree has probabilities, and no margin")
        return as_columns(self.model.decision_function(table))

    def predictions(self, table: Table) -> Floats:
        predict = self.model.predict if self.task == "regression" else self.model.predict_proba
        return np.asarray(predict(table), dtype=np.float64)

    def as_fitted(self, table: Table) -> Table:
        return table  # It finds its levels in a column of any dtype.

    def sums(self, table: Table) -> Floats:
        return as_columns(self.predictions(table)) if self._averaging else self.margins(table)

    @property
    def _linked(self) -> bool:
        return self._histogram and type(self.model._loss.link).__name__ != "IdentityLink"

    def read(self, levels: Levels) -> Ensemble:
        if self._averaging:
            members = getattr(self.model, "estimators_", [self.model])
            trees = [_classic(member.tree_, 1 / len(members)) for member in members]
            offset = np.zeros(trees[0].value.shape[1])
        elif self._histogram:
            trees = [
                self._histogram_tree(predictor, output, levels)
                for stage in self.model._predictors
                for output, predictor in enumerate(stage)
            ]
            offset = self.model._baseline_prediction.ravel()
        else:
            trees = [
                _classic(member.tree_, self.model.learning_rate, output)
                for stage in self.model.estimators_
                for output, member in enumerate(stage)
            ]
            offset = self._initial_margin()
        numbers = {
            column: positions(names, self.categories[column])
            if column in self.categories
            else as_numbers(column, names)
            for column, names in levels.items()
        }
        return joined(trees, numbers, features=self.features, adds_up_to=self._sum, offset=offset)

    @property
    def _sum(self) -> Sum:
        if self.task == "regression":
            return "margin" if self._linked else "prediction"
        return "probability" if self._averaging else "margin"

    def _initial_margin(self) -> Floats:
        if not self.piecewise_constant:
            start = type(self.model.init_).__name__
            raise Unsupported(f"the boosting starts from a {start}, not a constant")
        return as_columns(self.model._raw_predict_init(np.zeros((1, self.features)))).ravel()

    def _histogram_tree(self, predictor: Any, output: int, levels: Levels) -> Tree:
        nodes = predictor.nodes
        # The model moves its category columns to the front, and numbers their levels.
        numeric = [column for column in range(self.features) if column not in self.categories]
        tree = Tree(
            left=np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.int64)),
            right=nodes["right"].astype(np.int64),
            feature=np.array([*self.categories, *numeric])[nodes["feature_idx"]],
            cut=cuts.above(nodes["num_threshold"]),
            missing_right=nodes["missing_go_to_left"] == 0,
            weight=nodes["count"],
            value=nodes["value"][:, None],
            output=output,
        )
        for node in np.flatnonzero(nodes["is_categorical"]).tolist():
            column, missing_right = tree.feature[node], tree.missing_right[node]
            known = self.categories[column]
            codes = np.arange(len(known), dtype=np.float64)
            lefts = cuts.members(predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]])
            values = codes if column in levels else as_numbers(column, known)
            # Any value that the model never saw goes the way of a gap.
            others = np.sort(values[np.isin(codes, lefts) == missing_right])
            tree.cuts[node] = cuts.overridden(
                cuts.everything(missing_right), others, cuts.above(others), not missing_right
            )
        return tree


def _classic(tree: Any, scale: float, output: int = 0) -> Tree:
    return Tree(
        left=tree.children_left,
        right=tree.children_right,
        feature=tree.feature,
        cut=cuts.rounding_above(tree.threshold),
        missing_right=tree.missing_go_to_left == 0,
        weight=tree.weighted_n_node_samples,
        value=tree.value[:, 0] * scale,
        output=output,
    )
