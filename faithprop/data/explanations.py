"""A `shap.Explanation`, whose names and rows have to be those of the data."""

from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from faithprop.arrays import Flags, Floats
from faithprop.data.dataset import Dataset
from faithprop.data.score_layouts import feature_order
from faithprop.errors import ModelError, UsageError

_SAME_VALUE = 1e-5  # more than float32 changes one by


def unpacked(explanation: Any, dataset: Dataset, pairs: bool, *, own_rows: bool) -> tuple[Any, Any]:
    """Its values, with features and classes in the model's order, and its base values.

    With `own_rows`, the rows that it keeps are compared with the data.
    """
    values, bases = np.asarray(explanation.values), explanation.base_values
    if values.ndim == 1 or (values.ndim == 2 and np.ndim(getattr(explanation, "data", 0)) == 1):
        values = values[None]  # one row, as in `explanation[0]`
    if values.ndim > 1:
        order = _order(explanation, dataset, values.shape[1])
        values = values[:, order][:, :, order] if pairs and values.ndim > 2 else values[:, order]
    named = [str(name) for name in np.ravel(getattr(explanation, "output_names", ()))]
    classes = dataset.model.class_names
    if values.ndim == 3 + pairs and classes and sorted(named) == sorted(classes):
        order = [named.index(name) for name in classes]
        values, bases = values[..., order], None if bases is None else np.array(bases)[..., order]
    kept = _kept_rows(explanation, dataset) if own_rows else None
    shape = np.shape(getattr(explanation, "data", ()))
    if own_rows and len(shape) == 2 and shape != values.shape[:2]:
        raise UsageError(f"the Explanation's data has shape {shape}, its values {values.shape}")
    if kept is not None and (other := _differences(kept, dataset)).any():
        row, column = np.argwhere(other)[0]
        raise UsageError(
            f"the Explanation was made from other rows than the data: in row "
            f"{dataset.positions[row]} it has another {dataset.domain.names[column]}. Pass the "
            "rows that it explains, or set its data to None if that is only for display"
        )
    return values, bases


def filled_note(explanation: Any, dataset: Dataset) -> list[str]:
    kept = _kept_rows(explanation, dataset)
    if kept is None:
        return []
    return [
        f"In row {dataset.positions[row]} the Explanation has a value for "
        f"{dataset.domain.names[column]}, which is missing in the data."
        for row, column in np.argwhere(np.isnan(dataset.rows) & ~np.isnan(_numbers(kept)))[:1]
    ]


def _order(explanation: Any, dataset: Dataset, width: int) -> Any:
    own = getattr(explanation, "feature_names", None)
    own = [] if own is None else [str(name).strip() for name in own]
    if own in ([], [f"Feature {at}" for at in range(width)], [str(at) for at in range(width)]):
        return slice(None)
    if len(own) != width:
        raise UsageError(f"the Explanation has {len(own)} feature names for {width} columns")
    order = feature_order(own, dataset.domain.names)
    if order is not None and len(order) < width:
        extra = own[min(set(range(width)) - set(order))]
        raise UsageError(f"the Explanation scores {extra!r}, which is no feature of the model")
    return slice(None) if order in (None, list(range(width))) else order


def _kept_rows(explanation: Any, dataset: Dataset) -> Any:
    """Those of its rows that are judged. None if it keeps none of the data's shape."""
    kept: Any = getattr(explanation, "data", None)
    kept = np.atleast_2d(kept.toarray() if hasattr(kept, "toarray") else np.asarray(kept))
    if kept.shape != (len(dataset.rows) + len(dataset.missing), len(dataset.domain.names)):
        return None
    return kept[dataset.positions][:, _order(explanation, dataset, kept.shape[1])]


def _numbers(cells: Any) -> Floats:
    if cells.dtype.kind in "biuf":
        return np.asarray(cells, dtype=np.float64)
    number = np.vectorize(lambda cell: cell if isinstance(cell, Real) else np.nan, otypes=[float])
    return np.asarray(number(cells))


def _differences(kept: Any, dataset: Dataset) -> Flags:
    """Where it holds another value than the data, and than the pipeline makes of the data."""
    rows, theirs = dataset.rows, _numbers(kept)
    # Libraries fill missing values and number categories in their own ways.
    other = ~np.isclose(theirs, rows, _SAME_VALUE, 0) & ~np.isnan(rows) & ~np.isnan(theirs)
    for column, levels in dataset.domain.levels.items():
        words = np.array([*levels, None], dtype=object)
        ours = words[np.nan_to_num(rows[:, column], nan=-1).astype(int)]
        other[:, column] = [
            isinstance(cell, str) and isinstance(word, str) and cell != word
            for cell, word in zip(kept[:, column], ours, strict=True)
        ]
    if other.any() and dataset.model.is_pipeline:
        with suppress(ModelError):
            made = _numbers(np.asarray(dataset.model.transformed(rows)))
            if made.shape == rows.shape and np.allclose(theirs, made, _SAME_VALUE, 1e-6, True):
                other[:] = False
    return np.asarray(other)
