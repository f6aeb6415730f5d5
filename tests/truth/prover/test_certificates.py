"""`certify` proves what is true of ordinary models, and nothing that is false."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jax.nn import relu, sigmoid, softmax, softplus

from faithprop.truth.prover import Prover
from tests.truth.prover.reference import seeded


def masked_softmax(logits):
    padded = jnp.pad(logits, (1, 3 - len(logits)))
    scaled = jnp.exp(padded - jax.lax.stop_gradient(padded.max())) * (np.arange(4) <= len(logits))
    return (scaled / scaled.sum())[: len(logits) + 1]


@pytest.mark.parametrize(
    "fn",
    [
        lambda x: jnp.append(sigmoid(-x), sigmoid(x)),
        lambda x: softmax(jnp.append(0.0, x)),
        lambda x: jnp.exp(jax.nn.log_softmax(jnp.append(0.0, x))),
        masked_softmax,
        lambda x: masked_softmax(softplus(x)),
        lambda x: masked_softmax(x * x * x),
        lambda x: masked_softmax(x + relu(x)),
    ],
)
@pytest.mark.parametrize("logit", [False, True])
def test_rising_models_are_certified_to_rise_and_nothing_else(fn, logit):
    prover = Prover(fn, 1, 1, logit=logit)
    for x in (-1.0, -0.25, 0.0, 1.0):
        for side in (-1, 1):
            # x³ has a flat point, which a proof can start from but not cross.
            radius = 0.125 if x == -0.25 and prover.germ(np.zeros(1), 0, 1).high == 0 else 0.5
            claims = [prover.certify(np.array([x]), 0, side, trend, radius) for trend in (-1, 0, 1)]
            assert claims == [False, False, True], (x, side)


@pytest.mark.parametrize(
    ("fn", "trend", "safe", "too_far"),
    [
        (lambda x: sigmoid(x - x * x), 1, 0.45, 1.1),
        (lambda x: sigmoid(x**3 - 4 * x**4), 1, 0.15, 0.3),
        (lambda x: x - 3 * relu(x - 0.25), 1, 0.2, 0.5),
        (lambda x: x - (x > 0.3), 1, 0.29, 0.31),
        (lambda x: x - (x >= 0.5), 1, 0.49, 0.5),
        (lambda x: x - (x == 0.25), 1, 0.2, 0.5),
        (lambda x: x - jnp.floor(x), 1, 0.9, 1.0),
        (lambda x: (x > 0) - 3 * relu(x - 0.5), 1, 0.4, 1.0),
        (lambda x: x - jnp.exp(-((1e6 * (x - 0.3)) ** 2)), 1, 1e-3, 0.5),
        (lambda x: x + 0 * jnp.log(0.4 - x), 1, 0.3, 0.5),
        (lambda x: 1 / (0.3 - x), 1, 0.2, 0.5),
        (lambda x: sigmoid(relu(x - 0.3)), 0, 0.29, 0.31),
        (lambda x: sigmoid(relu(-x) + (x > 0.3)), 0, 0.29, 0.31),
    ],
)
def test_a_radius_that_reaches_a_turn_or_a_jump_is_refused(fn, trend, safe, too_far):
    prover, x = Prover(fn, 1, 0), np.zeros(1)
    assert prover.certify(x, 0, 1, trend, safe)
    assert not prover.certify(x, 0, 1, trend, too_far)


def test_a_jump_against_the_slope_is_refused():
    prover = Prover(lambda x: x - (x > 0), 1, 0)
    assert not prover.certify(np.zeros(1), 0, 1, 1, 0.5)


def test_a_feature_with_zero_weights_is_ignored_everywhere():
    weights = np.array([[1.0, -2.0], [0.0, 0.0]])
    prover, x = Prover(lambda x: masked_softmax(jnp.tanh(x / 3 @ weights)), 2, 1), np.zeros(2)
    assert prover.germ(x, 1, 1).trend == 0
    assert prover.certify(x, 1, 1, 0, 1e9)


@settings(seeded, max_examples=60)
@given(
    seed=st.integers(0, 99),
    activation=st.sampled_from([jnp.tanh, relu, softplus, jnp.sin, jnp.abs, jnp.floor]),
)
def test_certificates_hold_at_sampled_points(seed, activation):
    rng = np.random.default_rng(seed)
    first, bias, second = (rng.integers(-4, 5, shape) / 2 for shape in [(2, 3), 3, (3, 2)])
    x = rng.integers(-2, 3, 2) / 2
    prover = Prover(lambda x: masked_softmax(activation(x @ first + bias) @ second), 2, 1)
    for side in (-1, 1):
        trend = prover.germ(x, 0, side).trend
        assert trend is not None
        radii = (r for r in (2, 0.5, 1 / 16, 1 / 256) if prover.certify(x, 0, side, trend, r))
        radius = next(radii, None)
        assert radius is not None
        for t in np.linspace(0, radius, 17)[1:]:
            assert prover.compare(x, x + np.array([side * t, 0])) == side * trend
