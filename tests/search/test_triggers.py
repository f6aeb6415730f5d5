"""A failure lists the traits of its case without which it goes away, and no others."""

from dataclasses import replace

import numpy as np
import pytest

import faithprop as fp
from faithprop.explainers import gradient, shapley
from faithprop.judging.runner import Runner
from faithprop.judging.trial import Trial
from faithprop.models import Network
from faithprop.search import triggers
from faithprop.settings import Settings
from faithprop.suites import PROPERTIES, stated_claim
from tests.helpers import drawn, words

NETWORK = Network(
    weights=(np.random.default_rng(0).normal(size=(5, 3)), [[1, -1], [2, 1], [-1, 0.5]]),
    biases=([0.5, 1, 2], [0, 0.3]),
    activation="relu",
    offset=[10, 0, 0, 0, 0],
    scale=[2, 1, 1, 1, 1],
)
ROWS = np.array([[8, 1, 2, 0, -1], [12, -1, 1, 3, 2], [14, 2, 1, 4, 3], [8, 1, 2, 0, -1]])
ORNATE = fp.Case(NETWORK, [12, 0, 0.5, 1, -2], 2, ROWS)


@pytest.mark.parametrize(
    ("trait", "has_it"),
    [
        ("an offset", lambda q: q.x.max() > 5),
        ("a scale", lambda q: q.model.scale.max() > 1),
        ("a zero in the input", lambda q: not q.x.all()),
        ("a class other than 1", lambda q: q.label != 1 or q.model.n_classes == 2),
        ("a third class", lambda q: q.model.n_classes > 2),
        ("many features", lambda q: len(q.x) > 3),
        ("a kink", lambda q: q.model.activation != "softplus"),
        ("a hidden layer", lambda q: len(q.model.weights) > 1),
        (
            "duplicate background rows",
            lambda q: len({*map(bytes, q.background)}) < len(q.background),
        ),
        ("an integer background", lambda q: q.background.dtype.kind == "i"),
    ],
)
def test_the_trait_that_a_bug_needs_is_named(trait, has_it):
    explainer = Runner(lambda q: gradient(q) * (1 + has_it(q)))
    found = triggers.of_violation(
        PROPERTIES["quantitative"], Trial(ORNATE, explainer, stated_claim())
    )
    assert found == (trait,)


def test_renumbering_and_other_units_leave_the_explained_function_as_it_is():
    seen = set()
    for case in drawn(fp.strategies.contribution_cases(), 60):
        for name, without in fp.strategies.traits(case):
            seen.add(name)
            assert without.model.outputs(without.x).sum() == pytest.approx(1)
            if name in ("an offset", "a scale", "a class other than 1", "an ignored feature"):
                assert without.value == pytest.approx(case.value)
    assert {"several trees", "a nonlinear term", "many background rows"} <= seen


def test_a_report_lists_them_for_a_violation_and_for_an_error():
    def of_the_mean(q):
        return shapley(replace(q, background=q.background.mean(axis=0)[None]))

    report = fp.check(of_the_mean, suite="contribution", properties="completeness")
    assert "only with several background rows" in words(report)
    report = fp.check(lambda q: gradient(q) * [1, 1][q.model.n_classes - 1], properties="finite")
    assert report.to_dict()["results"][-1]["counterexample"]["triggers"] == ["a third class"]


@pytest.mark.parametrize("background", [0.0, -1.0])
def test_a_zero_is_no_trigger_if_moving_it_mends_only_by_coincidence(background):
    """One forgets to multiply by the distance, which becomes 1. The other's baseline is 0."""

    def explain(q):
        if background:
            return shapley(replace(q, background=0 * q.background))
        return shapley(q) / (q.x - q.background[0]) if q.x[0] else gradient(q)

    claim = stated_claim(Settings(suite="occlusion", background=None if background else 0))
    case = fp.Case(Network.linear([1.0]), [0.0], background=[[background]])
    trial = Trial(case, Runner(explain), claim)
    assert PROPERTIES["occlusion"](trial).status == "violated"
    assert "a zero in the input" not in triggers.of_violation(PROPERTIES["occlusion"], trial)
