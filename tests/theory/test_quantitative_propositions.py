"""Propositions 4 and 5, on the sizes of scores, and the remark on Hessians that ends section 5."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from faithprop.strategies import cases, kink_cases, polynomial_models
from tests.theory import exact
from tests.theory.exact import TINY, error, mp
from tests.theory.quantifiers import always, often_fails, premise
from tests.theory.scores import deviations, directions, gradient, together

SMALL_CASES = cases(max_features=5)


def gradient_is_quantitatively_faithful(case, direction):
    steps = [direction * TINY, *exact.axis_steps(case)]
    return exact.quantitatively_faithful(case, gradient(case), steps)


def test_proposition_4_if_the_scores_are_the_gradient_they_are_faithful():
    always(gradient_is_quantitatively_faithful, **together(SMALL_CASES, direction=directions))


def test_twin_4_at_a_kink_they_are_not():
    often_fails(gradient_is_quantitatively_faithful, **together(kink_cases(), direction=directions))


def other_scores_fail(criterion, case, deviation):
    premise(deviation.any())
    return not criterion(case, gradient(case) + deviation, exact.axis_steps(case))


def test_proposition_4_only_the_gradient_is_faithful():
    statement = partial(other_scores_fail, exact.quantitatively_faithful)
    always(statement, **together(SMALL_CASES, deviation=deviations), share=0.7)


def test_twin_4_without_dividing_by_the_step_all_scores_would_be():
    def error_vanishes(case, scores, steps):
        return all(abs(error(case, scores, h)) < exact.ROUNDING for h in steps)

    statement = partial(other_scores_fail, error_vanishes)
    often_fails(statement, **together(SMALL_CASES, deviation=deviations), share=0.7)


def gradient_error_is_negligible(case, deviation, direction):
    """e_g(h)/e_s(h) shrinks in proportion to h, so it tends to 0."""
    g = gradient(case)
    return all(
        abs(error(case, g, h)) < 1e5 * size * abs(error(case, g + deviation, h))
        for size in (1e-7, 1e-10, 1e-13)
        for h in [size * direction]
    )


def test_proposition_5_along_directions_not_orthogonal_to_s_minus_g():
    def proposition_5(case, deviation, direction):
        premise(abs(deviation @ direction) > 0.01)
        return gradient_error_is_negligible(case, deviation, direction)

    drawn = together(SMALL_CASES, deviation=deviations, direction=directions)
    always(proposition_5, **drawn, examples=80, share=0.5)


def test_twin_5_along_orthogonal_directions_the_errors_are_alike():
    def along_orthogonal(case, direction):
        deviation = np.zeros(case.n_features)
        deviation[:2] = direction[1], -direction[0]
        return gradient_error_is_negligible(case, deviation, direction)

    drawn = together(cases(min_features=2, max_features=5), direction=directions)
    often_fails(along_orthogonal, **drawn, share=0.9)


@jax.jit
@jax.hessian
def _hessian_of_cubic(z, coefficients):
    """The coefficients are an argument, so that JAX compiles this once for all models."""
    factors = jnp.append(z, 1)
    return jax.nn.sigmoid(coefficients @ factors @ factors @ factors)


def hessian(case):
    model, coefficients = case.model, np.zeros((case.n_features + 1,) * 3)
    np.add.at(coefficients, tuple(model.factors.T), model.coefficients)
    coefficients[-1, -1, -1] = model.bias
    with jax.enable_x64(True):
        of_class_1 = np.asarray(_hessian_of_cubic(model.standardised(case.x), coefficients))
    return of_class_1 if case.label == 1 else -of_class_1


def error_vanishes_faster_than_the_squared_step(pair_scores, case, direction):
    """The error over ‖h‖² shrinks in proportion to h. Below 1e-7, the rounding of g would show."""
    g, pairs = gradient(case), pair_scores(case)
    return all(
        abs(error(case, g, h) - h @ pairs @ h / 2) / mp.mpf(size) ** 2 < 100 * size
        for size in (1e-3, 1e-5, 1e-7)
        for h in [size * direction]
    )


CURVED = together(cases(polynomial_models(min_features=3, max_features=3)), direction=directions)


def test_scores_for_pairs_leave_an_error_below_the_squared_step():
    always(partial(error_vanishes_faster_than_the_squared_step, hessian), **CURVED, examples=30)


def test_twin_the_gradient_alone_does_not():
    statement = partial(error_vanishes_faster_than_the_squared_step, lambda case: np.zeros((3, 3)))
    often_fails(statement, **CURVED, share=0.5)
