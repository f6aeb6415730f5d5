"""A wrong explainer is caught whatever form of the model it reads, and a right one is not."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

import faithprop as fp
from faithprop.explainers import shapley
from faithprop.models import Mixture, Network
from tests.helpers import drawn, verdicts, violated, words

NETWORKS = fp.strategies.cases(fp.strategies.mlp_models(max_features=3), rows=[1, 3])
check = partial(fp.check, suite="contribution", examples=16, shrink_budget=30)


def predictor(model, form):
    if form == "estimator":
        return model.estimator.predict if model.regression else model.estimator.predict_proba
    torch, other = pytest.importorskip("torch"), model.torch_module
    return lambda rows: other(torch.tensor(rows)).detach().numpy()


def through(form, explainer):
    pytest.importorskip("torch" if form == "torch_module" else "sklearn")
    return lambda q: explainer(replace(q, model=fp.Model.from_predict(predictor(q.model, form))))


def squared_shares(q):
    """Meets every axiom but linearity."""
    shares = shapley(q)
    return shares.sum() * shares**2 / (shares @ shares or 1)


@pytest.mark.parametrize("form", ["estimator", "torch_module"])
def test_every_form_meets_the_premises_of_linearity_and_symmetry(form, run_seed):
    both = {"cases": NETWORKS, "properties": ["linearity", "symmetry"], "seed": run_seed}
    assert all(result.held >= 5 for result in check(through(form, shapley), **both).results)
    wrong = check(through(form, squared_shares), **both, shrink_budget=0)
    assert verdicts(wrong) == {"linearity": "violated", "symmetry": "held"}


@pytest.mark.parametrize("form", ["estimator", "torch_module"])
@pytest.mark.parametrize("regression", [False, True])
def test_a_mean_of_networks_is_the_same_function_in_every_form(form, regression):
    parts = Network.linear([1, -2], 0.5), Network.linear([0.3, 1])
    model = Mixture.of(*parts).regressor() if regression else Mixture.of(*parts)
    rows = np.array([[0.5, 1], [-1, 2]])
    np.testing.assert_allclose(predictor(model, form)(rows).reshape(2, -1), model.outputs(rows))


def test_an_explainer_that_reads_layers_is_not_blamed_for_a_mean_of_models():
    def reads_layers(q):
        assert q.estimator.coefs_
        return shapley(q)

    report = check(reads_layers, cases=NETWORKS, examples=10)
    assert report.ok
    assert "it needs a mean of models, on which the explainer raised" in report["linearity"].reason


def test_modules_are_written_in_every_way_and_all_give_the_probabilities():
    written = set()
    for case in drawn(NETWORKS, 150):
        got = predictor(case.model, "torch_module")(case.background)
        np.testing.assert_allclose(got, case.model.outputs(case.background), atol=1e-8)
        written |= {case.model.head, case.model.activations}
    assert written == {"softmax", "sigmoid", "logits", "separate", "shared", "in-place"}


def test_the_report_shows_the_module_that_ran_and_what_in_it_matters():
    torch = pytest.importorskip("torch")

    def mishandles_sigmoids(q):
        return shapley(q) * (
            1 + any(isinstance(m, torch.nn.Sigmoid) for m in q.torch_module.modules())
        )

    report = words(check(mishandles_sigmoids, properties="completeness", shrink_budget=300))
    assert "torch_module Linear(1, 1) → Sigmoid → torch.cat([1 − p, p])" in report
    assert "only with a Sigmoid head" in report


@pytest.mark.parametrize("explained", [lambda q: q.label, lambda q: 1], ids=["asked", "second"])
def test_one_column_of_an_explanation_is_read_as_the_class_that_it_adds_up_to(explained):
    def explanation(q):
        q = replace(q, label=explained(q))
        return SimpleNamespace(values=shapley(q), base_values=[q.predict(q.background).mean()])

    binary = fp.strategies.cases(fp.strategies.logistic_models(max_features=2), rows=[2, 3])
    assert check(explanation, suite="shapley", properties="shapley", cases=binary, label=0).ok


def test_dropping_duplicate_background_rows_is_caught(run_seed):
    def deduplicated(q):
        return shapley(replace(q, background=np.unique(q.background, axis=0)))

    (found,) = violated(
        fp.check(deduplicated, suite="contribution", properties="completeness", seed=run_seed)
    )
    assert found.counterexample.triggers == ("duplicate background rows",)
    assert len(found.counterexample.case.background) == 3
