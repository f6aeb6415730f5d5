"""Reason codes as they are stored: for each rank a column of names, and perhaps one of scores."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from faithprop.data import columns
from faithprop.data.columns import Table
from faithprop.data.score_layouts import is_base
from faithprop.errors import UsageError, unknown


class ReasonCodes(NamedTuple):
    """Both tables have a column for each feature, and keep any other columns, such as ids."""

    scores: Table
    ranks: Table
    """From 1. Both tables have 0 for a feature that is not named."""
    reasons: int
    """The most that a row has."""
    names_only: bool


def spread_out(table: Table, features: Sequence[str]) -> ReasonCodes | None:
    """None if they are no reason codes. Columns of names and of floats are paired in order."""
    if getattr(table, "ndim", 0) != 2 or not hasattr(table, "iloc"):
        return None
    texts = [name for name, dtype in table.dtypes.items() if dtype.kind not in "biufmM"]
    naming = _by_rank([name for name in texts if _mostly_features(table[name], features)])
    if not naming:
        return None
    floats = [name for name, dtype in table.dtypes.items() if dtype.kind == "f"]
    floats = _by_rank([name for name in floats if not is_base(str(name))])
    # A rank that no row needs has blank names, of any type, and blank or zero scores.
    unused = [name for name, cells in table.items() if cells.isna().all()]
    floats = [name for name in floats if name not in unused]
    unused += [name for name in floats[len(naming) :] if not table[name].any()]
    floats = [name for name in floats if name not in unused]
    if len(floats) not in (0, len(naming)):
        raise UsageError(
            f"the scores have {len(naming)} columns of feature names and {len(floats)} of decimal "
            "numbers. Reason codes need names alone, or one of each for every rank"
        )
    scores, ranks = np.zeros((2, len(table), len(features)))
    for rank, name in enumerate(naming):
        codes, found = table[name].factorize()
        positions = np.array([_position(str(each).strip(), features) for each in found], int)
        rows = np.flatnonzero(codes >= 0)
        cells = rows, positions[codes[rows]]
        if (twice := ranks[cells] > 0).any():
            raise UsageError(f"row {rows[twice.argmax()]} of the scores names one feature twice")
        ranks[cells] = 1 + np.count_nonzero(ranks[rows], axis=1)
        if floats:
            given = table[floats[rank]].to_numpy(dtype=np.float64, na_value=np.nan)
            if (lone := np.where(codes < 0, np.nan_to_num(given) != 0, np.isnan(given))).any():
                raise UsageError(
                    f"row {lone.argmax()} of the scores has only one of {name!r} and "
                    f"{floats[rank]!r}"
                )
            scores[cells] = given[rows]
    others = table.drop(columns=[*naming, *floats, *unused])
    wide = (others.assign(**dict(zip(features, each.T, strict=True))) for each in (scores, ranks))
    return ReasonCodes(next(wide), next(wide), len(naming), names_only=not floats)


def _by_rank(names: list[str]) -> list[str]:
    """In the order of the numbers in them, if each has its own: `reason_10` sorts before 2."""
    numbers = {tuple(map(int, re.findall(r"\d+", str(name)))): name for name in names}
    numbered = len(numbers) == len(names) and () not in numbers
    return [numbers[number] for number in sorted(numbers)] if numbered else names


def _mostly_features(column: Table, features: Sequence[str]) -> bool:
    first = [str(cell).strip() for cell in column.dropna().iloc[:100]]
    known = columns.matches(sorted(set(first)), features)
    return sum(cell in known for cell in first) > len(first) / 2


def _position(name: str, features: Sequence[str]) -> int:
    if found := columns.matches([name], features):
        return found[name]
    raise unknown("feature in the reason codes", name, features)
