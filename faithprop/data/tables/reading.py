"""Reading a CSV or Parquet file whole. Arrow parses it, and what is ambiguous is refused."""

import csv
import re
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from faithprop.data.tables.cells import MISSING, OTHER_MARK, TextColumns, is_number
from faithprop.data.tables.sources import Parquet, checked_names, from_arrow, is_parquet, reading
from faithprop.errors import UsageError, quoted

MAX_FILE_BYTES = 4 * 2**30

_TOTALS = re.compile(r"\s*((grand )?totals?|sum|average):?\s*", re.IGNORECASE)
_TEXT_FILES = (".csv", ".tsv", ".txt")
_SEPARATORS = ",;\t|"
_BLANK = _SEPARATORS + ' \r\n"'
_SAMPLE_ROWS = 50  # enough for the table to outweigh the notes above it


def read_table(path: Path) -> pd.DataFrame:
    """The file or folder as a frame with unique text names and the index 0..n-1."""
    if is_parquet(path):
        source = Parquet(path)
        with reading(path):
            # Repeated values take almost no room in the file, but eight bytes each in memory.
            _check_size(8 * len(source) * len(source.schema))
        frame = source.whole()
    elif path.suffix.lower() in _TEXT_FILES:
        with reading(path):
            _check_size(path.stat().st_size)
            frame = _read_csv(path)
    else:
        known = ", ".join([*_TEXT_FILES, ".parquet"])
        raise UsageError(f"{path}: unknown file type; save it as one of {known}")
    if frame.empty:
        raise UsageError(f"{path} has no rows of data")
    return frame


def read_as_written(path: Path) -> pd.DataFrame:
    """The rows that `read_table` has found in a CSV file, with every cell as text."""
    return _parsed(path, _header(path), ".", pa.string())


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise UsageError(f"it exceeds the limit of {MAX_FILE_BYTES:,} bytes; take a sample")


class _Header(NamedTuple):
    names: list[str]
    separator: str
    last_line: int
    """Counted from 1. A quoted name may span several lines."""
    titled: bool
    rows_alike: int
    """How many of the sampled rows from here on are as long as it."""


def _header(path: Path) -> _Header:
    """The separator is the one declared by `sep=`, or else the one that gives even rows."""
    with path.open(encoding="utf-8-sig") as file:
        declared = re.fullmatch(r'"?sep=(.)"?\1*\n', file.readline(), re.IGNORECASE)
    candidates = []
    for separator in declared[1] if declared else _SEPARATORS:
        # Under a wrong separator a wide row is one field, and longer than `csv` allows.
        with suppress(csv.Error):
            candidates.append(_header_under(path, separator, below=int(bool(declared))))
    if not candidates:
        raise UsageError("a cell near the top has no end; look for a quote that is not closed")
    return max(candidates, key=lambda it: (len(it.names) > 1, it.rows_alike, len(it.names)))


def _header_under(path: Path, separator: str, below: int) -> _Header:
    """The first row that reaches as far to the right as the bulk of the table does."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
        filled = ((reader.line_num, row) for row in islice(reader, below, None) if _reach(row))
        sample = list(islice(filled, _SAMPLE_ROWS))
    if not sample:
        raise UsageError("it is empty")
    reaches = [_reach(row) for _, row in sample]
    usual = max(reaches, key=lambda reach: reach * reaches.count(reach))
    first = next(index for index, reach in enumerate(reaches) if reach >= usual)
    line, names = sample[first]
    alike = takewhile(lambda numbered: len(numbered[1]) == len(names), sample[first:])
    return _Header(names, separator, line, first > 0, len(list(alike)))


def _reach(row: list[str]) -> int:
    return max((at for at, cell in enumerate(row, start=1) if cell.strip(_BLANK)), default=0)


def _read_csv(path: Path) -> pd.DataFrame:
    header = _header(path)
    numeric = [is_number(name.strip()) or name in MISSING for name in header.names]
    # Below a title, one number is enough to suspect a row of data below a header that is too short.
    if all(numeric[:-1] or numeric) or (header.titled and any(numeric)):
        raise UsageError(
            f"line {header.last_line} holds numbers; add a header row that names every column"
        )
    # Spreadsheets separate with semicolons where the comma is the decimal mark.
    mark = "," if header.separator == ";" else "."
    text = TextColumns(_parsed(path, header, mark), mark)
    if OTHER_MARK[mark] in text.marks_shown:
        # Then 1.234 may have been misread. Under a mark that no number has, it stays text.
        text = TextColumns(_parsed(path, header, "~"), mark)
    return text.as_numbers()


def _parsed(
    path: Path, header: _Header, decimal_mark: str, dtype: pa.DataType | None = None
) -> pd.DataFrame:
    names = checked_names(header.names)
    table = arrow_csv.read_csv(
        path,
        arrow_csv.ReadOptions(skip_rows=header.last_line, column_names=names, block_size=2**23),
        arrow_csv.ParseOptions(
            delimiter=header.separator,
            newlines_in_values=True,
            invalid_row_handler=lambda row: "error" if row.text.strip(_BLANK) else "skip",
        ),
        arrow_csv.ConvertOptions(
            null_values=[""],
            strings_can_be_null=True,
            decimal_point=decimal_mark,
            column_types=dict.fromkeys(names, dtype) if dtype else None,
        ),
    )
    if pa.binary() in table.schema.types:
        raise UnicodeError
    frame = _without_blanks(from_arrow(table))
    totals = [
        _TOTALS.fullmatch(str(cell)) is not None for cell in frame.iloc[-2:, :1].to_numpy().flat
    ]
    if totals == [False, True]:
        last = quoted(frame.iloc[-1, 0])
        raise UsageError(f"its last row, {last}, looks like a summary; remove it")
    return frame


def _without_blanks(frame: pd.DataFrame) -> pd.DataFrame:
    """Blank rows and unnamed blank columns go. An unnamed first column is a saved index."""
    filled = frame.notna()
    unnamed = frame.columns == ""
    if (unnamed & filled.any().to_numpy())[1:].any():
        raise UsageError("a column with values has no name; name it")
    kept = frame.loc[filled.any(axis=1) | (frame.shape[1] == 1), ~unnamed | filled.any().to_numpy()]
    return kept.rename(columns={"": "Unnamed: 0"}).reset_index(drop=True)
