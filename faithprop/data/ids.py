"""The column that names the rows, and joins scores to them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from faithprop.arrays import Ints
from faithprop.data import columns
from faithprop.data.columns import Table
from faithprop.errors import UsageError, quoted, unknown
from faithprop.words import listed

_LISTED = 20


def with_id_as_a_column(table: Table, name: str) -> Table:
    in_the_index = hasattr(table, "iloc") and name in table.index.names
    return table.reset_index(name, drop=name in table.columns) if in_the_index else table


def without_id(scores: Table, name: str | None) -> Table:
    found = columns.matches([name], columns.header(scores) or ()).values() if name else ()
    return scores.drop(columns=scores.columns[[*found]]) if found else scores


def id_column(table: Table, name: str) -> Any:
    """None if the table has none. In a CSV file, 007 is no number."""
    if not (found := columns.matches([name], columns.header(table) or ())):
        return None
    column = table.iloc[:, found[name]]
    if (text := columns.as_written(table)) is not None:
        written = text.iloc[:, found[name]].str.strip().rename(column.name)
        return column if written.tolist() == column.astype(str).tolist() else written
    return column.copy()  # A view could keep all of a batch alive.


@dataclass(frozen=True, eq=False)
class Ids:
    """Each row's own. They are the one part of the data that reports may always hold."""

    column: Any

    @classmethod
    def of(cls, column: Any, name: str, data: Table) -> Self:
        if column is None:
            header = columns.header(data) or ()
            raise UsageError(f"the data has no such id: {unknown('column', name, header)}")
        keys = _keys(column, "the data", as_text=column.dtype.kind not in "iu")
        _require_unique(_found(keys, keys), column, "the data")
        return cls(column)

    @property
    def name(self) -> str:
        return str(self.column.name).strip()

    def at(self, positions: Ints | list[int]) -> list[str]:
        return [str(cell) for cell in self.column.iloc[positions]]

    def listed(self, positions: Ints | list[int]) -> str:
        """As in `loan A17, B3`."""
        return f"{self.name} {listed(self.at(positions[: _LISTED + 1]), _LISTED)}"

    def joined(self, scored: Any) -> tuple[Ints, Ints]:
        """The rows that have scores, in order, and where those stand among the `scored` ids."""
        if not len(scored):
            raise UsageError("the scores have no rows")
        as_text = not {self.column.dtype.kind, scored.dtype.kind} <= {*"iu"}
        ours = _keys(self.column, "the data", as_text=as_text)
        rows = _found(_keys(scored, "the scores", as_text=as_text), ours)
        if len(strays := np.flatnonzero(rows < 0)):
            more = f", nor {len(strays) - 1:,} more of theirs" if len(strays) > 1 else ""
            stray = quoted(str(scored.iloc[strays[0]]))
            raise UsageError(f"the scores have {self.name} = {stray}, and the data has not{more}")
        _require_unique(rows, scored, "the scores")
        partners = rows.argsort()
        return rows[partners], partners


def _keys(column: Any, source: str, *, as_text: bool) -> Any:
    import pyarrow as pa

    if (blank := column.isna().to_numpy()).any():
        raise UsageError(f"row {blank.argmax()} of {source} has no {column.name}")
    if not as_text:
        return pa.array(column).cast(pa.int64(), safe=False)
    # Beside a missing value somewhere else, pandas has made 7.0 of many a 7.
    return pa.array(column.astype(str).str.removesuffix(".0")).cast(pa.large_string())


def _found(keys: Any, among: Any) -> Ints:
    """Where each first stands, or -1."""
    from pyarrow import compute

    return np.asarray(compute.index_in(keys, among).fill_null(-1), dtype=np.int64)


def _require_unique(codes: Ints, column: Any, source: str) -> None:
    if len(repeated := np.flatnonzero(np.bincount(codes)[codes] > 1)):
        first, second = np.flatnonzero(codes == codes[repeated[0]])[:2]
        raise UsageError(
            f"rows {first} and {second} of {source} both have {column.name} = "
            f"{quoted(str(column.iloc[first]))}. An id names one row"
        )
