"""Reason codes as they are stored: for each rank a column of names, and a column of scores."""

import re
from collections.abc import Sequence

import numpy as np

from faithprop.data import columns
from faithprop.data.columns import Table
from faithprop.data.score_layouts import BASE_NAME
from faithprop.errors import UsageError, unknown


def spread_out(scores: Table, features: Sequence[str]) -> tuple[Table, int] | None:
    """With a column for each feature, and how many a row has. None if they are no reason codes.

    The columns of names are paired in order with those of floats. Any others, like ids, stay.
    """
    if getattr(scores, "ndim", 0) != 2 or not hasattr(scores, "iloc"):
        return None
    kinds = [dtype.kind for dtype in scores.dtypes]
    texts = [at for at, kind in enumerate(kinds) if kind not in "biufmM"]
    naming = [at for at in texts if _mostly_features(scores.iloc[:, at], features)]
    if not naming:
        return None
    floats = [
        at
        for at, kind in enumerate(kinds)
        if kind == "f" and not re.fullmatch(BASE_NAME, str(scores.columns[at]))
    ]
    if len(floats) != len(naming):
        raise UsageError(
            f"the scores have {len(naming)} columns of feature names and {len(floats)} of decimal "
            "numbers. Reason codes need one of each for every rank, and no other decimals"
        )
    wide = np.full((len(scores), len(features)), np.nan)
    for names, values in zip(naming, floats, strict=True):
        codes, found = scores.iloc[:, names].factorize()
        positions = np.array([_position(str(name).strip(), features) for name in found], int)
        given = scores.iloc[:, values].to_numpy(dtype=np.float64, na_value=np.nan)
        if (lone := np.where(codes < 0, np.nan_to_num(given) != 0, np.isnan(given))).any():
            raise UsageError(
                f"row {lone.argmax()} of the scores has only one of {scores.columns[names]!r} "
                f"and {scores.columns[values]!r}"
            )
        rows = np.flatnonzero(codes >= 0)
        if (twice := ~np.isnan(wide[rows, positions[codes[rows]]])).any():
            raise UsageError(f"row {rows[twice.argmax()]} of the scores names one feature twice")
        wide[rows, positions[codes[rows]]] = given[rows]
    others = scores.iloc[:, sorted(set(range(len(kinds))) - {*naming, *floats})]
    return others.assign(**dict(zip(features, wide.T, strict=True))), len(naming)


def _mostly_features(column: Table, features: Sequence[str]) -> bool:
    first = [str(cell).strip() for cell in column.iloc[:100].dropna()]
    known = columns.matches(sorted(set(first)), features)
    return sum(cell in known for cell in first) > len(first) / 2


def _position(name: str, features: Sequence[str]) -> int:
    if found := columns.matches([name], features):
        return found[name]
    raise unknown("feature in the reason codes", name, features)
