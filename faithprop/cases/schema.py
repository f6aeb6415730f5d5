"""What is known of each feature, and the one conversion between rows and the user's frames."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np

from faithprop.arrays import Flags, Floats, frozen, same
from faithprop.models.generated.base import default_names

_ORDERED = "ordered category"  # pandas has no name of its own for it


@dataclass(frozen=True, eq=False)
class Schema:
    """Rows are float64, with NaN for a gap and a code for a category, a word or a date."""

    names: tuple[str, ...]
    scale: Floats
    """Each feature's typical spread. Steps, radii and allowances are measured in it."""
    lower: Floats
    upper: Floats
    """Nothing is ever probed outside these."""
    fixed: Flags
    """The features that have no slope, and are never moved."""
    _: KW_ONLY
    levels: Mapping[int, Sequence[Any]] = field(default_factory=dict)
    """For each column that holds codes, its values in their order."""
    dtypes: Sequence[Any] = ()
    """The user's own, or their names. Without them, all are float64."""
    gaps: Sequence[int] = ()
    """The features that are missing in some rows."""
    framed: bool = False
    """Whether the user's data is a frame, and not an array."""

    def __post_init__(self) -> None:
        for name in ("scale", "lower", "upper"):
            object.__setattr__(self, name, frozen(getattr(self, name)))

    @classmethod
    def unbounded(cls, scale: Floats) -> Self:
        edge = np.full(len(scale), np.inf)
        return cls(default_names(len(scale)), scale, -edge, edge, np.zeros(len(scale), dtype=bool))

    @property
    def dtype_names(self) -> list[str]:
        return [_ORDERED if getattr(each, "ordered", False) else str(each) for each in self.dtypes]

    def coded(self, table: Any) -> Any:
        """The user's table, with codes in the columns that have levels."""
        if self.levels and hasattr(table, "iloc"):
            import pandas as pd

            table = table.copy(deep=False)
            for column, levels in self.levels.items():
                codes = pd.Index(levels).get_indexer(table.iloc[:, column])
                table.isetitem(column, np.where(codes < 0, np.nan, codes))
        return table

    def table(self, rows: Floats) -> Any:
        """Rows in the form of the user's data."""
        return self.frame(rows) if self.framed or self.levels else self.array(rows)

    def array(self, rows: Floats) -> Any:
        """A pipeline's trees can tell float32 from float64, so an array keeps its precision."""
        single = self.dtypes and all(str(dtype) == "float32" for dtype in self.dtypes)
        return _narrowed(rows, np.float32) if single else rows

    def frame(self, rows: Floats) -> Any:
        """Rows with the user's names and dtypes. A probe between two integers stays a float."""
        import pandas as pd

        if not self.levels and {*map(str, self.dtypes)} in ({"float64"}, {"float32"}, set()):
            return pd.DataFrame(self.array(rows), columns=list(self.names), copy=False)
        cells = {name: self._column(index, rows[:, index]) for index, name in enumerate(self.names)}
        return pd.DataFrame(cells, copy=False)

    def _column(self, index: int, values: Floats) -> Any:
        import pandas as pd

        dtype = self.dtypes[index] if self.dtypes else object
        dtype = (
            pd.CategoricalDtype(ordered=True)
            if str(dtype) == _ORDERED
            else pd.api.types.pandas_dtype(dtype)
        )
        if (levels := self.levels.get(index)) is None:
            narrow = _narrowed(values, getattr(dtype, "numpy_dtype", dtype))
            if isinstance(dtype, np.dtype) or not _fits(
                values[~np.isnan(values)], dtype.numpy_dtype
            ):
                return narrow
            return pd.array(values, dtype="Float64").astype(dtype)
        codes = np.nan_to_num(np.clip(np.rint(values), 0, len(levels) - 1), nan=-1).astype(int)
        if isinstance(dtype, pd.CategoricalDtype):
            return pd.Categorical.from_codes(codes, levels, bool(dtype.ordered))
        return pd.Series(pd.array(levels, dtype=dtype).take(codes, allow_fill=True), dtype=dtype)

    def shown(self, feature: int, value: float, style: str) -> str:
        """A value as the user knows it."""
        if np.isnan(value):
            return "missing"
        levels = self.levels.get(feature)
        return f"{value + 0:{style}}" if levels is None else str(levels[round(value)])


def _fits(values: Floats, dtype: Any) -> bool:
    with np.errstate(invalid="ignore", over="ignore"):
        return np.dtype(dtype).kind in "biuf" and bool(same(values.astype(dtype), values).all())


def _narrowed(values: Floats, dtype: Any) -> Any:
    return values.astype(dtype) if _fits(values, dtype) else values
