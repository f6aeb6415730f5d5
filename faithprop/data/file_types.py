"""A file loses its columns' types. The model says what they were, where it knows."""

from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from faithprop.data import columns
from faithprop.data.columns import Table
from faithprop.data.refusals import outputs_on
from faithprop.errors import UsageError
from faithprop.models import Model
from faithprop.models.wrappers.stand_in import agree

_CODE = r"[-+]?0\d+"
_WHOLE = r"-?(0|[1-9]\d*)(\.0)?"
_UTC_OFFSET = r"(Z|[-+][\d:]+)$"
_TRIED_ROWS = 2_000


def retyped(model: Model, table: Table, declared: list[int]) -> Table:
    """A table from a file, with text where the model has text: 01067 may be a postcode."""
    path, known = columns.origin(table), model.categories
    if not isinstance(path, Path) or not model.takes_text:
        return table
    doubtful = [] if model.has_trees and not model.is_pipeline else _maybe_text(table)
    if not known and not doubtful:
        return table
    names, written = columns.header(table) or [], columns.as_written(table)
    is_csv, table = written is not None, table.copy(deep=False)
    written = columns.selected(written, names, str(path)) if is_csv else table
    for at, levels in known.items():
        column, text = table.iloc[:, at], written.iloc[:, at]
        if levels:
            table.isetitem(at, _as_known(column, text, levels, is_csv))
        elif is_csv and not text.dropna().str.strip().str.fullmatch(_WHOLE).all():
            table.isetitem(at, text.str.strip())
    for at in doubtful if is_csv else ():
        text = written.iloc[:, at].str.strip()
        zoned = at not in known and getattr(table.dtypes.iloc[at], "tz", None) is not None
        numeric = table.dtypes.iloc[at].kind in "iuf"
        changed = text.str.fullmatch(_CODE, na=False) if numeric else text.notna()
        if at not in known and changed.any():
            other = columns.with_column(table, at, text)
            if _is_text(model, table[changed], other[changed], names[at], at in declared):
                table, zoned = other, False
        table = _in_local_time(model, table, at, text) if zoned else table
    return table


def _in_local_time(model: Model, table: Table, at: int, text: Any) -> Table:
    """Arrow turns 09:00+02:00 into 07:00 UTC, and an offset does not name its time zone."""
    import pandas as pd

    def in_the_zone(part: Table, written: str) -> Table:
        times = part.iloc[:, at].dt.tz_convert(pd.Timestamp(written).tz)
        return columns.with_column(part, at, times)

    groups = [rows for _, rows in text.groupby(text.str.extract(_UTC_OFFSET, expand=False))]
    if len(groups) == 1:
        return in_the_zone(table, groups[0].iloc[0])
    for cells in groups:
        part = table.loc[cells.index]
        part = part.dropna() if outputs_on(model, part) is None else part
        as_utc, local = (
            outputs_on(model, each) for each in (part, in_the_zone(part, cells.iloc[0]))
        )
        if local is not None and (as_utc is None or not agree(as_utc, local)):
            raise UsageError(
                f"column {table.columns[at]!r} has times with several UTC offsets, and the model's "
                "outputs depend on whether it gets them in UTC or in local time. Save the data as "
                "Parquet, which keeps the time zone, or pass the DataFrame itself"
            )
    return table


def _maybe_text(table: Table) -> list[int]:
    """Whole numbers and dates."""
    from pandas.api.types import infer_dtype

    return [
        at
        for at, (_, column) in enumerate(table.items())
        if infer_dtype(column) in ("integer", "date", "time", "datetime64")
        or (column.dtype.kind == "f" and not (column % 1 > 0).any())
    ]


def _is_text(model: Model, parsed: Table, written: Table, name: str, declared: bool) -> bool:
    """Whether a model that keeps no levels wants a column as it is written."""
    as_parsed, as_text = (
        outputs_on(model, table.dropna()[:_TRIED_ROWS]) for table in (parsed, written)
    )
    if as_text is None or as_parsed is None:
        return as_text is not None
    if not declared and not agree(as_parsed, as_text):
        raise UsageError(
            f"column {name!r} may be text, or numbers or dates, and the model's outputs depend on "
            "which. Pass it with --categorical to keep it as written, or save the data as Parquet"
        )
    return declared


def _tidied(cell: object) -> str:
    """Without padding, and with accents composed, as not every program saves them."""
    return normalize("NFC", str(cell).strip())


def _as_known(column: Any, text: Any, levels: Sequence[Any], is_csv: bool) -> Any:
    """The cells as the levels that equal them, or are written like them."""
    import pandas as pd

    blanks = [level for level in levels if pd.isna(level) or (is_csv and str(level) == "")]
    if len(blanks) > 1 and text.isna().any():
        raise UsageError(
            f"the model tells {' from '.join(map(repr, blanks))} in column {column.name!r}, and a "
            "file does not. Pass the DataFrame itself"
        )
    blank = blanks[0] if blanks else np.nan
    present = [level for level in levels if not pd.isna(level)]
    words = all(isinstance(level, str) for level in present)
    spelt = {spell(level): level for spell in (_tidied, str) for level in present}
    spelt |= {level: level for level in present}
    parsed, (codes, found) = column.astype(object).to_numpy(), text.factorize()
    first, cells = np.unique(codes, return_index=True)[1][int(codes.min() < 0) :], []
    for cell, value in zip(found, parsed[first], strict=True):
        # A spelling such as NA is a missing value, unless it is a level.
        unknown = blank if pd.isna(value) else str(cell).strip() if words and is_csv else value
        keys = (str(cell), _tidied(cell) if is_csv else unknown, unknown)
        cells.append(next((spelt[key] for key in keys if key in spelt), unknown))
    strays = [cell for cell in cells if not pd.isna(cell) and cell not in spelt]
    lost = 0 < len(cells) == len(strays)
    plain = all(isinstance(level, str | Real | np.bool_) for level in present)
    if not plain and (lost or any(isinstance(cell, str) for cell in strays)):
        raise UsageError(
            f"the model knows column {column.name!r} as {type(present[0]).__name__}, which the "
            "file has not kept. Pass the DataFrame itself"
        )
    if lost or (hasattr(column, "cat") and blank is not None):
        return column  # The levels may be of something that the pipeline makes of this column.
    known = pd.Series(np.fromiter([*cells, blank], object)[codes], column.index, dtype=object)
    typed = blank is not None and (words or all(isinstance(each, np.generic) for each in present))
    return known.infer_objects() if typed else known
