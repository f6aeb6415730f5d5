"""A measured slope's error bar contains the proved slope."""

from functools import partial

import numpy as np
import pytest

import faithprop as fp
from faithprop.models import Network
from faithprop.strategies import cases
from faithprop.truth.slopes.ladder import measure
from faithprop.truth.slopes.probe import Probe
from faithprop.truth.slopes.proofs import Proofs
from tests.theory.near_kinks import DISTANCES, near_kinks
from tests.theory.quantifiers import always, often_fails, premise


def ladder(case):
    found = measure(Probe.through(case.x[None], case))
    return found.slope[0], found.error[0]


def one_central_difference(case):
    steps = np.diag(1e-5 * case.domain.scale)
    slopes = (case.values(case.x + steps) - case.values(case.x - steps)) / 2e-5
    return slopes, np.full_like(slopes, 1e-4)


def bars_contain_the_slopes(method, case, features=slice(None)):
    (slopes, errors), proofs = method(case), Proofs()
    # An infinite bar contains anything.
    premise(np.isfinite(errors[features]).any())
    return all(
        abs(slopes[feature] - proved.slope) <= errors[feature] + proved.error
        for feature in range(case.n_features)[features]
        for proved in [proofs.slope(case, feature, settling=False)]
    )


def test_on_generated_models():
    def bars_are_narrow_and_right(case):
        premise(ladder(case)[1].max() < 1e-6)
        return bars_contain_the_slopes(ladder, case)

    always(bars_are_narrow_and_right, case=cases())


@pytest.mark.parametrize("side", [-1, 1])
def test_beside_a_kink(side):
    always(partial(bars_contain_the_slopes, ladder), case=near_kinks(side), examples=30, share=0.4)


@pytest.mark.parametrize("side", [-1, 1])
def test_beside_two_kinks(side):
    # Along other features, the same two kinks may lie on either side.
    statement = partial(bars_contain_the_slopes, ladder, features=slice(1))
    always(statement, case=near_kinks(side, side), examples=25, share=0.3)


def test_between_two_kinks_beyond_the_shortest_step():
    between = near_kinks(-1, 1, distances=[distance for distance in DISTANCES if distance >= 1e-8])
    always(partial(bars_contain_the_slopes, ladder), case=between, examples=30, share=0.3)


def test_twin_one_central_difference_misses_beside_a_kink():
    often_fails(partial(bars_contain_the_slopes, one_central_difference), case=near_kinks(1))


def steep_ramp_at_zero(half_width):
    """σ(x), but with twice the logit's slope on (−half_width, half_width)."""
    model = Network(
        offset=[0],
        scale=[1],
        weights=([[1, 1, 1]], [[1], [-1], [1]]),
        biases=([half_width, -half_width, 5], [-5]),
        activation="relu",
    )
    return fp.Case(model, [0])


def test_between_two_kinks_within_the_shortest_step():
    case = steep_ramp_at_zero(1e-12)
    (slope,), (error,) = ladder(case)
    assert abs(slope - Proofs().slope(case, 0, settling=False).slope) <= error


def test_there_the_prover_clears_the_gradient():
    outcome = fp.check_case(fp.explainers.gradient, steep_ramp_at_zero(1e-12), "quantitative")
    assert outcome.status == "held"
