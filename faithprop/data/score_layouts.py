"""The shapes in which libraries return scores: with base values, for each class, or for pairs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from faithprop.arrays import Floats, Ints
from faithprop.data import columns
from faithprop.errors import UsageError, unknown
from faithprop.models.generated.base import default_names
from faithprop.words import loosely

NAMES_AS_REASONS = "Reason codes must be names of features: map codes or phrases back to those."

_BASE_NAME = (
    r"(?i)[\W_]*(shap[\W_]*)?(base(line)?|bias|expected|intercept)[\W_]*(val(ue)?s?|term)?\W*"
)

_SHAPIQ_SUITES = {
    **dict.fromkeys([("SV", 1), ("SII", 1), ("k-SII", 1)], "shapley"),
    **dict.fromkeys([("BV", 1), ("BII", 1)], "banzhaf"),
    **dict.fromkeys([("SII", 2), ("k-SII", 2)], "interactions"),
}
"""By an `InteractionValues`' index and highest order."""


@dataclass(frozen=True)
class Layer:
    """One class's scores, with a row for each row of the data."""

    scores: Floats
    bases: Floats | None = None
    label: int | None = None
    """None if the scores do not say which class they explain."""
    ranks: Ints | None = None
    """Of reason codes: from 1, and 0 for a feature that is not named."""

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
                hint = f" {NAMES_AS_REASONS}" if "reason" in loosely(" ".join(own)) else ""
                raise UsageError(
                    f"the table of scores lacks a feature of the model: {absent}{hint}"
                )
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


def flattened(matrices: Any, side: int, *, one_row: bool = False) -> tuple[Floats, Floats | None]:
    """As `(rows, side², classes)`, and base values `(rows, classes)` if the matrices hold them."""
    if isinstance(matrices, list) and np.ndim(matrices[0]) == 3:
        matrices = np.stack(matrices, axis=-1)
    values, bases = np.asarray(matrices, dtype=np.float64), None
    if values.ndim in (3, 4) and values.shape[-2:] == (side + 1, side + 1):
        values = np.moveaxis(values.reshape(len(values), -1, side + 1, side + 1), 1, -1)
        border, corner = np.hstack([values[:, -1, :-1], values[:, :-1, -1]]), values[:, -1, -1]
        # XGBoost has the base value in the corner. CatBoost repeats its bias along the border.
        if np.ptp(border, axis=(0, 1)).any() or (border.any() and corner.any()):
            raise UsageError(
                "the matrices' last row and column are for the base value, and yet interact with "
                "the features"
            )
        values, bases = values[:, :-1, :-1], corner if corner.any() else None
    if values.ndim not in (3, 4) or values.shape[1:3] != (side, side):
        rows, given = "" if one_row else "rows, ", np.shape(matrices)[one_row:]
        raise UsageError(
            f"interaction values have shape ({rows}{side}, {side}), perhaps with a last row and "
            f"column for the base value or with an axis of classes, not {given}"
        )
    return values.reshape(len(values), side**2, -1), bases


def is_shapiqs(thing: Any) -> bool:
    """One `InteractionValues`, or a list of them with one for each row."""
    first = thing[0] if isinstance(thing, list) and thing else thing
    return hasattr(first, "interaction_lookup") and hasattr(first, "baseline_value")


def shapiqs_suite(thing: Any) -> str:
    first = thing[0] if isinstance(thing, list) else thing
    if (first.index, first.max_order) not in _SHAPIQ_SUITES:
        raise UsageError(f"faithprop cannot judge {first.index} of order {first.max_order}")
    return _SHAPIQ_SUITES[first.index, first.max_order]


def from_shapiq(thing: Any) -> tuple[Floats, Floats]:
    """The values in shap's layout, and the base values."""
    shapiqs_suite(thing)
    rows: Sequence[Any] = thing if isinstance(thing, list) else [thing]
    found = []
    for row in rows:
        singles = np.array([row[(player,)] for player in range(row.n_players)], dtype=np.float64)
        if row.max_order == 1:
            found.append(singles)
            continue
        halves = row.get_n_order_values(2) / 2
        # Plain SII keeps the Shapley values as its singles, and k-SII what the pairs leave of them.
        found.append(
            halves + np.diag(singles - halves.sum(axis=1) if row.index == "SII" else singles)
        )
    return np.array(found), np.array([row.baseline_value for row in rows], dtype=np.float64)
