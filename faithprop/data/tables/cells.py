"""From a table's cells to numbers, or to an error that points at the cell in the way."""

import re
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd

from faithprop.arrays import Floats, Ints
from faithprop.errors import UsageError, quoted

_NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?|[-+]?(?i:inf|infinity)"


def numeric_values(frame: pd.DataFrame, source: str, rows: Ints | None = None) -> Floats:
    """`frame` as C-ordered float64, with booleans as 0 and 1 and missing values as NaN.

    `rows` are the numbers by which an error names its rows.
    """
    rows = np.arange(len(frame)) if rows is None else rows
    values = np.empty(frame.shape, dtype=np.float64)
    for position, (name, column) in enumerate(frame.items()):
        if column.dtype.kind not in "biuf":
            column = column.astype(object)
            _check_numeric(column, f"{source}: column {name!r}", rows)
        values[:, position] = column.to_numpy(dtype=np.float64, na_value=np.nan)
    return values


def _check_numeric(column: pd.Series, where: str, rows: Ints) -> None:
    offenders = (
        (row, cell)
        for row, cell, missing in zip(rows, column, column.isna(), strict=True)
        if not missing and not isinstance(cell, Real | Decimal | np.bool_)
    )
    if first := next(offenders, None):
        # One stray word makes a whole column text, and that word is the cell to point at.
        if is_number(str(first[1])):
            first = next((found for found in offenders if not is_number(str(found[1]))), first)
        row, cell = first
        raise UsageError(
            f"{where} is not numeric: row {row} (counting from 0) holds {quoted(cell)}; "
            "leave the column out with --drop, or encode it as numbers"
        )


def is_number(text: str) -> bool:
    return re.fullmatch(_NUMBER, text, re.ASCII) is not None
