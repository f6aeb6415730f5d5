"""Rules for the primitives that combine elements along axes."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate
from typing import Any

import numpy as np
from flint import fmpq

from faithprop.errors import Unprovable
from faithprop.truth.prover import rewrites
from faithprop.truth.prover.algebra import add, apply, dot, multiply, negate
from faithprop.truth.prover.branches import either, greater, maximum, minimum, select
from faithprop.truth.prover.graph import INFINITY, MINUS_INFINITY, ONE, ZERO, Expr
from faithprop.truth.prover.tensors import Rule, Tensor, from_list


def _grouped(operand: Tensor, *groups: Sequence[int]) -> Any:
    """Nested lists with one level for each group of axes."""
    order = [axis for group in groups for axis in group]
    shape = [math.prod(operand.shape[axis] for axis in group) for group in groups]
    return operand.transpose(order).reshape(shape).tolist()


def _other_axes(operand: Tensor, *axes: int) -> list[int]:
    return [axis for axis in range(operand.ndim) if axis not in axes]


def _dot_general(eqn: Any, left: Tensor, right: Tensor) -> Tensor:
    (left_sum, right_sum), (left_batch, right_batch) = eqn.params["dimension_numbers"]
    lefts = _grouped(left, left_batch, _other_axes(left, *left_batch, *left_sum), left_sum)
    rights = _grouped(right, right_batch, _other_axes(right, *right_batch, *right_sum), right_sum)
    batches = zip(lefts, rights, strict=True)
    products = [dot(row, column) for rows, columns in batches for row in rows for column in columns]
    return from_list(products, eqn.outvars[0].aval.shape)


def _reduction(combine: Callable[[list[Expr]], Expr], *, logical: bool = False) -> Rule:
    def rule(eqn: Any, operand: Tensor) -> Tensor:
        if logical and eqn.outvars[0].aval.dtype != np.bool_:
            raise Unprovable(f"the prover knows '{eqn.primitive.name}' only for booleans")
        axes = eqn.params["axes"]
        rows = _grouped(operand, _other_axes(operand, *axes), axes)
        return from_list([combine(row) for row in rows], eqn.outvars[0].aval.shape)

    return rule


def _cumulative(combine: Callable[[Expr, Expr], Expr]) -> Rule:
    def rule(eqn: Any, operand: Tensor) -> Tensor:
        step = -1 if eqn.params["reverse"] else 1
        moved = np.moveaxis(operand, eqn.params["axis"], -1)[..., ::step]
        rows = _grouped(moved, range(moved.ndim - 1), [moved.ndim - 1])
        totals = from_list([x for row in rows for x in accumulate(row, combine)], moved.shape)
        return np.moveaxis(totals[..., ::step], -1, eqn.params["axis"])

    return rule


def _argmax(row: list[Expr]) -> Expr:
    index, best = ZERO, row[0]
    for position, value in enumerate(row[1:], start=1):
        index, best = select(greater(value, best), index, fmpq(position)), maximum(best, value)
    return index


def _log_add_exp(a: Expr, b: Expr) -> Expr:
    return rewrites.log(add(apply("exp", a), apply("exp", b)))


RULES: dict[str, Rule] = {
    "dot_general": _dot_general,
    "reduce_sum": _reduction(lambda row: add(*row)),
    "reduce_prod": _reduction(lambda row: reduce(multiply, row, ONE)),
    "reduce_max": _reduction(lambda row: reduce(maximum, row, MINUS_INFINITY)),
    "reduce_min": _reduction(lambda row: reduce(minimum, row, INFINITY)),
    "reduce_and": _reduction(lambda row: reduce(multiply, row, ONE), logical=True),
    "reduce_or": _reduction(lambda row: reduce(either, row, ZERO), logical=True),
    "argmax": _reduction(_argmax),
    "argmin": _reduction(lambda row: _argmax([negate(value) for value in row])),
    "cumsum": _cumulative(add),
    "cumprod": _cumulative(multiply),
    "cummax": _cumulative(maximum),
    "cummin": _cumulative(minimum),
    "cumlogsumexp": _cumulative(_log_add_exp),
}
