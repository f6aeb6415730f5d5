"""One pass over data that is read in batches, for the rows that a sample of it must have.

A feature's levels, range and missing values are settled once, so they all have to be in it.
"""

from collections.abc import Iterable, Sequence, Set
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from faithprop.arrays import Flags, Ints
from faithprop.data.columns import Table


class Survey(NamedTuple):
    complete: Flags
    """The rows with no missing or infinite value."""
    rare: list[Any]
    """For each feature, its rare cells, indexed by their rows."""

    @classmethod
    def of(cls, table: Table, rows: Ints, coded: Set[int]) -> "Survey":
        """`table` has only the features. Those in `coded` have levels, even if they are numbers."""
        from pandas.api.types import infer_dtype

        complete, rare = np.ones(len(table), dtype=bool), []
        for at, (_, column) in enumerate(table.set_axis(rows).items()):
            if column.dtype == object and at not in coded and infer_dtype(column) == "decimal":
                column = column.astype(float)
            complete &= column.notna().to_numpy()
            if column.dtype.kind == "f":
                complete &= ~np.isinf(column.to_numpy(np.float64, na_value=0))
            rare.append(_rare(column, coded=at in coded))
        return cls(complete, rare)

    @classmethod
    def joined(cls, parts: Iterable["Survey"], coded: Set[int]) -> "Survey":
        import pandas as pd

        flags: list[Flags] = []
        rare: Sequence[Any] = ()
        for part in parts:
            flags.append(part.complete)
            both = map(pd.concat, zip(rare, part.rare, strict=True)) if rare else part.rare
            rare = [_rare(cells, coded=at in coded) for at, cells in enumerate(both)]
        return cls(np.concatenate(flags), list(rare))

    @property
    def rare_rows(self) -> Ints:
        return np.unique(np.concatenate([cells.index for cells in self.rare]))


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
