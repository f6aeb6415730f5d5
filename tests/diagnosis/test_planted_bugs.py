"""At default settings, every planted bug is caught and rightly named, and nothing correct is."""

import numpy as np
import pytest

import faithprop as fp
from benchmarks.planted import BUGS, CORRECT
from faithprop.diagnosis import FRESH_CASES
from faithprop.diagnosis.causes import diagnose
from faithprop.judging.runner import Runner
from faithprop.judging.trial import Trial
from faithprop.models import Network
from faithprop.suites import stated_claim
from tests.helpers import ROWS, drawn, violated, words

# Each of these has a close relative that always runs.
RELATIVES = {
    "always-class-1", "min-max-units", "off-by-one", "sorted-by-size", "forgot-the-2", "smoothed",
    "at-the-background-mean", "last-feature-dropped", "squared", "clipped-at-0.1", "normalised",
}  # fmt: skip


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.thorough) if name in RELATIVES else name
        for name in BUGS
    ],
)
def test_a_bug_is_caught_proved_and_named(name, run_seed):
    explainer, cause = BUGS[name]
    found = violated(fp.check(explainer, seed=run_seed))
    assert found
    assert {result.counterexample.cause for result in found} == {cause}
    assert {result.counterexample.evidence for result in found} == {"proved"}


@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_explainer_passes_and_not_vacuously(name, run_seed):
    report = fp.check(CORRECT[name], seed=run_seed)
    assert report.ok, report
    for result in report.results:
        assert result.skipped <= 0.1 * result.counts.total()
        assert result.undecided <= 0.01 * (result.held + result.undecided)


@pytest.mark.parametrize(
    ("name", "features"), [("top-10-only", 11), ("two-swapped", 2), ("factor-1.05", 1)]
)
def test_a_counterexample_has_only_the_features_that_it_needs(name, features):
    report = fp.check(BUGS[name][0], properties=["quantitative"])
    assert len(report["quantitative"].counterexample.x) == features


def test_a_violation_that_is_only_faint_is_called_so():
    report = fp.check(lambda q: 1.004 * fp.explainers.gradient(q), properties=["quantitative"])
    assert "This violation is faint" in words(report)


def test_a_violation_that_depends_on_the_seed_is_called_so():
    def flaky(q):
        return fp.explainers.gradient(q) * (-1 if q.seed < 100 else 1)

    report = fp.check(flaky, properties=["qualitative"], examples=10, shrink_budget=10)
    assert "depends on the explainer's seed" in words(report)


def test_tolerance_loosens_sizes_but_never_signs():
    assert fp.check(BUGS["factor-1.05"][0], tolerance=0.1, examples=30).ok
    report = fp.check(BUGS["smallest-sign-flipped"][0], tolerance=0.9, properties=["qualitative"])
    assert not report.ok


def test_shrinking_stops_at_its_budget_and_says_so():
    calls = []

    def counted(q):
        calls.append(q)
        return BUGS["top-10-only"][0](q)

    report = fp.check(counted, properties=["quantitative"], examples=30, shrink_budget=6)
    assert "Shrinking was cut short" in words(report)
    assert len(calls) <= 30 + 6 + FRESH_CASES


def test_one_call_serves_every_property_that_shares_the_case():
    seen = []
    properties = ["qualitative", "strong-qualitative", "quantitative", "ranking", "finite"]
    assert fp.check(
        lambda q: seen.append(q) or fp.explainers.gradient(q), properties=properties, examples=20
    )
    assert len(seen) == 20


@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_rescaling_a_feature_changes_no_verdict(factor):
    def rescaled(case):
        model = case.model.in_units(case.model.offset * factor, case.model.scale * factor)
        return fp.Case(model, case.x * factor, case.label, case.background * factor)

    cases = fp.strategies.cases(units="none").map(rescaled)
    assert fp.check(fp.explainers.gradient, cases=cases, examples=30).ok
    assert not fp.check(
        lambda q: np.abs(fp.explainers.gradient(q)), cases=cases, shrink_budget=0
    ).ok


def test_a_rare_bug_is_not_named_after_a_coincidence():
    # Here the scores happen to be the slopes in another order.
    case = fp.Case(Network.linear([[1, -1], [-1, 1]]), [0, 1], 0, ROWS[:, :2])
    explainer = Runner(BUGS["binary-shortcut"][0])
    others = [
        Trial(each, explainer, stated_claim()) for each in drawn(fp.strategies.cases(), FRESH_CASES)
    ]
    assert diagnose(Trial(case, explainer, stated_claim()), others, []) is None
    assert diagnose(Trial(case, explainer, stated_claim()), [], []) is None
