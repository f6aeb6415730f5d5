"""Rules for the primitives that act on each element alone, and for each element's type."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from flint import fmpq
from jax import lax

from faithprop.truth.prover import algebra, rewrites
from faithprop.truth.prover.algebra import apply, linear, multiply, negate, power, select, subtract
from faithprop.truth.prover.balls import FUNCTIONS
from faithprop.truth.prover.graph import HALF, ONE, ZERO, Expr, Node
from faithprop.truth.prover.tensors import Rule, Tensor, each

# Reducing once at the end equals reducing after each step of a sum or a product.
_OVERFLOWING = {
    *("add", "add_any", "sub", "mul", "div", "neg", "abs", "pow", "integer_pow", "square"),
    *("dot_general", "reduce_sum", "reduce_prod", "cumsum", "cumprod"),
    *("scatter-add", "scatter-sub", "scatter-mul", "iota", "convert_element_type"),
}


def _kind(variable: Any) -> str:
    return str(np.dtype(variable.aval.dtype).kind)


def _pow(base: Expr, exponent: Expr) -> Expr:
    if isinstance(exponent, Node):
        return apply("exp", multiply(exponent, apply("log", base)))
    return power(base, exponent)


def _cbrt(value: Expr) -> Expr:
    above, below = (power(side, fmpq(1, 3)) for side in (value, negate(value)))
    return select(algebra.greater(ZERO, value), above, negate(below))


def _quotient(a: Expr, b: Expr) -> Expr:
    return algebra.truncate(rewrites.divide(a, b))


def _div(eqn: Any, a: Tensor, b: Tensor) -> Tensor:
    return each(_quotient if _kind(eqn.outvars[0]) in "iu" else rewrites.divide, a, b)


def _round(eqn: Any, operand: Tensor) -> Tensor:
    to_even = eqn.params["rounding_method"] == lax.RoundingMethod.TO_NEAREST_EVEN
    return each(algebra.round_half_even if to_even else algebra.round_half_away, operand)


def _select_n(eqn: Any, index: Tensor, *options: Tensor) -> Tensor:
    if _kind(eqn.invars[0]) != "b":
        index = each(lambda i: algebra.clamp(ZERO, i, fmpq(len(options) - 1)), index)
    return each(select, index, *options)


def _convert(eqn: Any, operand: Tensor) -> Tensor:
    source, target = _kind(eqn.invars[0]), _kind(eqn.outvars[0])
    if target == "b" and source != "b":
        return each(partial(algebra.unequal, ZERO), operand)
    if target in "iu" and source not in "biu":
        return each(algebra.truncate, operand)
    return operand


def as_stored(eqn: Any, exact: Tensor) -> Tensor:
    """The `exact` result of `eqn`, as the equation's integer or boolean type holds it.

    Unlike a float's rounding, an integer's overflow is part of the function.
    """
    name, target = eqn.primitive.name, np.dtype(eqn.outvars[0].aval.dtype)
    if name == "dot_general" and target.kind == "b":
        return each(algebra.positive, exact)
    if name not in _OVERFLOWING or target.kind not in "iu":
        return exact
    low, high = fmpq(int(np.iinfo(target).min)), fmpq(int(np.iinfo(target).max))
    if name == "convert_element_type":
        source = np.dtype(eqn.invars[0].aval.dtype)
        if source.kind not in "biu":  # floats saturate, and do not wrap
            return each(lambda value: algebra.clamp(low, value, high), exact)
        if np.can_cast(source, target):
            return exact
    return each(partial(_wrapped, low, high - low + 1), exact)


def _wrapped(low: Expr, period: Expr, value: Expr) -> Expr:
    # Half a unit keeps every integer clear of the floor's steps, where balls cannot decide.
    turns = algebra.floor(linear([(1 / period, value)], (HALF - low) / period))
    return linear([(ONE, value), (-period, turns)], ZERO)


def _plain(function: Callable[..., Expr]) -> Rule:
    return lambda eqn, *operands: each(function, *operands)


_SCALAR: dict[str, Callable[..., Expr]] = {
    **{name: partial(apply, name) for name in FUNCTIONS if name != "softplus"},
    "add": rewrites.plus,
    "add_any": rewrites.plus,
    "sub": subtract,
    "mul": multiply,
    "neg": negate,
    "rem": lambda a, b: subtract(a, multiply(b, _quotient(a, b))),
    "pow": _pow,
    "square": lambda value: power(value, fmpq(2)),
    "sqrt": lambda value: power(value, HALF),
    "rsqrt": lambda value: power(value, -HALF),
    "cbrt": _cbrt,
    "exp2": partial(_pow, fmpq(2)),
    "log": rewrites.log,
    "log2": lambda value: multiply(rewrites.log(value), power(apply("log", fmpq(2)), -ONE)),
    "abs": rewrites.absolute,
    "sign": algebra.sign,
    "max": algebra.maximum,
    "min": algebra.minimum,
    "clamp": algebra.clamp,
    "floor": algebra.floor,
    "ceil": lambda value: negate(algebra.floor(negate(value))),
    "is_finite": algebra.finite,
    "eq": algebra.equal,
    "ne": algebra.unequal,
    "gt": algebra.greater,
    "ge": algebra.at_least,
    "lt": lambda a, b: algebra.greater(b, a),
    "le": lambda a, b: algebra.at_least(b, a),
    "and": multiply,
    "or": algebra.either,
    "xor": algebra.unequal,
    "not": algebra.opposite,
}

RULES: dict[str, Rule] = {
    **{name: _plain(function) for name, function in _SCALAR.items()},
    "div": _div,
    "round": _round,
    "select_n": _select_n,
    "integer_pow": lambda eqn, base: each(lambda b: power(b, fmpq(int(eqn.params["y"]))), base),
    "convert_element_type": _convert,
}
