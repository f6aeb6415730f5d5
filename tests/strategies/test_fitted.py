from itertools import islice

import numpy as np
import pytest
from hypothesis import HealthCheck, find, settings
from hypothesis.errors import InvalidArgument

from faithprop.models.fitted import Recipe
from faithprop.search.engine import stream
from faithprop.strategies import Example, fitted_cases, reduced, trait_names, traits

SEEDED = settings(
    database=None, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
)
DATA_TRAITS = {
    "a missing value in the input",
    "a missing value in the background",
    "a missing value in the training rows",
    "a categorical column",
    "a category unseen in training",
    "a zero",
    "a large offset",
    "a value at a training value",
    "a value midway between two in training",
    "a third class",
    "a constant column",
    "a tie between the input and the background",
    "duplicate background rows",
    "more than three columns",
    "sample weights",
}


@pytest.fixture(scope="module")
def drawn():
    return [each.case for each in islice(stream(fitted_cases(), 0), 80)]


def reads_missing_as_zero(case):
    return case.value != case.values(np.nan_to_num(case.x)[None])[0]


def test_data_is_drawn_as_it_occurs(drawn):
    assert set().union(*map(trait_names, drawn)) >= DATA_TRAITS


def test_a_removed_trait_is_gone(drawn):
    for case in drawn[::8]:
        for trait in traits(case):
            extended = len(trait.without.background) > len(case.background)
            assert extended or trait.name not in trait_names(trait.without)


def test_reducing_leaves_one_tree_and_few_features(drawn):
    failing = islice(filter(reads_missing_as_zero, drawn), 5)
    smallest = [reduced(case, reads_missing_as_zero, lambda: True)[0][-1] for case in failing]
    assert len(smallest) == 5
    assert all(map(reads_missing_as_zero, smallest))
    assert np.median([case.recipe.trees for case in smallest]) == 1
    assert np.median([case.n_features for case in smallest]) <= 2


def test_reducing_keeps_to_its_budget(drawn):
    calls, widest = [], max(drawn, key=lambda case: case.n_features)
    assert reduced(widest, calls.append, lambda: len(calls) < 3) == ([widest], False)
    assert len(calls) == 3


def test_a_removal_that_leaves_the_input_in_the_backgrounds_leaf_still_shows_something():
    recipe = Recipe("DecisionTreeRegressor", [[1.0], [2.0]], [0.0, 1.0], [()])
    beside = Example(recipe, np.array([1.5 + 1e-12]), np.array([[2.0]]), 0).case
    clear = dict(traits(beside))["a value midway between two in training"]
    assert (clear.x.tolist(), clear.change_from_background > 0) == ([1.8], True)


def test_the_description_gives_the_rows_and_the_tree():
    recipe = Recipe("DecisionTreeRegressor", [[1.0], [2.0], [2.0]], [0.0, 1.0, 1.0], [()], depth=1)
    assert Example(recipe, np.array([1.0]), np.array([[2.0]]), 0).case.description == [
        "the prediction of DecisionTreeRegressor(max_depth=1)",
        "fitted to (1) → 0, (2) → 1, (2) → 1",
        "its prediction is a leaf of each tree:",
        "• 0 if x0 < 1.500000059604645; 1 if (x0 ≥ 1.500000059604645 or missing)",
    ]


@pytest.mark.thorough
def test_hypothesis_alone_shrinks_to_one_tree_and_one_feature():
    smallest = find(fitted_cases(), reads_missing_as_zero, settings=SEEDED)
    assert (smallest.recipe.trees, smallest.n_features, smallest.recipe.options) == (1, 1, {})


@pytest.mark.parametrize("bad", [{"libraries": ["os"]}, {"tasks": []}, {"max_features": 0}])
def test_bad_arguments_are_named(bad):
    with pytest.raises(InvalidArgument, match=next(iter(bad))):
        fitted_cases(**bad)
