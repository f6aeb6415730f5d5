"""From a table's cells to numbers, or to an error that points at the cell in the way.

Numbers may arrive as text: padded, beside NA, grouped in thousands or with another mark.
"""

import re
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd

from faithprop.arrays import Floats, Ints
from faithprop.errors import UsageError, quoted

MISSING = ["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"]
_TRUTHS = {"True": True, "true": True, "TRUE": True, "False": False, "false": False, "FALSE": False}
OTHER_MARK = {".": ",", ",": "."}
_SPACERS = " \u00a0\u202f\u2009'’"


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
    return any(re.fullmatch(_grammar(mark), text, re.ASCII) for mark in ".,")


def _grammar(mark: str) -> str:
    between = f"[{OTHER_MARK[mark]}{_SPACERS}]"
    # India groups in twos above the thousands.
    grouped = rf"[1-9]\d{{0,2}}(?:{between}\d{{3}})+|[1-9]\d?(?:{between}\d\d)+{between}\d{{3}}"
    digits = rf"(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+"
    return rf"[-+]?(?:(?:{digits})(?:[eE][-+]?\d+)?|(?i:inf|infinity))"


class TextColumns:
    """A frame's text columns, and the decimal marks under which each is all numbers."""

    def __init__(self, frame: pd.DataFrame, usual_mark: str) -> None:
        """`usual_mark` is the one that goes with the file's separator."""
        self._frame, self._usual = frame, usual_mark
        self._cells: dict[str, pd.Series] = {}
        self._marks: dict[str, list[str]] = {}
        for name in filter(lambda name: pd.api.types.is_string_dtype(frame[name].dropna()), frame):
            text = frame[name] = frame[name].str.strip().replace("", None)
            cells = self._cells[name] = text.mask(text.isin(MISSING)).dropna().str.replace("−", "-")
            self._marks[name] = [mark for mark in ".," if cells.str.fullmatch(_grammar(mark)).all()]
        self.marks_shown = {marks[0] for marks in self._marks.values() if len(marks) == 1}
        """The decimal marks that some column cannot be read without."""
        if self._cells and (frame.select_dtypes("float") % 1 > 0).any(axis=None):
            self.marks_shown.add(usual_mark)

    def as_numbers(self) -> pd.DataFrame:
        """The frame, with those columns converted."""
        for name, cells in self._cells.items():
            if marks := self._marks[name]:
                mark = marks[0] if len(marks) == 1 else self._mark_of_the_file(cells)
                plain = cells.str.replace(f"[{OTHER_MARK[mark]}{_SPACERS}]", "", regex=True)
                self._frame[name] = plain.str.replace(",", ".").astype("float64")
            elif cells.isin(_TRUTHS).all():
                self._frame[name] = cells.map(_TRUTHS)
        return self._frame

    def _mark_of_the_file(self, cells: pd.Series) -> str:
        """For a column of numbers such as 1,234, which the other columns have to settle."""
        if len(self.marks_shown) == 1:
            return min(self.marks_shown)
        other = OTHER_MARK[self._usual]
        if len(doubtful := cells[cells.str.contains(other, regex=False)]):
            raise UsageError(
                f"in {quoted(doubtful.iloc[0])}, {other!r} may mark decimals or thousands; save it "
                "with commas between columns, decimal points and no thousands separators"
            )
        return self._usual
