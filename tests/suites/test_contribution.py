from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier

import faithprop as fp
from benchmarks.planted import CONTRIBUTION_BUGS, first_come
from faithprop.explainers import gradient, integrated_gradients, shapley
from faithprop.models import Network, Polynomial
from tests.helpers import ROWS, verdicts, violated, words

check = partial(fp.check, suite="contribution")
SMALL = fp.strategies.contribution_cases(max_features=4)


@pytest.mark.parametrize("explainer", [shapley, integrated_gradients])
def test_the_reference_explainers_hold_every_property(explainer, run_seed):
    report = check(explainer, seed=run_seed)
    assert set(verdicts(report).values()) == {"held"}, report


def test_shapley_values_hold_the_selectable_theorems(run_seed):
    properties = ["shapley", "consistency", "demand-monotonicity"]
    report = check(shapley, properties=properties, examples=30, seed=run_seed)
    assert min(result.held for result in report.results) >= 15
    assert report.ok


def test_the_gradient_is_not_complete():
    example = check(gradient, properties=["completeness"])["completeness"].counterexample
    assert (example.cause, len(example.x)) == ("slopes", 1)


# Each of these has a close relative that always runs.
RELATIVES = {"remainder-to-the-last", "constant-column-skipped"}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.thorough] * (name in RELATIVES))
        for name in CONTRIBUTION_BUGS
    ],
)
def test_a_planted_bug_is_caught_and_named(name, run_seed):
    explainer, cause = CONTRIBUTION_BUGS[name]
    found = violated(check(explainer, seed=run_seed, shrink_budget=40))
    assert found
    assert {result.counterexample.cause for result in found} - {None} == {cause} - {None}


def evenly(q):
    return np.full(len(q.x), shapley(q).mean())


@pytest.mark.parametrize(
    ("prop", "explainer"),
    [
        ("dummy", evenly),
        ("missingness", evenly),
        ("sensitivity", lambda q: shapley(q) * (abs(shapley(q)) > 0.1)),
        ("symmetry", first_come),
        ("order-invariance", first_come),
        ("linearity", lambda q: shapley(q) ** 3),
        ("unit-invariance", lambda q: shapley(q) * np.abs(q.x)),
        ("shapley", integrated_gradients),
        ("consistency", lambda q: -shapley(q)),
        ("demand-monotonicity", lambda q: np.abs(shapley(q))),
    ],
)
def test_each_property_can_fail(prop, explainer):
    assert verdicts(check(explainer, properties=[prop], shrink_budget=0)) == {prop: "violated"}


def test_premises_hold_row_by_row_not_at_the_mean():
    case = fp.Case(Polynomial.of(1, {(0, 0): 1}), [0.0], background=[[-1.0], [1.0]])
    assert shapley(fp.Query.of(case))[0] == pytest.approx(-0.231, abs=1e-3)
    assert fp.check_case(shapley, case, "missingness").status == "skipped"


def sampled(q, bias=1.0):
    random = np.random.default_rng(q.seed)
    total = np.zeros(len(q.x))
    for order in (random.permutation(len(q.x)) for _ in range(4)):
        moved = replace(
            q, model=q.model.of_features(order), x=q.x[order], background=q.background[:, order]
        )
        total[order] += first_come(moved) / 4
    return bias * total


def test_a_sampler_gets_the_tolerance_of_its_own_spread(run_seed):
    properties = ["shapley", "symmetry", "order-invariance"]
    assert check(sampled, cases=SMALL, properties=properties, examples=30, seed=run_seed).ok
    assert not check(
        partial(sampled, bias=1.2), cases=SMALL, properties=["shapley"], shrink_budget=0
    ).ok


def test_pure_noise_does_not_pass():
    def noise(q):
        return 10 * np.random.default_rng(q.seed).standard_normal(len(q.x))

    assert not check(
        noise, cases=SMALL, properties=["completeness"], examples=30, shrink_budget=0
    ).ok


def test_tree_shap_on_a_boosted_model_works_in_log_odds():
    model = GradientBoostingClassifier(n_estimators=10, random_state=0).fit(
        ROWS, ROWS @ [1, 2, 0] > 0
    )
    tree_shap = partial(fp.explainers.shap, algorithm="tree")
    report = check(tree_shap, model=model, data=ROWS, output="logit", examples=15)
    assert (report.ok, report["completeness"].verdict) == (True, "held")
    assert report["linearity"].reason == "it needs a changed model, and this one is fixed"
    assert (
        fp.audit(tree_shap, model, ROWS, suite="contribution")["completeness"].counterexample.cause
        == "logit-space"
    )


def test_an_explainer_with_its_own_background_is_not_blamed_for_ours():
    model = fp.Model.from_predict(Network.linear([1, 2, 3]).predict_proba)

    def bound(q):
        return shapley(fp.Query(q.model, q.x, q.label, ROWS[:5], 0, q.feature_names))

    assert check(bound, model=model, data=ROWS, background=ROWS[:5], examples=10).ok
    report = check(bound, model=model, data=ROWS, examples=10)
    assert (report.exit_code, "a background of their own" in words(report)) == (2, True)


def test_given_contributions_can_be_audited():
    model = Network.linear([1, 0, -1])
    scores = np.array([shapley(fp.Query.of(fp.Case(model, x, 1, ROWS))) for x in ROWS])
    assert fp.audit(scores, model, ROWS, suite="contribution").ok
    scores[7] = np.roll(scores[7], 1)
    report = fp.audit(scores, model, ROWS, suite="contribution")
    assert (report["completeness"].verdict, report["dummy"].rows.tolist()) == ("held", [7])
