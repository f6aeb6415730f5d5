"""Statements of the paper that are false as written, each with its counterexample."""

import jax
import numpy as np
import pytest
from hypothesis import strategies as st

import faithprop as fp
from faithprop.models import Network, Polynomial
from faithprop.strategies import cases, inputs
from faithprop.truth.prover import Prover
from tests.theory import exact
from tests.theory.quantifiers import always, often_fails
from tests.theory.scores import gradient, silent, verdict

SQUARE = Polynomial.of(1, {(0, 0): 1})
CUBE = Polynomial.of(1, {(0, 0, 0): 1})
PRODUCT = Polynomial.of(2, {(0, 1): 1})
EVERYWHERE = (exact.TINY, 0.3, 1, 2.5, 20)


@pytest.mark.parametrize("t", [1e-2, 1e-6, 1e-10])
def test_proposition_5_does_not_hold_for_all_steps(t):
    case = fp.Case(Network.linear([1, 1]), [1, 0])
    g = gradient(case)

    def ratio(*h):
        return exact.error(case, g, h) / exact.error(case, g + np.array([0, 1]), h)

    assert ratio(t, 0) == 1
    assert abs(ratio(0, t)) < t


def test_strict_monotonicity_does_not_make_the_gradient_strongly_faithful():
    case, prover = fp.Case(CUBE, [0]), Prover(CUBE.fn, 1, 1)
    assert all(prover.certify(case.x, 0, side, 1, 2.0) for side in (-1, 1))
    assert fp.explainers.gradient(fp.Query.of(case)) == [0]
    assert float(exact.change(case, 0, 0.1)) == pytest.approx(0.00025, abs=1e-9)
    assert exact.qualitatively_faithful(case, gradient(case))
    assert not exact.qualitatively_faithful(case, gradient(case), strongly=True)


def test_a_linear_classifier_need_not_be_monotonic():
    # Against class 0, the logits (x, 2x, 3x) are (0, x, 2x).
    case = fp.Case(Network.linear([[1, 2]]), [-1], label=1)
    assert case.values([[-1], [0], [1]]).round(3).tolist() == [0.245, 0.333, 0.245]
    assert not exact.qualitatively_faithful(case, gradient(case), EVERYWHERE)
    outcome = fp.check_case(fp.explainers.gradient, case, "global-qualitative")
    assert (outcome.status, outcome.reason) == ("skipped", "the model is not monotonic")


def test_zero_scores_are_globally_faithful_to_example_1():
    case = fp.Case(SQUARE, [-0.5])
    assert (
        verdict(case, silent(case), "qualitative", radius=1000) == "skipped"
    )  # met, and no evidence
    assert verdict(case, gradient(case), "qualitative", radius=1000) == "violated"


def gradient_is_globally_strongly_faithful(case):
    return exact.qualitatively_faithful(case, gradient(case), EVERYWHERE, strongly=True)


def test_the_gradient_can_be_globally_strongly_faithful_to_a_non_monotonic_model():
    rising, falling = fp.Case(PRODUCT, [0, 1]), fp.Case(PRODUCT, [0, -1])
    assert (exact.trend(rising, 0, 1), exact.trend(falling, 0, 1)) == (1, -1)
    anywhere = inputs(PRODUCT).map(lambda x: fp.Case(PRODUCT, x))
    always(gradient_is_globally_strongly_faithful, case=anywhere)


def test_twin_but_not_to_example_1():
    often_fails(gradient_is_globally_strongly_faithful, case=cases(st.just(SQUARE)), share=0.5)


def test_faithful_signs_need_not_equal_those_of_the_gradient():
    case = fp.Case(CUBE, [0])
    assert gradient(case) == [0]
    assert verdict(case, np.array([1.0]), "qualitative") == "held"
    assert verdict(case, np.array([-1.0]), "qualitative") == "violated"


def test_autodiff_is_not_always_the_gradient():
    """Not the paper's error, but a trap in applying it: this logit is simply x."""
    model = fp.Model.from_jax(lambda x: jax.nn.relu(x) - jax.nn.relu(-x), logits=True)
    at_zero, nearby = (
        fp.check_case(fp.explainers.gradient, fp.Case(model, [x]), "quantitative") for x in (0, 0.5)
    )
    assert (at_zero.status, at_zero.evidence) == ("violated", "proved")
    assert nearby.status == "held"


def test_the_propositions_do_not_apply_at_a_kink():
    model = fp.Model.from_jax(jax.nn.relu, logits=True)
    outcome = fp.check_case(fp.explainers.gradient, fp.Case(model, [0]), "quantitative")
    assert (outcome.status, outcome.reason) == ("skipped", "the model has a kink at the input")
