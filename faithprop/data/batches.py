"""Data and scores that are too long to hold, read side by side a batch at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, repeat
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from faithprop.arrays import Ints, frozen
from faithprop.data import columns, features, offsets
from faithprop.data.columns import Table
from faithprop.data.dataset import Dataset
from faithprop.data.file_types import retyped
from faithprop.errors import UsageError
from faithprop.settings import Settings

if TYPE_CHECKING:
    from faithprop.data.tables.sources import Source

BATCH_CELLS = 2**20
# A sample is as long as a batch, and must be too long to be taken for the scores' background.
_FEWEST_ROWS, _MOST_ROWS = 2**13, 2**16


class Window(NamedTuple):
    """Where a batch stands in the data, and in the scores."""

    rows: Ints
    partners: Ints


Run = Sequence[Window]
Mapper = Callable[[Callable[[Run], Iterable[Any]], Sequence[Run]], Iterator[Any]]
"""Yields all that a function yields for each run, in order, here or from workers."""


@dataclass(frozen=True)
class Stream:
    data: "Source"
    scores: "Source | None"
    size: int
    """Rows in a batch."""

    @classmethod
    def of(cls, data: Table, given: Any) -> Self | None:
        """None if the data is short, or is in memory already, as all but a table of scores are."""
        source = columns.source(data)
        if source is None or len(source) <= 2 * _FEWEST_ROWS:
            return None
        size = int(np.clip(BATCH_CELLS // head(source).shape[1], _FEWEST_ROWS, _MOST_ROWS))
        if len(source) <= 2 * size:
            return None
        if callable(given):
            return cls(source, None, size)
        if not (scores := columns.source(given)):
            from faithprop.data.tables.sources import InMemory

            given = columns.opened(given)
            is_table = hasattr(given, "iloc") or isinstance(given, np.ndarray)
            if not is_table or given.ndim != 2 or not len(given):
                return None
            scores = InMemory(given)
        return cls(source, scores, size)

    def runs(self, whole: Window) -> list[Run]:
        """Batches of even length. Those that begin in one part of the data are read together."""
        count = -(-len(whole.rows) // self.size)
        windows = map(Window, *(np.array_split(each, count) for each in whole))
        return [[*run] for _, run in groupby(windows, lambda w: self.data.part_of(w.rows[0]))]

    def read(self, run: Run) -> Iterator[tuple[Window, Table, Table]]:
        data = columns.batches(self.data, (window.rows for window in run))
        scores = self.scores and columns.batches(self.scores, (each.partners for each in run))
        return zip(run, data, scores or repeat(None), strict=False)


def head(source: "Source") -> Table:
    return next(columns.batches(source, [np.arange(min(len(source), 1024))]))


def recoded(dataset: Dataset, table: Table, settings: Settings) -> Dataset:
    """The dataset with the rows of `table`, which `settings` loaded a sample of."""
    model, domain = dataset.model, dataset.domain
    offset = offsets.resolved(settings.model_copy(update={"data": table})).offset
    table = columns.selected(table, domain.names, "the data")
    table = model.as_fitted(retyped(model, table, []))
    rows = columns.values(domain.coded(table), "the data", len(domain.names))
    for column in domain.levels:
        if (np.isnan(rows[:, column]) & table.iloc[:, column].notna().to_numpy()).any():
            raise UsageError(
                f"column {domain.names[column]!r} cannot be handed to the model in batches. Give "
                "it a type of text or floats, or pass the data as a pandas DataFrame"
            )
    usable = features.answerable(model, rows)
    return replace(
        dataset,
        rows=rows if usable.all() else frozen(rows[usable]),
        positions=np.flatnonzero(usable),
        missing=np.flatnonzero(~usable),
        offset=None if offset is None else offset[usable],
    )
