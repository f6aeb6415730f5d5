"""What faithprop asks of a tree library."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Floats
from faithprop.errors import Unsupported
from faithprop.models.trees.ensemble import Ensemble

Task = Literal["binary", "multiclass", "regression"]
Table = Any
"""A pandas frame with the user's own dtypes, or an array."""
Levels = Mapping[int, Sequence[Hashable]]
"""By position, the categories of the columns that hold codes."""


class TreeModel(ABC):
    """A fitted estimator or a native booster. Its outputs are always the library's own."""

    kinds: ClassVar[tuple[str, ...]]
    """The package and the names of its classes, by which it is known without being imported."""
    task: Task
    features: int
    feature_names: tuple[str, ...] | None
    classes: tuple[Hashable, ...]
    """Empty for regression."""
    targets: int
    """How many a regressor predicts, and 0 for a classifier."""
    categories: Levels
    """The columns that the model treats as categories, with the levels whose names it kept."""
    piecewise_constant = True
    """Whether each leaf is a constant."""
    absent = 0.0
    """What the library takes an empty cell of a sparse matrix for."""

    def __init__(self, model: Any) -> None:
        self.model = model

    @staticmethod
    def wrote(start: bytes) -> bool:
        """Whether a file that starts like this is one of the library's model files."""
        return False

    @staticmethod
    def load(path: Path) -> Any:
        """The library's own object, from a file that it `wrote`."""
        raise NotImplementedError

    @abstractmethod
    def margins(self, table: Table) -> Floats:
        """Raw scores, `(n, outputs)`. Two classes mostly share one output, the second's."""

    def predictions(self, table: Table) -> Floats:
        """A classifier's probabilities, `(n, classes)`, or a regressor's predictions.

        Those are `(n,)` for one target, and `(n, targets)` for several.
        """
        predict = self.model.predict if self.task == "regression" else self.model.predict_proba
        return np.asarray(predict(table), dtype=np.float64)

    @abstractmethod
    def read(self, levels: Levels) -> Ensemble:
        """The trees, for rows that hold codes into `levels`. Raises `Unsupported` if it can't."""

    def as_fitted(self, table: Table) -> Table:
        """The table with the `category` columns that the library needs, which a file has lost."""
        if not hasattr(table, "iloc") or table.shape[1] != self.features:
            return table
        table = table.copy(deep=False)
        for column, known in self._kept_levels(table).items():
            if known and str(table.dtypes.iloc[column]) != "category":
                table.isetitem(column, _as_levels(table.iloc[:, column], known))
        return table

    def sums(self, table: Table) -> Floats:
        """The library's own values of what the trees add up to, `(n, outputs)`."""
        return self.margins(table)

    def replaced_by_an_offset(self) -> Floats | None:
        """For each margin, the constant in whose place the library puts a row's offset."""
        return None

    def blank_row(self) -> Table:
        """A table of one row that the library takes, whatever the user's columns hold."""
        return np.full((1, self.features), np.nan)

    def _kept_levels(self, table: Table) -> Levels:
        return self.categories

    def _set_task(
        self, classes: Sequence[Hashable] | None, outputs: int, *, targets: bool = False
    ) -> None:
        """`targets` says that several outputs without classes are a regressor's."""
        self.classes = () if classes is None else tuple(np.asarray(classes).tolist())
        self.targets = 0 if self.classes else outputs
        if outputs > max(1, len(self.classes)) and not targets:
            raise Unsupported(f"the model's {outputs} outputs are neither classes nor targets")
        self.task = (
            "regression" if classes is None else "multiclass" if len(classes) > 2 else "binary"
        )


def _as_levels(column: Any, known: Sequence[Hashable]) -> Any:
    """A CSV file does not tell 7 from "7" or 7.0, so levels also match by how they are written."""
    import pandas as pd

    def written(level: object) -> str:
        return str(level).removesuffix(".0")

    codes, present = column.factorize()
    position = {written(level): index for index, level in enumerate(known)}
    unseen = [level for level in present if written(level) not in position]
    position |= {written(level): len(known) + index for index, level in enumerate(unseen)}
    moved = np.array([*(position[written(level)] for level in present), -1])
    return pd.Categorical.from_codes(moved[codes], [*known, *unseen])


def made_by(model: object, package: str, *names: str) -> bool:
    """Whether `model` is an instance of one of the package's classes of these names."""
    return any(
        kind.__module__.partition(".")[0] == package and kind.__name__ in names
        for kind in type(model).__mro__
    )


def thawed(model: Any) -> Any:
    """The estimator inside a wrapper that changes none of its probabilities or margins."""
    if made_by(model, "sklearn", "FixedThresholdClassifier", "TunedThresholdClassifierCV"):
        return thawed(getattr(model, "estimator_", model.estimator))
    return thawed(model.estimator) if made_by(model, "sklearn", "FrozenEstimator") else model


def as_columns(outputs: ArrayLike) -> Floats:
    outputs = np.asarray(outputs, dtype=np.float64)
    return outputs[:, None] if outputs.ndim == 1 else outputs


def both_classes(probabilities: ArrayLike) -> Floats:
    """`(n, classes)`, from libraries that give only the second of two."""
    given = as_columns(probabilities)
    return np.c_[1 - given, given] if given.shape[1] == 1 else given


def positions(levels: Sequence[Hashable], known: Sequence[Hashable]) -> Floats:
    """Where each level is among those that the model knows, and NaN for one that it never saw."""
    position = {level: index for index, level in enumerate(known)}
    return np.array([position.get(level, np.nan) for level in levels], dtype=np.float64)


def as_numbers(column: int, levels: Sequence[Hashable]) -> Floats:
    """The levels of a column that the model takes for numbers."""
    try:
        return np.array(levels, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise Unsupported(f"the model takes column {column} for numbers: {error}") from error
