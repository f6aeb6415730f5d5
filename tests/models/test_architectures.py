"""One description gives the same function in NumPy, JAX and PyTorch."""

from dataclasses import replace

import jax
import numpy as np
import pytest

import faithprop as fp
from faithprop import strategies
from faithprop.errors import UsageError
from faithprop.models import Architecture, Layer, Mixture, Network, Polynomial
from faithprop.models.generated.layers import KINDS
from faithprop.storage.codec import StoredCase
from tests.helpers import drawn

IMAGE = Architecture.of((2, 2, 2), Layer("convolution"), Layer("relu"), Layer("max_pool"))
X = np.linspace(-1, 1.1, 8)


@pytest.fixture(scope="module")
def cases():
    return drawn(strategies.network_cases(), 200)


def test_every_kind_of_layer_style_and_input_is_drawn(cases):
    models = [case.model for case in cases]
    layers = [layer for model in models for layer in model.layers]
    assert {layer.name for layer in layers} == set(KINDS)
    assert {layer.branch for layer in layers} == {None, "residual", "concatenated"}
    assert len({model.activations for model in models}) == 4
    assert {len(model.shape) for model in models} == {1, 2, 3}
    assert np.mean([model.n_features > 32 for model in models]) > 0.1
    assert np.mean([model.layers.count(Layer("relu")) > 1 for model in models]) > 0.1


def test_the_module_has_the_models_values(cases):
    torch = pytest.importorskip("torch")
    state = torch.random.get_rng_state()
    for case in cases:
        q = fp.Query.of(case)
        inputs = torch.tensor(np.array([q.x, *q.background]), requires_grad=True)
        logits, outputs = q.torch_logits(inputs), q.torch_module(inputs)
        outputs[0, q.label].backward()  # No write in place spoils what this needs.
        np.testing.assert_allclose(outputs.detach(), q.predict_proba(inputs.detach()), atol=1e-12)
        np.testing.assert_allclose(logits.detach()[:1], case.model.logits(case.x), atol=1e-12)
    assert torch.equal(state, torch.random.get_rng_state())


@pytest.mark.parametrize(
    "name", ["attention", "gru", "lstm", "layer_norm", "average_pool", "overlapping_max_pool"]
)
def test_jax_has_the_models_values_and_slopes(name):
    model = Architecture.of((2, 4), Layer(name))
    case = fp.Case(model, X)
    q, steps = fp.Query.of(case), 1e-6 * np.eye(8)
    with jax.enable_x64(True):
        np.testing.assert_allclose(q.fn(q.x), model.outputs(X)[0], atol=1e-12)
    slopes = (case.values(X + steps) - case.values(X - steps)) / 2e-6
    np.testing.assert_allclose(fp.explainers.gradient(q), slopes.reshape(2, 4), atol=1e-8)


def test_what_one_call_does_to_its_module_reaches_no_other():
    torch = pytest.importorskip("torch")
    case = fp.Case(Architecture.of((2, 4), Layer("batch_norm"), Layer("dropout")), X)
    first, second = fp.Query.of(case), fp.Query.of(case)
    inputs = torch.tensor(first.x[None])
    first.torch_module.train()(inputs)
    assert first.torch_module.training
    assert second.torch_module(inputs)[0, 1].item() == pytest.approx(case.value)
    assert case.values(X)[0] == case.value


def test_other_units_and_another_order_give_the_same_function():
    order, scale = np.roll(np.arange(8), 3), np.arange(1.0, 9)
    padded = replace(IMAGE, padded=True)
    moved = padded.in_units(scale, scale).of_features(order).of_features(order)
    x = (scale + scale * X)[order][order]
    np.testing.assert_allclose(moved.outputs(x), padded.outputs(X))
    assert moved.ignored.tolist() == (np.arange(8) >= 4)[order][order].tolist()
    torch = pytest.importorskip("torch")
    outputs = moved.torch_module(torch.tensor(x.reshape(1, 2, 2, 2)))
    np.testing.assert_allclose(outputs.detach(), padded.outputs(X))


def test_kinks_are_where_a_unit_switches_or_a_pool_ties():
    relu, pool = (Architecture.of((1, 2), Layer(name)) for name in ("relu", "max_pool"))
    assert relu.kink_distance(np.array([-0.25, 2])) == pytest.approx(0.25)
    assert pool.kink_distance(np.array([1, 1.5])) == pytest.approx(0.5)
    assert pool.kink_distance(np.array([1.0, 1.0])) == 0
    both = Architecture.of((1, 2), Layer("relu"), Layer("max_pool"))
    assert both.kink_distance(np.array([-1.0, -1.0])) == pytest.approx(1)
    overlapping = Architecture.of((1, 4), Layer("overlapping_max_pool"))
    assert overlapping.kink_distance(np.array([0, 2, 2.25, 1])) == pytest.approx(0.25)


def test_a_saved_case_holds_seeds_and_no_weights(cases):
    for case in cases[:40]:
        stored = StoredCase.of(case)
        again = StoredCase.model_validate_json(stored.model_dump_json()).restored()
        assert (again.digest, again.value) == (case.digest, case.value)
        assert again.domain.shape == case.model.input_shape
        assert len(str(stored.generated_model)) < 1500


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Layer("conv"), "unknown layer"),
        (lambda: Layer("relu", branch="skip"), "unknown branch"),
        (lambda: Architecture.of((1, 3), Layer("max_pool")), r"MaxPool layer cannot take"),
        (lambda: replace(IMAGE, shape=(2, 2)), "no shape"),
        (lambda: replace(IMAGE, classes=(0, 7)), "classes"),
        (lambda: replace(IMAGE, order=(0,) * 8), "order"),
    ],
)
def test_an_impossible_architecture_is_refused(build, message):
    with pytest.raises(UsageError, match=message):
        build()


def test_a_seed_gives_the_weights_that_saved_cases_rely_on():
    np.testing.assert_allclose(IMAGE.logits(X), [[-1.45399, 1.50745]])


def test_every_trait_can_be_removed(cases):
    for case in cases[:60]:
        assert all(np.isfinite(trait.without.value) for trait in strategies.traits(case))
    layers = [Layer("linear", branch="residual"), Layer("relu"), Layer("lstm"), Layer("relu")]
    case = fp.Case(Architecture.of((2, 4), *layers, activations="shared"), X)
    assert strategies.trait_names(case) >= {
        *("a Linear layer", "an LSTM layer", "a ReLU layer", "several ReLU layers"),
        *("a residual branch", "a shared activation"),
    }


BINARY = Network.linear(X)
MODELS = [
    IMAGE,
    BINARY,
    replace(BINARY, head="sigmoid"),
    Network.linear(np.outer(X, [1, -2])),
    Polynomial.of(8, {(0, 1): 2}),
    Mixture.of(IMAGE, BINARY),
]


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_logits_have_the_models_softmax_and_its_margin(model, label):
    case = fp.Case(model, X, label)
    q = fp.Query.of(case)
    with jax.enable_x64(True):
        logits = q.jax_logits(q.x)
        np.testing.assert_allclose(jax.nn.softmax(logits), model.outputs(X)[0])
    if not isinstance(model, Mixture):
        assert float(logits[label]) == pytest.approx(replace(case, output="margin").value)
    if not isinstance(model, Polynomial):
        torch = pytest.importorskip("torch")
        heads = torch.nn.Softmax | torch.nn.Sigmoid
        assert not any(isinstance(layer, heads) for layer in q.torch_logits.modules())
        np.testing.assert_allclose(q.torch_logits(torch.tensor(q.x[None]))[0].detach(), logits)
