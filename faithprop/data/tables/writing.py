"""Writing a table so that a spreadsheet shows its text as text."""

import re
from numbers import Real
from pathlib import Path

import numpy as np
import pandas as pd

from faithprop.errors import UsageError


def check_writable(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise UsageError(f"{path}: unknown file type; end the name with .csv or .parquet")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Save `frame` without its index. In CSV, text that looks like a formula gets a leading '."""
    check_writable(path)
    if path.suffix.lower() == ".parquet":
        frame.to_parquet(path, index=False)
        return
    inert = frame.rename(columns=_inert)
    for position, (_, column) in enumerate(frame.items()):
        if column.dtype.kind not in "biuf":
            inert.isetitem(position, np.array([_inert(cell) for cell in column], dtype=object))
    # With CRLF as the line end, a cell that holds either character is quoted.
    inert.to_csv(path, index=False, lineterminator="\r\n")


def _inert(cell: object) -> object:
    if isinstance(cell, Real) or cell is None or cell is pd.NA or cell is pd.NaT:
        return cell
    text = str(cell)
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    is_negative_number = re.fullmatch(r"-\d+(\.\d+)?([eE][-+]?\d+)?", text)
    return f"'{text}" if is_formula and not is_negative_number else text
