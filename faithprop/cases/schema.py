"""What is known of each feature, and the one conversion between rows and the user's frames."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np

from faithprop.arrays import Flags, Floats, frozen
from faithprop.models.generated.base import default_names


@dataclass(frozen=True, eq=False)
class Schema:
    """Rows are float64, with a category as its code. Nothing is probed outside the bounds."""

    names: tuple[str, ...]
    scale: Floats
    """Each feature's typical spread. Steps, radii and allowances are measured in it."""
    lower: Floats
    upper: Floats
    fixed: Flags
    """Categorical features, which have no slope and are never moved."""
    _: KW_ONLY
    levels: Mapping[int, Sequence[Any]] = field(default_factory=dict)
    """For each text column, its categories in the order of their codes."""

    def __post_init__(self) -> None:
        for name in ("scale", "lower", "upper"):
            object.__setattr__(self, name, frozen(getattr(self, name)))

    @classmethod
    def unbounded(cls, scale: Floats) -> Self:
        edge = np.full(len(scale), np.inf)
        return cls(default_names(len(scale)), scale, -edge, edge, np.zeros(len(scale), dtype=bool))

    def coded(self, table: Any) -> Any:
        """The user's table, with codes for categories."""
        if self.levels and hasattr(table, "iloc"):
            table = table.copy(deep=False)
            for column, categories in self.levels.items():
                codes = {category: float(code) for code, category in enumerate(categories)}
                cells = table.iloc[:, column].astype(object)
                table.isetitem(column, cells.map(codes).astype(float))
        return table

    def frame(self, rows: Floats) -> Any:
        """Rows as the user's DataFrame."""
        import pandas as pd

        frame = pd.DataFrame(rows, columns=list(self.names), copy=False)
        for column, levels in self.levels.items():
            codes = np.clip(np.rint(rows[:, column]), 0, len(levels) - 1).astype(int)
            frame.isetitem(column, np.asarray(levels, dtype=object)[codes])
        return frame
