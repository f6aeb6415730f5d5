"""Arrays of expressions, and rules for the primitives that move or combine their elements."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, TypeAlias

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from faithprop.errors import Unprovable
from faithprop.truth.prover import algebra, rewrites
from faithprop.truth.prover.algebra import add, apply, dot, maximum, minimum, multiply, negate
from faithprop.truth.prover.graph import INFINITY, MINUS_INFINITY, NAN, ONE, ZERO, Expr, exact

Tensor: TypeAlias = NDArray[np.object_]
# Takes the equation and then its operands. Gives one tensor, or a list if the primitive does.
Rule: TypeAlias = Callable[..., Any]
Combine: TypeAlias = Callable[[Expr, Expr], Expr]


def each(function: Callable[..., Expr], *operands: Any) -> Tensor:
    """`function` of the operands' elements, broadcast together."""
    return np.asarray(np.frompyfunc(function, len(operands), 1)(*operands), dtype=object)


def constant(array: Any) -> Tensor:
    numbers = np.asarray(array)
    if numbers.dtype.kind == "c":
        raise Unprovable("the prover does not know complex numbers")
    if numbers.dtype.kind not in "biu":
        numbers = numbers.astype(np.float64, casting="safe")
    return from_list([exact(number) for number in numbers.ravel().tolist()], numbers.shape)


def from_list(values: list[Expr], shape: tuple[int, ...]) -> Tensor:
    return np.fromiter(values, dtype=object, count=len(values)).reshape(shape)


def shape_of(eqn: Any) -> tuple[int, ...]:
    return tuple(eqn.outvars[0].aval.shape)


def _broadcast(eqn: Any, operand: Tensor) -> Tensor:
    axes = eqn.params["broadcast_dimensions"]
    sizes = dict(zip(axes, operand.shape, strict=True))
    aligned = [sizes.get(axis, 1) for axis in range(len(shape_of(eqn)))]
    ordered = operand.transpose(sorted(range(len(axes)), key=axes.__getitem__))
    return np.broadcast_to(ordered.reshape(aligned), shape_of(eqn))


def _slice(eqn: Any, operand: Tensor) -> Any:
    strides = eqn.params["strides"] or [1] * operand.ndim
    starts, limits = eqn.params["start_indices"], eqn.params["limit_indices"]
    return operand[tuple(map(slice, starts, limits, strides))]


def _reshape(eqn: Any, operand: Tensor) -> Tensor:
    order = eqn.params.get("dimensions")
    return (operand if order is None else operand.transpose(order)).reshape(shape_of(eqn))


def _pad(eqn: Any, operand: Tensor, filler: Tensor) -> Tensor:
    padded = np.full(shape_of(eqn), filler, dtype=object)
    sources, targets = [], []
    for axis, (before, _, between) in enumerate(eqn.params["padding_config"]):
        places = before + np.arange(operand.shape[axis]) * (between + 1)
        # Negative padding crops.
        inside = (places >= 0) & (places < padded.shape[axis])
        sources.append(np.flatnonzero(inside))
        targets.append(places[inside])
    padded[np.ix_(*targets)] = operand[np.ix_(*sources)]
    return padded


def _split(eqn: Any, operand: Tensor) -> list[Tensor]:
    return np.split(operand, np.cumsum(eqn.params["sizes"])[:-1], eqn.params["axis"])


# These only move elements, to places known when the model is traced.
LAYOUTS: dict[str, Rule] = {
    **dict.fromkeys(
        ["copy", "stop_gradient", "name", "reduce_precision"], lambda eqn, operand: operand
    ),
    **dict.fromkeys(["device_put", "optimization_barrier"], lambda eqn, *operands: operands),
    "broadcast_in_dim": _broadcast,
    "reshape": _reshape,
    "squeeze": lambda eqn, operand: operand.reshape(shape_of(eqn)),
    "transpose": lambda eqn, operand: operand.transpose(eqn.params["permutation"]),
    "rev": lambda eqn, operand: np.flip(operand, eqn.params["dimensions"]),
    "slice": _slice,
    "pad": _pad,
    "tile": lambda eqn, operand: np.tile(operand, eqn.params["reps"]),
    "concatenate": lambda eqn, *operands: np.concatenate(operands, eqn.params["dimension"]),
    "stack": lambda eqn, *operands: np.stack(operands, eqn.params["axis"]),
    "split": _split,
    "unstack": lambda eqn, operand: list(np.moveaxis(operand, eqn.params["axis"], 0)),
    "iota": lambda eqn: constant(np.indices(shape_of(eqn))[eqn.params["dimension"]]),
    "empty": lambda eqn: np.full(shape_of(eqn), NAN, dtype=object),
}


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
    return from_list(products, shape_of(eqn))


def _reduce(combine: Callable[[list[Expr]], Expr], eqn: Any, operand: Tensor) -> Tensor:
    axes = eqn.params["axes"]
    rows = _grouped(operand, _other_axes(operand, *axes), axes)
    return from_list([combine(row) for row in rows], shape_of(eqn))


def _accumulate(combine: Combine, eqn: Any, operand: Tensor) -> Tensor:
    axis = eqn.params["axis"]
    turned = (axis,) if eqn.params["reverse"] else ()
    return np.flip(np.frompyfunc(combine, 2, 1).accumulate(np.flip(operand, turned), axis), turned)


def _argmax(row: list[Expr]) -> Expr:
    index, best = ZERO, row[0]
    for position, value in enumerate(row[1:], start=1):
        index = algebra.select(algebra.greater(value, best), index, fmpq(position))
        best = maximum(best, value)
    return index


def _log_add_exp(a: Expr, b: Expr) -> Expr:
    return rewrites.log(add(apply("exp", a), apply("exp", b)))


REDUCTIONS: dict[str, Rule] = {
    "dot_general": _dot_general,
    "reduce_sum": partial(_reduce, lambda row: add(*row)),
    "reduce_prod": partial(_reduce, lambda row: reduce(multiply, row, ONE)),
    "reduce_max": partial(_reduce, lambda row: reduce(maximum, row, MINUS_INFINITY)),
    "reduce_min": partial(_reduce, lambda row: reduce(minimum, row, INFINITY)),
    "reduce_and": partial(_reduce, lambda row: reduce(multiply, row, ONE)),
    "reduce_or": partial(_reduce, lambda row: reduce(algebra.either, row, ZERO)),
    "argmax": partial(_reduce, _argmax),
    "argmin": partial(_reduce, lambda row: _argmax([negate(value) for value in row])),
    "cumsum": partial(_accumulate, add),
    "cumprod": partial(_accumulate, multiply),
    "cummax": partial(_accumulate, maximum),
    "cummin": partial(_accumulate, minimum),
    "cumlogsumexp": partial(_accumulate, _log_add_exp),
}
