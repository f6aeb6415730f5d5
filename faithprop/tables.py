"""Tables in and out. A file gives the frame that its author meant, or an error that says why not.

Arrow splits a CSV file into text cells and this module gives each column its type, because a
parser's own guesses are where silent misreads come from.
"""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
import pyarrow.parquet as parquet

from faithprop.arrays import Floats, Ints
from faithprop.errors import UsageError

MAX_FILE_BYTES = 4 * 2**30
MAX_COLUMNS = 10_000

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
_PARQUET_SUFFIXES = (".parquet", ".pq")
# The comma comes last: it also occurs inside the numbers and names of the other layouts.
_SEPARATORS = "\t;|,"
_SAMPLE_LINES = 100
_SAMPLE_CHARACTERS = 2**22
_TOTALS = r"(?i:(grand )?totals?|sum|average|mean):?"
_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None")

_PLAIN = r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+−]?\d+)?|[-+−]?(?i:inf|infinity)"
_GROUPED = "[-+−]?[1-9]\\d{0,2}([.,'’ \u00a0\u202f]\\d{3})+([.,]\\d+)?"
_NUMBER = f"{_PLAIN}|{_GROUPED}"
_DECIMAL_OR_THOUSANDS = r"[-+−]?[1-9]\d{0,2}[.,]\d{3}"


def read_table(path: Path) -> pd.DataFrame:
    """A CSV or Parquet file as a frame with unique text names and the index 0..n-1."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    try:
        if path.is_dir():
            raise UsageError(f"{path} is a folder; name one CSV or Parquet file")
        _check_size(path, path.stat().st_size)
        if suffix in _PARQUET_SUFFIXES:
            frame = _read_parquet(path)
        elif suffix in _TEXT_SUFFIXES:
            frame = _read_csv(path)
        else:
            known = ", ".join(_TEXT_SUFFIXES + _PARQUET_SUFFIXES)
            raise UsageError(f"{path}: unknown file type; save it as one of {known}")
    except FileNotFoundError:
        raise UsageError(f"{path}: no such file") from None
    except UnicodeDecodeError:
        raise _not_utf8(path) from None
    except (OSError, EOFError, zlib.error, csv.Error, pa.ArrowException) as error:
        if "invalid UTF8" in str(error):
            raise _not_utf8(path) from None
        raise UsageError(f"{path} cannot be read: {error}") from error
    if frame.empty:
        raise UsageError(f"{path} has no rows of data")
    return frame


def numeric_values(frame: pd.DataFrame, source: str) -> Floats:
    """`frame` as C-ordered float64, with booleans as 0 and 1 and missing values as NaN."""
    values = np.empty(frame.shape, dtype=np.float64)
    for position, (name, column) in enumerate(frame.items()):
        if column.dtype.kind not in "biuf":
            column = column.astype(object)
            _check_numeric(column, f"{source}: column {name!r}")
        values[:, position] = column.to_numpy(dtype=np.float64, na_value=np.nan)
    return values


def check_writable(path: Path) -> None:
    if path.suffix.lower() not in (".csv", *_PARQUET_SUFFIXES):
        raise UsageError(f"{path}: unknown file type; end the name with .csv or .parquet")
    if not path.parent.is_dir():
        raise UsageError(f"{path}: the folder {path.parent} does not exist; create it first")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Save `frame` without its index. In CSV, text that looks like a formula gets a leading '."""
    check_writable(path)
    try:
        if path.suffix.lower() in _PARQUET_SUFFIXES:
            frame.rename(columns=str).to_parquet(path, index=False)
            return
        inert = frame.rename(columns=_inert)
        for position, (_, column) in enumerate(frame.items()):
            if column.dtype.kind not in "biuf":
                inert.isetitem(position, np.array([_inert(cell) for cell in column], dtype=object))
        # With CRLF as the line end, a cell that holds either character is quoted.
        inert.to_csv(path, index=False, lineterminator="\r\n")
    except (OSError, ValueError, pa.ArrowException) as error:
        raise UsageError(f"{path} cannot be written: {error}") from error


def _inert(cell: object) -> object:
    if isinstance(cell, Real) or cell is None or cell is pd.NA or cell is pd.NaT:
        return cell
    text = str(cell)
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    is_negative_number = re.fullmatch(r"-\d+(\.\d+)?([eE][-+]?\d+)?", text)
    return f"'{text}" if is_formula and not is_negative_number else text


def _check_numeric(column: pd.Series, where: str) -> None:
    offenders = (
        (row, cell)
        for row, (cell, missing) in enumerate(zip(column, column.isna(), strict=True))
        if not missing and not isinstance(cell, Real | Decimal | np.bool_)
    )
    if first := next(offenders, None):
        # One stray word makes a whole column text, and that word is the cell to point at.
        if _is_number(str(first[1])):
            first = next((found for found in offenders if not _is_number(str(found[1]))), first)
        row, cell = first
        raise UsageError(
            f"{where} is not numeric: row {row} (counting from 0) holds {cell!r}; "
            "leave the column out with --drop, or encode it as numbers"
        )


def _is_number(text: str) -> bool:
    return re.fullmatch(_NUMBER, text, re.ASCII) is not None


def _not_utf8(path: Path) -> UsageError:
    return UsageError(f"{path} is not UTF-8 text; save it as UTF-8 (in Excel, 'CSV UTF-8')")


def _check_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise UsageError(
            f"{path} holds more than the limit of {MAX_FILE_BYTES:,} bytes; "
            "split it or take a sample of its rows"
        )


def _check_width(path: Path, width: int) -> None:
    if width > MAX_COLUMNS:
        raise UsageError(
            f"{path} has more than the limit of {MAX_COLUMNS:,} columns; keep only the features"
        )


def _check_unique(path: Path, names: Sequence[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise UsageError(f"{path}: {count} columns are named {name!r}; give each its own name")


def _read_parquet(path: Path) -> pd.DataFrame:
    with parquet.ParquetFile(path) as file:
        layout = file.metadata
        _check_width(path, layout.num_columns)
        stored = sum(layout.row_group(i).total_byte_size for i in range(layout.num_row_groups))
        # Repeated values take almost no room in the file, but eight bytes each in memory.
        _check_size(path, max(stored, 8 * layout.num_rows * layout.num_columns))
        _check_unique(path, file.schema_arrow.names)
        frame = file.read().to_pandas()
    # A named index holds data, such as ids. An unnamed one only numbers the rows.
    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    frame.columns = [str(name).strip() for name in frame.columns]
    _check_unique(path, frame.columns)
    return frame


@dataclass(frozen=True)
class _Header:
    separator: str
    names: list[str]
    line: int
    width: int  # of a row of data, which trailing separators can make differ from the header's


@dataclass(frozen=True)
class _Column:
    path: Path
    name: str
    cells: pa.ChunkedArray
    lines: Ints

    def first(self, flags: pa.ChunkedArray) -> str | None:
        """Words for the first flagged cell, if there is one."""
        row = pc.index(flags, True).as_py()
        if row < 0:
            return None
        return f"{self.cells[row].as_py()!r} (line {self.lines[row]}, column {self.name!r})"


def _read_csv(path: Path) -> pd.DataFrame:
    if _is_compressed(path):
        with gzip.open(path) as unpacked:
            _check_size(path, unpacked.seek(MAX_FILE_BYTES + 1))
    header = _read_header(path)
    columns = _read_columns(path, header)
    _check_no_totals(columns[0])
    marks = _DecimalMarks(path, header.separator)
    typed = {}
    while columns:  # Popping frees each column's text as soon as its numbers exist.
        column = columns.pop(0)
        typed[column.name] = _typed(column, marks)
        pa.default_memory_pool().release_unused()
    marks.check()
    frame = pd.DataFrame(typed, copy=False)
    numeric = [name for name in frame if frame[name].dtype.kind in "if" and name not in _MISSING]
    if numeric and all(map(_is_number, numeric)):
        raise _no_header(path, header.line, numeric[0])
    return frame


def _is_compressed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _open_text(path: Path) -> TextIO:
    if _is_compressed(path):
        return gzip.open(path, "rt", encoding="utf-8-sig", newline="")
    return path.open(encoding="utf-8-sig", newline="")


def _is_blank(line: str) -> bool:
    return re.fullmatch(r'[\s,;|"]*', line) is not None


def _no_header(path: Path, line: int, value: str) -> UsageError:
    return UsageError(
        f"{path}: line {line} has the number {value!r} where a column name belongs; "
        "add a header row, or put a letter in each name"
    )


def _read_header(path: Path) -> _Header:
    with _open_text(path) as file:
        head = file.read(_SAMPLE_CHARACTERS)
    if "\0" in head:
        raise _not_utf8(path)
    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n|$)", head)
    start = next((i for i, line in enumerate(lines) if not _is_blank(line)), None)
    if start is None:
        raise UsageError(f"{path} is empty; it needs a header row and rows of data")

    def layout(separator: str) -> _Header:
        rows = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
        names = [name.strip() for name in next(rows)]
        line = start + rows.line_num
        widths: Counter[int] = Counter()
        with suppress(csv.Error):  # The sample only votes; the full read reports the faults.
            widths.update(len(row) for row in islice(rows, _SAMPLE_LINES) if "".join(row).strip())
        width = max(widths, key=widths.__getitem__, default=len(names))
        # Rows may differ from the header only by columns that have no name.
        named = max((i + 1 for i, name in enumerate(names) if name), default=0)
        return _Header(separator, names, line, width if width >= named else len(names))

    layouts = []
    for separator in _SEPARATORS:
        # Under the wrong separator, a wide header is one cell that is too long to parse.
        with suppress(csv.Error):
            layouts.append(layout(separator))
    if not layouts:
        raise UsageError(f"{path}: line {start + 1} is no header row; check its quotes")
    body = next((line for line in lines[layouts[0].line :] if not _is_blank(line)), "")
    header = max(
        layouts,
        key=lambda h: (len(h.names) > 1 and h.separator in body, len(h.names) > 1, h.width > 1),
    )
    _check_width(path, max(header.width, len(header.names)))
    names = [name for name in header.names if name]
    if names and all(map(_is_number, names)):
        raise _no_header(path, header.line, names[0])
    _check_unique(path, names)
    if len(header.names) == 1 and len(body.split()) > 1 and all(map(_is_number, body.split())):
        raise UsageError(
            f"{path}: {body.strip()!r} has spaces between its numbers; "
            "separate columns with commas, and write numbers without thousands separators"
        )
    return header


def _read_cells(path: Path, header: _Header) -> tuple[list[pa.ChunkedArray], Ints]:
    """The text under the header, by column, and the line of each row."""
    skipped: list[int] = []
    ragged: list[Any] = []

    def on_wrong_width(row: Any) -> str:
        if _is_blank(row.text):
            skipped.append(row.number)
            return "skip"
        ragged.append(row)
        return "error"

    keys = [str(position) for position in range(header.width)]
    try:
        with pa.input_stream(path, compression="gzip" if _is_compressed(path) else None) as stream:
            table = arrow_csv.read_csv(
                stream,
                # Arrow knows the number of a bad row only on one thread.
                arrow_csv.ReadOptions(
                    column_names=keys, skip_rows=header.line, use_threads=False, block_size=2**23
                ),
                arrow_csv.ParseOptions(
                    delimiter=header.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=on_wrong_width,
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
            )
    except pa.ArrowInvalid as error:
        if "Could not skip initial" in str(error):
            raise UsageError(f"{path} has no rows of data") from None
        if ragged or "straddl" in str(error):
            _check_quotes(path, header.separator)
        if not ragged:
            raise
        row = ragged[0]
        raise UsageError(
            f"{path}: line {row.number} has {row.actual_columns} fields where {header.width} are "
            f"expected: {row.text[:60]!r}; remove titles and notes, give every row the same "
            f"columns, and quote values that contain {header.separator!r}"
        ) from None
    # A quote that is never closed swallows the rest of the file into the last cell.
    if len(table) and re.search("[\r\n]", table.columns[-1][-1].as_py()):
        _check_quotes(path, header.separator)
    lines = header.line + 1 + np.arange(len(table) + len(skipped))
    return table.columns, lines[~np.isin(lines, skipped)]


def _check_quotes(path: Path, separator: str) -> None:
    with _open_text(path) as file:
        rows = csv.reader(file, delimiter=separator, strict=True)
        line = 1
        try:
            for _ in rows:
                line = rows.line_num + 1
        except csv.Error:
            raise UsageError(
                f"{path}: line {line} has a quote that does not enclose a whole cell; "
                "close it or remove it"
            ) from None


def _read_columns(path: Path, header: _Header) -> list[_Column]:
    """The columns that have a name or a value, without padding and blank rows."""
    texts, lines = _read_cells(path, header)
    names = header.names + [""] * (header.width - len(header.names))
    filled = np.zeros(len(lines), dtype=bool)
    kept = []
    for position, name in enumerate(names[: header.width]):
        cells = _unpadded(texts.pop(0))
        has_text = pc.not_equal(cells, "")
        filled |= has_text.to_numpy()
        if name:
            kept.append((name, cells))
        elif (row := pc.index(has_text, True).as_py()) >= 0:
            if position > 0:
                raise UsageError(
                    f"{path}: line {header.line} gives no name to column {position + 1}, which "
                    f"holds {cells[row].as_py()!r} on line {lines[row]}; remove any title above "
                    "the header, name every column, and quote values that contain "
                    f"{header.separator!r}"
                )
            kept.append(("Unnamed: 0", cells))  # a saved index, under the name that pandas gives it
    _check_unique(path, [name for name, _ in kept])
    if not filled.any():
        raise UsageError(f"{path} has no rows of data")
    lines = lines[filled]
    if len(kept) == 1 and (gaps := np.setdiff1d(np.arange(header.line + 1, lines[-1]), lines)).size:
        raise UsageError(
            f"{path}: line {gaps[0]} is blank, which in a single column may be a missing value; "
            "remove the line, or write NA on it"
        )
    columns = []
    while kept:
        name, cells = kept.pop(0)
        columns.append(_Column(path, name, cells if filled.all() else cells.filter(filled), lines))
    return columns


def _unpadded(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    cells = pc.utf8_trim_whitespace(texts)
    if pc.any(pc.starts_with(cells, '"')).as_py():  # Arrow does not see quotes that follow a space.
        return pc.utf8_trim_whitespace(pc.replace_substring_regex(texts, r'^\s+"(.*)"\s*$', r"\1"))
    return cells


def _check_no_totals(labels: _Column) -> None:
    """A row of totals under the data would pass for one more example."""
    flags = _matches(labels.cells, _TOTALS)
    if pc.index(flags, True).as_py() == len(flags) - 1:
        raise UsageError(
            f"{labels.path}: {labels.first(flags)} looks like a summary of the rows above it; "
            "remove that row, or change its label if it is data"
        )


class _DecimalMarks:
    """What the numbers of a whole file show about its decimal mark."""

    def __init__(self, path: Path, separator: str) -> None:
        self.path = path
        # 1.234 is in doubt only where semicolons hint at a locale with decimal commas.
        self.doubtful = ".," if separator == ";" else ","
        self.examples: dict[str, str] = {}
        self.settled: set[str] = set()

    def note(self, column: _Column, mark: str) -> None:
        if mark in self.settled:
            return
        marked = pc.match_substring(column.cells, mark)
        if example := column.first(marked):
            self.examples.setdefault(mark, example)
            if mark not in self.doubtful or column.first(
                pc.and_not(marked, _matches(column.cells, _DECIMAL_OR_THOUSANDS))
            ):
                self.settled.add(mark)

    def check(self) -> None:
        fix = (
            "save the file with commas between columns, decimal points and no thousands separators"
        )
        if len(self.examples) > 1:
            point, comma = self.examples["."], self.examples[","]
            raise UsageError(f"{self.path}: {point} is ambiguous beside {comma}; {fix}")
        for mark in self.examples.keys() - self.settled:
            raise UsageError(
                f"{self.path}: {self.examples[mark]} is ambiguous, as {mark!r} may mark decimals "
                f"or thousands; {fix}"
            )


def _matches(cells: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    return pc.match_substring_regex(cells, f"^({pattern})$")


def _all_match(cells: pa.ChunkedArray, pattern: str) -> bool:
    return all(
        pc.all(_matches(part, pattern), min_count=0).as_py()
        for part in (cells[:_SAMPLE_LINES], cells)
    )


def _without(cells: pa.ChunkedArray, missing: Sequence[str]) -> pa.ChunkedArray:
    flags = pc.is_in(cells, pa.array(missing))
    return pc.if_else(flags, None, cells) if pc.any(flags).as_py() else cells


def _parse_numbers(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    try:
        # A cast that fails is slow, so the first rows go ahead.
        cells[:_SAMPLE_LINES].cast(pa.float64())
        floats = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    if _all_match(cells, r"[-+]?\d+"):
        with suppress(pa.ArrowInvalid):  # beyond int64
            return pc.utf8_ltrim(cells, "+").cast(pa.int64())
    return floats


def _typed(column: _Column, marks: _DecimalMarks) -> pd.Series:
    """Numbers or booleans if every cell is one or is missing, otherwise text."""
    present = _without(column.cells, _MISSING)
    numbers = _parse_numbers(present)
    if numbers is None and _all_match(present, _NUMBER):
        if grouped := column.first(pc.invert(_matches(present, _PLAIN))):
            raise UsageError(
                f"{column.path}: {grouped} has a thousands separator; save the numbers without it"
            )
        marks.note(column, ",")
        numbers = _parse_numbers(
            pc.replace_substring(pc.replace_substring(present, ",", "."), "−", "-")
        )
    if numbers is not None:
        marks.note(column, ".")
        return pd.Series(numbers.to_numpy(), copy=True)
    if _all_match(present, "(?i:true|false)"):
        flags = present.cast(pa.bool_()).to_pandas()
        return flags.astype("boolean") if present.null_count else flags
    # Among labels, NA and None are words like any other.
    return _without(column.cells, [""]).to_pandas()
