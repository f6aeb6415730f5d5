"""A first pass over data that is too long to hold, for the rows that its sample must have."""

from collections.abc import Sequence, Set
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from faithprop.arrays import Flags, Ints
from faithprop.data import columns
from faithprop.data.batches import Mapper, Stream, Window
from faithprop.data.columns import Table
from faithprop.data.dataset import BACKGROUND_ROWS, spaced_indices


def survey(
    stream: Stream, whole: Window, names: Sequence[str], coded: Set[int], mapper: Mapper
) -> tuple[Ints, Ints]:
    """The places in `whole` of its background, and of the rare rows that a sample must have.

    A feature's levels, range and missing values are settled once, so all have to be in it.
    """
    import pandas as pd

    rare: list[Any] = []
    starts, counts, bits = [0], [], []
    for complete, found in stream.scan(partial(_surveyed, names, coded), whole, mapper):
        found = [cells.set_axis(cells.index + starts[-1]) for cells in found]
        both = map(pd.concat, zip(rare, found, strict=True)) if rare else found
        rare = [_rare(cells, coded=at in coded) for at, cells in enumerate(both)]
        starts.append(starts[-1] + len(complete))
        counts.append(complete.sum())
        bits.append(np.packbits(complete))
    needed, ends = np.concatenate([cells.index for cells in rare]), np.cumsum(counts)
    if ends[-1] < min(BACKGROUND_ROWS, len(whole.rows) / 2):
        return spaced_indices(len(whole.rows), BACKGROUND_ROWS), needed
    ranks = spaced_indices(ends[-1], BACKGROUND_ROWS)
    background = [
        starts[batch] + np.flatnonzero(np.unpackbits(bits[batch]))[rank - ends[batch]]
        for rank, batch in zip(ranks, ends.searchsorted(ranks, "right"), strict=True)
    ]
    return np.array(background), needed


def _surveyed(names: Sequence[str], coded: Set[int], table: Table) -> tuple[Flags, list[Any]]:
    """The rows with no missing or infinite value, and each feature's rare cells.

    The features in `coded` have levels, even if they are numbers.
    """
    from pandas.api.types import infer_dtype

    complete, rare = np.ones(len(table), dtype=bool), []
    for at, (_, column) in enumerate(columns.selected(table, names, "the data").items()):
        if column.dtype == object and at not in coded and infer_dtype(column) == "decimal":
            column = column.astype(float)
        complete &= column.notna().to_numpy()
        if column.dtype.kind == "f":
            complete &= ~np.isinf(column.to_numpy(np.float64, na_value=0))
        rare.append(_rare(column, coded=at in coded))
    return complete, rare


def _rare(column: Any, *, coded: bool) -> Any:
    """The first of each level. Of numbers: the extremes, a missing one, and all long integers."""
    if coded or column.dtype.kind not in "biuf":
        with suppress(TypeError, NotImplementedError):  # Lists are refused later, by name.
            return column.drop_duplicates()
        return column.iloc[:1]
    numbers = column.to_numpy(np.float64, na_value=np.nan)
    missing = np.isnan(numbers)
    extremes = [np.where(missing, np.inf, each).argmin() for each in (numbers, -numbers)]
    long = np.flatnonzero(np.abs(numbers) >= 2**53) if column.dtype.kind in "iu" else extremes
    return column.iloc[np.union1d([*extremes, missing.argmax()], long)].drop_duplicates()
