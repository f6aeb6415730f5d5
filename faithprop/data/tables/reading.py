"""Reading a CSV or Parquet file. Arrow parses it, and what is ambiguous is refused."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from faithprop.data.tables.cells import is_number
from faithprop.data.tables.failures import reading
from faithprop.data.tables.header import BLANK, Header, find_header
from faithprop.data.tables.numbers import MISSING, OTHER_MARK, TextColumns
from faithprop.data.tables.sources import Parquet, with_index_as_data
from faithprop.errors import UsageError, quoted

MAX_FILE_BYTES = 4 * 2**30
MAX_COLUMNS = 10_000

_TOTALS = re.compile(r"\s*((grand )?totals?|sum|average):?\s*", re.IGNORECASE)
_TEXT_FILES = (".csv", ".tsv", ".txt")


def read_table(path: Path) -> pd.DataFrame:
    """The file or folder as a frame with unique text names and the index 0..n-1."""
    if is_parquet(path):
        source = parquet_source(path)
        with reading(path):
            # Repeated values take almost no room in the file, but eight bytes each in memory.
            _check_size(8 * len(source) * len(source.schema))
        frame = from_parquet(source.whole())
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
    return _parsed(path, find_header(path), ".", pa.string())


def from_arrow(table: pa.Table) -> pd.DataFrame:
    """Beside a missing value, pandas makes floats of integers, even if that rounds them."""
    frame = table.to_pandas(split_blocks=True)
    for at, name in enumerate(frame.columns):
        rounded = frame.dtypes.iloc[at].kind == "f" and frame.iloc[:, at].abs().max() >= 2**53
        if rounded and pa.types.is_integer((column := table[str(name)]).type):
            frame.isetitem(at, pd.arrays.ArrowExtensionArray(column))
    return frame


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise UsageError(f"it exceeds the limit of {MAX_FILE_BYTES:,} bytes; take a sample")


def _checked_names(padded: Sequence[object]) -> list[str]:
    names = [str(name).strip() for name in padded]
    if len(names) > MAX_COLUMNS:
        raise UsageError(f"it exceeds the limit of {MAX_COLUMNS:,} columns; keep only the features")
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise UsageError(f"{count} columns are named {name!r}; give each its own name")
    return names


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet" or path.is_dir()


def parquet_source(path: Path) -> Parquet:
    with reading(path):
        path.stat()  # Arrow would not say what is wrong with a path that leads nowhere.
        source = Parquet(path)
        _checked_names(source.schema.names)
    return source


def from_parquet(table: pa.Table) -> pd.DataFrame:
    frame = with_index_as_data(from_arrow(table))
    return frame.set_axis(_checked_names(frame.columns), axis=1)


def _read_csv(path: Path) -> pd.DataFrame:
    header = find_header(path)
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
    path: Path, header: Header, decimal_mark: str, dtype: pa.DataType | None = None
) -> pd.DataFrame:
    names = _checked_names(header.names)
    table = arrow_csv.read_csv(
        path,
        arrow_csv.ReadOptions(skip_rows=header.last_line, column_names=names, block_size=2**23),
        arrow_csv.ParseOptions(
            delimiter=header.separator,
            newlines_in_values=True,
            invalid_row_handler=lambda row: "error" if row.text.strip(BLANK) else "skip",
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
