"""Checks on generated architectures, from the shaped query to the shrunk counterexample."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

import faithprop as fp
from faithprop.models import Architecture, Layer
from faithprop.search.scan import never_drawn
from tests.helpers import drawn, verdicts

SMALL = fp.strategies.network_cases(max_features=6)


def test_the_gradient_is_faithful():
    assert fp.check(fp.explainers.gradient, cases=SMALL, examples=12).ok


def test_a_slip_in_one_layer_shrinks_to_that_layer():
    torch = pytest.importorskip("torch")

    def through_sigmoids_unchanged(q):
        for layer in q.torch_module.modules():
            if isinstance(layer, torch.nn.Sigmoid):
                layer.register_full_backward_hook(lambda _, inward, outward: outward)
        x = torch.tensor(q.x[None], requires_grad=True)
        return torch.autograd.grad(q.torch_module(x)[0, q.label], x)[0][0]

    report = fp.check(through_sigmoids_unchanged, cases="networks", properties="quantitative")
    found = report["quantitative"].counterexample
    assert found.case.model.layers == (Layer("sigmoid"),)
    assert found.case.n_features == 1
    assert "a Sigmoid layer" in found.triggers


def test_exact_shapley_values_meet_the_properties_that_rebuild_the_model():
    rebuilding = ["linearity", "symmetry", "order-invariance", "unit-invariance", "consistency"]
    report = fp.check(
        fp.explainers.shapley, suite="shapley", cases=SMALL, properties=rebuilding, examples=12
    )
    assert {verdicts(report)[name] for name in rebuilding} == {"held"}


def test_a_tie_that_symmetry_puts_in_a_max_pool_accuses_no_one():
    torch = pytest.importorskip("torch")

    def times_the_input(q):
        x = torch.tensor(q.x[None], requires_grad=True)
        return (x * torch.autograd.grad(q.torch_module(x)[0, q.label], x)[0])[0]

    case = fp.Case(Architecture.of((1, 2), Layer("max_pool")), [1.0, 0.5])
    options = {"suite": "contribution", "properties": "symmetry", "examples": 1}
    assert verdicts(fp.check(times_the_input, cases=st.just(case), **options))["symmetry"] == "held"


def test_all_cases_have_every_kind():
    cases = drawn(fp.strategies.all_cases(), 80)
    assert never_drawn(cases) == []
    assert "networks (cases='networks')" in never_drawn(drawn(fp.strategies.cases(), 5))[0]


def test_a_regressor_among_the_cases_is_not_asked_for_its_logit():
    cases = fp.strategies.regression_cases() | fp.strategies.cases()
    assert fp.check(fp.explainers.gradient, cases=cases, output="logit", examples=8).ok


def test_captums_methods_run_on_the_logits():
    attr, torch = pytest.importorskip("captum.attr"), pytest.importorskip("torch")
    model = Architecture.of((1, 2, 2), Layer("convolution"), Layer("relu"), Layer("linear"))
    case = fp.Case(model, [0.5, -1, 2, 0.3], output="margin")
    inputs = torch.tensor(fp.Query.of(case).x[None], requires_grad=True)

    def scores(method, label):
        q = fp.Query.of(replace(case, label=label))
        return method(q.torch_logits).attribute(inputs, target=label).detach().numpy().ravel()

    assert scores(attr.DeepLift, 1).sum() == pytest.approx(case.change_from_background)
    expected = case.x * fp.explainers.gradient(fp.Query.of(case).flat)
    np.testing.assert_allclose(scores(attr.LRP, 1), expected, atol=1e-6)


def test_a_report_says_that_the_margin_is_explained_and_not_the_probability():
    cases = st.just(fp.Case(Architecture.of((1,)), [1.0]))
    options = {"cases": cases, "properties": "quantitative", "examples": 1}

    def negated(q):
        return -fp.explainers.gradient(q)

    assert "explained the margin of class 1" in " ".join(
        str(fp.check(negated, output="margin", **options)).split()
    )
    assert "explained" not in str(fp.check(negated, **options))


def test_parts_can_be_left_out():
    without = {"linear", "relu", "residual", "functional", "padding"}
    models = [case.model for case in drawn(fp.strategies.network_cases(without=without), 40)]
    parts = {part for model in models for each in model.layers for part in (each.name, each.branch)}
    assert "tanh" in parts
    assert not without & (parts | {model.activations for model in models})
    assert not any(model.padded for model in models)
    with pytest.raises(InvalidArgument, match="'conv' is not one of"):
        fp.strategies.network_cases(without="conv")


@pytest.mark.parametrize(
    ("layers", "style", "trigger"),
    [
        ([Layer("tanh")], "functional", "a functional activation"),
        ([Layer("relu"), Layer("relu")], "shared", "a shared activation"),
        ([Layer("linear", branch="residual")], "separate", "a residual branch"),
    ],
)
def test_a_layer_that_only_carries_the_trigger_is_none_itself(layers, style, trigger):
    def wrong_with_it(q):
        model = q.model
        odd = model.activations != "separate" or any(each.branch for each in model.layers)
        return fp.explainers.gradient(q) * (2 if odd else 1)

    cases = st.just(fp.Case(Architecture.of((1,), *layers, activations=style), [0.7]))
    report = fp.check(wrong_with_it, cases=cases, properties="quantitative", examples=1)
    assert report["quantitative"].counterexample.triggers == (trigger,)


def test_a_report_outlines_the_logits_that_the_explainer_was_given():
    torch = pytest.importorskip("torch")

    def the_first_logit(q):
        return q.torch_logits(torch.tensor(q.x[None]))[0, :1]

    cases = st.just(fp.Case(Architecture.of((1,), Layer("tanh")), [0.7]))
    report = fp.check(the_first_logit, cases=cases, properties="quantitative", examples=1)
    assert report["quantitative"].counterexample.forms == (("torch_logits", "Tanh → Linear(1, 2)"),)
