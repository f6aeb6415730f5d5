"""The names of categories, as an XGBoost model keeps them.

Before 3.4, XGBoost joins a pandas column's names, encodes them, and thresholds the bytes where the
characters would have ended. Beyond ASCII the names are then garbled, and the last are lost.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np

from faithprop.errors import UsageError, quoted
from faithprop.models.trees.base import Table, positions


@dataclass(frozen=True)
class StoredLevels:
    stored: Mapping[int, Sequence[bytes | int]] = field(default_factory=dict)
    """By the column's position. A name is kept as bytes, since it may not decode."""

    @classmethod
    def of(cls, booster: Any) -> Self:
        kept = booster.get_categories(export_to_arrow=True)
        return cls(
            {
                column: (levels.view("binary") if levels.type == "string" else levels).to_pylist()
                for column, (_, levels) in enumerate(() if kept.empty() else kept.to_arrow())
                if levels is not None
            }
        )

    def known(self, column: int, given: Sequence[Hashable] = ()) -> tuple[Hashable, ...]:
        """The column's levels: the `given` ones if XGBoost garbles those into what it stored."""
        stored = self.stored.get(column, ())
        if self._beyond_ascii(column) and _garbled([*map(str, given)]) == stored:
            return tuple(given)
        return tuple(s.decode(errors="replace") if isinstance(s, bytes) else s for s in stored)

    def coded(self, table: Table) -> Table:
        """An array of codes where XGBoost may not match a frame's names with its own."""
        if not hasattr(table, "iloc") or not any(map(self._beyond_ascii, self.stored)):
            return table
        table = table.copy(deep=False)
        for column in self.stored:
            cells = table.iloc[:, column].astype("category")
            codes = positions(cells.cat.categories, self.known(column, cells.cat.categories))
            if len(unseen := cells.cat.categories[np.isnan(codes)]):
                raise self.never_saw(column, cells.name, unseen[0])
            table.isetitem(column, np.r_[codes, np.nan][cells.cat.codes])
        return table.to_numpy(np.float32, na_value=np.nan)

    def never_saw(self, column: int, name: Hashable, level: Hashable) -> UsageError:
        message = (
            f"column {name!r} has the level {quoted(level)}, which the model never saw. "
            "XGBoost refuses those: make it a missing value"
        )
        if self._beyond_ascii(column):
            message += (
                ". If XGBoost before 3.4 fitted the model, it garbled the names that are not "
                "ASCII: give the column the categories that it had in training, in their order"
            )
        return UsageError(message)

    def _beyond_ascii(self, column: int) -> bool:
        return any(isinstance(s, bytes) and not s.isascii() for s in self.stored.get(column, ()))


def _garbled(names: Sequence[str]) -> list[bytes]:
    joined = "".join(names).encode()
    return [joined[start:end] for start, end in pairwise(accumulate(map(len, names), initial=0))]
