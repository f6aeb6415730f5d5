"""A number for each row that is added to its margin: `base_margin`, `init_score`, log exposure.

It is no feature. So it leaves every attribution of the margin as it is, and moves the base value.
"""

from typing import Any

import numpy as np

from faithprop.arrays import Floats
from faithprop.data import columns
from faithprop.errors import UsageError
from faithprop.models import Model
from faithprop.models.wrappers.constructors import as_model
from faithprop.settings import Settings


def resolved(settings: Settings) -> Settings:
    """With the offset as numbers. Its column is dropped, unless the model takes it too."""
    if (offset := settings.offset) is None:
        return settings
    table, drop = columns.opened(settings.data), columns.listed(settings.drop)
    if isinstance(offset, str):
        if columns.header(table) is None:
            raise UsageError(f"the data has no column names, so none is the offset {offset!r}")
        if offset not in (as_model(settings.model).feature_names or ()):
            drop = [*drop, offset]
        offset = columns.selected(table, [offset], "the data")
    elif hasattr(offset, "iloc") and hasattr(table, "iloc") and _is_reordered(offset, table):
        offset = offset.loc[table.index]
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
    return settings.model_copy(update={"offset": numbers, "data": table, "drop": drop or None})


def _is_reordered(offset: Any, table: Any) -> bool:
    own, theirs = offset.index, table.index
    counts = own.equals(offset.reset_index(drop=True).index)
    return bool(not counts and own.is_unique and len(own) == len(theirs) and own.isin(theirs).all())


def base_moves(model: Model, offset: Floats, label: int | None, first_of_two: bool) -> Floats:
    """How far the offset moves each row's base value."""
    replaced = model.replaced_by_an_offset()
    if replaced is None or len(replaced) == 1:
        moves = offset if replaced is None else offset - replaced[0]
        return -moves if first_of_two else moves
    if label is None:
        raise UsageError("with an offset, say which class the scores are of: pass label=")
    return np.asarray(offset - replaced[label])
