"""Cases on the user's own model, at and around the user's own rows."""

from itertools import zip_longest
from math import ceil, log

import numpy as np
from hypothesis import strategies as st

from faithprop.cases import Case
from faithprop.data.dataset import Dataset

_MOVES = (0.5, -0.5, 1, -1, 0.1, -0.1, 2, -2)
_RARE = 0.05  # A hundred drawn rows miss a commoner value less than once in a hundred.
_LEVELS = 8  # A column with no more distinct values is a flag or a code, whatever its type.
_OF_EACH_KIND, _MOST_UNUSUAL = 3, 300  # The model may not ask about the value in any one row.
_BASE = 64  # under 100, where Hypothesis mixes in no constants


def cases_near(dataset: Dataset) -> st.SearchStrategy[Case]:
    """A row with up to three features moved, within the data's range. Shrinks to a real row."""
    rows, free = dataset.rows, np.flatnonzero(~dataset.domain.fixed)

    def build(drawn: tuple[int, list[tuple[int, float]]]) -> Case:
        row, moves = drawn
        return dataset.case_at(row, [(int(free[choice]), distance) for choice, distance in moves])

    move = st.tuples(_indices(max(len(free), 1)), st.sampled_from(_MOVES))
    return st.tuples(_indices(len(rows)), st.lists(move, max_size=min(len(free), 3))).map(build)


def unusual_rows(dataset: Dataset) -> list[int]:
    """Rows for each rare kind of value in a column: missing, infinite, or one of a few levels."""
    kinds = []
    for feature, column in enumerate(() if dataset.domain.shape else dataset.rows.T):
        coded = (
            dataset.domain.fixed[feature] or len(np.unique(dataset.sample[:, feature])) <= _LEVELS
        )
        values = column if coded else np.where(np.isfinite(column), 0, column)
        _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
        for kind in np.argsort(counts, kind="stable")[:_MOST_UNUSUAL]:
            if counts[kind] < _RARE * len(column):
                kinds.append(np.flatnonzero(places == kind)[:_OF_EACH_KIND].tolist())
    in_rounds = (row for rows in zip_longest(*kinds) for row in rows if row is not None)
    return list(dict.fromkeys(in_rounds))[:_MOST_UNUSUAL]


def _indices(count: int) -> st.SearchStrategy[int]:
    """Drawn digit by digit, because Hypothesis mixes the user's constants into wide ranges."""
    digits = st.tuples(*[st.integers(0, _BASE - 1)] * (ceil(log(count, _BASE)) + 1))
    return digits.map(lambda drawn: sum(d * _BASE**i for i, d in enumerate(drawn[::-1])) % count)
