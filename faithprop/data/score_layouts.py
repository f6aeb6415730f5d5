"""The shapes in which libraries return contributions: base values, and a matrix for each class."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from faithprop.arrays import Floats, Ints
from faithprop.data import columns
from faithprop.errors import UsageError, unknown
from faithprop.models.generated.base import default_names
from faithprop.models.names import loosely

_BASE_NAME = (
    r"(?i)[\W_]*(shap[\W_]*)?(base(line)?|bias|expected|intercept)[\W_]*(val(ue)?s?|term)?\W*"
)


@dataclass(frozen=True)
class Layer:
    """One class's scores, with a row for each row of the data."""

    scores: Floats
    bases: Floats | None = None
    label: int | None = None
    """None if the scores do not say which class they explain."""
    ranks: Ints | None = None
    """Of reason codes: from 1, and 0 for a feature that is not named."""

    @property
    def tables(self) -> list[Floats | Ints]:
        return [self.scores] if self.ranks is None else [self.scores, self.ranks]

    def of_rows(self, rows: Any) -> "Layer":
        bases = None if self.bases is None else self.bases[rows]
        ranks = None if self.ranks is None else self.ranks[rows]
        return Layer(self.scores[rows], bases, self.label, ranks)


Reading = list[Layer]


def affixes(own: Sequence[str], names: Sequence[str]) -> tuple[str, str]:
    """What stands before and after every feature's name in the scores, as in `shap_age`.

    A table may have the features' values too, under their plain names.
    """
    spelt, wanted = [*map(loosely, own)], [*map(loosely, names)]
    known, first = {*spelt}, re.compile(f"(?={re.escape(wanted[0])})")
    tried = {
        (column[: at.start()], column[at.start() + len(wanted[0]) :])
        for column in known - {*wanted}
        if len(wanted) > 1 or not is_base(column)  # which holds a lone feature's name by chance
        for at in first.finditer(column)
    }
    fitting = sorted(each for each in tried if all(name.join(each) in known for name in wanted))
    if len(fitting) > 1:
        one, other = (own[spelt.index(wanted[0].join(each))] for each in fitting[:2])
        raise UsageError(
            f"both {one!r} and {other!r} could be the scores of {names[0]!r}. Keep one"
        )
    return fitting[0] if fitting else ("", "")


def is_base(name: str, around: tuple[str, str] = ("", "")) -> bool:
    """Whether libraries and their users call a column of base values so."""
    bare = loosely(name).removeprefix(around[0]).removesuffix(around[1])
    return any(re.fullmatch(_BASE_NAME, each) for each in (name, bare))


def feature_order(own: Sequence[str], names: Sequence[str]) -> list[int] | None:
    """Where each feature stands among the scores' names. None if the features have no names."""
    if (around := affixes(own, names)) != ("", ""):
        names = [name.join(around) for name in names]
    found = columns.matches(names, own)
    if not found and tuple(names) == default_names(len(names)):
        return None
    # A pipeline puts its step's name before a column's, as in `scaler__age`.
    short = [name.rpartition("__")[2] for name in names]
    spare = ["" if at in found.values() else name for at, name in enumerate(own)]
    for name, end in zip(names, short, strict=True):
        if name not in found:
            if short.count(end) > 1 or not (match := columns.matches([end], spare)):
                absent = unknown("column", name, own)
                raise UsageError(f"the table of scores lacks a feature of the model: {absent}")
            found[name] = match[end]
    return [found[name] for name in names]


def readings(values: Floats, bases: Any, features: int, classes: int) -> list[Reading]:
    """Every way to read an array of contributions. Two, if its axes can't be told apart."""
    widths = (features,) if bases is not None else (features, features + 1)
    found: list[list[Floats]] = []
    if values.ndim == 2 and values.shape[1] in widths:
        found.append([values])
    elif values.ndim == 2 and values.shape[1] == classes * (features + 1):
        values = values.reshape(len(values), classes, -1)
    if values.ndim == 3:
        _, middle, last = values.shape
        if middle == features and last in (classes, 1):
            found.append([values[:, :, label] for label in range(last)])
        if middle in (classes, 1) and last in widths and (middle, last) != (1, 1):
            found.append([values[:, label] for label in range(middle)])
    if not found:
        raise UsageError(
            f"the scores have shape {values.shape}, for {features} features or groups and "
            f"{classes} outputs. Give (rows, features), perhaps with base values as a last "
            "column, or one such matrix for each class. For interaction values, pass "
            "suite='interactions'."
        )
    return [_layers(matrices, bases, features) for matrices in found]


def _layers(matrices: list[Floats], bases: Any, features: int) -> Reading:
    shape = len(matrices[0]), len(matrices)
    if bases is not None:
        bases = np.asarray(bases, dtype=np.float64)
        if bases.size not in (shape[1], shape[0] * shape[1]):
            raise UsageError(
                f"the base values have shape {bases.shape}, and the scores are for {shape[0]:,} "
                f"rows and {shape[1]} of the model's outputs"
            )
        bases = np.broadcast_to(bases.reshape(-1, len(matrices)), shape).T
    elif matrices[0].shape[1] > features:
        bases = [matrix[:, -1] for matrix in matrices]
    return [
        Layer(
            matrix[:, :features],
            None if bases is None else bases[label],
            label if len(matrices) > 1 else None,
        )
        for label, matrix in enumerate(matrices)
    ]
