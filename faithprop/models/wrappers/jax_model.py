"""A user's JAX function as a model."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from faithprop.arrays import Floats
from faithprop.errors import UsageError
from faithprop.models.base import Model
from faithprop.models.batching import in_fixed_batches
from faithprop.models.wrappers.black_box import name_of
from faithprop.models.wrappers.jax_widening import widened, with_its_own_derivative
from faithprop.models.wrappers.stand_in import Differentiable

Function = Callable[[jax.Array], jax.Array]
WithArguments = Callable[[jax.Array, dict[str, Any]], jax.Array]

_SIZES = 1, 256, 4096  # of the batches that are compiled


def wrap(fn: Function, **options: Any) -> Model:
    """64-bit mode can change a function: `jax.random` then draws other numbers from a key."""
    if not callable(fn):
        raise UsageError(f"from_jax needs a function, not {type(fn).__name__}")
    own = _with_own_constants(partial(_call, fn))
    if jax.enable_x64.value:
        return JaxModel(_Compiled(own, x64=True), name=name_of(fn), **options)
    narrow = _Compiled(_in_32_bit_mode(own), x64=False)
    wide = _Compiled(_in_float64(own), x64=True)
    return JaxModel(narrow, wide, name=name_of(fn), **options)


class _Compiled:
    """The function in one mode, whatever its caller's."""

    def __init__(self, fn: WithArguments, *, x64: bool) -> None:
        def weighted(squash: bool, x: jax.Array, arguments: Any, weights: jax.Array) -> jax.Array:
            return _head(squash, fn(x, arguments)) @ weights

        # A row's further arguments are data, so that all rows share what is compiled.
        slopes = jax.vmap(jax.grad(weighted, argnums=1), (None, 0, None, 0))
        self._one, self.slopes = jax.jit(fn), jax.jit(slopes, static_argnums=0)
        self.batch, self.x64 = jax.jit(jax.vmap(fn, (0, None))), x64

    def __call__(self, x: jax.Array, arguments: dict[str, Any]) -> Any:
        return self._one(x, arguments)


class JaxModel(Differentiable):
    """Compiled for each of a few batch sizes."""

    _predict: _Compiled

    def _in_batches(self, jitted: Callable[..., Any], *arrays: Floats) -> Floats:
        def on_batch(inputs: Floats, *more: Floats) -> Any:
            return jitted(inputs, dict(self.arguments), *more)

        sizes = (1, min(self._rows_at_once, _SIZES[1])) if self.input_shape else _SIZES
        return in_fixed_batches(on_batch, *arrays, sizes=sizes, x64=self._predict.x64)

    def _predicted(self, inputs: Floats) -> Floats:
        return self._in_batches(self._predict.batch, inputs)

    def _pulled_back(self, inputs: Floats, weights: Floats) -> Floats:
        return self._in_batches(partial(self._predict.slopes, self._logits), inputs, weights)

    def _on_one_row(self, head: Callable[[jax.Array], jax.Array]) -> Function:
        predict, arguments = self._predict, dict(self.arguments)
        return jax.jit(lambda x: head(predict(x.reshape(self.input_shape or x.shape), arguments)))

    @cached_property
    def fn(self) -> Function:
        return self._on_one_row(partial(_head, self._logits))

    @cached_property
    def jax_logits(self) -> Function:
        return self._on_one_row(_padded) if self._logits else super().jax_logits


def _call(fn: Callable[..., Any], x: jax.Array, arguments: dict[str, Any]) -> jax.Array:
    named = {name: x if value is None else value for name, value in arguments.items()}
    result = fn(**named) if named else fn(x)
    return jnp.asarray(getattr(result, "logits", result))


def _padded(logits: jax.Array) -> jax.Array:
    return jnp.append(0.0, logits) if logits.size == 1 else logits


def _head(squash: bool, outputs: jax.Array) -> jax.Array:
    return jax.nn.softmax(_padded(outputs)) if squash else jnp.atleast_1d(outputs)


def _with_own_constants(fn: WithArguments) -> WithArguments:
    """While a trace holds a NumPy array, JAX gives it that trace's dtype in the other mode too.

    So traces must hold copies, or a float64 weight would work in one mode only, for its user too.
    """

    def copying(x: jax.Array, arguments: dict[str, Any]) -> jax.Array:
        traced = jax.make_jaxpr(lambda *given: fn(*given))(x, arguments)
        constants = [c if isinstance(c, jax.Array) else np.array(c) for c in traced.consts]
        inputs = jax.tree.leaves((x, arguments))
        outputs: list[jax.Array] = jax.core.eval_jaxpr(traced.jaxpr, constants, *inputs)
        return outputs[0]

    return copying


def _in_float64(fn: WithArguments) -> WithArguments:
    """A function may refuse float64, or narrow it."""

    def wide(x: jax.Array, arguments: dict[str, Any]) -> jax.Array:
        if x.dtype != jnp.float64:
            return fn(x, arguments)
        with suppress(TypeError):
            if (outputs := fn(x, arguments)).dtype == jnp.float64:
                return outputs
        # A large input's truth needs a gradient in float64. A row's can do with the model's own.
        if x.ndim > 1:
            return jnp.asarray(widened(fn)(x, arguments))
        return with_its_own_derivative(_in_32_bit_mode(fn), widened(fn))(x, arguments)

    return wide


def _in_32_bit_mode(fn: WithArguments) -> WithArguments:
    def narrowed(x: jax.Array, arguments: dict[str, Any]) -> jax.Array:
        narrow = jnp.asarray(x).astype(jnp.float32)
        with jax.enable_x64(False):
            return fn(narrow, jax.tree.map(jnp.asarray, arguments))

    return narrowed
