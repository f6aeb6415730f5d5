"""The shapes in which libraries return contributions: base values, and a matrix for each class."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from faithprop.arrays import Floats
from faithprop.errors import UsageError


@dataclass(frozen=True)
class Layer:
    """One class's scores, with a row for each row of the data."""

    scores: Floats
    bases: Floats | None = None
    label: int | None = None
    """None if the scores do not say which class they explain."""

    def of_rows(self, rows: Any) -> "Layer":
        return Layer(
            self.scores[rows], None if self.bases is None else self.bases[rows], self.label
        )


Reading = list[Layer]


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
            f"the scores have shape {values.shape}, and the model has {features} features and "
            f"{classes} outputs. Give (rows, features), perhaps with base values as a last "
            "column, or one such matrix for each class. Interaction values cannot be checked."
        )
    return [_layers(matrices, bases, features) for matrices in found]


def _layers(matrices: list[Floats], bases: Any, features: int) -> Reading:
    shape = len(matrices[0]), len(matrices)
    if bases is not None:
        bases = np.asarray(bases, dtype=np.float64)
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
