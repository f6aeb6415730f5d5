"""Scores to test: the JAX gradient, known faults, and arbitrary numbers."""

import numpy as np
from hypothesis import strategies as st

import faithprop as fp
from faithprop import strategies
from tests.theory.exact import ROUNDING


def gradient(case):
    """Definition 3, per feature scale. What is only rounding has no sign, and counts as zero."""
    scores = fp.explainers.gradient(fp.Query.of(case).flat) * case.domain.scale
    return np.where(np.abs(scores) > ROUNDING / 2, scores, 0)


def negated(case):
    return -gradient(case)


def doubled(case):
    return 2 * gradient(case)


def silent(case):
    return np.zeros(case.n_features)


def verdict(case, scores, name, **options):
    """What faithprop says of these scores under the property `name`."""
    return fp.check_case(lambda q: scores / case.domain.scale, case, name, **options).status


def vectors(case, entries):
    return st.tuples(*[st.sampled_from(entries)] * case.n_features).map(np.array)


def directions(case):
    """Unit vectors that move every feature."""
    steps = strategies.neighbourhoods(case).map(lambda near: near.step / case.domain.scale)
    return steps.map(lambda step: step / np.linalg.norm(step))


def together(cases, **dependent):
    """Keyword strategies: one `case`, and values whose strategies are functions of that case."""
    case = st.shared(cases)
    return {"case": case} | {name: case.flatmap(strategy) for name, strategy in dependent.items()}


def arbitrary_scores(case):
    return vectors(case, [1.0, -0.5, 0.0, 0.1, -3.0])


def deviations(case):
    """Values of s − g, from plain to barely above rounding."""
    return vectors(case, [1.0, 0.0, -0.1, 1e-4, -1e-9])
