"""Integers of a fixed width. Unlike a float's rounding, their overflow is part of the function."""

from functools import partial
from typing import Any

import numpy as np
from flint import fmpq

from faithprop.truth.prover.algebra import linear
from faithprop.truth.prover.branches import clamp, floor, positive
from faithprop.truth.prover.graph import ONE, ZERO, Expr
from faithprop.truth.prover.tensors import Tensor, each

# Reducing once at the end equals reducing after each step of a sum or a product.
_OVERFLOWING = {
    *("add", "add_any", "sub", "mul", "div", "neg", "abs", "pow", "integer_pow", "square"),
    *("dot_general", "reduce_sum", "reduce_prod", "cumsum", "cumprod"),
    *("scatter-add", "scatter-sub", "scatter-mul", "iota", "convert_element_type"),
}


def as_stored(eqn: Any, exact: Tensor) -> Tensor:
    """The `exact` result of `eqn`, as the equation's integer or boolean type holds it."""
    name, target = eqn.primitive.name, np.dtype(eqn.outvars[0].aval.dtype)
    if name == "dot_general" and target.kind == "b":
        return each(positive, exact)
    if name not in _OVERFLOWING or target.kind not in "iu":
        return exact
    low, high = fmpq(int(np.iinfo(target).min)), fmpq(int(np.iinfo(target).max))
    if name == "convert_element_type":
        source = np.dtype(eqn.invars[0].aval.dtype)
        if source.kind not in "biu":  # floats saturate, and do not wrap
            return each(lambda value: clamp(low, value, high), exact)
        if np.can_cast(source, target):
            return exact
    return each(partial(_wrapped, low, high - low + 1), exact)


def _wrapped(low: Expr, period: Expr, value: Expr) -> Expr:
    # Half a unit keeps every integer clear of the floor's steps, where balls cannot decide.
    turns = floor(linear([(1 / period, value)], (fmpq(1, 2) - low) / period))
    return linear([(ONE, value), (-period, turns)], ZERO)
