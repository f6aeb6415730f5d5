import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

import faithprop as fp

ROWS = np.random.default_rng(0).normal(size=(20, 3))
MODEL = LinearRegression().fit(ROWS, ROWS @ [1, 2, 3])


def backwards(q):
    return (MODEL.coef_ * (q.x - q.background.mean(axis=0)))[::-1]


def test_a_property_that_holds_passes_beside_one_whose_search_stopped_early():
    options = {"model": MODEL, "data": ROWS, "examples": 10, "shrink_budget": 0}
    mark = fp.parametrize(
        backwards, suite="shapley", properties=["shapley", "completeness"], **options
    )
    shapley, completeness = (each.values[0] for each in mark.args[1])
    with pytest.raises(AssertionError, match="stopped early"):
        shapley()
    assert completeness().held == 10
