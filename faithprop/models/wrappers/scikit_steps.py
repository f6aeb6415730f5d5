"""Taking a scikit-learn pipeline apart."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np

from faithprop.models.trees.base import made_by, thawed


def is_pipeline(estimator: Any) -> bool:
    """By name, since importing the class takes longer than a small audit."""
    return made_by(estimator, "sklearn", "Pipeline")


def steps_of(estimator: Any) -> list[Any]:
    """The steps that a prediction should pass through. A subclass may do otherwise.

    A search predicts with the best estimator that it found, and a sampler acts only in fitting.
    """
    estimator = thawed(estimator)
    if made_by(estimator, "sklearn", "BaseSearchCV") and hasattr(estimator, "best_estimator_"):
        return steps_of(estimator.best_estimator_)
    if not is_pipeline(estimator):
        return [estimator]
    present = (step for _, step in estimator.steps if step not in (None, "passthrough"))
    return [
        inner for step in present if not hasattr(step, "fit_resample") for inner in steps_of(step)
    ]


def models_inside(last: Any) -> list[Any]:
    """Those whose output the last step calibrates or transforms."""
    if made_by(last, "sklearn", "TransformedTargetRegressor"):
        return [last.regressor_]
    return [each.estimator for each in getattr(last, "calibrated_classifiers_", ())]


def behind(steps: Sequence[Any], last: Any) -> Any:
    return import_module("sklearn.pipeline").make_pipeline(*steps, last) if steps else last


def through(steps: Sequence[Any], table: Any, last: Callable[[Any], Any] | None = None) -> Any:
    for step in steps:
        table = step.transform(table)
    return last(table) if last else table


def dense(table: Any, absent: float) -> Any:
    """`absent` is what the model takes the empty cells of a sparse table for."""
    if made_by(table, "scipy", "sparray", "spmatrix"):
        cells, table = table.tocoo(), np.full(table.shape, absent)
        table[cells.row, cells.col] = cells.data
    return table


def as_frame(table: Any, steps: Sequence[Any]) -> Any:
    """What `steps` made, with their names for it."""
    import pandas as pd

    if hasattr(table, "columns"):
        return table.to_pandas() if hasattr(table, "to_pandas") else table
    frame = pd.DataFrame(table, copy=False).infer_objects()
    # Names only help the reader, and not every step has them.
    with suppress(AttributeError, ValueError):
        names = None
        for step in steps:
            names = step.get_feature_names_out(names)
        frame.columns = names
    return frame
