"""JAX functions and black boxes on inputs of any shape."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import faithprop as fp

RANDOM = np.random.default_rng(0)
IMAGES = RANDOM.standard_normal((3, 2, 12, 12)).astype(np.float32)
KERNELS = jnp.asarray(RANDOM.standard_normal((3, 2, 3, 3)), dtype=jnp.float32)


def convolved(x):
    """Like Equinox's layers it refuses float64, and like Keras's it has a loop in float32."""
    maps = jax.nn.relu(jax.lax.conv(x[None], KERNELS, (1, 1), "SAME"))[0]
    start = jnp.zeros(3, jnp.float32)
    return jax.lax.scan(lambda h, row: (jnp.tanh(h / 2 + row / 9), 0), start, maps.mean(1).T)[0]


def masked(x, mask):
    return jnp.tanh((x * mask).mean(axis=(0, 1)))[:3]


@pytest.mark.parametrize("fn", [convolved, masked])
def test_one_wrong_pixel_of_a_jax_function(fn):
    data = {"x": IMAGES, "mask": IMAGES[:, 0] > 0} if fn is masked else {"x": IMAGES}
    maps = np.array(jax.vmap(jax.grad(lambda *row: fn(*row)[1]))(*data.values()))
    model, options = fp.Model.from_jax(fn, logits=True), {"output": "margin", "label": 1}
    data = data if fn is masked else IMAGES
    assert fp.audit(lambda q: jax.jacrev(q.jax_logits)(q.x)[1], model, data, **options).ok
    maps[2, 1, 10, 5] += 0.1 * np.abs(maps[2]).max()
    report = fp.audit(maps, model, data, **options)
    assert (report["quantitative"].rows.tolist(), *report.by_feature) == ([2], "x[1,10,5]")


def test_a_black_box_gets_its_inputs_in_their_shape():
    model, inputs = fp.Model.from_predict(lambda x: np.sin(x).sum(axis=(1, 2))), IMAGES[:, 0, :3]
    assert fp.audit(np.cos(inputs), model, inputs).ok
    assert fp.audit(np.cos(inputs[:, ::-1]), model, inputs).exit_code == 1
