"""A pass rests on evidence, and says on how much."""

import numpy as np
import pytest
from hypothesis import strategies as st

import faithprop as fp
from faithprop.explainers import gradient, shapley
from faithprop.models import Network
from tests.helpers import ROWS, verdicts, words

MODEL = Network.linear([1, -2, 0.5])


def only_the_first(count):
    def explainer(q):
        if not (q.x == ROWS[:count]).all(axis=1).any():
            raise fp.Unsupported("not this row")
        return gradient(q)

    return explainer


def test_an_audit_needs_most_of_its_rows():
    report = fp.audit(only_the_first(31), MODEL, ROWS)
    assert report.exit_code == 2
    assert "only 31 of 40 rows came to a verdict" in words(report)
    assert "not this row" in words(report)
    assert fp.audit(only_the_first(32), MODEL, ROWS).ok
    assert fp.audit(only_the_first(4), MODEL, ROWS, min_coverage=0.1).ok
    assert not fp.audit(only_the_first(0), MODEL, ROWS, min_coverage=0).ok


def test_a_check_needs_half_of_its_examples():
    three = st.sampled_from([fp.Case(MODEL, x) for x in ROWS[:3]])
    assert fp.check(gradient, cases=three, examples=6).ok
    assert "NOT CHECKED: only 3 of 7 cases" in words(fp.check(gradient, cases=three, examples=7))


def test_a_premise_that_is_seldom_met_gets_more_cases():
    def on_pairs(trial):
        return fp.Outcome.held() if trial.case.n_features == 2 else fp.Outcome.skipped("no pair")

    report = fp.check(gradient, properties=[on_pairs], examples=20)
    assert (report.ok, report["on-pairs"].held) == (True, 10)


def test_a_pass_says_what_it_rests_on_and_what_never_ran():
    model = fp.Model.from_predict(MODEL.predict_proba)
    last = str(fp.audit(shapley, model, ROWS[:8], suite="contribution")).splitlines()[-1]
    assert "8 of 8 rows" in last
    assert "Never ran: dummy, symmetry, linearity" in last


def test_one_allowed_violation_is_not_taken_for_all():
    with pytest.raises(fp.FaithpropError, match="not a number of rows"):
        fp.audit(gradient, MODEL, ROWS, max_violations=1)


@pytest.mark.parametrize("run", ["check", "audit"])
def test_scores_that_are_malformed_only_under_a_premise_fail_every_run(run):
    def divides_by_the_distance(q):
        return np.where((q.background == q.x).all(axis=0), np.nan, shapley(q))

    options = {"model": MODEL, "data": ROWS[:8], "properties": ["completeness", "missingness"]}
    report = getattr(fp, run)(divides_by_the_distance, suite="contribution", **options)
    assert (report.exit_code, verdicts(report)["finite"]) == (1, "violated")


def test_a_case_that_is_skipped_is_not_fixed(tmp_path):
    report = fp.check(lambda q: -gradient(q), properties=["qualitative"], case_dir=tmp_path)
    file = report["qualitative"].counterexample.file
    replayed = fp.replay(file, gradient, prop=lambda trial: fp.Outcome.skipped("not its premise"))
    assert (replayed.exit_code, "not its premise" in words(replayed)) == (2, True)


def test_scores_that_arrive_as_float32_get_cases_that_it_resolves():
    offsets = []

    def in_float32(q):
        offsets.append(np.abs(q.model.offset / q.model.scale).max())
        rounded = fp.Query.of(fp.Case(q.model, q.x.astype(np.float32), q.label))
        return gradient(rounded).astype(np.float32).tolist()

    report = fp.check(in_float32, properties=["quantitative"])
    assert (report.ok, "arrive as float32" in words(report)) == (True, True)
    assert max(offsets[-90:]) <= 10


def test_the_global_generator_does_not_depend_on_earlier_rows(monkeypatch):
    def unseeded(q):
        return gradient(q) * np.random.choice([-1, 1])  # noqa: NPY002

    rows = fp.audit(unseeded, MODEL, ROWS)["qualitative"].rows.tolist()
    monkeypatch.setattr("faithprop.runs.auditing.workers.ROWS_ONE_BY_ONE", 7)
    report = fp.audit(unseeded, MODEL, ROWS[::-1], background=ROWS)
    assert (5 < len(rows) < 35, sorted(39 - report["qualitative"].rows)) == (True, rows)


def test_infinite_log_odds_are_not_blamed_on_the_explainer():
    certain = fp.Model.from_predict(lambda rows: np.c_[rows[:, 0] < 0, rows[:, 0] >= 0])
    report = fp.audit(shapley, certain, ROWS[:5], suite="contribution", output="logit")
    assert set(verdicts(report).values()) == {"skipped"}
    assert "is infinite" in words(report)


def test_merged_reports_keep_each_explainers_settings():
    reports = [
        fp.check(gradient, name=name, seed=seed, examples=2, properties=["ranking"])
        for name, seed in (("first", 1), ("second", 2))
    ]
    data = fp.Report.merged(*reports).to_dict()
    assert (data["seed"], data["suite"]) == (None, "slope")
    assert [each["seed"] for each in data["explainers"].values()] == [1, 2]
