"""Definitions 1 to 4: the JAX gradient meets them, and faithprop decides them as written."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from faithprop.strategies import cases, monotonic_cases
from tests.theory import exact
from tests.theory.quantifiers import always, often_fails, premise
from tests.theory.scores import (
    arbitrary_scores,
    doubled,
    gradient,
    negated,
    silent,
    together,
    vectors,
    verdict,
)

# For each definition: cases that can meet its premise, and scores that must fail it.
DEFINITIONS = {
    "qualitative": (cases(), negated),
    "global-qualitative": (monotonic_cases(), negated),
    "strong-qualitative": (cases(), silent),
    "global-strong-qualitative": (monotonic_cases(), silent),
    "quantitative": (cases(), doubled),
}


def is_faithful(definition, method, case):
    status = verdict(case, method(case), definition)
    premise(status != "skipped")
    return status == "held"


@pytest.mark.parametrize("definition", DEFINITIONS)
def test_the_gradient_meets_the_definition(definition):
    strategy, _ = DEFINITIONS[definition]
    always(partial(is_faithful, definition, gradient), case=strategy, share=0.7)


@pytest.mark.parametrize("definition", DEFINITIONS)
def test_twin_faulty_scores_do_not(definition):
    strategy, fault = DEFINITIONS[definition]
    often_fails(partial(is_faithful, definition, fault), case=strategy, examples=10, share=0.8)


def test_zero_scores_are_no_evidence_for_definition_1():
    def is_skipped(case):
        return verdict(case, silent(case), "qualitative") == "skipped"

    always(is_skipped, case=cases(), examples=20)


def test_definition_2_asks_nothing_of_sizes():
    always(
        partial(is_faithful, "strong-qualitative", doubled), case=cases(), examples=20, share=0.7
    )


def decided_as_written(definition, case, scores, *, strongly):
    status = verdict(case, scores, definition)
    premise(status != "skipped")
    faithful = exact.qualitatively_faithful(case, scores, strongly=strongly)
    return status == ("held" if faithful else "violated")


ARBITRARY = together(cases(max_features=2), scores=arbitrary_scores)


def test_definition_1_is_decided_as_written():
    always(partial(decided_as_written, "qualitative", strongly=False), **ARBITRARY)


def test_definition_2_is_decided_as_written():
    always(partial(decided_as_written, "strong-qualitative", strongly=True), **ARBITRARY)


def test_twin_definitions_1_and_2_differ():
    def statement(case):
        scores = gradient(case)
        slopes = np.abs(scores * case.domain.scale)
        premise(np.count_nonzero(slopes) > 1)
        scores = np.where(np.arange(len(scores)) == slopes.argmax(), 0, scores)
        return verdict(case, scores, "qualitative") == verdict(case, scores, "strong-qualitative")

    often_fails(statement, case=cases(min_features=2, max_features=3))


def scores_are_the_partial_derivatives(method, case):
    return np.abs(method(case) - exact.slopes(case)).max() < exact.ROUNDING


def test_definition_3_gradient_scoring_gives_the_partial_derivatives():
    always(partial(scores_are_the_partial_derivatives, gradient), case=cases())


def test_twin_the_gradient_of_another_class_does_not():
    def of_another_class(case):
        return gradient(replace(case, label=(case.label + 1) % case.model.n_classes))

    often_fails(partial(scores_are_the_partial_derivatives, of_another_class), case=cases())


def definition_4_decided_as_written(tolerance, case, deviation):
    scores = gradient(case) + deviation
    faithful = exact.quantitatively_faithful(case, scores, exact.axis_steps(case))
    status = verdict(case, scores, "quantitative", tolerance=tolerance)
    return status == ("held" if faithful else "violated")


def off_by(*entries):
    return together(cases(max_features=2), deviation=lambda case: vectors(case, entries))


def test_definition_4_is_decided_as_written_at_zero_tolerance():
    always(partial(definition_4_decided_as_written, 0), **off_by(0.0, 1e-4, -0.1), examples=40)


def test_twin_a_tolerance_forgives_what_definition_4_does_not():
    often_fails(partial(definition_4_decided_as_written, 0.01), **off_by(1e-4, -1e-4))
