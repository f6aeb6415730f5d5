import numpy as np
import pytest

from faithprop.runs.gate.statistics import by_signs, size_shifts


@pytest.mark.parametrize(
    ("before", "after", "direction"),
    [(1.1, 0.55, "worse"), (0.9, 1.8, "worse"), (1.1, 1.0, "same"), (4, 1, "better")],
)
def test_widely_scattered_sizes_are_judged_by_where_their_median_goes(before, after, direction):
    truth, scatter = np.ones(100), np.geomspace(0.1, 10, 100)
    shifts = size_shifts(before * scatter, after * scatter, truth, blur=np.zeros(100))
    assert by_signs(shifts) == direction
