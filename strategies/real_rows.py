"""Cases on the user's own model, at and around the user's own rows."""

from math import ceil, log

import numpy as np
from hypothesis import strategies as st

from faithprop.cases import Case
from faithprop.data.dataset import Dataset

_MOVES = (0.5, -0.5, 1, -1, 0.1, -0.1, 2, -2)
_BASE = 64  # under 100, where Hypothesis mixes in no constants


def cases_near(dataset: Dataset) -> st.SearchStrategy[Case]:
    """A row with up to three features moved, within the data's range. Shrinks to a real row."""
    rows, free = dataset.rows, np.flatnonzero(~dataset.domain.fixed)

    def build(drawn: tuple[int, list[tuple[int, float]]]) -> Case:
        row, moves = drawn
        return dataset.case_at(row, [(int(free[choice]), distance) for choice, distance in moves])

    move = st.tuples(_indices(max(len(free), 1)), st.sampled_from(_MOVES))
    return st.tuples(_indices(len(rows)), st.lists(move, max_size=min(len(free), 3))).map(build)


def _indices(count: int) -> st.SearchStrategy[int]:
    """Drawn digit by digit, because Hypothesis mixes the user's constants into wide ranges."""
    digits = st.tuples(*[st.integers(0, _BASE - 1)] * (ceil(log(count, _BASE)) + 1))
    return digits.map(lambda drawn: sum(d * _BASE**i for i, d in enumerate(drawn[::-1])) % count)
