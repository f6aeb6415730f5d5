"""A user's JAX function as a model."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Floats
from faithprop.errors import UsageError
from faithprop.models.base import Model
from faithprop.models.batching import in_fixed_batches
from faithprop.models.wrappers.black_box import BlackBox, exit_as_error, name_of
from faithprop.models.wrappers.jax_widening import widened, with_its_own_derivative
from faithprop.models.wrappers.stand_in import WithStandIn

Function = Callable[[jax.Array], jax.Array]
WithArguments = Callable[[jax.Array, dict[str, Any]], jax.Array]

_SIZES = 1, 256, 4096  # of the batches that are compiled


def wrap(fn: Function, *, logits: bool, feature_names: Sequence[str] | None) -> Model:
    """64-bit mode can change a function: `jax.random` then draws other numbers from a key."""
    if not callable(fn):
        raise UsageError(f"from_jax needs a function, not {type(fn).__name__}")
    form = partial(JaxModel, fn, logits=logits, feature_names=feature_names)
    if jax.enable_x64.value:
        return form(x64=True)
    return WithStandIn(form(x64=False), form(x64=True, widen=True))


class JaxModel(BlackBox):
    """The function in one mode, whatever its caller's. Compiled for each of a few batch sizes."""

    takes_text, differentiable = False, True

    def __init__(
        self,
        fn: Function,
        *,
        x64: bool,
        logits: bool,
        feature_names: Sequence[str] | None,
        widen: bool = False,
    ) -> None:
        own = _with_own_constants(partial(_call, fn))
        own = _in_float64(own) if widen else own if x64 else _in_32_bit_mode(own)

        def weighted(squash: bool, x: jax.Array, arguments: Any, weights: jax.Array) -> jax.Array:
            return _head(squash, own(x, arguments)) @ weights

        # A row's further arguments are data, so that all rows share what is compiled.
        slopes = jax.vmap(jax.grad(weighted, argnums=1), (None, 0, None, 0))
        self._own, self._slopes = jax.jit(own), jax.jit(slopes, static_argnums=0)
        self._batch, self._x64 = jax.jit(jax.vmap(own, (0, None))), x64
        super().__init__(fn, logits=logits, feature_names=feature_names, name=name_of(fn))

    def _table(self, form: str, rows: ArrayLike) -> Any:
        # No copy: a JAX function cannot write to its argument.
        return np.atleast_2d(np.asarray(rows, dtype=np.float64))

    def _in_batches(self, jitted: Callable[..., Any], rows: Floats, *more: Floats) -> Floats:
        def on_batch(batch: Floats, *rest: Floats) -> Any:
            inputs = batch.reshape(len(batch), *self._shape or batch.shape[1:])
            return jitted(inputs, dict(self.arguments), *rest)

        sizes = (1, min(self._rows_at_once, _SIZES[1])) if self._shape else _SIZES
        return in_fixed_batches(on_batch, rows, *more, sizes=sizes, x64=self._x64)

    def _predicted(self, rows: Floats) -> Floats:
        return self._in_batches(self._batch, rows)

    def _pulled_back(self, rows: Floats, weights: Floats) -> Floats:
        with exit_as_error():
            slopes = self._in_batches(partial(self._slopes, self._logits), rows, weights)
        return slopes.reshape(rows.shape)

    def _on_one_row(self, head: Callable[[jax.Array], jax.Array]) -> Function:
        arguments = dict(self.arguments)
        return jax.jit(lambda x: head(self._own(x.reshape(self._shape or x.shape), arguments)))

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
