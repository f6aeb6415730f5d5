"""XGBoost: inputs are rounded to float32, `x < threshold` goes left, and sums are float32."""

import json
from codecs import BOM_UTF8
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from faithprop.arrays import Floats
from faithprop.errors import ModelError, Unsupported
from faithprop.models.probabilities import padded, softmax
from faithprop.models.trees import thresholds
from faithprop.models.trees.base import (
    Levels,
    Table,
    TreeModel,
    as_columns,
    both_classes,
    made_by,
    positions,
)
from faithprop.models.trees.ensemble import Ensemble, Tree, joined
from faithprop.models.trees.xgboost_levels import StoredLevels


class XGBoostTrees(TreeModel):
    kinds = "xgboost", "Booster", "XGBModel"
    absent = np.nan

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self._native = made_by(model, "xgboost", "Booster")
        self._booster = model if self._native else model.get_booster()
        self._missing = np.nan if self._native or model.missing is None else model.missing
        learner = json.loads(self._booster.save_config())["learner"]
        self._objective = learner["objective"]["name"]
        self.piecewise_constant = learner["gradient_booster"]["name"] != "gblinear"
        shape = learner["learner_model_param"]
        count = int(shape["num_class"]) or 2 * self._objective.startswith("binary:")
        classes = (range(count) or None) if self._native else getattr(model, "classes_", None)
        if int(shape["num_target"]) > 1:
            classes = None
        self._outputs = max(int(shape["num_class"]), int(shape["num_target"]))
        self._set_task(classes, self._outputs, targets=not self._objective.startswith("binary:"))
        self.features = self._booster.num_features()
        self.feature_names = tuple(self._booster.feature_names or ()) or None
        self._levels = StoredLevels()
        if self.piecewise_constant:  # gblinear raises when asked for its categories
            self._levels = StoredLevels.of(self._booster)
        self.categories = {
            column: self._levels.known(column)
            for column, kind in enumerate(self._booster.feature_types or ())
            if kind == "c"
        }

    @staticmethod
    def wrote(start: bytes) -> bool:
        return start.startswith(b"{") and b"learner" in start

    @staticmethod
    def load(path: Path) -> Any:
        import xgboost

        content = bytearray(path.read_bytes().removeprefix(BOM_UTF8))
        booster = xgboost.Booster(model_file=content)
        # An estimator stops at its best iteration and a booster does not, so restore what it was.
        kind = json.loads(booster.attr("scikit_learn") or "{}").get("_estimator_type")
        if kind not in ("classifier", "regressor"):
            return booster
        estimator = xgboost.XGBClassifier() if kind == "classifier" else xgboost.XGBRegressor()
        estimator.load_model(content)
        return estimator

    def margins(self, table: Table) -> Floats:
        return as_columns(self._predict(table, margin=True))

    def predictions(self, table: Table) -> Floats:
        if self.task == "regression":
            predictions = as_columns(self._predict(table, margin=False))
            return predictions if self.targets > 1 else predictions[:, 0]
        if self._objective == "binary:logitraw":
            return softmax(padded(self.margins(table)))
        if not self._native:
            return as_columns(self.model.predict_proba(self._levels.coded(table)))
        if self._objective == "multi:softmax":
            return softmax(self.margins(table))
        return both_classes(self._predict(table, margin=False))

    def _predict(self, table: Table, margin: bool) -> Any:
        import xgboost

        table = self._levels.coded(table)
        if not self._native:
            return self.model.predict(table, output_margin=margin)
        named = hasattr(table, "columns") and self.feature_names is not None
        matrix = xgboost.DMatrix(table, enable_categorical=True)
        return self.model.predict(matrix, output_margin=margin, validate_features=named)

    def replaced_by_an_offset(self) -> Floats:
        """A `base_margin` takes the place of the `base_score`."""
        import xgboost

        with_its_own, without = (
            self._booster.predict(
                xgboost.DMatrix(self.blank_row(), base_margin=start),
                output_margin=True,
                validate_features=False,
            )
            for start in (None, np.zeros((1, self._outputs)))
        )
        return np.ravel(with_its_own.astype(np.float64) - without)

    def as_fitted(self, table: Table) -> Table:
        table = super().as_fitted(table)
        framed = hasattr(table, "iloc") and table.shape[1] == self.features
        for column, known in self._kept_levels(table).items() if framed else ():
            levels = getattr(table.dtypes.iloc[column], "categories", ()) if known else ()
            if unseen := [level for level in levels if level not in known]:
                raise self._levels.never_saw(column, table.columns[column], unseen[0])
        return table

    def _kept_levels(self, table: Table) -> Levels:
        # A column of text gets its levels in sorted order, as it did in training.
        given = {column: table.iloc[:, column].astype("category") for column in self.categories}
        return {at: self._levels.known(at, cells.cat.categories) for at, cells in given.items()}

    def read(self, levels: Levels) -> Ensemble:
        if not self.piecewise_constant:
            raise Unsupported("XGBoost's gblinear is a linear model, with no trees")
        booster = json.loads(self._booster.save_raw("json"))["learner"]["gradient_booster"]
        saved = booster.get("gbtree", booster)["model"]
        best = None if self._native else self._booster.attr("best_iteration")
        count = saved["iteration_indptr"][-1 if best is None else int(best) + 1]
        if not count:
            raise Unsupported("the model has no trees")
        # Dropout's weights are kept beside the trees from XGBoost 3.4 on, and above them before.
        weights = saved.get("weight_drop") or booster.get("weight_drop") or np.ones(count)
        scales = np.array(weights, np.float32).tolist()
        trees = [
            _tree(tree, output, scale, self._missing)
            for tree, output, scale in zip(
                saved["trees"][:count], saved["tree_info"][:count], scales[:count], strict=True
            )
        ]
        numbers = {
            column: positions(names, self._levels.known(column, names) or names)
            for column, names in levels.items()
        }
        ensemble = joined(
            trees,
            numbers,
            features=self.features,
            adds_up_to="margin",
            offset=np.zeros(self._outputs),
            epsilon=float(np.finfo(np.float32).eps),
        )
        # `base_score` reaches the margin through the objective's link. Measuring it on one row
        # is right for every objective, and so is seeing there whether the link is the identity.
        blank = self.blank_row()
        margin = self.margins(blank)[0]
        if self.task == "regression" and (self.predictions(blank)[0] == margin).all():
            ensemble = replace(ensemble, adds_up_to="prediction")
        return replace(ensemble, offset=margin - ensemble(blank)[0])


def _tree(saved: dict[str, Any], output: int, scale: float, missing: float) -> Tree:
    left, right = np.array(saved["left_children"]), np.array(saved["right_children"])
    if (left < -1).any():  # XGBoost takes only −1 for a leaf
        raise ModelError("a tree's nodes do not form a tree")
    conditions = np.array(saved["split_conditions"], np.float32)
    width = int(saved["tree_param"]["size_leaf_vector"])
    if width > 1:  # a leaf's right child is then its place among the leaves
        leaves = np.array(saved["leaf_weights"], np.float32).reshape(-1, width)
        value = leaves[np.where(left < 0, right, 0)]
    else:
        value = conditions[:, None]
    tree = Tree(
        left=left,
        right=right,
        feature=np.array(saved["split_indices"]),
        threshold=thresholds.rounding_to(conditions),
        missing_right=np.array(saved["default_left"]) == 0,
        weight=np.array(saved.get("sum_hessian", 0 * left), np.float32).astype(np.float64),
        value=value.astype(np.float64) * scale,
        output=output,
    )
    for node, start, size in zip(
        saved["categories_nodes"],
        saved["categories_segments"],
        saved["categories_sizes"],
        strict=True,
    ):
        chosen = np.sort(saved["categories"][start : start + size])
        stretches = thresholds.rounding_to(chosen), thresholds.rounding_to(chosen + 1)
        tree.thresholds[node] = thresholds.overridden(
            thresholds.everything(right=False), *stretches, right=True
        )
    if not np.isnan(missing):
        marker = thresholds.rounding_to(missing), thresholds.rounding_above(np.float32(missing))
        for node in np.flatnonzero(left >= 0).tolist():
            tree.thresholds[node] = thresholds.overridden(
                tree.thresholds_at(node), *marker, tree.missing_right[node]
            )
    return tree
