"""Kinks, jumps, flat points, saturation, comparisons and refusals."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flint import ctx
from jax import lax
from jax.nn import relu, sigmoid, softmax

from faithprop.errors import Unprovable
from faithprop.truth.prover import Germ, Prover

INF = math.inf


def germs(fn, x, **options):
    prover = Prover(fn, 1, 0, **options)
    return [prover.germ(np.array([x]), 0, side) for side in (-1, 1)]


@jax.custom_jvp
def wrong_jvp(x):
    return x


@jax.custom_vjp
def wrong_vjp(x):
    return x


wrong_jvp.defjvp(lambda primals, tangents: (primals[0], -tangents[0]))
wrong_vjp.defvjp(lambda x: (x, None), lambda _, g: (-g,))


@pytest.mark.parametrize(
    "identity",
    [
        lambda x: relu(x) - relu(-x),
        lax.stop_gradient,
        wrong_jvp,
        wrong_vjp,
        lambda x: jnp.where(x < 5, x, jnp.log(-1 - x * x)),
        lambda x: jnp.where(x == 0, 0.0, x),
    ],
    ids=["kinks", "stop_gradient", "custom_jvp", "custom_vjp", "untaken NaN", "no real jump"],
)
def test_only_values_count(identity):
    assert germs(lambda x: sigmoid(identity(x)), 0.0) == [Germ(0.25, 0.25, 1)] * 2


@pytest.mark.parametrize(
    ("fn", "left", "right"),
    [
        (lambda x: sigmoid(x**3), Germ(0, 0, 1), Germ(0, 0, 1)),
        (lambda x: sigmoid(x**2), Germ(0, 0, -1), Germ(0, 0, 1)),
        (lambda x: sigmoid(-(x**9)), Germ(0, 0, -1), Germ(0, 0, -1)),
        (lambda x: abs(x) ** 1.5, Germ(0, 0, -1), Germ(0, 0, 1)),
        (lambda x: sigmoid(relu(x)), Germ(0, 0, 0), Germ(0.25, 0.25, 1)),
        (lambda x: sigmoid(relu(x + 1) - x), Germ(0, 0, 0), Germ(0, 0, 0)),
        (lambda x: jnp.where(x > 0, x - 1, x), Germ(1, 1, 1), Germ(-INF, INF, -1)),
        (jnp.sqrt, Germ(-INF, INF, None), Germ(-INF, INF, 1)),
        (lambda x: 0 * jnp.log(x - 1), Germ(-INF, INF, None), Germ(-INF, INF, None)),
        (lambda x: jnp.tanh(x + jnp.nan), Germ(-INF, INF, None), Germ(-INF, INF, None)),
    ],
)
def test_germs_at_zero(fn, left, right):
    assert germs(fn, 0.0) == [left, right]


def test_a_ball_around_zero_proves_no_trend():
    for germ in germs(lambda x: jnp.sin(x) ** 2 + jnp.cos(x) ** 2, 1.0):
        assert germ.trend is None
        assert -1e-300 < germ.low <= 0 <= germ.high < 1e-300


def test_a_tie_between_inexact_values_is_decided_by_cancellation():
    prover = Prover(lambda x: relu(jnp.tanh(x[:1] / 3) - jnp.tanh(x[1:] / 3) + x[2]), 3, 0)
    x = np.array([1.0, 1.0, 0.0])
    assert [prover.germ(x, 2, side) for side in (-1, 1)] == [Germ(0, 0, 0), Germ(1, 1, 1)]


def test_an_undecidable_tie_still_bounds_the_slope():
    def fn(x):
        return x[:1] + relu(x[:1] + jnp.sin(x[1]) ** 2 + jnp.cos(x[1]) ** 2 - 1)

    germ = Prover(fn, 2, 0).germ(np.array([0.0, 1.0]), 0, 1)
    assert germ.trend == 1
    assert 0.99 < germ.low <= 2 <= germ.high < 2.01


@pytest.mark.parametrize(
    ("fn", "x", "slope"),
    [
        (lambda x: sigmoid(40 * x), 1.0, 40 * math.exp(-40)),
        (lambda x: softmax(jnp.append(x, 2 * x)), 37.0, -math.exp(-37)),
        (lambda x: jnp.tanh(x) * (1 + x) - x * jnp.tanh(x), 100.0, 4 * math.exp(-200)),
    ],
)
def test_saturation_keeps_the_sign_and_the_digits(fn, x, slope):
    for germ in germs(fn, x):
        assert (germ.low, germ.high) == pytest.approx((slope, slope), rel=1e-14, abs=0)
        assert germ.trend == np.sign(slope)


def test_a_slope_below_the_smallest_float_keeps_its_trend():
    assert germs(sigmoid, 1e6) == [Germ(0.0, 5e-324, 1)] * 2


@pytest.mark.parametrize(
    ("squash", "x"),
    [
        (sigmoid, 1e5),
        (lambda z: 1 - sigmoid(-z), 1e5),
        (lambda z: softmax(jnp.append(z, 0.0)), 1e5),
        (lambda z: (1 + jnp.tanh(z / 2)) / 2, 200.0),
    ],
)
def test_log_odds_of_a_saturated_model(squash, x):
    for germ in germs(lambda x: squash(3 * x), x, logit=True):
        assert (germ.low, germ.high, germ.trend) == pytest.approx((3, 3, 1), rel=1e-15)


@pytest.mark.parametrize(
    ("b", "sign"),
    [([2, 0, -1], 1), ([0, 0, -1], -1), ([1, 9, -1], 0), ([-1, 0, -1], 0), ([1, 0, -2], 0)],
    ids=["above", "below", "ignored feature", "symmetry", "dead unit"],
)
def test_compare(b, sign):
    prover = Prover(lambda x: sigmoid((x[:1] / 3) ** 2 + 0 * x[1] + relu(jnp.tanh(x[2]))), 3, 0)
    assert prover.compare(np.array([1.0, 0, -1]), np.array(b, dtype=float)) == sign


def test_compare_raises_the_precision_but_does_not_guess():
    a, b = np.array([500.0]), np.array([501.0])
    assert Prover(sigmoid, 1, 0).compare(a, b) == 1
    assert Prover(lambda x: jnp.sin(x) ** 2 + jnp.cos(x) ** 2, 1, 0).compare(a, b) is None
    assert Prover(jnp.log, 1, 0).compare(-a, -a) is None


@pytest.mark.parametrize(
    ("fn", "reason"),
    [
        (lax.lgamma, "does not know the primitive 'lgamma'"),
        (lambda x: np.tanh(np.asarray(x)), "cannot trace"),
        (lambda x: x.astype(int) & 1, "only for booleans"),
        (lambda x: x.at[0].apply(jnp.sin), "update function"),
        (lambda x: x.astype(complex), "complex"),
        (lambda x: x[0], "one vector"),
        (lambda x: jnp.arange(9e3)[(x + np.arange(9e3)).astype(int)], "one look-up"),
        (lambda x: x[:0], "no class 0"),
        (lambda x: lax.fori_loop(0, 10**9, lambda _, u: jnp.sin(u), x), "too large"),
    ],
)
def test_refusals_give_a_reason(fn, reason):
    with pytest.raises(Unprovable, match=reason):
        Prover(fn, 1, 0)


def test_an_input_that_is_not_finite_is_refused():
    with pytest.raises(Unprovable, match="finite"):
        germs(sigmoid, math.nan)


def test_the_budget_admits_100_by_256_by_256_and_not_ten_times_that():
    def network(width):
        rng = np.random.default_rng(0)
        a, b, c = (rng.normal(size=s) / 16 for s in [(100, width), (width, width), (width, 2)])
        return lambda x: softmax(jnp.tanh(jnp.tanh(x @ a) @ b) @ c)

    prover = Prover(network(256), 100, 1)
    assert 100 * 256 + 256 * 256 < prover.cost < 100_000
    assert prover.germ(np.ones(100), 0, 1).trend in (-1, 1)
    with pytest.raises(Unprovable, match=r"too large .* budget 300,000"):
        Prover(network(900), 100, 1)


def test_a_long_scan_neither_recurses_nor_grows_huge_rationals():
    def fn(x):
        return x[:1] ** 3 + lax.fori_loop(0, 1500, lambda _, u: u * u + 0.1, x[1])

    assert Prover(fn, 2, 0).germ(np.array([0.0, 0.3]), 0, 1) == Germ(0, 0, 1)


def test_global_settings_are_left_alone():
    before = ctx.prec, ctx.cap, jax.config.jax_enable_x64
    prover, x = Prover(lambda x: sigmoid(x**3), 1, 0), np.zeros(1)
    prover.germ(x, 0, 1)
    prover.compare(x, x)
    prover.certify(x, 0, 1, 1, 0.5)
    assert (ctx.prec, ctx.cap, jax.config.jax_enable_x64) == before
