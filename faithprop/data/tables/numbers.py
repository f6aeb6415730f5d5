"""Numbers that arrive as text: padded, beside NA, grouped in thousands or with another mark."""

import pandas as pd

from faithprop.errors import UsageError, quoted

MISSING = ["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"]
_TRUTHS = {"True": True, "true": True, "TRUE": True, "False": False, "false": False, "FALSE": False}
OTHER_MARK = {".": ",", ",": "."}
_SPACERS = " \u00a0\u202f\u2009'’"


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
