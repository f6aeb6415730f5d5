"""The prover's integers overflow as JAX's do."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from faithprop.truth.prover import Prover

OPERATIONS = {
    "subtract": lambda n: n - n[::-1],
    "multiply": lambda n: n * n[::-1] + n**3,
    "negate": lambda n: -n + abs(n),
    "divide": lambda n: lax.div(n, n[::-1]) + lax.rem(n, n[::-1]),
    "dot": lambda n: n @ n,
    "running totals": lambda n: lax.cumsum(n) + lax.cumprod(n),
    "scatter": lambda n: n.at[0].add(n[1]),
    "change of sign": lambda n: n.astype("uint8") / 2 + n.astype("int8"),
    "boolean dot": lambda n: (n > 0) @ (n > 0),
}


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("operation", OPERATIONS)
def test_the_value_is_the_one_that_jax_computes(operation, dtype):
    @jax.jit
    def fn(x):
        return jnp.sum(OPERATIONS[operation](x.astype(dtype)).astype(float), keepdims=True).ravel()

    prover = Prover(fn, 2, 0)
    # The last floats are out of range, and saturate.
    for x in np.array([[100.5, 120.5], [3.5, 7.5], [300.5, 99.5], [60.5, 200.5]]):
        assert prover.bounds(x) == (float(fn(x)[0]),) * 2
