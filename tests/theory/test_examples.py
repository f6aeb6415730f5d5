"""The paper's Examples 1 to 3, with its numbers."""

from functools import partial

import numpy as np
import pytest
from scipy.special import expit

import faithprop as fp
from faithprop.models import Polynomial
from faithprop.strategies import cases, logistic_models, polynomial_models
from faithprop.truth.prover import Prover
from tests.theory import exact
from tests.theory.quantifiers import always, often_fails
from tests.theory.scores import gradient, verdict

SQUARE = Polynomial.of(1, {(0, 0): 1})


def at(x):
    return fp.Case(SQUARE, [x])


@pytest.mark.parametrize(("x", "printed"), [(-0.5, 0.56), (0, 0.5), (1, 0.73)])
def test_example_1_probabilities(x, printed):
    assert round(at(x).value, 2) == printed


@pytest.mark.parametrize(("score", "locally"), [(-1.0, "held"), (1.0, "violated")])
def test_example_1_no_sign_at_minus_a_half_suits_both_0_and_1(score, locally):
    case, scores = at(-0.5), np.array([score])
    assert verdict(case, scores, "qualitative") == locally
    assert verdict(case, scores, "qualitative", radius=1.5) == "violated"


def test_example_1_fails_the_premise_of_the_global_definition():
    assert verdict(at(-0.5), gradient(at(-0.5)), "global-qualitative") == "skipped"


@pytest.mark.parametrize("distance", [0.5, 0.1, 0.01])
def test_example_1_epsilon_shrinks_toward_zero(distance):
    """C returns to C(x) at −x, so the largest ε is 2|x|."""
    case, scores = at(-distance), gradient(at(-distance))
    assert verdict(case, scores, "qualitative", radius=1.9 * distance) == "held"
    assert verdict(case, scores, "qualitative", radius=2.1 * distance) == "violated"


@pytest.mark.parametrize("distance", [0.5, 1e-3, 1e-9])
def test_example_1_the_certified_epsilon_stops_at_the_turn(distance):
    """A certificate also proves that C is monotonic, which ends at 0."""
    falls_within = partial(Prover(SQUARE.fn, 1, 1).certify, np.array([-distance]), 0, 1, -1)
    assert falls_within(0.9 * distance)
    assert not falls_within(1.1 * distance)


@pytest.mark.parametrize("epsilon", [1, 1e-3, 1e-20])
def test_example_1_no_epsilon_serves_all_inputs(epsilon):
    near, nearer, beyond = (exact.probability(at(x * epsilon)) for x in (-1 / 2, -1 / 4, 1))
    assert nearer < near < beyond


@pytest.mark.parametrize(
    ("score", "status"), [(1.0, "violated"), (-1.0, "violated"), (0.0, "skipped")]
)
def test_example_1_no_score_is_strongly_faithful_at_zero(score, status):
    """Definition 2 cannot be met here, so faithprop does not blame the correct score of 0."""
    scores = np.array([score])
    assert not exact.qualitatively_faithful(at(0), scores, strongly=True)
    assert verdict(at(0), scores, "strong-qualitative") == status


def logistic_slope(z):
    return expit(z) * expit(-z)


@pytest.mark.parametrize("x", [-2, -0.5, -0.01, 0.01, 1, 2])
def test_example_2_the_derivative_is_locally_faithful(x):
    scores = gradient(at(x))
    assert scores[0] == pytest.approx(2 * x * logistic_slope(x**2), rel=1e-12)
    assert verdict(at(x), scores, "qualitative") == "held"
    assert verdict(at(x), -scores, "qualitative") == "violated"


LOGISTIC = cases(logistic_models(max_features=5))


def test_example_3_the_gradient_is_the_weights_times_a_positive_number():
    def has_the_closed_form(case):
        weights, bias = case.model.weights[0][:, 0], case.model.biases[0][0]
        of_class_1 = weights * logistic_slope(weights @ case.model.standardised(case.x) + bias)
        return np.allclose(gradient(case), of_class_1 * (2 * case.label - 1), rtol=1e-10, atol=0)

    always(has_the_closed_form, case=LOGISTIC, examples=30)


def gradient_is_globally_strongly_faithful(case):
    return exact.qualitatively_faithful(case, gradient(case), (exact.TINY, 1, 50), strongly=True)


def test_example_3_the_gradient_is_globally_strongly_faithful():
    always(gradient_is_globally_strongly_faithful, case=LOGISTIC, examples=30)


def test_twin_a_polynomial_logit_spoils_that():
    often_fails(
        gradient_is_globally_strongly_faithful, case=cases(polynomial_models(max_features=3))
    )
