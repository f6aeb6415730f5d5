"""scikit-learn: `x ≤ threshold` goes left, after rounding to float32 except in histogram trees."""

from dataclasses import replace
from typing import Any

import numpy as np

from faithprop.arrays import Floats, Ints
from faithprop.errors import Unsupported
from faithprop.models.trees import thresholds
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
from faithprop.models.trees.scikit_internals import histogram_stages, known_levels, left_codes

_AVERAGING = ("BaseDecisionTree", "ForestClassifier", "ForestRegressor")
_CONSTANT = ("DummyClassifier", "DummyRegressor")
_CLASSIC, _HISTOGRAM = "BaseGradientBoosting", "BaseHistGradientBoosting"
_ISOLATING = "IsolationForest"
_THROUGH_A_LOGARITHM = 2.0**-40
"""The precision of log(exp(margin)), whose error does not shrink with the margin."""


class ScikitTrees(TreeModel):
    kinds = "sklearn", *_AVERAGING, _CLASSIC, _HISTOGRAM, _ISOLATING

    def __init__(self, model: Any) -> None:
        from sklearn.utils.validation import check_is_fitted

        super().__init__(model)
        check_is_fitted(model)
        self._averaging = made_by(model, "sklearn", *_AVERAGING)
        self._histogram = made_by(model, "sklearn", _HISTOGRAM)
        self._isolating = made_by(model, "sklearn", _ISOLATING)
        outputs, classes = getattr(model, "n_outputs_", 1), getattr(model, "classes_", None)
        self._set_task(classes if outputs == 1 else None, outputs, targets=classes is None)
        self.features = model.n_features_in_
        self.feature_names = tuple(getattr(model, "feature_names_in_", ())) or None
        start = getattr(model, "init_", "zero")
        self.piecewise_constant = start == "zero" or made_by(start, "sklearn", *_CONSTANT)
        self.categories = known_levels(model)

    def margins(self, table: Table) -> Floats:
        if self._isolating:  # Its score is −2 to the power of minus the relative path length.
            usual = _path_length(self.model.max_samples_)
            return as_columns(-np.log2(-self.model.score_samples(table)) * usual)
        if self.task == "regression":
            predictions = as_columns(self.model.predict(table))
            return np.log(predictions) if has_log_link(self.model) else predictions
        if self._averaging:
            raise Unsupported("a forest or a single tree has probabilities, and no margin")
        return as_columns(self.model.decision_function(table))

    def predictions(self, table: Table) -> Floats:
        if self._isolating:
            return np.asarray(self.model.decision_function(table))
        return super().predictions(table)

    def as_fitted(self, table: Table) -> Table:
        return table  # It finds its levels in a column of any dtype.

    def sums(self, table: Table) -> Floats:
        return as_columns(self.predictions(table)) if self._averaging else self.margins(table)

    def blank_row(self) -> Table:
        import pandas as pd

        cells = [np.nan if column in self.categories else 0.0 for column in range(self.features)]
        row = np.array([cells], dtype=object if self.categories else float)
        return pd.DataFrame(row, columns=self.feature_names) if self.feature_names else row

    def read(self, levels: Levels) -> Ensemble:
        if not self.piecewise_constant:
            start = type(self.model.init_).__name__
            raise Unsupported(f"the boosting starts from a {start}, not a constant")
        if self._averaging:
            members = getattr(self.model, "estimators_", [self.model])
            trees = [self._classic(member.tree_, 1 / len(members), 0, levels) for member in members]
        elif self._isolating:
            pairs = zip(self.model.estimators_, self.model.estimators_features_, strict=True)
            trees = [self._isolating_tree(member.tree_, columns) for member, columns in pairs]
        elif self._histogram:
            trees = [
                self._histogram_tree(predictor, output, levels)
                for stage in histogram_stages(self.model)
                for output, predictor in enumerate(stage)
            ]
        else:
            trees = [
                self._classic(member.tree_, self.model.learning_rate, output, levels)
                for stage in self.model.estimators_
                for output, member in enumerate(stage)
            ]
        numbers = {
            column: positions(names, self.categories[column])
            if column in self.categories
            else as_numbers(column, names)
            for column, names in levels.items()
        }
        offset = np.zeros(trees[-1].output + trees[-1].value.shape[1])
        ensemble = joined(
            trees, numbers, features=self.features, adds_up_to=self._sum, offset=offset
        )
        if self._averaging:
            return ensemble
        if self._isolating:
            return replace(ensemble, epsilon=_THROUGH_A_LOGARITHM)
        # Where the boosting starts is not public, so it is measured on one row.
        blank = self.blank_row()
        offset = self.margins(blank)[0] - ensemble(np.asarray(blank, np.float64))[0]
        epsilon = _THROUGH_A_LOGARITHM if has_log_link(self.model) else ensemble.epsilon
        return replace(ensemble, offset=offset, epsilon=epsilon)

    @property
    def _sum(self) -> Sum:
        if self.task == "regression":
            return "margin" if self._isolating or has_log_link(self.model) else "prediction"
        return "probability" if self._averaging else "margin"

    def _classic(self, saved: Any, scale: float, output: int, levels: Levels) -> Tree:
        tree = Tree(
            left=saved.children_left,
            right=saved.children_right,
            feature=saved.feature,
            threshold=thresholds.rounding_above(saved.threshold),
            missing_right=saved.missing_go_to_left == 0,
            weight=saved.weighted_n_node_samples,
            value=saved.value.reshape(len(saved.value), -1) * scale,
            output=output,
        )
        for node, lefts in left_codes(saved, self.categories):
            self._split_on_codes(tree, node, lefts, levels)
        return tree

    def _isolating_tree(self, saved: Any, columns: Ints) -> Tree:
        """A leaf's value is its depth, and the depth that its rows would have gone on to."""
        lengths = saved.compute_node_depths() - 1 + _path_length(saved.n_node_samples)
        return replace(
            self._classic(saved, 1, 0, {}),
            feature=columns[saved.feature.clip(0)],
            value=lengths[:, None] / len(self.model.estimators_),
        )

    def _histogram_tree(self, predictor: Any, output: int, levels: Levels) -> Tree:
        nodes = predictor.nodes
        # The model moves its category columns to the front, and numbers their levels.
        numeric = [column for column in range(self.features) if column not in self.categories]
        tree = Tree(
            left=np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.int64)),
            right=nodes["right"].astype(np.int64),
            feature=np.array([*self.categories, *numeric])[nodes["feature_idx"]],
            threshold=thresholds.above(nodes["num_threshold"]),
            missing_right=nodes["missing_go_to_left"] == 0,
            weight=nodes["count"],
            value=nodes["value"][:, None],
            output=output,
        )
        for node in np.flatnonzero(nodes["is_categorical"]).tolist():
            lefts = thresholds.members(predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]])
            self._split_on_codes(tree, node, lefts, levels)
        return tree

    def _split_on_codes(self, tree: Tree, node: int, lefts: Floats, levels: Levels) -> None:
        column, missing_right = tree.feature[node], tree.missing_right[node]
        known = self.categories[column]
        codes = np.arange(len(known), dtype=np.float64)
        values = codes if column in levels else as_numbers(column, known)
        # Any value that the model never saw goes the way of a missing one.
        others = np.sort(values[np.isin(codes, lefts) == missing_right])
        tree.thresholds[node] = thresholds.overridden(
            thresholds.everything(missing_right),
            others,
            thresholds.above(others),
            not missing_right,
        )


def _path_length(rows: Any) -> Any:
    """The mean depth at which a random tree isolates one of so many rows."""
    others = np.maximum(rows - 1, 1)
    estimate = 2 * (np.log(others) + np.euler_gamma) - 2 * others / (others + 1)
    return np.where(rows > 2, estimate, np.maximum(rows - 1, 0))


def has_log_link(model: Any) -> bool:
    return made_by(model, "sklearn", _HISTOGRAM) and model.loss in ("poisson", "gamma")
