"""LightGBM: inputs stay float64, `x ≤ threshold` goes left, and each node says what is missing."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from faithprop.arrays import Floats
from faithprop.errors import ModelError, Unsupported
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

_ZERO = float(np.float32(1e-35))
"""LightGBM takes anything up to this size for 0."""
_NONE_MISSING, _ZERO_IS_MISSING = 0, 1
_CLASSIFYING = ("binary", "multiclass", "multiclassova", "cross_entropy")


class LightGBMTrees(TreeModel):
    kinds = "lightgbm", "Booster", "LGBMModel"

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self._native = made_by(model, "lightgbm", "Booster")
        self._booster = model if self._native else model.booster_
        text = self._booster.model_to_string(num_iteration=1)
        header = _fields(text.partition("\nTree=")[0])
        self.piecewise_constant = "\nis_linear=1" not in text
        self._outputs = self._booster.num_model_per_iteration()
        self._objective = header.get("objective", "custom").split()[0]
        if not self._native:
            classes = getattr(model, "classes_", None)
        elif self._objective in _CLASSIFYING or self._outputs > 1:
            classes = range(max(2, self._outputs))
        else:
            classes = None
        self._set_task(classes, self._outputs)
        self.features = self._booster.num_feature()
        names = tuple(self._booster.feature_name())
        invented = names == tuple(f"Column_{column}" for column in range(self.features))
        self.feature_names = None if invented else names
        # The levels are kept for a frame's category columns in order, without their positions.
        listed = re.search(r"^\[categorical_feature: ([\d,]+)\]", text, re.MULTILINE)
        columns = sorted(map(int, listed[1].split(","))) if listed else []
        self._known = self._booster.pandas_categorical or []
        known = self._known if len(self._known) == len(columns) else [()] * len(columns)
        self.categories = dict(zip(columns, map(tuple, known), strict=True))

    @staticmethod
    def wrote(start: bytes) -> bool:
        return start.split()[:1] == [b"tree"] and b"version=" in start

    @staticmethod
    def load(path: Path) -> Any:
        import lightgbm

        # The file gives each tree's size in bytes, which Windows' line ends would put out.
        text = path.read_bytes().decode("utf-8-sig").replace("\r\n", "\n")
        last = "parameters" if "\nfeature_importances:" in text else "trees"
        if f"\nend of {last}" not in text:
            raise ModelError(f"the file is cut short, before the end of its {last}")
        return lightgbm.Booster(model_str=text)

    def margins(self, table: Table) -> Floats:
        return as_columns(self.model.predict(table, raw_score=True))

    def predictions(self, table: Table) -> Floats:
        if self.task == "regression":
            return as_columns(self.model.predict(table))[:, 0]
        if self._objective == "custom":
            # Only the user knows the link, so like the library, give the raw scores.
            margins = self.margins(table)
            return np.hstack([-margins, margins]) if self._outputs == 1 else margins
        predict = self.model.predict if self._native else self.model.predict_proba
        return both_classes(predict(table))

    def as_fitted(self, table: Table) -> Table:
        """LightGBM reads an array of integers as float32, which rounds the long ones."""
        integers = isinstance(table, np.ndarray) and table.dtype.kind in "iu"
        return table.astype(np.float32) if integers else super().as_fitted(table)

    def _kept_levels(self, table: Table) -> Levels:
        """An ordered category is split as a number, so only its being text shows where it is."""
        if len(self._known) == len(self.categories):
            return self.categories
        texts = {column for column, dtype in enumerate(table.dtypes) if dtype.kind == "O"}
        columns = sorted(texts | self.categories.keys())
        return dict(zip(columns, self._known, strict=False)) if self._known else {}

    def read(self, levels: Levels) -> Ensemble:
        # Like `predict`, this stops at the best iteration.
        text = self._booster.model_to_string().partition("\nend of trees")[0]
        trees = [
            _tree(_fields(block), index % self._outputs)
            for index, block in enumerate(text.split("\nTree=")[1:])
        ]
        if not trees:
            raise Unsupported("the model has no trees")
        known = self._known or [levels[column] for column in sorted(levels)]
        if levels and len(known) != len(levels):
            raise Unsupported(f"the model has {len(known)} category columns, not {len(levels)}")
        numbers = {
            column: positions(levels[column], names)
            for column, names in zip(sorted(levels), known, strict=False)
        }
        # A forest's raw score is the sum of its trees, and only its prediction is their mean.
        unlinked = self.task == "regression" and not re.search(
            r"^(average_output|objective=(poisson|gamma|tweedie|cross_entropy|.* sqrt))", text, re.M
        )
        ensemble = joined(
            trees,
            numbers,
            features=self.features,
            adds_up_to="prediction" if unlinked else "margin",
            offset=np.zeros(self._outputs),
        )
        # Only now, so that the indices of linear trees have been checked too.
        if "\nis_linear=1" in text:
            regressors = " ".join(re.findall(r"^leaf_features=(.*)", text, re.M)).split()
            if not all(0 <= int(column) < self.features for column in regressors):
                raise ModelError("a leaf uses a feature that the model does not have")
            raise Unsupported("LightGBM's linear trees have a regression in each leaf")
        return ensemble


def _fields(block: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in block.split("\n") if "=" in line)


def _tree(fields: dict[str, str], output: int) -> Tree:
    """LightGBM numbers the forks from 0 and the leaves from −1 down. Here the leaves follow."""

    def listed(name: str, dtype: type = np.int64) -> Any:
        return np.array(fields.get(name, "").split(), dtype=dtype)

    leaves, bound = listed("leaf_value", float), listed("threshold", float)
    forks = len(leaves) - 1

    def padded(of_forks: Any, filler: float = 0) -> Any:
        return np.r_[of_forks, np.full(len(leaves), filler, of_forks.dtype)]

    def children(name: str) -> Any:
        child = listed(name)
        if (child >= forks).any():
            raise ModelError("a tree's nodes do not form a tree")
        return padded(np.where(child < 0, forks + ~child, child), -1)

    kind = listed("decision_type")
    categorical, default_right, missing = kind & 1 == 1, kind & 2 == 0, kind >> 2 & 3
    zero = -_ZERO, thresholds.above(_ZERO)
    threshold = np.where(abs(bound) > _ZERO, thresholds.above(bound), np.where(bound < 0, *zero))
    tree = Tree(
        left=children("left_child"),
        right=children("right_child"),
        feature=padded(listed("split_feature")),
        threshold=padded(threshold),
        missing_right=padded(
            categorical | np.where(missing == _NONE_MISSING, bound < 0, default_right)
        ),
        weight=np.r_[listed("internal_count"), listed("leaf_count")] if forks else np.ones(1),
        value=np.r_[np.zeros(forks), leaves][:, None],
        output=output,
    )
    for node in np.flatnonzero(~categorical & (missing == _ZERO_IS_MISSING)).tolist():
        tree.thresholds[node] = thresholds.overridden(
            tree.thresholds_at(node), *zero, default_right[node]
        )
    bounds, words = listed("cat_boundaries"), listed("cat_threshold")
    for node in np.flatnonzero(categorical).tolist():
        index = int(bound[node])
        if not (index >= 0 and 0 <= bounds[index] <= bounds[index + 1] <= len(words)):
            raise ModelError("a split's categories lie outside the tree's")
        chosen = thresholds.members(words[bounds[index] : bounds[index + 1]])
        # A value is truncated towards 0.
        starts = np.where(chosen == 0, thresholds.above(-1), chosen)
        tree.thresholds[node] = thresholds.overridden(
            thresholds.everything(right=True), starts, chosen + 1, False
        )
    return tree
