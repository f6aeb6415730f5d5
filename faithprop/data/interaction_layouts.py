"""The shapes in which libraries return interaction values, and shapiq's own objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from faithprop.arrays import Floats
from faithprop.errors import UsageError

_SHAPIQ_SUITES = {
    **dict.fromkeys([("SV", 1), ("SII", 1), ("k-SII", 1)], "shapley"),
    **dict.fromkeys([("BV", 1), ("BII", 1)], "banzhaf"),
    **dict.fromkeys([("SII", 2), ("k-SII", 2)], "interactions"),
}
"""By an `InteractionValues`' index and highest order."""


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
