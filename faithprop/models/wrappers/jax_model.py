"""A user's JAX function as a model."""

from collections.abc import Callable, Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Floats
from faithprop.errors import UsageError
from faithprop.models.base import Model
from faithprop.models.batching import in_fixed_batches
from faithprop.models.wrappers.black_box import BlackBox, exit_as_error, name_of
from faithprop.models.wrappers.stand_in import WithStandIn

Function = Callable[[jax.Array], jax.Array]


def wrap(fn: Function, *, logits: bool, feature_names: Sequence[str] | None) -> Model:
    """64-bit mode can change a function: `jax.random` then draws other numbers from a key."""
    if not callable(fn):
        raise UsageError(f"from_jax needs a function, not {type(fn).__name__}")
    form = partial(JaxModel, fn, logits=logits, feature_names=feature_names)
    if jax.enable_x64.value:
        return form(x64=True)
    return WithStandIn(form(x64=False), form(x64=True))


class JaxModel(BlackBox):
    """The function in one mode, whatever its caller's. Compiled for each of a few batch sizes."""

    takes_text = False

    def __init__(
        self, fn: Function, *, x64: bool, logits: bool, feature_names: Sequence[str] | None
    ) -> None:
        own = _with_own_constants(fn)

        def probabilities(x: jax.Array) -> jax.Array:
            outputs = jnp.atleast_1d(own(x))
            if not logits:
                return outputs
            if outputs.size == 1:
                outputs = jnp.append(0.0, outputs)
            return jax.nn.softmax(outputs)

        def weighted(x: jax.Array, weights: jax.Array) -> jax.Array:
            return probabilities(x) @ weights

        self._like = partial(JaxModel, fn, x64=x64, feature_names=feature_names)
        self._fn = jax.jit(probabilities if x64 else _in_32_bit_mode(probabilities))
        self._pullback = partial(in_fixed_batches, jax.jit(jax.vmap(jax.grad(weighted))), x64=x64)
        super().__init__(
            partial(in_fixed_batches, jax.jit(jax.vmap(own if logits else probabilities)), x64=x64),
            logits=logits,
            feature_names=feature_names,
            name=name_of(fn),
        )

    def _returned(self, rows: ArrayLike) -> Floats:
        # No copy: a JAX function cannot write to its argument.
        return self._called(np.atleast_2d(np.asarray(rows, dtype=np.float64)))

    def _unsquashed(self) -> Model:
        return self._like(logits=False)

    def pullback(self, rows: Floats, weights: Floats) -> Floats:
        with exit_as_error():
            return self._pullback(rows, weights)

    @property
    def fn(self) -> Function:
        return self._fn


def _with_own_constants(fn: Function) -> Function:
    """While a trace holds a NumPy array, JAX gives it that trace's dtype in the other mode too.

    So traces must hold copies, or a float64 weight would work in one mode only, for its user too.
    """

    def copying(x: jax.Array) -> jax.Array:
        traced = jax.make_jaxpr(lambda row: jnp.asarray(fn(row)))(x)
        constants = [c if isinstance(c, jax.Array) else np.array(c) for c in traced.consts]
        outputs: list[jax.Array] = jax.core.eval_jaxpr(traced.jaxpr, constants, x)
        return outputs[0]

    return copying


def _in_32_bit_mode(fn: Function) -> Function:
    def narrowed(x: jax.Array) -> jax.Array:
        narrow = jnp.asarray(x).astype(jnp.float32)
        with jax.enable_x64(False):
            return fn(narrow)

    return narrowed
