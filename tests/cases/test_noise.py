"""Rounding is measured, allowances follow the output's size, and a pass needs a finite truth."""

import copy
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

import faithprop as fp
from benchmarks.users_models import ROWS as BENCHMARK_ROWS
from benchmarks.users_models import tally
from faithprop.cases.domain import Domain
from faithprop.explainers import shapley
from faithprop.judging.comparison import Comparison
from faithprop.judging.runner import Runner
from faithprop.judging.trial import Trial
from faithprop.properties import slope
from faithprop.settings import Settings
from faithprop.suites import select, stated_claim
from faithprop.truth.slopes.ladder import Slopes
from tests.helpers import ROWS, drawn, verdicts, violated, words

WEIGHTS = np.array([0.7, -1.1, 0.4])


def binary(chance):
    return fp.Model.from_predict(lambda rows: np.column_stack([1 - chance(rows), chance(rows)]))


def logistic(bias=0):
    """A black box, and its slopes at `ROWS`."""
    logits = ROWS @ WEIGHTS + bias
    model = binary(lambda rows: expit(rows @ WEIGHTS + bias))
    return model, np.outer(expit(logits) * expit(-logits), WEIGHTS)


@pytest.mark.parametrize(
    "configuration",
    [
        ("half of it in float32", "relu", "standard"),
        ("1% of it in float32", "relu", "rare class", 1),
        ("black box, float32", "tanh", "year and income"),
        ("black box, float32", "tanh", "rare class"),
        ("one input to 3 decimals", "identity", "standard"),
        ("outputs to 6 decimals", "relu", "standard"),
        ("float32, then a shift", "tanh", "1e6 give or take 1"),
        ("black box, float32", "relu", "rates near 1e-6"),
        ("black box, float32", "tanh", "prices, with gaps"),
        ("black box, float64", "relu", "classes, with gaps"),
    ],
    ids=str,
)
def test_a_model_that_rounds_accuses_only_wrong_slopes(configuration):
    counts = tally(*configuration)
    assert (counts["accused"], counts["passed"]) == (0, 0)
    assert counts["signs"] >= BENCHMARK_ROWS / 2
    assert counts["caught"] >= 0.9 * (counts["signs"] + counts["sizes"])


@pytest.mark.parametrize(("features", "units"), [(8, 256), (2, 1024)])
def test_the_faint_kinks_of_a_wide_network_in_float32_accuse_no_one(features, units):
    random = np.random.default_rng(3)
    first = np.float32(random.normal(size=(features, units)) * np.sqrt(2 / features))
    last, biases = np.float32(random.normal(size=(2, units)) * [[1.44 / np.sqrt(units)], [0.5]])
    rows = random.normal(size=(2**23 // units, features)).astype(np.float32).astype(float)
    # Half of the rows are those with two kinks closest by.
    second_nearest = np.partition(np.abs(rows @ first + biases), 1)[:, 1]
    rows = np.r_[rows[second_nearest.argsort()[:400]], rows[:400]]
    model = binary(lambda x: expit(np.maximum(np.float32(x) @ first + biases, 0) @ last))
    hidden = np.maximum(rows @ first + biases, 0)
    chance = expit(hidden @ last)[:, None]
    slopes = chance * (1 - chance) * ((hidden > 0) * last) @ first.T
    result = fp.audit(slopes, model, rows, properties=["quantitative"])["quantitative"]
    assert result.violated == 0
    assert result.held > 400 * 36 / units
    doubled = fp.audit(2 * slopes[-50:], model, rows[-50:], properties=["quantitative"])
    assert doubled["quantitative"].violated >= 45


def test_signs_within_a_radius_are_decided_on_outputs_in_half_precision():
    model, slopes = binary(lambda rows: expit(rows @ WEIGHTS).astype(np.float16)), logistic()[1]
    settings = {"radius": 1.0, "properties": ["qualitative"]}
    assert fp.audit(slopes, model, ROWS, **settings)["qualitative"].held == len(ROWS)
    assert fp.audit(-slopes, model, ROWS, **settings)["qualitative"].violated == len(ROWS)


def test_steps_too_far_apart_to_be_found_from_a_row_still_count():
    counts = tally("1% of it in float32", "relu", "1e6 give or take 1")
    assert (counts["accused"], counts["passed"]) == (0, 0)


def test_half_precision_near_certainty_is_rounding_and_no_tree():
    model = binary(lambda rows: expit(rows @ WEIGHTS + 7).astype(np.float16))
    assert not Domain.of(model, ROWS).piecewise_constant
    exact, background = logistic(7)[0], ROWS[:4]
    shares = fp.audit(shapley, exact, ROWS, suite="shapley", background=background).verdicts.scores
    settings = {"suite": "shapley", "background": background, "output": "probability"}
    assert not violated(fp.audit(shares, model, ROWS, **settings))
    assert violated(fp.audit(shares + 0.01, model, ROWS, **settings))


def test_a_threshold_is_not_taken_for_noise():
    model = binary(lambda rows: expit(rows @ WEIGHTS + (rows[:, 0] > 0)))
    assert not Domain.of(model, ROWS).single_precision


@pytest.mark.parametrize("bias", [12, 16, 20])
def test_a_rare_class_that_float32_took_from_the_likely_one_is_excused(bias):
    model, slopes = logistic(bias)
    likely = expit(ROWS @ WEIGHTS + bias).astype(np.float32)
    scores = np.outer(likely * (1 - likely), WEIGHTS.astype(np.float32))
    assert not violated(fp.audit(scores, model, ROWS, label=1))
    assert not violated(fp.audit(-scores, model, ROWS, label=0))
    wrong = fp.audit(slopes, model, ROWS, label=0, properties=["qualitative"])
    assert wrong["qualitative"].violated == len(ROWS)


@pytest.mark.parametrize(("factor", "verdict"), [(1, "held"), (1.05, "violated")])
def test_a_rare_class_is_held_to_the_same_tolerance(factor, verdict):
    model, slopes = logistic(-22)
    assert fp.audit(factor * slopes, model, ROWS)["quantitative"].counts[verdict] == len(ROWS)
    report = fp.audit(
        lambda q: factor * shapley(q),
        model,
        ROWS[:8],
        suite="contribution",
        properties=["shapley"],
    )
    assert report["shapley"].counts[verdict] == 8


def test_a_gradient_computed_in_float32_holds_in_mild_units(run_seed):
    torch = pytest.importorskip("torch")

    def narrow(q):
        x = torch.tensor(q.x, dtype=torch.float32, requires_grad=True)
        copy.deepcopy(q.torch_module).float()(x[None])[0, q.label].backward()
        return x.grad

    cases = drawn(fp.strategies.cases(fp.strategies.mlp_models(units="mild")), 15, run_seed)
    cases += drawn(fp.strategies.monotonic_cases(units="mild"), 15, run_seed)
    trials = [Trial(case, Runner(narrow), stated_claim()) for case in cases]
    for prop in select(None, stated_claim()):
        statuses = [prop(trial).status for trial in trials]
        assert "violated" not in statuses
        assert statuses.count("held") >= 5


def test_zero_scores_are_no_evidence_of_signs():
    report = fp.audit(0 * ROWS, logistic()[0], ROWS, properties=["qualitative"])
    assert (report["qualitative"].skipped, report.ok) == (len(ROWS), False)
    assert "claim no sign" in words(report)


@pytest.mark.parametrize("elsewhere", [np.nan, 1.0])
@pytest.mark.parametrize("name", ["completeness", "shapley", "necessity", "sufficiency"])
def test_a_truth_that_is_not_finite_is_no_verdict(name, elsewhere):
    # The output is finite at the input and the background, and not at their mixtures.
    model = binary(lambda rows: np.where(rows[:, 0] == rows[:, 1], expit(rows[:, 0]), elsewhere))
    background = [[0, 0], [0, 1]] if name == "completeness" else [[0, 0]]
    case = fp.Case(model, [1, 1], background=background, output="logit")
    trial = Trial(case, Runner(lambda q: [0.3, 0.7]), stated_claim(Settings(suite="contribution")))
    assert select([name], trial.claim)[0](trial).status in ("skipped", "undecided")


def test_infinite_log_odds_do_not_stop_the_diagnosis():
    model = binary(lambda rows: expit(rows @ WEIGHTS + 40 * (rows[:, 0] > 1)))
    settings = {"suite": "contribution", "properties": ["completeness"], "output": "logit"}
    report = fp.audit(2 * ROWS * WEIGHTS, model, ROWS, background=np.zeros((1, 3)), **settings)
    assert verdicts(report) == {"completeness": "violated"}
    assert report["completeness"].violated == (ROWS[:, 0] <= 1).sum()
    assert report["completeness"].counterexample.cause == "constant-factor"


def test_ranking_finds_what_a_table_of_all_pairs_finds():
    random = np.random.default_rng(0)
    scores, slopes = random.integers(-4, 5, (2, 300, 7)).astype(float)
    error = random.choice([0, 0.7, np.inf], slopes.shape, p=[0.7, 0.25, 0.05])
    truth = replace(Slopes(*np.zeros((10, *slopes.shape))), slope=slopes, error=error)
    free, atol = np.arange(7) != 2, np.full((300, 1), 1.0)
    found = slope.ranking(Comparison(scores, truth, free, atol, 0, atol))

    lead = scores[:, :, None] - scores[:, None]
    lag = (slopes - error)[:, None] - (slopes + error)[:, :, None]
    inverted = (lead > 1) & (lag > 1) & free & free[:, None]
    assert (found.wrong == inverted.any(axis=-1)).all()
    apart = np.where(inverted, np.minimum(lead, lag), 0)
    chosen = np.take_along_axis(apart, found.rival[..., None], -1)[..., 0]
    assert (chosen == apart.max(axis=-1))[found.wrong].all()


def test_a_wide_audit_needs_no_table_of_all_pairs():
    count = 2500
    rows = np.random.default_rng(0).standard_normal((2, count))
    weights = np.linspace(-1, 1, count) / 50
    model = binary(lambda rows: expit(rows[:, ::50] @ weights[::50]))
    fp.audit(-ROWS, logistic()[0], ROWS, properties=["ranking"])  # the imports are not counted
    tracemalloc.start()
    report = fp.audit(-np.tile(weights, (2, 1)), model, rows, properties=["ranking"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert report["ranking"].violated == 2
    assert peak < 8 * count**2
