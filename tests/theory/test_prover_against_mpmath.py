"""The prover's slopes, trends and comparisons agree with mpmath on generated models."""

from functools import partial

import numpy as np
import pytest

from faithprop.strategies import cases, kink_cases, neighbourhoods
from faithprop.truth.prover import Prover
from tests.theory import exact
from tests.theory.quantifiers import always, often_fails
from tests.theory.scores import together

# Far below float64, and far above what the step's curvature adds to a quotient.
SLACK = 1e-21


def prover_of(case):
    return Prover(case.model.fn, case.n_features, case.label)


def prover_of_another_class(case):
    return Prover(case.model.fn, case.n_features, (case.label + 1) % case.model.n_classes)


def germs_agree(make_prover, case):
    prover = make_prover(case)

    def agrees(feature, side):
        germ, step = prover.germ(case.x, feature, side), side * exact.TINY
        scale = exact.mp.mpf(case.domain.scale[feature])
        low, high, quotient = (
            scale * germ.low,
            scale * germ.high,
            exact.change(case, feature, step) / step,
        )
        return (
            low - SLACK <= quotient <= high + SLACK
            and high - low <= 1e-14 * abs(quotient) + SLACK
            and germ.trend == exact.trend(case, feature, step)
        )

    return all(agrees(feature, side) for feature in range(case.n_features) for side in (-1, 1))


@pytest.mark.parametrize("strategy", [cases(), kink_cases()], ids=["smooth", "kinked"])
def test_one_sided_slopes_are_tight_and_contain_the_quotient(strategy):
    always(partial(germs_agree, prover_of), case=strategy, examples=40)


def test_twin_those_of_another_class_do_not():
    often_fails(partial(germs_agree, prover_of_another_class), case=cases(), examples=10, share=0.8)


def comparisons_agree(make_prover, case, near):
    moved = case.x + near.step
    h = (np.array([*map(exact.mp.mpf, moved)]) - case.x) / case.domain.scale
    difference = exact.probability(case, h) - exact.probability(case)
    return make_prover(case).compare(case.x, moved) == exact.sign(difference)


NEIGHBOURS = together(cases(max_features=5), near=neighbourhoods)


def test_comparisons_of_two_inputs_agree():
    always(partial(comparisons_agree, prover_of), **NEIGHBOURS, examples=30)


def test_twin_those_of_another_class_differ():
    often_fails(partial(comparisons_agree, prover_of_another_class), **NEIGHBOURS, examples=10)
