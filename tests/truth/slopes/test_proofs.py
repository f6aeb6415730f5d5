"""Verdicts at the edges, where measuring alone would be silent or wrong."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import faithprop as fp
from faithprop.cases.domain import Domain
from faithprop.explainers import gradient
from faithprop.models import Network, Polynomial
from tests.helpers import ROWS, drawn, verdicts, words

SQUARE, CUBE = Polynomial.of(1, {(0, 0): 1}), Polynomial.of(1, {(0, 0, 0): 1})


def squashed(logit):
    return fp.Model.from_jax(logit, logits=True)


def status(explainer, model, x, prop, **options):
    return fp.check_case(explainer, fp.Case(model, x), prop, **options).status


def test_each_definition_asks_more_than_the_last():
    zeros = verdicts(fp.check(lambda q: np.zeros(len(q.x)), examples=20, shrink_budget=0))
    assert (zeros["qualitative"], zeros["strong-qualitative"]) == ("skipped", "violated")
    assert (zeros["global-qualitative"], zeros["global-strong-qualitative"]) == (
        "skipped",
        "violated",
    )
    doubled = verdicts(fp.check(lambda q: 2 * gradient(q), examples=20, shrink_budget=0))
    assert (doubled["qualitative"], doubled["quantitative"]) == ("held", "violated")


@pytest.mark.parametrize(("power", "verdict"), [(3, "held"), (2, "violated")])
def test_the_prover_decides_a_zero_slope(power, verdict):
    model = squashed(lambda x: x[0] ** power)
    report = fp.check(lambda q: [1.0], model=model, data=[[0.0]], properties=["qualitative"])
    assert report["qualitative"].verdict == verdict


def test_a_zero_slope_in_a_black_box_is_undecided_not_passed():
    model = fp.Model.from_predict(CUBE.predict_proba)
    report = fp.check(lambda q: [1.0], model=model, data=[[0.0]], properties=["qualitative"])
    assert (report["qualitative"].verdict, report.exit_code) == ("undecided", 2)


@jax.custom_jvp
def wrong_tanh(x):
    return jnp.tanh(x)


wrong_tanh.defjvps(lambda tangent, value, x: tangent * (1 - value))


@pytest.mark.parametrize(
    ("logit", "rows"),
    [
        pytest.param(lambda x: wrong_tanh(x).sum(), ROWS, id="custom_jvp"),
        pytest.param(lambda x: x[0] * jax.lax.stop_gradient(x[1]), ROWS, id="stop_gradient"),
        pytest.param(lambda x: jax.nn.relu(x[0]) - jax.nn.relu(-x[0]), [[0.0]], id="two kinks"),
    ],
)
def test_autodiff_is_proved_wrong(logit, rows):
    example = fp.check(gradient, model=squashed(logit), data=rows)["quantitative"].counterexample
    assert (example.evidence, example.cause) == ("proved", "model-derivative")


def test_the_kink_strategy_finds_where_autodiff_is_wrong():
    result = fp.check(gradient, cases="kinks", properties=["quantitative"])["quantitative"]
    assert result.counterexample.evidence == "proved"


def test_a_real_kink_is_skipped():
    model = squashed(lambda x: jax.nn.relu(x[0]))
    assert status(lambda q: [-1.0], model, [0.0], "qualitative") == "skipped"


def test_the_certified_pair_moves_against_the_score():
    report = fp.check(lambda q: -gradient(q), properties=["qualitative"], examples=5)
    example = report["qualitative"].counterexample
    record = example.to_dict()
    low, high = example.case.values(record["pair"])
    assert record["epsilon"] > 0
    assert [low, high] == pytest.approx(record["pair_values"])
    assert (high - low) * example.scores[example.feature] < 0


def test_the_certified_epsilon_stops_before_the_model_turns():
    report = fp.check(
        lambda q: [1.0],
        model=SQUARE,
        data=[[-0.03]],
        background=ROWS[:, :1],
        properties=["qualitative"],
    )
    assert 0.005 < report["qualitative"].counterexample.to_dict()["epsilon"] <= 0.03


def test_the_prover_refutes_what_only_rounding_violates():
    # In floats the output is flat along x0. In the reals it rises.
    model = squashed(lambda x: jnp.tanh(x[0] + 40) + x[1])
    measured = fp.Model.from_predict(model.predict_proba)
    assert status(lambda q: [1.0, 1.0], measured, [0.0, 0.0], "qualitative") == "violated"
    assert status(lambda q: [1.0, 1.0], model, [0.0, 0.0], "qualitative") == "held"


def test_integers_wrap_in_a_proof_as_in_the_model():
    # Along x0 the logit has the slope (100 + 100 − 256) / 50.
    model = squashed(lambda x: x[0] * ((x[1] > 0).astype("int8") * 100 + 100) / 50)
    case = fp.Case(model, [0.5, 1.0])
    assert fp.check_case(gradient, case, "qualitative").status == "held"
    outcome = fp.check_case(lambda q: -gradient(q), case, "qualitative")
    assert (outcome.status, outcome.evidence) == ("violated", "proved")


@pytest.mark.parametrize("x0", [0.0, 0.5])
def test_a_reading_that_differs_from_the_model_proves_nothing(x0):
    # The 2 is lost in floats of any width, so the output falls. In the reals it rises.
    model = squashed(lambda x: x[0] * (((x[1] + 2) + 1e30 * x[2]) - 1e30 * x[3] - 1))
    domain = replace(Domain.unbounded(np.ones(4)), fixed=np.array([False, True, True, True]))
    case = fp.Case(model, [x0, 0, 1, 1], domain=domain)
    assert fp.check_case(gradient, case, "qualitative").status == "held"
    outcome = fp.check_case(lambda q: -gradient(q), case, "qualitative")
    assert (outcome.status, outcome.evidence) == ("violated", "measured")


@pytest.mark.parametrize(
    ("logit", "reason"),
    [
        (lambda x: jax.scipy.special.i0e(x[0] + 9), "bessel_i0e"),
        (
            lambda x: jnp.tanh(x @ np.full((3, 900), 0.1)) @ np.eye(900) @ np.full(900, 1e-3),
            "too large",
        ),
    ],
)
def test_what_cannot_be_proved_stays_measured_and_says_why(logit, reason):
    report = fp.check(
        lambda q: -gradient(q),
        model=squashed(logit),
        data=ROWS[:3],
        properties=["qualitative"],
        shrink_budget=0,
    )
    assert report["qualitative"].counterexample.evidence == "measured"
    assert reason in words(report)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_saturation_raises_no_false_alarm(dtype):
    def steeper(case, factor):
        model = replace(
            case.model, weights=(case.model.weights[0] * factor, *case.model.weights[1:])
        )
        return replace(case, model=model)

    networks = fp.strategies.cases(fp.strategies.mlp_models() | fp.strategies.softmax_models())
    cases = [steeper(case, factor) for case in drawn(networks, 40) for factor in (10, 100, 1e4)]
    cases += [fp.Case(Network.linear([40]), [1]), fp.Case(Network.linear([[1, 2]]), [37], 2)]
    statuses = [
        fp.check_case(lambda q: gradient(q).astype(dtype), case, prop).status
        for case in cases
        for prop in ("strong-qualitative", "quantitative", "ranking")
    ]
    assert "violated" not in statuses
    assert statuses.count("undecided") <= 0.01 * statuses.count("held")
    assert statuses[-1] == "skipped"


@pytest.mark.parametrize(("radius", "expected"), [(0.4, "held"), (2.0, "violated")])
def test_with_a_radius_even_the_gradient_can_fail(radius, expected):
    outcome = fp.check_case(gradient, fp.Case(SQUARE, [-0.5]), "qualitative", radius=radius)
    assert (outcome.status, outcome.evidence == "proved") == (expected, expected == "violated")


def test_global_properties_skip_a_model_that_is_not_monotonic():
    assert status(gradient, SQUARE, [-0.5], "global-qualitative") == "skipped"
    assert status(gradient, CUBE, [-0.5], "global-qualitative") == "held"
    assert status(gradient, CUBE, [0.0], "strong-qualitative") == "skipped"
    assert status(lambda q: [-1.0], CUBE, [0.5], "global-qualitative") == "violated"


def test_log_odds_are_checked_on_request():
    def coefficients(q):
        if q.estimator.__class__.__name__ != "LogisticRegression" or len(q.estimator.classes_) > 2:
            raise fp.Unsupported("binary linear models only")
        return q.estimator.coef_[0] * (1 if q.label else -1)

    assert fp.check(coefficients, output="logit", examples=15).ok
    assert fp.check(gradient, output="logit", examples=30).ok
    report = fp.check(coefficients, properties=["quantitative"])
    assert report["quantitative"].counterexample.cause == "logit-space"
