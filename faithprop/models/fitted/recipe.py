"""A recipe: the plain data from which a library fits the same small model every time."""

import json
import os
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module
from threading import RLock
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from faithprop.arrays import Floats, frozen
from faithprop.errors import ModelError, UsageError, unknown
from faithprop.models.fitted.catalogue import ESTIMATORS
from faithprop.models.fitted.family import Family, Option

Levels = tuple[int | str, ...]
"""A categorical column's values, in the order of their codes. A column of numbers has none."""

# No space or slash: LightGBM joins its options with spaces, so a value could smuggle in another.
_WORD = re.compile(r"[\w:=.]+", re.ASCII)
_STDERR = 2
_ONE_AT_A_TIME = RLock()  # the warning filters and the descriptor belong to the whole process


class Refused(ModelError):
    """The library does not accept these options or rows together."""


@dataclass(frozen=True, eq=False)
class Recipe:
    estimator: str
    """A name in `ESTIMATORS`."""
    rows: Floats
    """The training rows, with NaN for a missing value and a code for a category."""
    targets: Floats
    """Values to predict, or classes counted from 0."""
    levels: tuple[Levels, ...]
    trees: int = 1
    depth: int = 3
    options: Mapping[str, Option] = field(default_factory=dict)
    weights: Floats | None = None

    def __post_init__(self) -> None:
        vars(self).update(
            rows=frozen(self.rows),
            targets=frozen(self.targets),
            levels=tuple(map(tuple, self.levels)),
            options=dict(sorted(self.options.items())),
            weights=None if self.weights is None else frozen(self.weights),
        )
        if self.estimator not in ESTIMATORS:
            raise unknown("estimator", self.estimator, ESTIMATORS)
        for name, value in self.options.items():
            if name not in self.family.options:
                raise unknown(f"option of {self.estimator}", name, self.family.options)
            if not _is_plain(value):
                raise UsageError(f"{name} must be a number, a word or whole numbers: {value!r}")
        if not (type(self.trees) is type(self.depth) is int and min(self.trees, self.depth) > 0):
            raise UsageError("a recipe's trees and depth must be whole numbers from 1")
        if not all(type(level) in (int, str) for levels in self.levels for level in levels):
            raise UsageError("a category must be a whole number or text")
        if self.rows.shape != (*self.targets.shape, len(self.levels)) or self.rows.ndim != 2:
            raise UsageError("a recipe needs a target for each row, and levels for each column")

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        try:
            return cls(**data)
        except (AttributeError, TypeError, ValueError) as error:
            raise UsageError(f"the recipe is damaged: {error}") from error

    def as_data(self) -> dict[str, Any]:
        """Ready for JSON, with `None` for a missing value."""
        return {
            "estimator": self.estimator,
            "trees": self.trees,
            "depth": self.depth,
            "options": dict(self.options),
            "levels": list(map(list, self.levels)),
            "rows": np.where(np.isnan(self.rows), np.array(None), self.rows).tolist(),
            "targets": self.targets.tolist(),
            "weights": None if self.weights is None else self.weights.tolist(),
        }

    @cached_property
    def key(self) -> str:
        """Equal for equal recipes, in any process."""
        return json.dumps(self.as_data())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recipe) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    @property
    def family(self) -> Family:
        return ESTIMATORS[self.estimator]

    @property
    def n_classes(self) -> int:
        """0 for a regressor."""
        return len(np.unique(self.targets)) if self.estimator.endswith("Classifier") else 0

    @property
    def names(self) -> list[str]:
        return [f"x{column}" for column in range(len(self.levels))]

    @property
    def categorical(self) -> list[int]:
        return [column for column, levels in enumerate(self.levels) if levels]

    @property
    def levels_by_column(self) -> dict[int, Levels]:
        return {column: self.levels[column] for column in self.categorical}

    @property
    def y(self) -> Any:
        """The targets as the library takes them."""
        return self.targets.astype(int if self.n_classes else float)

    @property
    def stops_early(self) -> bool:
        """Then it validates on its targets reversed, so that later rounds soon do worse."""
        return "early_stopping_rounds" in self.options

    @property
    def arguments(self) -> dict[str, Any]:
        """All that the estimator's constructor gets."""
        family = self.family
        sizes = {family.trees: self.trees} if family.trees else {}
        arguments: dict[str, Any] = {**sizes, "max_depth": self.depth, **self.options}
        if direction := arguments.get(family.monotone):
            directions = [0 if levels else direction for levels in self.levels]
            arguments[family.monotone] = family.monotone_as(directions)
        if self.categorical:
            arguments |= family.category_switch
            if family.category_positions:
                arguments[family.category_positions] = self.categorical
        defaults = {**family.defaults, "random_state": 0}
        return arguments | {name: defaults[name] for name in defaults if name not in arguments}

    def table(self, rows: ArrayLike) -> Any:
        """`rows` as the library takes them: an array, or a DataFrame if there are categories."""
        array = np.array(rows, dtype=np.float64, ndmin=2)
        return categorised(array, self.names, self.levels) if self.categorical else array

    def fit_options(self, table: Any, reversed_y: Any) -> dict[str, Any]:
        """What the estimator's `fit` gets after the table and the targets."""
        options = {} if self.weights is None else {"sample_weight": self.weights.copy()}
        if not self.stops_early:
            return options
        if self.family.validates_on_pairs:
            return {**options, "eval_set": [(table, reversed_y)], **self.family.quiet_validation}
        return {**options, "eval_X": table, "eval_y": reversed_y, **self.family.quiet_validation}

    def fit(self) -> Any:
        """A new fitted estimator of the library's own class."""
        if not self.family.installed:
            raise UsageError(f"{self.estimator} needs {self.family.library}: install it")
        for fatal in self.family.fatal:
            if all(self.options.get(name) == value for name, value in fatal.items()):
                raise Refused(f"{self.estimator} is not fitted with {fatal}, which can crash it")
        kind = getattr(import_module(self.family.module), self.estimator)
        try:
            table = self.table(self.rows)
            options = self.fit_options(table, self.y[::-1])
            # scikit-learn's histogram booster has no argument for its threads.
            with _quietly(), _thread_pools(self.family.module).limit(limits=1):
                return kind(**self.arguments).fit(table, self.y, **options)
        except Exception as error:
            raise Refused(f"{self.estimator} cannot be fitted: {error}") from error


# `replay --script` prints this function, so it stands alone.
def categorised(rows: Any, names: Any, levels: Any) -> Any:
    """Rows hold the codes of categories, and NaN for missing values."""
    import pandas as pd

    columns = dict(zip(names, np.array(rows, dtype=float).T, strict=True))
    for name, own in zip(names, levels, strict=True):
        if own:
            codes = np.nan_to_num(columns[name].round().clip(0, len(own) - 1), nan=-1)
            columns[name] = pd.Categorical.from_codes(codes.astype(int), own)
    return pd.DataFrame(columns)


@contextmanager
def _quietly() -> Iterator[None]:
    """LightGBM writes each refusal to the descriptor itself, whatever its verbosity."""
    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"), open(os.devnull, "w") as nowhere:
        kept = os.dup(_STDERR)
        os.dup2(nowhere.fileno(), _STDERR)
        try:
            yield
        finally:
            os.dup2(kept, _STDERR)
            os.close(kept)


@cache
def _thread_pools(after_importing: str) -> Any:
    """Finding them takes longer than a fit, and each import can add one."""
    return ThreadpoolController().select(user_api="openmp")


def _is_plain(value: object) -> bool:
    if isinstance(value, str):
        return _WORD.fullmatch(value) is not None
    if isinstance(value, list):
        return all(type(item) is int for item in value)
    return value is None or (isinstance(value, int | float) and bool(np.isfinite(value)))
