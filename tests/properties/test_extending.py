"""Users' own properties, and properties inside users' own Hypothesis tests."""

import numpy as np
import pytest
from hypothesis import given, settings

import faithprop as fp
from faithprop.errors import UsageError
from faithprop.explainers import gradient
from tests.helpers import verdicts, words


@settings(max_examples=20, database=None, derandomize=True, deadline=None)
@given(fp.strategies.cases())
def test_one_case_can_be_checked_inside_given(case):
    assert fp.check_case(gradient, case, "quantitative").status == "held"
    assert fp.check_case(lambda q: -gradient(q), case, "quantitative").status == "violated"


def as_outcome(trial):
    return fp.Outcome.held() if trial.scores.min() >= 0 else fp.Outcome.violated("it is negative")


def as_bool(trial):
    return trial.scores.min() >= 0


def as_assertion(trial):
    assert trial.scores.min() >= 0


@pytest.mark.parametrize("own", [as_outcome, as_bool, as_assertion])
def test_a_users_property_is_searched_and_shrunk(own):
    name = own.__name__.replace("_", "-")
    report = fp.check(gradient, properties=[own, "qualitative"], examples=20)
    assert verdicts(report) == {name: "violated", "qualitative": "held"}
    assert len(report[name].counterexample.x) == 1
    assert fp.check(lambda q: np.abs(gradient(q)), properties=[own], examples=10).ok


def test_a_property_that_returns_an_array_is_refused():
    with pytest.raises(UsageError, match="returned ndarray"):
        fp.check(gradient, properties=[lambda trial: trial.scores > 0])


def test_assert_faithful_shows_the_counterexample(monkeypatch):
    def negated(q):
        return -gradient(q)

    monkeypatch.setattr("faithprop.hooks.announce", lambda report: None)  # not for the summary
    with pytest.raises(AssertionError) as failure:
        fp.assert_faithful(negated, properties=["qualitative"])
    assert "says: raising x0 lowers P(class 1)" in words(failure.value)
