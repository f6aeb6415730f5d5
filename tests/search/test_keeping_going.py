"""One fault hides no other, and each is reported once and as what it is."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import faithprop as fp
from faithprop.explainers import gradient, shapley
from tests.helpers import faithprop, verdicts, violated, words

SMALL = fp.strategies.contribution_cases(max_features=3)
check = partial(fp.check, suite="contribution", cases=SMALL, examples=30, shrink_budget=40)


def fragile(q):
    if q.model.n_classes > 2:
        raise NotImplementedError(f"{q.model.n_classes} classes")
    if len(q.background) > 100:
        return {}["sample"]
    return 2 * shapley(q)


def test_each_exception_is_one_finding_and_the_other_cases_are_judged(tmp_path):
    report = check(fragile, properties="completeness", examples=60, case_dir=tmp_path)
    assert verdicts(report) == {"completeness": "violated", "no-exception": "error"}
    errors = report["no-exception"].counterexample, *report["no-exception"].further
    assert {each.triggers for each in errors} == {("a third class",), ("many background rows",)}
    assert [len(each.x) for each in errors] == [1, 1]
    assert 'in fragile: return {}["sample"]' in words(report)
    assert all(fp.replay(each.file, fragile).status == "error" for each in errors)
    assert all(fp.replay(each.file, shapley).status == "fixed" for each in errors)


def test_an_exception_on_a_changed_case_shows_the_case_that_ran():
    def divides(q):
        return shapley(q) * (1 // int((q.background != q.x).any(axis=0).all()))

    cases = fp.strategies.cases(max_features=2, rows=[8])
    case = check(divides, cases=cases, properties="missingness")["no-exception"].counterexample.case
    with pytest.raises(ZeroDivisionError):
        divides(fp.Query.of(case))


def test_a_long_run_reports_each_distinct_violation_once():
    def two_bugs(q):
        return shapley(q) * (1 + (q.model.n_classes > 2)) / (1 + (len(q.background) > 100)) ** 2

    result = check(two_bugs, properties="completeness", examples=120)["completeness"]
    found = sorted(each.triggers for each in (result.counterexample, *result.further))
    assert found == [("a third class",), ("many background rows",)]


def cached(explainer, *, without, slots=None):
    answers = {}

    def explain(q):
        parts = {"class": q.label, "input": q.x.tobytes(), "background": q.background.tobytes()}
        parts["model"] = repr(q.model)
        key = tuple(part for name, part in parts.items() if name != without)
        if key not in answers:
            if len(answers) == slots:
                answers.clear()
            answers[key] = explainer(q)
        return answers[key]

    return explain


@pytest.mark.parametrize("slots", [pytest.param(1, marks=pytest.mark.thorough), None])
@pytest.mark.parametrize("part", ["class", "model", "input", "background"])
def test_a_stale_cache_is_caught_and_its_key_named(part, slots, run_seed):
    explainer = cached(shapley, without=part, slots=slots)
    # Only one case in ten is tried, and on some seeds the first three show nothing.
    report = check(explainer, properties="stateless", examples=100, seed=run_seed, shrink_budget=5)
    assert f"a cache whose key leaves out the {part}." in words(report)


def test_a_stale_cache_of_slopes_is_caught_and_a_sound_one_passes(run_seed):
    options = {"seed": run_seed, "examples": 12, "shrink_budget": 0}
    report = fp.check(cached(gradient, without="class"), **options)
    assert report["stateless"].verdict == "violated"
    assert fp.check(cached(gradient, without="background"), **options).ok


def test_a_wrong_answer_that_is_always_the_same_is_no_stale_cache():
    report = check(lambda q: shapley(replace(q, label=1)), properties="stateless")
    assert verdicts(report) == {"stateless": "held"}


@pytest.mark.parametrize("random", [np.random, np.random.default_rng(0)], ids=["global", "own"])
def test_unseeded_noise_is_reported_as_that_even_unasked(random, run_seed):
    def noisy(q):
        return gradient(q) * (1 + 0.3 * random.standard_normal(len(q.x)))

    options = {"properties": ["quantitative", "stateless"], "examples": 20, "seed": run_seed}
    assert [each.property for each in violated(fp.check(noisy, **options))] == ["repeatable"]


def test_unseeded_noise_does_not_hide_a_bias(run_seed):
    def noisy(q):
        return gradient(q) * (2 + 0.02 * np.random.standard_normal(len(q.x)))  # noqa: NPY002

    report = fp.check(noisy, properties="quantitative", examples=20, seed=run_seed)
    assert verdicts(report) == {"quantitative": "violated", "repeatable": "violated"}


def test_a_terminal_shows_the_first_counterexample_before_the_search_ends(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "talks.py").write_text(
        "import sys, faithprop as fp\n"
        "def explain(q):\n"
        "    print('called', file=sys.stderr)\n"
        "    return -fp.explainers.gradient(q)\n"
    )
    monkeypatch.setattr("faithprop.cli.shell.is_watched", lambda: True)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    ran = faithprop("check", "talks.py:explain", "-p", "qualitative", "-p", "global-qualitative")
    assert ran.stderr.index("violates qualitative") < ran.stderr.rindex("called")
    assert "Found so far" not in ran.stdout


def test_shrinking_keeps_scores_that_differed_only_once():
    calls = Counter()

    def twice_as_large_the_second_time(q):
        asked = repr(q.model), q.x.tobytes(), q.label, q.seed, len(q.background)
        calls[asked] += 1
        return gradient(q) * (2 if calls[asked] == 2 else 1)

    cases = fp.strategies.cases(min_features=2, max_features=2)
    report = fp.check(twice_as_large_the_second_time, properties="repeatable", cases=cases)
    assert violated(report)
    assert "cut short" not in words(report)
