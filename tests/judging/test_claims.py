"""What is forgiven for rounding and for sampling must hide no real error, and accuse no one."""

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import faithprop as fp
from faithprop.explainers import shapley
from faithprop.models import Network
from tests.helpers import ROWS, cancer, cancer_model, verdicts

COMPLETENESS = {"suite": "contribution", "properties": ["completeness"]}


@pytest.mark.parametrize(("factor", "verdict"), [(1, "held"), (1.5, "violated")])
def test_one_saturated_background_row_does_not_excuse_every_row(factor, verdict):
    model, rows = cancer_model("logistic"), cancer()[0]
    scores = factor * (rows - rows.mean()) * model[-1].coef_[0] / model[0].scale_
    report = fp.audit(
        scores[:50], model, rows[:50], background=rows, output="logit", **COMPLETENESS
    )
    assert report["completeness"].counts[verdict] >= 48


@pytest.mark.parametrize(("bias", "verdict"), [(1, "held"), (1.3, "violated")])
def test_noise_does_not_hide_a_bias(bias, verdict):
    def sampler(q):
        random = np.random.default_rng([q.seed, *q.x.view(np.uint64)])
        return shapley(q) * random.normal(bias, 0.15)

    report = fp.audit(sampler, Network.linear([1.0, -0.5, 0.1]), ROWS, **COMPLETENESS)
    assert verdicts(report) == {"completeness": verdict}


def test_margins_of_several_classes_are_not_taken_for_log_odds():
    rows, classes = load_iris(return_X_y=True)
    model = LogisticRegression(max_iter=1000).fit(rows, classes)

    def margin(q):
        return q.estimator.coef_[q.label] * (q.x - q.background.mean(axis=0))

    report = fp.audit(margin, model, rows[::10], output="logit", **COMPLETENESS)
    assert verdicts(report) == {"completeness": "violated"}
    assert fp.audit(shapley, model, rows[::10], output="logit", **COMPLETENESS).ok
