"""Reason codes as they are stored: for each rank a column of names, and perhaps one of scores."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from faithprop.data import columns
from faithprop.data.columns import Table
from faithprop.data.score_layouts import NAMES_AS_REASONS, is_base
from faithprop.errors import UsageError, unknown

_RANK = r"\d+(st|nd|rd|th)?|first|second|third|fourth|fifth"


class ReasonCodes(NamedTuple):
    """Both tables have a column for each feature, and keep any other columns, such as ids."""

    scores: Table
    ranks: Table
    """From 1. Both tables have 0 for a feature that is not named."""
    reasons: int
    """The most that a row could have."""
    names_only: bool


def spread_out(table: Table, features: Sequence[str]) -> ReasonCodes | None:
    """None if they are no reason codes. Columns of names and of floats are paired in order."""
    if getattr(table, "ndim", 0) != 2 or not hasattr(table, "iloc"):
        return None
    texts = [name for name, dtype in table.dtypes.items() if dtype.kind not in "biufmM"]
    stems = {_stem(name) for name in texts if _mostly_features(table[name], features)}
    if not stems:
        return None
    # A rank that no row fills has blank names, of any type, and blank or zero scores.
    blank = [name for name, cells in table.items() if cells.isna().all()]
    naming = _by_rank([n for n in table if _stem(n) in stems and (n in texts or n in blank)])
    floats = [name for name, dtype in table.dtypes.items() if dtype.kind == "f"]
    floats = [name for name in floats if name not in blank and not is_base(str(name))]
    stems = {*map(_stem, floats)}
    empty = [n for n in table if n in blank or (table[n].dtype.kind == "i" and not table[n].any())]
    floats += [name for name in empty if _stem(name) in stems and name not in naming]
    floats = _by_rank([name for name in table if name in floats])
    _require_every_rank(naming, table)
    filled = 1 + max(rank for rank, name in enumerate(naming) if name not in blank)
    if floats and not filled <= len(floats) <= len(naming):
        raise UsageError(
            f"the scores have {len(naming)} columns of feature names and {len(floats)} of decimal "
            "numbers. Reason codes need names alone, or one of each for every rank"
        )
    scores, ranks = np.zeros((2, len(table), len(features)))
    numbers = columns.row_numbers(table)
    for rank, name in enumerate(naming):
        codes, found = table[name].factorize()
        codes = np.array([*(_position(each, name, features) for each in found), -1])[codes]
        rows = np.flatnonzero(codes >= 0)
        cells = rows, codes[rows]
        if (twice := ranks[cells] > 0).any():
            row = rows[twice][0]
            raise UsageError(
                f"row {numbers[row]} of the scores names {features[codes[row]]!r} a second time, "
                f"in {name!r}. Name each feature once, and leave a rank without a reason blank"
            )
        ranks[cells] = 1 + np.count_nonzero(ranks[rows], axis=1)
        if rank < len(floats):
            given = table[floats[rank]].to_numpy(dtype=np.float64, na_value=np.nan)
            if (lone := np.where(codes < 0, np.nan_to_num(given) != 0, np.isnan(given))).any():
                raise UsageError(
                    f"row {numbers[lone.argmax()]} of the scores has only one of {name!r} and "
                    f"{floats[rank]!r}"
                )
            scores[cells] = given[rows]
    others = table.drop(columns=[*naming, *floats])
    wide = (others.assign(**dict(zip(features, each.T, strict=True))) for each in (scores, ranks))
    most = min(len(naming), len(features))
    return ReasonCodes(next(wide), next(wide), most, names_only=not floats)


def _stem(name: str) -> str:
    """What the columns of all ranks have in common."""
    return re.sub(_RANK, "", str(name).lower())


def _by_rank(names: list[str]) -> list[str]:
    """In the order of the numbers in them, if each has its own: `reason_10` sorts before 2."""
    numbers = {tuple(map(int, re.findall(r"\d+", str(name)))): name for name in names}
    numbered = len(numbers) == len(names) and () not in numbers
    return [numbers[number] for number in sorted(numbers)] if numbered else names


def _require_every_rank(naming: list[str], table: Table) -> None:
    for pair in pairwise(naming):
        before, after = (re.findall(r"\d+", str(name)) for name in pair)
        # In `c1, c2, c3, c4`, names and scores may take turns.
        alone = all(name in naming for name in table if _stem(name) == _stem(pair[0]))
        if alone and len(before) == len(after) == 1 and int(after[0]) > int(before[0]) + 1:
            raise UsageError(f"the reason codes lack a rank between {pair[0]!r} and {pair[1]!r}")


def _mostly_features(column: Table, features: Sequence[str]) -> bool:
    first = [name for cell in column.dropna().iloc[:100] if (name := str(cell).strip())]
    known = columns.matches(sorted(set(first)), features)
    return sum(cell in known for cell in first) > len(first) / 2


def _position(cell: object, column: str, features: Sequence[str]) -> int:
    """Or -1 for no name."""
    if not (name := str(cell).strip()):
        return -1
    if found := columns.matches([name], features):
        return found[name]
    stray = unknown("feature in the reason codes", name, features)
    raise UsageError(f"column {column!r} has an {stray} {NAMES_AS_REASONS}")
