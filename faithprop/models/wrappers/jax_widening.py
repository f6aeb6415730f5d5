"""A float64 form of a JAX function that fixes its own dtypes, as Equinox's and Keras's layers do.

The function is traced as its user calls it, and each operation is then run again on wider numbers.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import ClosedJaxpr, Literal

_INLINED = {"jit", "pjit", "closed_call", "custom_jvp_call", "custom_vjp_call", "checkpoint"}


def widened(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Custom derivatives are lost, so autodiff follows the operations themselves."""

    def in_float64(*arguments: Any) -> Any:
        with jax.enable_x64(False):
            shapes = jax.tree.map(_as_narrow, arguments)
            traced = jax.make_jaxpr(fn)(*shapes)
        leaves = zip(jax.tree.leaves(arguments), traced.in_avals, strict=True)
        return _run(traced, [jnp.asarray(leaf, _wide(aval.dtype)) for leaf, aval in leaves])[0]

    return in_float64


def with_its_own_derivative(
    narrow: Callable[..., jax.Array], wide: Callable[..., jax.Array]
) -> Callable[..., jax.Array]:
    """`wide`, differentiated as `narrow` is, so that a wrong custom rule stays wrong."""

    def of(x: jax.Array, arguments: Any) -> jax.Array:
        value = jax.custom_jvp(lambda x: wide(x, arguments))

        @value.defjvp
        def _(points: tuple[jax.Array], moves: tuple[jax.Array]) -> tuple[jax.Array, jax.Array]:
            change = jax.jvp(lambda x: narrow(x, arguments), points, moves)[1]
            return value(*points), change.astype(jnp.float64)

        return value(x)

    return of


def _as_narrow(array: Any) -> Any:
    return np.zeros(array.shape, jax.dtypes.canonicalize_dtype(array.dtype))


def _run(closed: Any, inputs: Sequence[Any]) -> list[Any]:
    jaxpr = getattr(closed, "jaxpr", closed)
    given = [*getattr(closed, "consts", ()), *inputs]
    known = dict(zip([*jaxpr.constvars, *jaxpr.invars], given, strict=True))

    def read(variable: Any) -> Any:
        value = variable.val if isinstance(variable, Literal) else known[variable]
        return jnp.asarray(value, _wide(variable.aval.dtype))

    for step in jaxpr.eqns:
        values, primitive = [*map(read, step.invars)], step.primitive
        if primitive.name in _INLINED:
            results = _run(step.params.get("jaxpr") or step.params["call_jaxpr"], values)
        else:
            results = primitive.bind(*values, **{k: _wide(v) for k, v in step.params.items()})
            results = results if primitive.multiple_results else [results]
        known.update(zip(step.outvars, results, strict=True))
    return [*map(read, jaxpr.outvars)]


def _wide(parameter: Any) -> Any:
    """A dtype, or the body of a loop or a branch. Anything else stays as it is."""
    if type(parameter) is tuple:
        return tuple(map(_wide, parameter))
    if isinstance(parameter, ClosedJaxpr):
        shapes = [np.zeros(each.shape, _wide(each.dtype)) for each in parameter.in_avals]
        return jax.make_jaxpr(lambda *inputs: _run(parameter, inputs))(*shapes)
    floating = isinstance(parameter, np.dtype) and jnp.issubdtype(parameter, jnp.floating)
    return np.dtype(np.float64) if floating else parameter
