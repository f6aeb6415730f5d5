"""Rules for the primitives that act on each element alone."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from flint import fmpq
from jax import lax

from faithprop.errors import Unprovable
from faithprop.truth.prover import branches, rewrites
from faithprop.truth.prover.algebra import apply, multiply, negate, power, subtract
from faithprop.truth.prover.branches import at_least, equal, greater, opposite, select
from faithprop.truth.prover.functions import FUNCTIONS
from faithprop.truth.prover.graph import HALF, ONE, ZERO, Expr, Node
from faithprop.truth.prover.tensors import Rule, Tensor, each


def _kind(variable: Any) -> str:
    return str(np.dtype(variable.aval.dtype).kind)


def _pow(base: Expr, exponent: Expr) -> Expr:
    if isinstance(exponent, Node):
        return apply("exp", multiply(exponent, apply("log", base)))
    return power(base, exponent)


def _cbrt(value: Expr) -> Expr:
    third = fmpq(1, 3)
    return select(greater(ZERO, value), power(value, third), negate(power(negate(value), third)))


def _quotient(a: Expr, b: Expr) -> Expr:
    return branches.truncate(rewrites.divide(a, b))


def _unequal(a: Expr, b: Expr) -> Expr:
    return opposite(equal(a, b))


def _div(eqn: Any, a: Tensor, b: Tensor) -> Tensor:
    return each(_quotient if _kind(eqn.outvars[0]) in "iu" else rewrites.divide, a, b)


def _round(eqn: Any, operand: Tensor) -> Tensor:
    to_even = eqn.params["rounding_method"] == lax.RoundingMethod.TO_NEAREST_EVEN
    return each(branches.round_half_even if to_even else branches.round_half_away, operand)


def _select_n(eqn: Any, index: Tensor, *options: Tensor) -> Tensor:
    if _kind(eqn.invars[0]) != "b":
        index = each(lambda i: branches.clamp(ZERO, i, fmpq(len(options) - 1)), index)
    return each(select, index, *options)


def _convert(eqn: Any, operand: Tensor) -> Tensor:
    source, target = _kind(eqn.invars[0]), _kind(eqn.outvars[0])
    if target == "b" and source != "b":
        return each(partial(_unequal, ZERO), operand)
    if target in "iu" and source not in "biu":
        return each(branches.truncate, operand)
    return operand


def _plain(function: Callable[..., Expr]) -> Rule:
    return lambda eqn, *operands: each(function, *operands)


def _logical(function: Callable[..., Expr]) -> Rule:
    def rule(eqn: Any, *operands: Tensor) -> Tensor:
        if _kind(eqn.outvars[0]) != "b":
            raise Unprovable(f"the prover knows '{eqn.primitive.name}' only for booleans")
        return each(function, *operands)

    return rule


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
    "sign": branches.sign,
    "max": branches.maximum,
    "min": branches.minimum,
    "clamp": branches.clamp,
    "floor": branches.floor,
    "ceil": lambda value: negate(branches.floor(negate(value))),
    "is_finite": branches.finite,
    "eq": equal,
    "ne": _unequal,
    "gt": greater,
    "ge": at_least,
    "lt": lambda a, b: greater(b, a),
    "le": lambda a, b: at_least(b, a),
}

RULES: dict[str, Rule] = {
    **{name: _plain(function) for name, function in _SCALAR.items()},
    "and": _logical(multiply),
    "or": _logical(branches.either),
    "xor": _logical(_unequal),
    "not": _logical(opposite),
    "div": _div,
    "round": _round,
    "select_n": _select_n,
    "integer_pow": lambda eqn, base: each(lambda b: power(b, fmpq(int(eqn.params["y"]))), base),
    "convert_element_type": _convert,
}
