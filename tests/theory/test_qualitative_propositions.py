"""Propositions 1 to 3, on the signs of scores."""

from functools import partial

import numpy as np

import faithprop as fp
from faithprop.models import Network
from faithprop.strategies import cases, monotonic_cases, polynomial_models
from faithprop.truth.prover import Prover
from tests.theory import exact
from tests.theory.quantifiers import always, often_fails, premise
from tests.theory.scores import arbitrary_scores, gradient, negated, together

WHOLE_DOMAIN = (exact.TINY, 0.1, 1, 4, 30, 1000)


def certified_epsilon(case, scores):
    """An ε, in feature scales, for which Definition 1 is proved at every point; or None."""
    prover = Prover(case.model.fn, case.n_features, case.label)

    def proved_within(epsilon):
        return all(
            prover.certify(case.x, feature, side, int(np.sign(scores[feature])), epsilon * scale)
            for feature, scale in enumerate(case.domain.scale)
            if scores[feature]
            for side in (-1, 1)
        )

    return next(filter(proved_within, 10.0 ** -np.arange(2, 13, 2)), None)


def has_an_epsilon(method, case):
    scores = method(case)
    premise(scores.any())
    epsilon = certified_epsilon(case, scores)
    return epsilon and exact.qualitatively_faithful(case, scores, (epsilon, epsilon / 3))


def test_proposition_1_the_gradient_is_locally_qualitatively_faithful():
    always(partial(has_an_epsilon, gradient), case=cases(max_features=4))


def test_twin_1_the_negated_gradient_has_no_epsilon():
    often_fails(partial(has_an_epsilon, negated), case=cases(max_features=4), share=0.9)


def test_twin_1_at_a_kink_the_gradient_may_have_none():
    """Near 0 this is σ(|x|), in which JAX sees only the falling side."""
    weights, biases = ([[1, 1]], [[2], [-1]]), ([0, 5], [5])
    vee = Network(offset=[0], scale=[1], weights=weights, biases=biases, activation="relu")
    assert not has_an_epsilon(gradient, fp.Case(vee, [0]))
    assert has_an_epsilon(gradient, fp.Case(vee, [1e-3]))


def gradient_is_globally_faithful(case):
    scores = gradient(case)
    premise(scores.any())
    return exact.qualitatively_faithful(case, scores, WHOLE_DOMAIN)


def test_proposition_2_on_a_monotonic_model_it_is_globally_so():
    always(gradient_is_globally_faithful, case=monotonic_cases(max_features=5))


def test_twin_2_on_other_models_it_is_not():
    often_fails(gradient_is_globally_faithful, case=cases(polynomial_models(max_features=3)))


def signs_never_oppose_the_gradient(case, scores):
    return (scores * gradient(case) >= 0).all()


def faithful_signs_never_oppose_the_gradient(case, scores):
    premise(scores.any() and exact.qualitatively_faithful(case, scores))
    return signs_never_oppose_the_gradient(case, scores)


ARBITRARY = together(cases(max_features=2), scores=arbitrary_scores)


def test_proposition_3_faithful_scores_never_oppose_the_gradient():
    always(faithful_signs_never_oppose_the_gradient, **ARBITRARY, examples=120, share=0.15)


def test_twin_3_arbitrary_scores_do():
    often_fails(signs_never_oppose_the_gradient, **ARBITRARY, examples=40)
