"""The lecture notes' desiderata, and their exercises answered by search."""

import numpy as np
import pytest
from hypothesis import Phase, find, settings
from sklearn.linear_model import LinearRegression

import faithprop as fp
from faithprop.explainers import gradient, shapley
from faithprop.models import Network
from tests.helpers import ROWS, drawn, verdicts

SEARCH = settings(
    database=None, derandomize=True, deadline=None, max_examples=3000, phases=[Phase.generate]
)
TWO_FEATURES = fp.strategies.cases(min_features=2, max_features=2, rows=[1])
MODEL = Network.linear([1.0, -0.5, 0.1])


@pytest.mark.parametrize("prop", ["necessity", "sufficiency"])
@pytest.mark.parametrize(("suite", "explainer"), [("contribution", shapley), ("slope", gradient)])
def test_top_features_are_judged_against_a_random_ranking(prop, suite, explainer):
    options = {"suite": suite, "properties": [prop]}
    assert fp.audit(explainer, MODEL, ROWS, **options).ok
    assert verdicts(fp.audit(lambda q: -explainer(q), MODEL, ROWS, **options)) == {prop: "violated"}
    assert verdicts(fp.audit(np.zeros((40, 3)), MODEL, ROWS, **options)) == {prop: "undecided"}


@pytest.mark.parametrize(("noise", "verdict"), [(0.01, "held"), (0.5, "violated")])
def test_stability_is_the_spread_across_seeds(noise, verdict):
    def noisy(q):
        return gradient(q) * np.random.default_rng(q.seed).normal(1, noise, len(q.x))

    report = fp.check(noisy, properties=["stability"], examples=20, shrink_budget=0)
    assert verdicts(report) == {"stability": verdict}


def test_sparsity_and_local_r2_are_reported():
    model = Network.linear([1.0, 0, 0])
    right = fp.audit(gradient, model, ROWS).metrics["gradient"]
    halved = fp.audit(lambda q: gradient(q) / 2, model, ROWS, name="halved").metrics["halved"]
    assert right["sparsity"] == pytest.approx(2 / 3)
    assert right["local_r2"] > 0.99
    assert halved["local_r2"] == pytest.approx(0.75, abs=0.03)


def surrogate_of(case, seed):
    """The slopes and the R² of a least-squares fit around the input."""
    rows = case.x + 0.5 * np.random.default_rng(seed).standard_normal((4000, case.n_features))
    fitted = LinearRegression().fit(rows, case.values(rows))
    return fitted.coef_, fitted.score(rows, case.values(rows))


def test_a_surrogate_can_fit_almost_perfectly_and_have_a_wrong_sign():
    def misleads(case):
        weights, r2 = surrogate_of(case, seed=0)
        return r2 > 0.9 and (weights * gradient(fp.Query.of(case))).min() < -1e-6

    cases = fp.strategies.cases(min_features=2, max_features=4, units="none")
    case = find(cases, misleads, settings=SEARCH)
    weights, r2 = surrogate_of(case, seed=1)
    assert r2 > 0.9
    assert fp.check_case(lambda q: weights, case, "qualitative").evidence == "proved"


def gradient_and_importance(case):
    q = fp.Query.of(case)
    return np.abs(gradient(q) * case.domain.scale), np.abs(shapley(q))


def test_the_largest_gradient_can_be_on_a_feature_that_does_not_matter():
    def found(case):
        slopes, shares = gradient_and_importance(case)
        return shares[slopes.argmax()] < 0.01 * shares.max() and shares.max() > 0.1

    case = find(TWO_FEATURES, found, settings=SEARCH)
    steep = gradient_and_importance(case)[0].argmax()
    without = np.where(np.arange(2) == steep, case.background[0], case.x)
    assert case.values([without])[0] == pytest.approx(case.value, abs=0.01)


def test_the_feature_that_matters_most_can_have_almost_no_gradient():
    def found(case):
        slopes, shares = gradient_and_importance(case)
        return slopes[shares.argmax()] < 0.01 * slopes.max() and shares.max() > 0.1

    case = find(TWO_FEATURES, found, settings=SEARCH)
    level = gradient_and_importance(case)[0].argmin()
    without = np.where(np.arange(2) == level, case.background[0], case.x)
    assert abs(case.values([without])[0] - case.value) > 0.05


def test_a_logistic_weight_is_the_log_of_an_odds_ratio():
    for case in drawn(fp.strategies.cases(fp.strategies.logistic_models(units="none")), 30):
        raised = case.model.predict_proba(case.x + np.eye(case.n_features))
        level = case.model.predict_proba(case.x)[0]
        ratios = (raised[:, 1] / raised[:, 0]) / (level[1] / level[0])
        np.testing.assert_allclose(np.log(ratios), case.model.weights[0][:, 0], atol=1e-9)
