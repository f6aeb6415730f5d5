"""The functions of `jax.nn`, and networks from the libraries built on JAX."""

from functools import cache, partial

import jax
import jax.numpy as jnp
import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from jax import nn

from faithprop.truth.prover import Prover
from tests.truth.prover.reference import assert_agrees, blended_prover, each, points, seeded

exp = each(mp.exp)


def sigmoid(u):
    return 1 / (1 + mp.exp(-u))


def softplus(u):
    return mp.log(1 + mp.exp(u))


def hard_sigmoid(u):
    return min(max(u + 3, 0), 6) / mp.mpf(6)


def gelu(u):
    return u / 2 * (1 + mp.tanh(np.sqrt(2 / np.pi) * (u + 0.044715 * u**3)))


ELEMENTWISE = {
    "celu": lambda u: u if u > 0 else mp.expm1(u),
    "elu": lambda u: u if u > 0 else mp.expm1(u),
    "gelu": gelu,
    "hard_sigmoid": hard_sigmoid,
    "hard_silu": lambda u: u * hard_sigmoid(u),
    "hard_swish": lambda u: u * hard_sigmoid(u),
    "hard_tanh": lambda u: min(max(u, -1), 1),
    "identity": lambda u: u,
    "leaky_relu": lambda u: u if u > 0 else 0.01 * u,
    "log_sigmoid": lambda u: -softplus(-u),
    "mish": lambda u: u * mp.tanh(softplus(u)),
    "relu": lambda u: max(u, 0),
    "relu6": lambda u: min(max(u, 0), 6),
    "selu": lambda u: 1.0507009873554805 * (u if u > 0 else 1.6732632423543772 * mp.expm1(u)),
    "sigmoid": sigmoid,
    "silu": lambda u: u * sigmoid(u),
    "soft_sign": lambda u: u / (1 + abs(u)),
    "softplus": softplus,
    "sparse_plus": lambda u: 0 if u <= -1 else u if u >= 1 else (u + 1) ** 2 / 4,
    "sparse_sigmoid": lambda u: min(max(u + 1, 0), 2) / 2,
    "squareplus": lambda u: (u + mp.sqrt(u * u + 4)) / 2,
    "swish": lambda u: u * sigmoid(u),
    "tanh": mp.tanh,
}


def variance(x):
    return ((x - x.sum() / 3) ** 2).sum() / 3


CASES = {
    **{name: (getattr(nn, name), each(function)) for name, function in ELEMENTWISE.items()},
    "exact gelu": (
        partial(nn.gelu, approximate=False),
        each(lambda u: u / 2 * mp.erfc(-u * np.sqrt(0.5))),
    ),
    "glu": (lambda x: nn.glu(x[1:]), lambda x: x[1] * sigmoid(x[2])),
    "log1mexp": (lambda x: nn.log1mexp(x + 3.25), each(lambda u: mp.log(1 - mp.exp(-u - 3.25)))),
    "softmax": (nn.softmax, lambda x: exp(x) / exp(x).sum()),
    "masked softmax": (
        lambda x: nn.softmax(jnp.where(np.array([False, True, True]), x, -jnp.inf)),
        lambda x: [0, sigmoid(x[1] - x[2]), sigmoid(x[2] - x[1])],
    ),
    "log_softmax": (nn.log_softmax, lambda x: x - mp.log(exp(x).sum())),
    "logsumexp": (nn.logsumexp, lambda x: mp.log(exp(x).sum())),
    "logaddexp": (lambda x: jnp.logaddexp(x[1], x[2]), lambda x: mp.log(exp(x[1:]).sum())),
    "one_hot": (lambda x: nn.one_hot(x.argmax(), 3), lambda x: np.eye(3)[x.argmax()]),
    "standardize": (nn.standardize, lambda x: (x - x.sum() / 3) / mp.sqrt(variance(x) + 1e-5)),
    "var": (jnp.var, variance),
    "norm": (jnp.linalg.norm, lambda x: mp.sqrt((x * x).sum())),
}


@cache
def prover_for(name):
    return blended_prover(CASES[name][0])


@pytest.mark.parametrize("name", CASES)
@seeded
@given(x=points)
def test_germs_agree_with_mpmath(name, x):
    assert_agrees(prover_for(name), CASES[name][1], x)


def assert_matches_autodiff(fn):
    x = np.array([0.3, -1.2, 0.7])
    prover = Prover(fn, 3, 1)
    with jax.enable_x64(True):
        gradient = jax.jit(jax.grad(lambda x: fn(x)[1]))(x)
    for feature, slope in enumerate(np.asarray(gradient)):
        germ = prover.germ(x, feature, 1)
        assert (germ.low, germ.high) == pytest.approx((slope, slope), rel=1e-4)
        assert prover.certify(x, feature, 1, germ.trend, 1e-3)


def test_a_flax_network():
    linen = pytest.importorskip("flax.linen")
    layers = [linen.Dense(4), linen.LayerNorm(), linen.gelu, linen.Dense(2), linen.softmax]
    network = linen.Sequential(layers)
    shapes = jax.eval_shape(network.init, jax.random.key(0), np.zeros(3))
    rng = np.random.default_rng(0)
    parameters = jax.tree.map(lambda leaf: rng.normal(size=leaf.shape).astype("float32"), shapes)
    assert_matches_autodiff(partial(network.apply, parameters))


def test_an_equinox_network():
    equinox = pytest.importorskip("equinox")
    network = equinox.nn.MLP(3, 3, 3, 1, nn.softplus, key=jax.random.key(0))
    assert_matches_autodiff(lambda x: nn.softmax(network(x)))
