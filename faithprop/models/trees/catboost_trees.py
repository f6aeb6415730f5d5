"""CatBoost: inputs are rounded to float32, `x > border` goes right, and categories are hashed."""

import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from faithprop.arrays import Floats, Ints
from faithprop.errors import Unsupported
from faithprop.models.trees import thresholds
from faithprop.models.trees.base import Levels, Table, TreeModel, as_columns, as_numbers, made_by
from faithprop.models.trees.ensemble import Combinations, Ensemble, Tree, joined
from faithprop.models.trees.symmetric import heap_weights

Saved = dict[str, Any]

_CLASSIFYING = ("Logloss", "CrossEntropy", "MultiClass", "MultiClassOneVsAll", "Focal")
_EXPONENTIAL = ("Poisson", "Tweedie")


class _Test(NamedTuple):
    column: int
    missing_right: bool = False
    categorical: bool = False
    statistic: int | None = None
    """Its number, if the test is of a target statistic of several columns."""
    combined: tuple[int, ...] = ()
    """The categorical ones among those."""


class CatBoostTrees(TreeModel):
    kinds = "catboost", "CatBoost"

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        loss = _loss(model)
        self._exponential = loss in _EXPONENTIAL and not made_by(
            model, "catboost", "CatBoostRanker"
        )
        self._outputs = len(model.get_leaf_values()) // max(1, model.get_tree_leaf_counts().sum())
        classes = list(model.classes_) or range(2)
        several = loss.startswith(("MultiRMSE", "MultiQuantile"))
        self._set_task(classes if loss in _CLASSIFYING else None, self._outputs, targets=several)
        names = tuple(model.feature_names_)
        self.features = len(names)
        self.feature_names = None if names == tuple(map(str, range(len(names)))) else names
        self.categories = dict.fromkeys(model.get_cat_feature_indices(), ())

    @staticmethod
    def wrote(start: bytes) -> bool:
        return start.startswith(b"CBM1")

    @staticmethod
    def load(path: Path) -> Any:
        import catboost

        return catboost.CatBoost().load_model(str(path))

    def margins(self, table: Table) -> Floats:
        return as_columns(self._predict(table, "RawFormulaVal"))

    def predictions(self, table: Table) -> Floats:
        if self.task != "regression":
            return self._predict(table, "Probability")
        return self._predict(table, "Exponent" if self._exponential else "RawFormulaVal")

    def _predict(self, table: Table, kind: str) -> Floats:
        import catboost

        # CatBoost makes an array that it is given read-only, so give it a view. A ranker's own
        # `predict` takes no kind.
        table = table.view() if isinstance(table, np.ndarray) else table
        return np.asarray(catboost.CatBoost.predict(self.model, table, prediction_type=kind))

    def as_fitted(self, table: Table) -> Table:
        """CatBoost hashes whole numbers too, so they are levels and not amounts."""
        import pandas as pd

        if not self.categories or np.shape(table)[1:] != (self.features,):
            return table
        table = pd.DataFrame(table).infer_objects().copy(deep=False)
        for column in self.categories:
            if table.dtypes.iloc[column].kind in "biu":
                table.isetitem(column, table.iloc[:, column].astype("category"))
        return table

    def blank_row(self) -> Table:
        if self.model.get_embedding_feature_indices():
            raise Unsupported("CatBoost does not say how long the model's embeddings are")
        texts = {*self.categories, *self.model.get_text_feature_indices()}
        return [["" if column in texts else 0.0 for column in range(self.features)]]

    def read(self, levels: Levels) -> Ensemble:
        if self.model.get_text_feature_indices() or self.model.get_embedding_feature_indices():
            raise Unsupported("CatBoost's trees split on estimates made from text or embeddings")
        with TemporaryDirectory() as folder:
            self.model.save_model(f"{folder}/model.json", format="json")
            saved = json.loads(Path(folder, "model.json").read_bytes())
        tests = _tests(saved["features_info"])
        combinations = None
        if "oblivious_trees" in saved:
            reached = self._leaves_by_level(levels, tests)
            combinations = self._combinations(saved["oblivious_trees"], tests, levels)
            trees = [
                _symmetric(tree, tests, {column: at[:, index] for column, at in reached.items()})
                for index, tree in enumerate(saved["oblivious_trees"])
            ]
        else:
            trees = [_nested(tree, tests, self._outputs) for tree in saved["trees"]]
        scale, bias = saved["scale_and_bias"]
        for tree in trees:
            tree.value = tree.value * scale
        numeric = levels.keys() - self.categories.keys()
        unlinked = self.task == "regression" and not self._exponential
        ensemble = joined(
            trees,
            {column: as_numbers(column, levels[column]) for column in numeric},
            features=self.features + (len(combinations.columns) if combinations else 0),
            adds_up_to="prediction" if unlinked else "margin",
            offset=np.zeros(self._outputs) + (bias or 0),
        )
        symmetric = "oblivious_trees" in saved
        return replace(
            ensemble, features=self.features, symmetric=symmetric, combinations=combinations
        )

    def _combinations(
        self, trees: list[Saved], tests: list[_Test], levels: Levels
    ) -> Combinations | None:
        """Give each statistic of several columns a column: how many of its borders a row passes.

        No statistic is computed, since leaf numbers hold the answers. The splits and `tests` are
        changed to ask about these columns.
        """
        import pandas as pd

        asked = [
            (split["split_index"], tree, bit, split)
            for tree, saved in enumerate(trees)
            for bit, split in enumerate(saved["splits"] or ())
            if tests[split["split_index"]].statistic is not None
        ]
        if not asked:
            return None
        if unknown := self.categories.keys() - levels.keys():
            raise Unsupported(f"CatBoost hashes column {min(unknown)}, whose levels were not given")
        places = np.array([each[:3] for each in asked])
        indices, firsts = np.unique(places[:, 0], return_index=True)
        _, tree, bit = places[firsts].T
        statistics = np.array([tests[index].statistic for index in indices])
        _, starts, made = np.unique(statistics, return_index=True, return_inverse=True)
        combined = [list(tests[index].combined) for index in indices[starts]]
        for index, _, _, split in asked:
            place = indices.searchsorted(index)
            split["border"] = place - starts[made[place]] + 0.5
            tests[index] = _Test(self.features + int(made[place]))

        def columns_of(rows: Floats) -> Floats:
            table = pd.DataFrame(rows, columns=self.model.feature_names_)
            for column, names in levels.items():
                codes = np.nan_to_num(rows[:, column], nan=-1).astype(int)
                cells = pd.Categorical.from_codes(codes, pd.Index(list(names)))
                table.isetitem(column, cells if column in self.categories else cells.astype(float))
            answers = self.model.calc_leaf_indexes(table)[:, tree] >> bit.astype(np.uint32) & 1
            return np.add.reduceat(answers, starts, axis=1).astype(np.float64)

        return Combinations(columns_of, combined)

    def _leaves_by_level(self, levels: Levels, tests: list[_Test]) -> dict[int, Ints]:
        """For each category column, the leaf that each of its levels reaches in each tree.

        The bits of a symmetric tree's leaf number are the answers to its tests. So the model
        itself says how a level is treated, one-hot or by its target statistics.
        """
        (blank,) = self.blank_row()
        reached = {}
        for column in {test.column for test in tests if test.categorical}:
            if column not in levels:
                raise Unsupported(f"CatBoost hashes column {column}, whose levels were not given")
            rows = [[*blank[:column], level, *blank[column + 1 :]] for level in levels[column]]
            reached[column] = self.model.calc_leaf_indexes(rows)
        return reached


def _loss(model: Any) -> str:
    """`sum_models` keeps no parameters, and keeps the loss only if its members share one."""
    metadata = dict(model.get_metadata())
    parameters = json.loads(metadata.get("params") or "{}")
    loss = parameters.get("loss_function") or json.loads(metadata.get("loss_function") or "{}")
    return str(loss.get("type", "Logloss" if len(model.classes_) else "RMSE"))


def _tests(features: Saved) -> list[_Test]:
    """What each `split_index` asks about: borders first, then levels, then target statistics."""
    tests = []
    for feature in features.get("float_features", ()):
        missing_right = feature["nan_value_treatment"] == "AsTrue"
        tests += [_Test(feature["flat_feature_index"], missing_right)] * len(
            feature["borders"] or ()
        )
    categorical = features.get("categorical_features", ())
    for feature in categorical:
        test = _Test(feature["flat_feature_index"], categorical=True)
        tests += [test] * len(feature.get("values", ()))
    for number, statistic in enumerate(features.get("ctrs", ())):
        columns = tuple(
            categorical[element["cat_feature_index"]]["flat_feature_index"]
            for element in statistic["elements"]
            if element["combination_element"] == "cat_feature_value"
        )
        alone = len(statistic["elements"]) == 1
        test = (
            _Test(columns[0], categorical=True)
            if alone
            else _Test(0, False, False, number, columns)
        )
        tests += [test] * len(statistic["borders"])
    return tests


def _symmetric(saved: Saved, tests: list[_Test], reached: dict[int, Ints]) -> Tree:
    """As a heap with the last split at the root, which is how CatBoost's own SHAP walks it."""
    splits = (saved["splits"] or [])[::-1]
    leaves = 2 ** len(splits)
    asked = [tests[split["split_index"]] for split in splits] + [_Test(0)]
    level = np.repeat(np.arange(len(asked)), 2 ** np.arange(len(asked)))
    weight = np.array(saved.get("leaf_weights") or np.zeros(leaves), dtype=np.float64)
    values = np.reshape(saved["leaf_values"], (leaves, -1))
    left = np.where(level < len(splits), 2 * np.arange(len(level)) + 1, -1)
    tree = Tree(
        left=left,
        right=left + 1,
        feature=np.array([test.column for test in asked])[level],
        threshold=thresholds.rounding_above([s.get("border", 0) for s in splits] + [0])[level],
        missing_right=np.array([test.missing_right for test in asked])[level],
        weight=heap_weights(weight),
        value=np.r_[np.zeros_like(values[1:]), values],
    )
    for depth, test in enumerate(asked):
        if test.categorical:
            right = reached[test.column] >> (len(splits) - 1 - depth) & 1 == 1
            nodes = np.flatnonzero(level == depth).tolist()
            tree.thresholds |= dict.fromkeys(nodes, thresholds.of_codes(right))
    return tree


def _nested(root: Saved, tests: list[_Test], outputs: int) -> Tree:
    nodes, left = [root], []
    for node in nodes:  # breadth first: the list grows while it is read
        left.append(len(nodes) if "split" in node else -1)
        nodes += [node["left"], node["right"]] if "split" in node else []
    asked = [tests[node["split"]["split_index"]] if "split" in node else _Test(0) for node in nodes]
    if any(test.categorical or test.combined for test in asked):
        raise Unsupported("CatBoost's splits on categories can be read only in symmetric trees")
    weight = np.array([node.get("weight", 0) for node in nodes], dtype=np.float64)
    for index, child in reversed(list(enumerate(left))):
        if child >= 0:
            weight[index] = weight[child] + weight[child + 1]
    return Tree(
        left=np.array(left),
        right=np.array(left) + 1,
        feature=np.array([test.column for test in asked]),
        threshold=thresholds.rounding_above(
            [node.get("split", {}).get("border", 0) for node in nodes]
        ),
        missing_right=np.array([test.missing_right for test in asked]),
        weight=weight,
        value=np.array([np.zeros(outputs) + node.get("value", 0) for node in nodes]),
    )
