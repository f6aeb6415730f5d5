"""The options that describe the data, in the forms that people write them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from faithprop.arrays import Floats, Ints
from faithprop.data import columns
from faithprop.data.columns import Table
from faithprop.errors import UsageError, quoted
from faithprop.models import Model

Bounds = Mapping[Any, Sequence[float | None]] | Sequence[Any]
"""`{column: (low, high)}`, one `(low, high)` for each feature, or `(lows, highs)` for all."""


def bounds_of(
    bounds: Bounds | None, names: Sequence[str], rows: Floats, table: Table
) -> tuple[Floats, Floats]:
    """The lower and upper bound of each feature, which `table`'s `rows` must respect."""
    if bounds is None:
        return _filled(None, None, len(names))
    readings = _readings(bounds, names)
    least, most = np.fmin.reduce(rows), np.fmax.reduce(rows)
    fitting = [(low, high) for low, high in readings if not ((least < low) | (high < most)).any()]
    if not fitting:
        low, high = readings[0]
        row, column = np.argwhere((rows < low) | (rows > high))[0]
        raise UsageError(
            f"row {columns.row_numbers(table)[row]} has {names[column]} = "
            f"{quoted(f'{rows[row, column]:g}')}, outside its declared bounds "
            f"[{low[column]:g}, {high[column]:g}]"
        )
    if not np.array_equal(fitting[0], fitting[-1]):
        raise UsageError("these bounds can be read in two ways; write {column: (low, high)}")
    return fitting[0]


def _readings(bounds: Bounds, names: Sequence[str]) -> list[tuple[Floats, Floats]]:
    """With two features, a 2 × 2 table has two readings."""
    count, readings = len(names), []
    edges: Sequence[Any]
    if isinstance(bounds, Mapping):
        by_position = {columns.position(column, names): pair for column, pair in bounds.items()}
        pairs, edges = [by_position.get(i, (None, None)) for i in range(count)], ()
    else:
        pairs, edges = list(bounds), bounds
    with suppress(TypeError, ValueError):
        lows, highs = zip(*pairs, strict=True)
        readings += [_filled(lows, highs, count)] if len(pairs) == count else []
    with suppress(TypeError, ValueError):
        lows, highs = edges
        readings.append(_filled(lows, highs, count))
    if not readings:
        raise UsageError(f"bounds must be {{column: (low, high)}}, {count} pairs, or (low, high)")
    return readings


def _filled(low: Any, high: Any, count: int) -> tuple[Floats, Floats]:
    lower, upper = (
        np.broadcast_to(np.array(edge, dtype=np.float64), count) for edge in (low, high)
    )
    return np.where(np.isnan(lower), -np.inf, lower), np.where(np.isnan(upper), np.inf, upper)


def offset_of(offset: Any, table: Table) -> Floats | None:
    """What is added to each row's margin: `base_margin`, `init_score`, log exposure.

    It is no feature. So it leaves every attribution of the margin, and moves the base value.
    """
    if offset is None:
        return None
    if isinstance(offset, str):
        if columns.header(table) is None:
            raise UsageError(f"the data has no column names, so none is the offset {offset!r}")
        offset = columns.selected(table, [offset], "the data")
    offset = in_the_order_of(table, offset)
    shape, count = np.shape(offset), np.shape(table)[0]
    if shape not in ((count,), (count, 1)):
        raise UsageError(
            f"the offset has shape {shape}. Give a number for each of the {count:,} rows, or the "
            "name of a column"
        )
    numbers = columns.values(np.asarray(offset).reshape(-1, 1), "the offset", 1)[:, 0]
    if not (finite := np.isfinite(numbers)).all():
        row = columns.row_numbers(table)[finite.argmin()]
        raise UsageError(f"the offset of row {row} is missing or infinite")
    return numbers


def in_the_order_of(table: Table, per_row: Any) -> Any:
    """By its index, if it has one of its own that names the table's rows. Else as it is."""
    if not (hasattr(per_row, "iloc") and hasattr(table, "iloc") and columns.has_own_index(per_row)):
        return per_row
    own, theirs = per_row.index, table.index
    same_rows = own.is_unique and len(own) == len(theirs) and own.isin(theirs).all()
    return per_row.loc[theirs] if same_rows else per_row


def row_labels(label: Any) -> Any:
    """As an array, or None unless `label` gives a class for each row."""
    if not isinstance(label, str) or label.endswith(".npy"):
        label = columns.opened(np.asarray(label) if hasattr(label, "iloc") else label)
    return np.asarray(label) if np.ndim(label) else None


def class_indices(model: Model, labels: Any, n_classes: int, rows: int) -> Ints:
    if labels.shape != (rows,):
        raise UsageError(f"label has shape {labels.shape}, and the data has {rows:,} rows")
    classes, places = np.unique(labels, return_inverse=True)
    return np.array([class_index(model, each, n_classes, False) for each in classes])[places]


def class_index(model: Model, label: Any, n_classes: int, regressor: bool) -> int | None:
    label = label.item() if hasattr(label, "item") else label
    if label is None and regressor:
        return None if n_classes > 1 else 0
    if label is None:
        return 1 if n_classes == 2 else None
    if isinstance(label, str) and label in model.class_names:
        return model.class_names.index(label)
    if isinstance(label, int) and 0 <= label < n_classes:
        return int(label)
    named = f", or one of {list(model.class_names)}" if model.class_names else ""
    raise UsageError(
        f"label is the class or target: an index from 0 to {n_classes - 1}{named}, not {label!r}. "
        "To leave a label column out of the data, use --drop."
    )
