"""What is known of each feature, and the one conversion between rows and the user's frames."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, lru_cache
from importlib import import_module
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Flags, Floats, frozen, same
from faithprop.models.generated.base import default_names

Form = Literal["array", "pandas", "polars"]
"""What rows are given to a model as."""

_ORDERED = "ordered category"  # pandas has no name of its own for it


@dataclass(frozen=True, eq=False)
class Schema:
    """Rows are float64, with NaN where missing and a code for a category, a word or a date."""

    names: tuple[str, ...]
    scale: Floats
    """Each feature's typical spread. Steps, radii and tolerances are measured in it."""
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
    blanks: Mapping[int, str] = field(default_factory=dict)
    """How a column spells missing values, where its dtype leaves a choice."""
    with_missing: Sequence[int] = ()
    """The features that are missing or infinite in some rows."""
    framed: bool = False
    """Whether the user's data is a frame, and not an array."""
    labels: Sequence[Any] = ()
    """The frame's own column labels, which may be padded or be numbers."""
    polars: Sequence[Any] = ()
    """The dtypes, if the user's frame is one of polars."""
    shape: tuple[int, ...] | None = None
    """One input's shape, if it is not flat. Rows hold its elements in C order."""

    def __post_init__(self) -> None:
        for name in ("scale", "lower", "upper"):
            object.__setattr__(self, name, frozen(getattr(self, name)))

    @classmethod
    def unbounded(cls, scale: Floats, shape: tuple[int, ...] | None = None) -> Self:
        edge = np.full(len(scale), np.inf)
        names = coordinates(shape) if shape else default_names(len(scale))
        return cls(names, scale, -edge, edge, np.zeros(len(scale), dtype=bool), shape=shape)

    @cached_property
    def bounded(self) -> bool:
        return bool(np.isfinite([self.lower, self.upper]).any())

    def clipped(self, rows: Floats) -> Floats:
        return rows.clip(self.lower, self.upper) if self.bounded else rows

    def shaped(self, rows: Floats) -> Floats:
        """One row, or many, as inputs of the model's own shape."""
        return rows.reshape(*rows.shape[:-1], *self.shape) if self.shape else rows

    def flattened(self, inputs: ArrayLike) -> Floats:
        """The reverse of `shaped`. What has not the inputs' shape stays as it is."""
        array = np.asarray(inputs)
        if self.shape and array.shape[-len(self.shape) :] == self.shape:
            return array.reshape(*array.shape[: -len(self.shape)], len(self.names))
        return array

    @property
    def dtype_names(self) -> list[str]:
        return [_ORDERED if getattr(each, "ordered", False) else str(each) for each in self.dtypes]

    @property
    def frame_forms(self) -> list[Form]:
        """The frames that a model may expect, the user's own kind first."""
        if self.polars:
            return ["polars", "pandas"]
        return ["pandas"] if self.framed or self.levels else []

    def coded(self, table: Any) -> Any:
        """The user's table, with codes in the columns that have levels."""
        if self.levels and hasattr(table, "iloc"):
            table = table.copy(deep=False)
            for column, levels in self.levels.items():
                table.isetitem(column, _codes(table.iloc[:, column], levels))
        return table

    def table(self, rows: Floats) -> Any:
        """Rows as a pandas frame if the user's data is a frame, and else as an array."""
        return self.frame(rows) if self.frame_forms else self.array(rows)

    def in_form(self, form: Form, rows: Floats) -> Any:
        """Rows for the model, under the user's own labels."""
        if form == "array":
            return self.array(rows)
        frame = self.frame(rows)
        if self.labels:
            frame.columns = list(self.labels)
        return self._polars_frame(frame) if form == "polars" else frame

    def array(self, rows: Floats) -> Any:
        """Trees can tell float32 and integers from float64, so an array keeps its dtype."""
        kinds = {*map(str, self.dtypes)}
        if kinds == {"float32"} or (len(kinds) == 1 and not self.framed):
            return _narrowed(rows, kinds.pop())
        return rows

    def frame(self, rows: Floats) -> Any:
        """Rows with the user's names and dtypes. A probe between two integers stays a float."""
        import pandas as pd

        if not self.levels and {*map(str, self.dtypes)} in ({"float64"}, {"float32"}, set()):
            return pd.DataFrame(self.array(rows), columns=list(self.names), copy=False)
        cells = {name: self._column(index, rows[:, index]) for index, name in enumerate(self.names)}
        return pd.DataFrame(cells, copy=False)

    def _polars_frame(self, frame: Any) -> Any:
        polars = import_module("polars")
        columns = []
        for index, column in enumerate(polars.from_pandas(frame)):
            dtype = self.polars[index]
            own = column.cast(dtype, strict=False)
            if dtype.is_integer() and not own.eq_missing(column).all():
                own = column  # a probe between two integers
            spelt_nan = dtype.is_float() and index in self.blanks
            columns.append(own.fill_null(np.nan) if spelt_nan else own)
        return polars.DataFrame(columns)

    def _column(self, index: int, values: Floats) -> Any:
        import pandas as pd

        dtype = self.dtypes[index] if self.dtypes else object
        if str(dtype) == _ORDERED:
            dtype = pd.CategoricalDtype(ordered=True)
        dtype = pd.api.types.pandas_dtype(dtype)
        if (levels := self.levels.get(index)) is None:
            if isinstance(dtype, np.dtype):
                return _narrowed(values, dtype)
            if _fits(values[~np.isnan(values)], getattr(dtype, "numpy_dtype", object)):
                return pd.array(values, dtype="Float64").astype(dtype)
            return values
        codes = np.nan_to_num(np.clip(np.rint(values), 0, len(levels) - 1), nan=-1).astype(int)
        if isinstance(dtype, pd.CategoricalDtype):
            return pd.Categorical.from_codes(codes, levels, bool(dtype.ordered))
        if dtype == np.dtype(object):
            spelt = {str(blank): blank for blank in (None, pd.NA, pd.NaT)}
            blank = spelt.get(self.blanks.get(index, ""), np.nan)
            return pd.Series(np.fromiter([*levels, blank], object)[codes], dtype=object)
        return pd.Series(pd.array(levels, dtype=dtype).take(codes, allow_fill=True))

    def shown(self, feature: int, value: float, style: str) -> str:
        """A value as the user knows it."""
        if np.isnan(value):
            return "missing"
        levels = self.levels.get(feature)
        return f"{value + 0:{style}}" if levels is None else str(levels[round(value)])


@lru_cache(maxsize=256)
def coordinates(shape: tuple[int, ...]) -> tuple[str, ...]:
    """The names of an input's elements, such as `x[0,2,1]`."""
    return tuple(f"x[{','.join(map(str, position))}]" for position in np.ndindex(shape))


def _codes(column: Any, levels: Sequence[Any]) -> Floats:
    """A column that spells missing values in two ways has a level for the rarer one."""
    import pandas as pd

    known, missing = pd.Index(levels, tupleize_cols=False), column.isna().to_numpy()
    codes = np.full(len(column), np.nan)
    codes[~missing] = known.dropna().get_indexer(column[~missing])
    for code in np.flatnonzero(known.isna()):
        codes[missing & (column.map(str) == str(known[code])).to_numpy()] = code
    return np.where(codes < 0, np.nan, codes)


def _fits(values: Floats, dtype: Any) -> bool:
    with np.errstate(invalid="ignore", over="ignore"):
        return np.dtype(dtype).kind in "biuf" and bool(same(values.astype(dtype), values).all())


def _narrowed(values: Floats, dtype: Any) -> Any:
    return values.astype(dtype) if values.dtype != dtype and _fits(values, dtype) else values
