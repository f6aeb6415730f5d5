"""Finding a CSV file's header row and separator, below any title."""

import csv
import re
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from faithprop.errors import UsageError

SEPARATORS = ",;\t|"
BLANK = SEPARATORS + ' \r\n"'
# Enough rows for the table to outweigh the notes above it.
_SAMPLE_ROWS = 50


class Header(NamedTuple):
    names: list[str]
    separator: str
    last_line: int
    """Counted from 1. A quoted name may span several lines."""
    titled: bool
    rows_alike: int
    """How many of the sampled rows from here on are as long as it."""


def find_header(path: Path) -> Header:
    """The separator is the one declared by `sep=`, or else the one that gives even rows."""
    with path.open(encoding="utf-8-sig") as file:
        declared = re.fullmatch(r'"?sep=(.)"?\1*\n', file.readline(), re.IGNORECASE)
    candidates = []
    for separator in declared[1] if declared else SEPARATORS:
        # Under a wrong separator a wide row is one field, and longer than `csv` allows.
        with suppress(csv.Error):
            candidates.append(_header_under(path, separator, below=int(bool(declared))))
    if not candidates:
        raise UsageError("a cell near the top has no end; look for a quote that is not closed")
    return max(candidates, key=lambda it: (len(it.names) > 1, it.rows_alike, len(it.names)))


def _header_under(path: Path, separator: str, below: int) -> Header:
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
    return Header(names, separator, line, first > 0, len(list(alike)))


def _reach(row: list[str]) -> int:
    return max((at for at, cell in enumerate(row, start=1) if cell.strip(BLANK)), default=0)
