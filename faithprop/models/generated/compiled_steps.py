"""The JAX form of an architecture's steps.

Few architectures come twice, but their layers do. So each operation is compiled once for a shape,
and takes its parameters as arguments.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from faithprop.arrays import Floats
from faithprop.models.batching import in_fixed_batches
from faithprop.models.generated.layers import ACTIVATIONS, Step

_ELEMENTWISE = {kind.operation for kind in ACTIVATIONS.values()}


def forward(x: jax.Array, step: Step) -> jax.Array:
    output: jax.Array = _forward(*step, x)
    return output


def backward(step: Step, x: Floats, weights: Floats) -> Floats:
    """The gradient of `weights · step(x)`."""
    jitted = partial(_backward, *step)
    if step.operation in _ELEMENTWISE and not step.branch:
        # Each element is a row of its own, so one compilation serves all shapes.
        columns = x.reshape(-1, 1), weights.reshape(-1, 1)
        return in_fixed_batches(jitted, *columns, sizes=(256, 16384)).reshape(x.shape)
    return in_fixed_batches(jitted, x, weights, sizes=(1, 256))


@partial(jax.jit, static_argnums=(0, 2))
def _forward(operation: Callable[..., Any], parameters: Any, branch: str | None, x: Any) -> Any:
    return Step(operation, parameters, branch).apply(jnp, x)


# Optimising such small programs takes a third of their compilation, and saves less than that.
@partial(jax.jit, static_argnums=(0, 2), compiler_options={"xla_backend_optimization_level": 0})
def _backward(
    operation: Callable[..., Any], parameters: Any, branch: str | None, x: Any, weights: Any
) -> Any:
    return jax.vjp(partial(Step(operation, parameters, branch).apply, jnp), x)[1](weights)[0]
