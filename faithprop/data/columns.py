"""Lining up the columns of the data, the background and the scores with the model's features."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from faithprop.arrays import Floats, Ints
from faithprop.errors import UsageError, quoted, unknown
from faithprop.words import loosely

Table = Any
"""A frame of pandas, polars or Dask, an array, or the path of a CSV or Parquet file or folder.

For a network also a tensor, a mapping of arrays or tensors, or a .npy or .npz file.
"""
Column = str | int
"""A feature, by name or by position."""


@dataclass(frozen=True, eq=False)
class _Origin:
    """Travels in a frame's `attrs`, which pandas would otherwise copy at every step."""

    table: Table | None = None
    rows: Ints | None = None

    def __deepcopy__(self, memo: object) -> "_Origin":
        return self


def opened(table: Table) -> Table:
    """A file, one row of a frame or another library's frame as a pandas DataFrame.

    A tensor, a JAX array and NumPy's files become arrays.
    """
    if hasattr(table, "detach"):
        tensor = table.detach().cpu()
        return np.asarray(tensor.double() if tensor.is_floating_point() else tensor)
    if hasattr(table, "block_until_ready"):
        return np.asarray(table)
    if hasattr(table, "iloc") and table.ndim == 1:
        return table.to_frame().T.infer_objects()
    is_file = isinstance(table, str | PathLike)
    if is_file and Path(table).suffix.lower() in (".npy", ".npz"):
        return _arrays_in(Path(table))
    table = table.collect() if is_lazy_polars(table) else table
    is_frame = is_dasks(table) or (hasattr(table, "to_pandas") and hasattr(table, "columns"))
    if not (is_file or is_frame):
        return table
    from faithprop.data.tables import reading, sources

    if is_file:
        return marked(reading.read_table(Path(table)), Path(table))
    if is_dasks(table):
        return sources.with_index_as_data(table.compute())
    if type(table).__module__.startswith("polars") and not any(t.is_object() for t in table.dtypes):
        return marked(sources.from_arrow(table.to_arrow()), table)
    return table.to_pandas()


def marked(frame: Table, origin: Table | None, rows: Ints | None = None) -> Table:
    """The frame, which from now on knows its `origin` and its `row_numbers`."""
    frame.attrs[__name__] = _Origin(origin, rows)
    return frame


def origin(table: Table) -> Table | None:
    """The path or the polars frame that was `opened` to give this table."""
    return getattr(table, "attrs", {}).get(__name__, _Origin()).table


def row_numbers(table: Table) -> Ints:
    """Where the rows stand in the user's own table, of which these may be a few."""
    rows: Ints | None = getattr(table, "attrs", {}).get(__name__, _Origin()).rows
    return np.arange(len(table)) if rows is None or len(rows) != len(table) else rows


def rows_of(table: Table, rows: Ints) -> Table:
    """Some rows of a table that was `opened`, numbered anew."""
    if not hasattr(table, "iloc"):
        return table[rows]
    part, whole = table.iloc[rows].reset_index(drop=True), origin(table)
    numbers = table.attrs.get(__name__, _Origin()).rows
    whole = whole if isinstance(whole, Path | None) else whole[rows]
    return marked(part, whole, rows if numbers is None else numbers[rows])


def with_column(frame: Table, at: int, cells: Any) -> Table:
    frame = frame.copy(deep=False)
    frame.isetitem(at, cells)
    return frame


def as_written(table: Table) -> Table | None:
    """If the table comes from a CSV file: its rows there, with every cell as text."""
    if not isinstance(path := origin(table), Path):
        return None
    from faithprop.data.tables import reading, sources

    if sources.is_parquet(path):
        return None
    return reading.read_as_written(path).iloc[row_numbers(table)].reset_index(drop=True)


def _arrays_in(path: Path) -> Table:
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            return loaded if isinstance(loaded, np.ndarray) else dict(loaded)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror or error}") from error
    except (BadZipFile, EOFError, ValueError) as error:
        raise UsageError(f"{path} cannot be read as arrays of numbers: {quoted(error)}") from error


def is_lazy_polars(table: Table) -> bool:
    return hasattr(type(table), "collect_schema") and hasattr(type(table), "collect")


def is_dasks(table: Table) -> bool:
    return hasattr(type(table), "to_delayed") and hasattr(type(table), "columns")


def header(table: Table) -> list[str] | None:
    """The column names, if the table has any of its own."""
    columns = list(getattr(table, "columns", ()))
    if columns == list(range(len(columns))):
        return None
    names = [str(column).strip() for column in columns]
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise UsageError(f"two columns are named {repeated!r}")
    return names


def has_own_index(table: Table) -> bool:
    """Whether its index does more than count the rows."""
    import pandas as pd

    return not table.index.equals(pd.RangeIndex(len(table)))


def listed(columns: Column | Sequence[Column] | None) -> list[Column]:
    if columns is None:
        return []
    return [columns] if isinstance(columns, str | int | np.integer) else list(columns)


def matches(wanted: Sequence[str], own: Sequence[str]) -> dict[str, int]:
    """Where those of `wanted` stand that are in `own`: as spelt, or else under a like name."""
    positions = {name: index for index, name in enumerate(own)}
    found = {name: positions.pop(name) for name in wanted if name in positions}
    missing = {name: loosely(name) for name in wanted if name not in found}
    spare = {loosely(name): index for name, index in positions.items()}
    rivals = Counter([*missing.values(), *map(loosely, positions)])
    for name, key in missing.items():
        if key in spare:
            if rivals[key] > 2:
                alike = [each for each in (*missing, *positions) if loosely(each) == key]
                raise UsageError(
                    f"the column names {', '.join(map(repr, alike))} differ only in case or "
                    "spacing, so they cannot be paired; spell them exactly"
                )
            found[name] = spare[key]
    return found


def position(column: Column, names: Sequence[str]) -> int:
    if isinstance(column, int | np.integer) and 0 <= column < len(names):
        return int(column)
    if isinstance(column, str) and (found := matches([column.strip()], names)):
        return found[column.strip()]
    raise unknown("column", column, names)


def selected(table: Table, names: Sequence[str], source: str) -> Table:
    """The columns called `names`, in that order. A table without names is taken as it is."""
    own = header(table)
    if own is None or own == list(names):
        return table
    found = matches(names, own)
    if absent := [name for name in names if name not in found]:
        raise UsageError(
            f"{source} lacks a feature of the model: {unknown('column', absent[0], own)}"
        )
    return table.iloc[:, [found[name] for name in names]]


def values(table: Table, source: str, width: int | None) -> Floats:
    """The table as read-only float64 rows, with categories as codes and missing values as NaN."""
    if hasattr(table, "iloc") and table.ndim == 2:
        from faithprop.data.tables.cells import numeric_values

        table = numeric_values(table, source, row_numbers(table))
    try:
        rows = np.ascontiguousarray(table, dtype=np.float64).view()
    except (TypeError, ValueError) as error:
        own_type = f"give a DataFrame or an array, not a {type(table).__name__}"
        reason = quoted(error) if isinstance(table, np.ndarray | list | tuple) else own_type
        raise UsageError(f"{source} must be a dense table of numbers: {reason}") from error
    if rows.ndim != 2 or not rows.size:
        raise UsageError(f"{source} must have shape (rows, features), not {rows.shape}")
    if width is not None and rows.shape[1] != width:
        raise UsageError(
            f"{source} has {rows.shape[1]} columns, but the model takes {width} features. "
            "Leave out a label or id column with --drop."
        )
    rows.flags.writeable = False
    return rows
