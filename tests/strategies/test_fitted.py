from itertools import islice

import numpy as np
import pytest
from hypothesis import HealthCheck, find, given, settings
from hypothesis.errors import InvalidArgument

from faithprop.models.fitted import Recipe
from strategies.fitted import Example, examples, reduced, traits, triggers

SEEDED = settings(
    database=None, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
)
DATA_TRAITS = {
    "a gap in the input",
    "a gap in the background",
    "a gap in the training rows",
    "a categorical column",
    "a category unseen in training",
    "a zero",
    "a large offset",
    "a value at a training value",
    "a value midway between two in training",
    "a third class",
    "a constant column",
    "tied training values",
    "duplicate training rows",
    "duplicate background rows",
    "more than three columns",
    "sample weights",
}


def names(example):
    return {trait.name for trait in traits(example)}


@pytest.fixture(scope="module")
def drawn():
    collected = []

    @settings(SEEDED, max_examples=120)
    @given(examples())
    def collect(example):
        collected.append(example)

    collect()
    return collected


def mistakes_gaps_for_zeros(example):
    def output(row):
        model = example.recipe.fitted
        return getattr(model, "predict_proba", model.predict)(example.recipe.table(row))

    return not np.array_equal(output(example.x), output(np.nan_to_num(example.x)))


def test_data_is_drawn_as_it_occurs(drawn):
    assert set().union(*map(names, drawn)) >= DATA_TRAITS


def test_a_removed_trait_is_gone(drawn):
    for example in drawn[::4]:
        for trait in traits(example):
            assert trait.name not in names(trait.without)


def test_reducing_leaves_one_tree_and_few_features_and_names_the_trigger(drawn):
    smallest = [
        reduced(example, mistakes_gaps_for_zeros, budget=100)[0]
        for example in islice(filter(mistakes_gaps_for_zeros, drawn), 5)
    ]
    assert len(smallest) == 5
    assert np.median([example.recipe.trees for example in smallest]) == 1
    assert np.median([len(example.x) for example in smallest]) <= 2
    for example in smallest:
        assert mistakes_gaps_for_zeros(example)
        assert "a gap in the input" in triggers(example, mistakes_gaps_for_zeros)


def test_reducing_keeps_to_its_budget(drawn):
    calls = []
    widest = max(drawn, key=lambda example: len(example.x))
    assert reduced(widest, calls.append, budget=3) == (widest, False)
    assert len(calls) == 3


def test_a_trigger_is_named_although_its_removal_leaves_the_input_in_the_backgrounds_leaf():
    recipe = Recipe("DecisionTreeRegressor", [[1.0], [2.0], [2.0]], [0.0, 1.0, 1.0], [()])
    tied = Example(recipe, np.array([1.5 + 1e-12]), np.array([[2.0]]), 0)
    beside_the_threshold = triggers(tied, lambda other: abs(other.x[0] - 1.5) < 1e-9)
    assert beside_the_threshold == ["a value midway between two in training"]


@pytest.mark.thorough
def test_hypothesis_alone_shrinks_to_one_tree_and_one_feature():
    smallest = find(examples(), mistakes_gaps_for_zeros, settings=SEEDED)
    assert (smallest.recipe.trees, len(smallest.x), smallest.recipe.options) == (1, 1, {})


@pytest.mark.parametrize("bad", [{"libraries": ["os"]}, {"tasks": []}, {"max_features": 0}])
def test_bad_arguments_are_named(bad):
    with pytest.raises(InvalidArgument, match=next(iter(bad))):
        examples(**bad)
