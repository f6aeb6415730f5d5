"""Every form of a JAX model is the function that its user calls."""

import sys

import cloudpickle
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import faithprop as fp
from faithprop.errors import ModelError
from tests.helpers import ROWS, loaded

KERNEL = np.array([[[0.5, -1.0]], [[2.0, 0.25]]], dtype=np.float32)


def random_features(x):
    return jnp.sin(x) @ jax.random.normal(jax.random.key(3), (3, 2))


def convolution(x):
    return jnp.tanh(lax.conv(x[None, None], KERNEL, (1,), "VALID")).sum(axis=(0, 2))


def scan(x):
    return lax.scan(lambda h, u: (jnp.tanh(h[::-1] + u * KERNEL[0, 0]), None), KERNEL[1, 0], x)[0]


def rare_class(x):
    return random_features(x) - jnp.array([0, 25])


@pytest.mark.parametrize("logits", [random_features, convolution, scan, rare_class])
def test_64_bit_mode_changes_no_form(logits):
    def probability(x):
        return jax.nn.softmax(logits(x))[1]

    x = ROWS[0]
    value, slopes = jax.jit(jax.value_and_grad(probability))(x)
    model = cloudpickle.loads(cloudpickle.dumps(fp.Model.from_jax(logits, logits=True)))
    with jax.enable_x64(True):
        forms = [
            (model.predict_proba(x)[0, 1], model.pullback(x[None], np.array([[0, 1.0]]))[0]),
            jax.value_and_grad(lambda x: model.fn(x)[1])(x),
        ]
    for own_value, own_slopes in forms:
        np.testing.assert_allclose(own_value, value, rtol=1e-4)
        np.testing.assert_allclose(own_slopes, slopes, rtol=1e-4)


def test_each_dataset_decides_whether_64_bits_are_the_same_model():
    # In 32 bits the integer saturates above 2³¹.
    model = fp.Model.from_jax(lambda x: x[0] + x[1].astype(int) / 2.0**31, logits=True)
    small = loaded(model, ROWS[:, :2]).model
    assert small.predict_proba([1e-12, 0])[0, 1] > 0.5

    rows = np.tile(ROWS[:, :2], (150, 1))
    rows[1] = 0, 2.0**33
    large = loaded(model, rows).model
    assert large.predict_proba(rows[1])[0, 1] == pytest.approx(1 / (1 + np.exp(-1)))


def test_float64_weights_work_in_both_modes():
    weights, biases = ROWS[:3].copy(), ROWS[3].copy()

    def prediction(x):
        return jnp.tanh(x @ weights + biases).sum()

    model = loaded(fp.Model.from_jax(prediction), ROWS).model
    expected = np.tanh(ROWS @ weights + biases).sum(axis=1)
    np.testing.assert_allclose(model.outputs(ROWS)[:, 0], expected, atol=1e-13)
    np.testing.assert_allclose(jax.jit(jax.vmap(prediction))(ROWS), expected, atol=1e-5)


def test_a_user_in_64_bit_mode_keeps_it():
    with jax.enable_x64(True):
        expected = jax.nn.softmax(random_features(ROWS[0]))
        model = fp.Model.from_jax(random_features, logits=True)
    np.testing.assert_allclose(model.predict_proba(ROWS[0])[0], expected, rtol=1e-12)


@pytest.mark.parametrize("wrap", [fp.Model.from_jax, fp.Model.from_predict])
def test_a_model_that_exits_is_an_error(wrap):
    with pytest.raises(ModelError, match=r"sys.exit\(0\)"):
        fp.audit(ROWS, wrap(lambda x: sys.exit(0)), ROWS)


def test_a_function_that_narrows_its_rows_is_judged_in_float64_and_keeps_its_derivative():
    @jax.custom_vjp
    def doubled_slope(z):
        return jnp.tanh(z)

    doubled_slope.defvjp(lambda z: (jnp.tanh(z), z), lambda z, up: (2 * up / jnp.cosh(z) ** 2,))
    rows, weights = np.random.default_rng(0).normal(size=(20, 3)), np.float32([1, -2, 0.5]) / 4

    def audited(activation):
        model = fp.Model.from_jax(lambda x: 1e3 + activation(x.astype(jnp.float32) @ weights))
        return fp.audit(fp.explainers.gradient, model, rows)["quantitative"]

    assert audited(jnp.tanh).held == 20
    wrong = audited(doubled_slope)
    assert (wrong.violated, wrong.counterexample.evidence) == (20, "proved")
