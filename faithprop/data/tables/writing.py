"""Writing a table so that a spreadsheet shows its text as text."""

import re
from numbers import Real
from pathlib import Path

import numpy as np
import pandas as pd

from faithprop.errors import UsageError


def check_writable(path: Path) -> None:
    is_device = path.parts[1:2] == ("dev",) and not path.suffix
    if path.suffix.lower() not in (".csv", ".parquet") and not is_device:
        raise UsageError(f"{path}: unknown file type; end the name with .csv or .parquet")


def table_bytes(frame: pd.DataFrame, path: Path) -> bytes:
    """What `path` is to hold. In CSV, text that looks like a formula gets a leading '."""
    check_writable(path)
    if path.suffix.lower() == ".parquet":
        return bytes(frame.to_parquet(index=False))
    inert = frame.rename(columns=_inert)
    for position, (_, column) in enumerate(frame.items()):
        if isinstance(column.dtype, pd.CategoricalDtype):  # once for each level, not for each row
            inert.isetitem(position, column.map(_inert, na_action="ignore"))
        elif column.dtype.kind not in "biuf":
            inert.isetitem(position, np.array([_inert(cell) for cell in column], dtype=object))
    # With CRLF as the line end, a cell that holds either character is quoted.
    return str(inert.to_csv(index=False, lineterminator="\r\n")).encode()


def _inert(cell: object) -> object:
    if isinstance(cell, Real) or cell is None or cell is pd.NA or cell is pd.NaT:
        return cell
    text = str(cell)
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    is_negative_number = re.fullmatch(r"-\d+(\.\d+)?([eE][-+]?\d+)?", text)
    return f"'{text}" if is_formula and not is_negative_number else text
