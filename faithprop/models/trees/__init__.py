"""The tree libraries' models behind one interface, and their trees as plain arrays."""

from faithprop.errors import FaithpropError, ModelError
from faithprop.models.trees.agreement import agreement
from faithprop.models.trees.base import Levels, TreeModel, made_by, thawed
from faithprop.models.trees.catboost_trees import CatBoostTrees
from faithprop.models.trees.combined import CombinedTrees, members_of
from faithprop.models.trees.ensemble import Ensemble
from faithprop.models.trees.lightgbm_trees import LightGBMTrees
from faithprop.models.trees.scikit_trees import ScikitTrees
from faithprop.models.trees.xgboost_trees import XGBoostTrees

LIBRARIES: dict[str, type[TreeModel]] = {
    "XGBoost": XGBoostTrees,
    "LightGBM": LightGBMTrees,
    "CatBoost": CatBoostTrees,
    "scikit-learn": ScikitTrees,
}


def tree_model(model: object) -> TreeModel | None:
    """`model` behind the common interface, or None if it is no tree library's."""
    for name, library in LIBRARIES.items():
        if made_by(model, *library.kinds):
            try:
                return library(model)
            except FaithpropError:
                raise
            except Exception as error:  # each library has its own for a model not yet fitted
                raise ModelError(f"this {name} model cannot be used: {error}") from error
    members = [m._replace(estimator=tree_model(thawed(m.estimator))) for m in members_of(model)]
    if members and all(each.estimator for each in members):
        return CombinedTrees(model, members)
    return None


__all__ = ["LIBRARIES", "Ensemble", "Levels", "TreeModel", "agreement", "tree_model"]
