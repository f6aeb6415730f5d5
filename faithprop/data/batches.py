"""Data and scores that are too long to hold, read side by side a batch at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise, repeat
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from faithprop.arrays import Ints, frozen
from faithprop.data import columns, options, refusals
from faithprop.data.columns import Table
from faithprop.data.dataset import Dataset
from faithprop.data.file_types import retyped
from faithprop.errors import UsageError

if TYPE_CHECKING:
    from faithprop.data.tables.sources import Source

BATCH_CELLS = 2**20
# A sample is as long as a batch, and must be too long to be taken for the scores' background.
_FEWEST_ROWS, _MOST_ROWS = 2**13, 2**16


class Window(NamedTuple):
    """Where some rows stand in the data, and in the scores: ranges, unless ids join the two."""

    rows: Ints | range
    partners: Ints | range

    @classmethod
    def over(cls, table: Table) -> Self:
        return cls(range(len(table)), range(len(table)))

    def at(self, places: Ints) -> "Window":
        return Window(*(it.start + places if isinstance(it, range) else it[places] for it in self))


Run = Sequence[Window]
Mapper = Callable[[Callable[[Run], Iterable[Any]], Sequence[Run]], Iterator[Any]]
"""Yields all that a function yields for each run, in order, here or from workers."""


@dataclass(frozen=True)
class Stream:
    data: "Source"
    scores: "Source | Table | None"
    size: int
    """Rows in a batch."""

    @classmethod
    def of(cls, data: Table, given: Any) -> Self | None:
        """None if the data is short, or is in memory already, as all but a table of scores are."""
        source = _source(data)
        if source is None or len(source) <= 2 * _FEWEST_ROWS:
            return None
        size = int(np.clip(BATCH_CELLS // head(source).shape[1], _FEWEST_ROWS, _MOST_ROWS))
        if len(source) <= 2 * size:
            return None
        if callable(given):
            return cls(source, None, size)
        if not (scores := _source(given)):
            scores = columns.opened(given)
            is_table = hasattr(scores, "iloc") or isinstance(scores, np.ndarray)
            if not is_table or scores.ndim != 2 or not len(scores):
                return None
        return cls(source, scores, size)

    def runs(self, whole: Window) -> list[Run]:
        """Batches of even length. Those that begin in one part of the data are read together."""
        count = -(-len(whole.rows) // self.size)
        least, longer = divmod(len(whole.rows), count)
        edges = pairwise(at * least + min(at, longer) for at in range(count + 1))
        windows = (Window(whole.rows[a:b], whole.partners[a:b]) for a, b in edges)
        return [[*run] for _, run in groupby(windows, lambda w: self.data.part_of(w.rows[0]))]

    def read(self, run: Run) -> Iterator[tuple[Table, Table]]:
        """Each batch of the data, with its scores if there are any."""
        data = _batches(self.data, [window.rows for window in run])
        if self.scores is None:
            return zip(data, repeat(None))
        return zip(data, _batches(self.scores, [window.partners for window in run]), strict=True)

    def scan(
        self, function: Callable[[Table], Any], whole: Window, mapper: Mapper
    ) -> Iterator[Any]:
        """What the function makes of each batch of the data."""
        alone = replace(self, scores=None)
        return mapper(lambda run: (function(t) for t, _ in alone.read(run)), self.runs(whole))


def _source(table: Table) -> "Source | None":
    """The table as one that can be read in batches, if it is neither in memory nor CSV."""
    is_file = isinstance(table, str | PathLike)
    if not (is_file or columns.is_lazy_polars(table) or columns.is_dasks(table)):
        return None
    from faithprop.data.tables import sources

    if is_file:
        return sources.Parquet(Path(table)) if sources.is_parquet(Path(table)) else None
    return sources.Dask(table) if columns.is_dasks(table) else sources.LazyPolars(table)


def in_memory(table: "Source | Table") -> bool:
    return hasattr(table, "ndim")


def _batches(table: "Source | Table", wanted: Sequence[Ints | range]) -> Iterator[Table]:
    """For each of the positions, those rows as `opened` would give them."""
    if in_memory(table):
        yield from (columns.rows_of(table, _array(rows)) for rows in wanted)
        return
    parts = table.batches(np.sort(_array(rows)) for rows in wanted)
    for rows, part in zip(map(_array, wanted), parts, strict=True):
        frame = columns.opened(part)
        frame = columns.marked(frame, table.path or columns.origin(frame), np.sort(rows))
        in_order = (np.diff(rows) > 0).all()
        yield frame if in_order else columns.rows_of(frame, rows.argsort().argsort())


def _array(rows: Ints | range) -> Ints:
    return np.arange(rows.start, rows.stop) if isinstance(rows, range) else rows


def head(table: "Source | Table") -> Table:
    return next(_batches(table, [range(min(len(table), 1024))]))


def recoded(dataset: Dataset, table: Table, offset: Any) -> Dataset:
    """The dataset with the rows of `table`, of which it was loaded from a sample."""
    model, domain = dataset.model, dataset.domain
    offset = options.offset_of(offset, table)
    table = columns.selected(table, domain.names, "the data")
    table = model.as_fitted(retyped(model, table, []))
    rows = columns.values(domain.coded(table), "the data", len(domain.names))
    for column in domain.levels:
        if (np.isnan(rows[:, column]) & table.iloc[:, column].notna().to_numpy()).any():
            raise UsageError(
                f"column {domain.names[column]!r} cannot be handed to the model in batches. Give "
                "it a type of text or floats, or pass the data as a pandas DataFrame"
            )
    usable = refusals.answerable(model, rows)
    return replace(
        dataset,
        rows=rows if usable.all() else frozen(rows[usable]),
        positions=np.flatnonzero(usable),
        missing=np.flatnonzero(~usable),
        offset=None if offset is None else offset[usable],
    )
