"""Every primitive that the prover knows agrees with mpmath."""

from functools import cache, partial

import jax
import jax.numpy as jnp
import mpmath as mp
import numpy as np
import pytest
from flint import arb, arb_series
from hypothesis import given
from jax import lax
from jax.ad_checkpoint import checkpoint_name
from jax.extend.core import jaxprs_in_params

from faithprop.truth.prover import lowering
from faithprop.truth.prover.algebra import apply
from faithprop.truth.prover.balls import FUNCTIONS, precision
from faithprop.truth.prover.expansion import Expansion
from faithprop.truth.prover.graph import variable
from tests.truth.prover.reference import DIGITS, assert_agrees, blended_prover, each, points, seeded

WEIGHTS = np.arange(24.0).reshape(2, 3, 4) - 7
SMOOTH = {
    **{name: getattr(mp, name) for name in FUNCTIONS if hasattr(mp, name)},
    "logistic": lambda u: 1 / (1 + mp.exp(-u)),
    "softplus": lambda u: mp.log(1 + mp.exp(u)),
}
# Maps of [-3, 3] into the domains.
INSIDE = {
    **dict.fromkeys(["log", "log1p", "acosh"], lambda x: x + 5),
    **dict.fromkeys(["asin", "acos", "atanh"], lambda x: x / 4),
}


def smooth(name):
    inside = INSIDE.get(name, lambda x: x)
    return lambda x: getattr(lax, name)(inside(x)), lambda x: each(SMOOTH[name])(inside(x))


def both(function):
    """A case whose code runs as it is on JAX arrays and on NumPy arrays of mpmath numbers."""
    return partial(function, jnp), partial(function, np)


def grid(x):
    return x[:, None] * np.array([1.0, -2, 3, 5]) + np.arange(4.0)


def assigned(array, index, function):
    array = array.copy()
    array[index] = function(array[index])
    return array


def trunc(u):
    return mp.sign(u) * mp.floor(abs(u))


def scanned(x):
    def step(carry, row):
        return jnp.sin(carry) * x[0] + row, carry * row

    last, products = lax.scan(step, x[1], x, reverse=True)
    return jnp.append(products, last)


def looped(x):
    carry, products = x[1], []
    for row in x[::-1]:
        products.insert(0, carry * row)
        carry = mp.sin(carry) * x[0] + row
    return [*products, carry]


@jax.custom_vjp
def cube(x):
    return x**3


cube.defvjp(lambda x: (x**3, None), lambda _, g: (-g,))


def same(x):
    return x


CASES = {
    **{name: smooth(name) for name in SMOOTH if name != "softplus"},
    "arithmetic": both(lambda xp, x: (x[0] + x[1]) * -x[2] - x[0] / (x[1] + 4)),
    "integer powers": both(lambda xp, x: xp.square(x) + x**5 + (x + 4) ** -3),
    "pow": both(lambda xp, x: (x + 4) ** x[::-1] + (x + 4) ** 0.3 + x**2.0),
    "roots": (
        lambda x: lax.sqrt(abs(x)) + lax.rsqrt(x + 4),
        each(lambda u: mp.sqrt(abs(u)) + 1 / mp.sqrt(u + 4)),
    ),
    "cbrt": (lax.cbrt, each(lambda u: mp.sign(u) * mp.cbrt(abs(u)))),
    "base two": (lambda x: lax.exp2(x) + jnp.log2(x + 4), each(lambda u: 2**u + mp.log(u + 4, 2))),
    "sign": (lax.sign, each(mp.sign)),
    "max and min": both(lambda xp, x: xp.maximum(x, x[::-1]) + xp.minimum(x, 0.5) ** 3),
    "clamp": (lambda x: lax.clamp(-1.0, x, x[0]), lambda x: [min(max(u, -1), x[0]) for u in x]),
    "floor": (lax.floor, each(mp.floor)),
    "ceil": (lax.ceil, each(mp.ceil)),
    "round to even": (jnp.round, each(mp.nint)),
    "round away": (lax.round, each(lambda u: mp.sign(u) * mp.floor(abs(u) + 0.5))),
    "rem": (lambda x: lax.rem(x, 1.5), each(lambda u: u - 1.5 * trunc(u / 1.5))),
    "integer division": (
        lambda x: lax.div(x.astype(int), 2),
        each(lambda u: trunc(trunc(u) / 2)),
    ),
    "casts": (lambda x: x.astype("float32") + x.astype(bool), each(lambda u: u + (u != 0))),
    "is_finite": (
        lambda x: jnp.isfinite(jnp.where(x > 0, x, -jnp.inf)),
        each(lambda u: int(u > 0)),
    ),
    "order": both(lambda xp, x: xp.stack([x < x[1], x <= x[1], x > 0.5, x >= 0.5]) * 1.0),
    "equality": both(lambda xp, x: xp.stack([x == x[1], x != 0]) * 1.0),
    "logic": both(lambda xp, x: (((x > 0) & (x < 2)) | ~(x > -1)) ^ (x[0] > 1)),
    "where": both(lambda xp, x: xp.where(x > 0, x * x, x[::-1])),
    "select_n": (
        lambda x: lax.select_n(jnp.argmax(x).astype("int32"), x, x * x, -x),
        lambda x: [x, x * x, -x][np.argmax(x)],
    ),
    "dot": both(lambda xp, x: x @ WEIGHTS[0] @ grid(x).T),
    "batched dot": (
        lambda x: lax.dot_general(WEIGHTS, grid(x), (((2,), (1,)), ((1,), (0,)))),
        lambda x: (WEIGHTS * grid(x)).sum(2).T,
    ),
    "sum and prod": both(lambda xp, x: grid(x).sum(0) + grid(x).prod(0)),
    "extremes": both(lambda xp, x: grid(x).max(1) + 2 * grid(x).min(1)),
    "any and all": both(lambda xp, x: xp.stack([(x > 0).any(), (x > -1).all()]) * 1.0),
    "arg extremes": both(lambda xp, x: grid(x).argmax(0) + 3 * grid(x).argmin(0)),
    "cumsum": (lambda x: lax.cumsum(grid(x), 0, True), lambda x: grid(x)[::-1].cumsum(0)[::-1]),
    "cumprod": both(lambda xp, x: xp.cumprod(grid(x), 1)),
    "cummax": (lax.cummax, np.maximum.accumulate),
    "cummin": (lax.cummin, np.minimum.accumulate),
    "cumlogsumexp": (lax.cumlogsumexp, lambda x: each(mp.log)(each(mp.exp)(x).cumsum())),
    "reshaping": both(lambda xp, x: xp.squeeze(grid(x).T.reshape(2, 1, 6))[::-1, 1:5]),
    "reshape in order": (lambda x: lax.reshape(grid(x), (12,), (1, 0)), lambda x: grid(x).T),
    "strides": (lambda x: lax.slice(grid(x), (0, 1), (3, 4), (2, 2)), lambda x: grid(x)[::2, 1::2]),
    "joining": both(lambda xp, x: xp.concatenate([xp.tile(x, 2), xp.split(x, [1])[1]])),
    "unstack": both(lambda xp, x: xp.stack(xp.unstack(grid(x), axis=1)[::-1], axis=1)),
    "pad": (
        lambda x: lax.pad(x, x[1], [(-1, 2, 1)]),
        lambda x: [x[1], x[1], x[1], x[2], x[1], x[1]],
    ),
    "iota": both(lambda xp, x: x * xp.arange(3)),
    "empty": (lambda x: lax.empty((3,), x.dtype).at[np.arange(3)].set(x), same),
    "gather": both(lambda xp, x: grid(x)[np.array([2, 0, 2]), 1:3]),
    "gather by x": both(lambda xp, x: xp.take_along_axis(grid(x), grid(x).argmin(1)[:, None], 1)),
    "gather outside": (
        lambda x: x.at[np.array([1, 7])].get(mode="fill", fill_value=2.0),
        lambda x: [x[1], 2],
    ),
    "dynamic_slice": (
        lambda x: lax.dynamic_slice(x, (x.argmax(),), (2,)),
        lambda x: x[min(x.argmax(), 1) :][:2],
    ),
    "dynamic_update_slice": (
        lambda x: lax.dynamic_update_slice(x, x[:1] * 3, (x.argmin(),)),
        lambda x: assigned(x, x.argmin(), lambda _: x[0] * 3),
    ),
    "scatter": (
        lambda x: grid(x).at[:, x.argmax()].set(x**2),
        lambda x: assigned(grid(x), np.s_[:, x.argmax()], lambda _: x**2),
    ),
    "scatter-add": (
        lambda x: x.at[np.array([1, 9, 1])].add(x),
        lambda x: assigned(x, 1, lambda u: u + x[0] + x[2]),
    ),
    "other scatters": (
        lambda x: x.at[0].subtract(x[1]).at[0].mul(x[2]).at[1].min(x[0]).at[2].max(x[0]),
        lambda x: [(x[0] - x[1]) * x[2], min(x[1], x[0]), max(x[2], x[0])],
    ),
    "cond": (
        lambda x: lax.cond(x[1] > 0, jnp.sin, lambda u: lax.cond(True, jnp.exp, same, u), x),
        lambda x: each(mp.sin if x[1] > 0 else mp.exp)(x),
    ),
    "scan": (scanned, looped),
    "calls": (
        jax.jit(jax.checkpoint(lambda x: cube(jax.nn.relu(x)))),
        each(lambda u: max(u, 0) ** 3),
    ),
    "add_any": (
        jax.grad(lambda x: (x * jnp.sin(x)).sum()),
        each(lambda u: mp.sin(u) + u * mp.cos(u)),
    ),
    "identities": (lambda x: checkpoint_name(lax.stop_gradient(jnp.copy(x)), "x"), same),
    "placement": (lambda x: lax.optimization_barrier(jax.device_put(x)), same),
    "reduce_precision": (lambda x: lax.reduce_precision(x, 8, 7), same),
}


@cache
def prover_for(name):
    return blended_prover(CASES[name][0])


@pytest.mark.parametrize("name", CASES)
@seeded
@given(x=points)
def test_germs_agree_with_mpmath(name, x):
    assert_agrees(prover_for(name), CASES[name][1], x)


def primitives_in(jaxpr):
    for eqn in getattr(jaxpr, "jaxpr", jaxpr).eqns:
        yield eqn.primitive.name
        for inner in jaxprs_in_params(eqn.params):
            yield from primitives_in(inner)


def test_every_known_primitive_has_a_case():
    covered = {name for fn, _ in CASES.values() for name in primitives_in(lowering.trace(fn, 3))}
    not_in_this_jax = set() if hasattr(lax, "log2") else {"log2"}
    assert set(lowering.RULES) - covered == not_in_this_jax


@pytest.mark.parametrize("name", FUNCTIONS)
def test_higher_coefficients_agree_with_mpmath(name):
    centre = INSIDE.get(name, same)(0.75)
    with mp.workdps(DIGITS), precision(256, 6):
        expected = mp.taylor(lambda t: SMOOTH[name](centre + t + t * t), 0, 5)
        series = Expansion([arb_series([centre, 1, 1])]).value(apply(name, variable(0)))
        assert series.prec == 6
        for k, coefficient in enumerate(expected):
            assert abs(series[k] - arb(str(coefficient))) < 1e-60
