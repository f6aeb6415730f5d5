"""Definitions 1 to 4 and Propositions 1 and 3 to 5, for JAX's gradient on generated architectures.

Proposition 2 is about monotonic models. Few architectures are, so those are put together here.
"""

from functools import cache

import numpy as np
import pytest

import faithprop as fp
from faithprop.models import Architecture, Layer
from faithprop.strategies import network_cases
from tests.helpers import drawn
from tests.theory import exact
from tests.theory.scores import doubled, gradient, negated, silent, verdict
from tests.theory.test_qualitative_propositions import (
    gradient_is_globally_faithful,
    has_an_epsilon,
)
from tests.theory.test_quantitative_propositions import (
    gradient_error_is_negligible,
    gradient_is_quantitatively_faithful,
    other_scores_fail,
)


@cache
def small_cases(seed):
    """All statements share them, because each new layer has to be compiled."""
    return drawn(network_cases(max_features=6), 10, seed)


@pytest.fixture
def cases(run_seed):
    return small_cases(run_seed)


def unit_vector(case):
    steps = np.random.default_rng(case.seed).uniform(0.5, 1, case.n_features)
    return steps / np.linalg.norm(steps)


@pytest.mark.parametrize(
    ("definition", "fault"),
    [("qualitative", negated), ("strong-qualitative", silent), ("quantitative", doubled)],
)
def test_the_gradient_meets_the_definition_and_faulty_scores_do_not(cases, definition, fault):
    assert {verdict(case, gradient(case), definition) for case in cases} == {"held"}
    assert {verdict(case, fault(case), definition) for case in cases[:4]} == {"violated"}


def test_definition_3_the_gradient_gives_the_partial_derivatives(cases):
    for case in cases:
        np.testing.assert_allclose(gradient(case), exact.slopes(case), rtol=0, atol=exact.ROUNDING)


def test_proposition_1_it_is_locally_qualitatively_faithful(cases):
    assert all(has_an_epsilon(gradient, case) for case in cases)
    assert not any(has_an_epsilon(negated, case) for case in cases[:2])


def test_proposition_2_on_a_monotonic_architecture_it_is_globally_so():
    layers = [Layer("batch_norm"), Layer("leaky_relu"), Layer("dropout")]
    x = np.linspace(-1, 0.8, 6)
    assert gradient_is_globally_faithful(fp.Case(Architecture.of((2, 3), *layers), x))
    assert not gradient_is_globally_faithful(fp.Case(Architecture.of((2, 3), Layer("silu")), x))


def test_proposition_3_scores_that_oppose_the_gradient_are_not_faithful(cases):
    for case in cases:
        scores = gradient(case)
        assert exact.qualitatively_faithful(case, scores)
        scores[np.abs(scores).argmax()] *= -1
        assert not exact.qualitatively_faithful(case, scores)


def test_proposition_4_the_gradient_and_nothing_else_is_quantitatively_faithful(cases):
    for case in cases:
        direction = unit_vector(case)
        assert gradient_is_quantitatively_faithful(case, direction)
        assert other_scores_fail(exact.quantitatively_faithful, case, 1e-9 * direction)


def test_proposition_5_its_error_is_negligible_beside_that_of_other_scores(cases):
    for case in cases:
        assert gradient_error_is_negligible(case, unit_vector(case), unit_vector(case))
