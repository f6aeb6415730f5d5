"""The tree libraries' models behind one interface, and their trees as plain arrays."""

from pathlib import Path

from faithprop.errors import FaithpropError, ModelError, UsageError
from faithprop.models.trees.agreement import agreement
from faithprop.models.trees.base import Levels, TreeModel
from faithprop.models.trees.catboost_trees import CatBoostTrees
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

_SIGNATURE_BYTES = 64
"""Every library's file says what it is within its first few words."""


def tree_model(model: object) -> TreeModel | None:
    """`model` behind the common interface, or None if it is no tree library's."""
    for name, library in LIBRARIES.items():
        if library.recognises(model):
            try:
                return library(model)
            except FaithpropError:
                raise
            except Exception as error:  # each library has its own for a model not yet fitted
                raise ModelError(f"this {name} model cannot be used: {error}") from error
    return None


def load(path: Path) -> object | None:
    """The model in a library's own file, which runs no code. None if the file is not one."""
    with path.open("rb") as file:
        start = file.read(_SIGNATURE_BYTES)
    for name, library in LIBRARIES.items():
        if library.wrote(start):
            try:
                model: object = library.load(path)
            except ImportError as error:
                remedy = "pip install 'faithprop[trees]'"
                raise UsageError(f"{path} needs {name}, which is missing: {remedy}") from error
            except Exception as error:
                reason = str(error).partition("\n")[0]
                raise UsageError(f"{name} cannot load {path}: {reason}") from error
            return model
    return None


__all__ = ["LIBRARIES", "Ensemble", "Levels", "TreeModel", "agreement", "load", "tree_model"]
