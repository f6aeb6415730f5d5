"""Taking a scikit-learn pipeline apart."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.pipeline import Pipeline

from faithprop.models.trees.base import made_by


def steps_of(estimator: Any) -> list[Any]:
    """A search has no steps of its own: it predicts with the best estimator that it found."""
    if made_by(estimator, "sklearn", "BaseSearchCV") and hasattr(estimator, "best_estimator_"):
        return steps_of(estimator.best_estimator_)
    if type(estimator) is not Pipeline:
        return [estimator]
    present = (step for _, step in estimator.steps if step not in (None, "passthrough"))
    return [inner for step in present for inner in steps_of(step)]


def through(steps: Sequence[Any], table: Any) -> Any:
    for step in steps:
        table = step.transform(table)
    return table


def dense(table: Any, absent: float) -> Any:
    """`absent` is what the model takes the empty cells of a sparse table for."""
    if sparse.issparse(table):
        cells, table = table.tocoo(), np.full(table.shape, absent)
        table[cells.row, cells.col] = cells.data
    return table


def as_frame(table: Any, steps: Sequence[Any]) -> Any:
    """What `steps` made, with their names for it."""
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
