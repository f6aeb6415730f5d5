"""Rules for reading and writing at indices, which may depend on the input."""

import math
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import product
from typing import Any

import numpy as np
from flint import fmpq
from jax.lax import GatherScatterMode

from faithprop.errors import Unprovable
from faithprop.truth.prover import algebra
from faithprop.truth.prover.algebra import add, clamp, equal, multiply, select
from faithprop.truth.prover.graph import NAN, ONE, ZERO, Expr, Node
from faithprop.truth.prover.tensors import Combine, Rule, Tensor, constant, from_list, shape_of

# An index that depends on x selects among all that it could reach, which the jaxpr's shapes do not
# show. This stops the graph from filling the memory before the budget is applied to it.
_MOST_CHOICES = 3_000_000


def _limit_choices(starts: Sequence[Expr], operand: Tensor, elements: int) -> None:
    axes = zip(starts, operand.shape, strict=True)
    choices = elements * math.prod(length for start, length in axes if isinstance(start, Node))
    if choices > _MOST_CHOICES:
        raise Unprovable(f"the model is too large to prove ({choices:,} choices in one look-up)")


def _read(operand: Any, position: Sequence[Expr]) -> Expr:
    if not position:
        return operand[()] if isinstance(operand, np.ndarray) else operand
    index, *rest = position
    if isinstance(index, Node):
        return select(index, *[_read(row, rest) for row in operand])
    return _read(operand[int(index.p)], rest)


def _write(
    target: Tensor, position: Sequence[Expr], update: Expr, combine: Combine, enabled: Expr = ONE
) -> None:
    candidates = [
        range(length) if isinstance(index, Node) else [int(index.p)]
        for index, length in zip(position, target.shape, strict=True)
    ]
    for cell in product(*candidates):
        hit = reduce(multiply, map(equal, position, map(fmpq, cell)), enabled)
        target[cell] = select(hit, target[cell], combine(target[cell], update))


def _clamped(starts: Sequence[Expr], shape: Sequence[int], window: Sequence[int]) -> list[Expr]:
    """`starts`, moved so that the window fits, as JAX does."""
    axes = zip(starts, shape, window, strict=True)
    return [clamp(ZERO, start, fmpq(int(length - width))) for start, length, width in axes]


def _windows(
    operand: Tensor, indices: Tensor, shape: tuple[int, ...], window: Sequence[int], numbers: Any
) -> Iterator[tuple[list[Expr], Expr]]:
    """Each element's position in the operand, and whether its window was in bounds.

    `shape` is that of a gather's result or of a scatter's updates.
    """
    # Both kinds of dimension numbers list the same five things in this order.
    window_axes, dropped, indexed, operand_batch, index_batch = numbers
    spanned = [axis for axis in range(operand.ndim) if axis not in (*dropped, *operand_batch)]
    for element in np.ndindex(shape):
        batch = tuple(i for axis, i in enumerate(element) if axis not in window_axes)
        starts, offsets = [ZERO] * operand.ndim, [0] * operand.ndim
        for axis, start in zip(indexed, indices[batch], strict=True):
            starts[axis] = start
        for axis, source in zip(operand_batch, index_batch, strict=True):
            offsets[axis] = batch[source]
        for axis, source in zip(spanned, window_axes, strict=True):
            offsets[axis] = element[source]
        _limit_choices(starts, operand, math.prod(shape))
        fitted = _clamped(starts, operand.shape, window)
        in_bounds = reduce(multiply, map(equal, starts, fitted), ONE)
        yield list(map(add, fitted, map(fmpq, offsets))), in_bounds


def _gather(eqn: Any, operand: Tensor, indices: Tensor) -> Tensor:
    shape, params = shape_of(eqn), eqn.params
    fills = params["mode"] == GatherScatterMode.FILL_OR_DROP
    filler = NAN if params["fill_value"] is None else constant(params["fill_value"])[()]
    windows = _windows(operand, indices, shape, params["slice_sizes"], params["dimension_numbers"])
    values = [select(ok if fills else ONE, filler, _read(operand, at)) for at, ok in windows]
    return from_list(values, shape)


def _scatter(combine: Combine, eqn: Any, operand: Tensor, indices: Tensor, updates: Tensor) -> Any:
    numbers = eqn.params["dimension_numbers"]
    widths = (updates.shape[axis] for axis in numbers.update_window_dims)
    dropped = (*numbers.inserted_window_dims, *numbers.operand_batching_dims)
    window = [1 if axis in dropped else next(widths) for axis in range(operand.ndim)]
    clips = eqn.params["mode"] == GatherScatterMode.CLIP
    result = operand.copy()
    windows = _windows(operand, indices, updates.shape, window, numbers)
    for update, (position, in_bounds) in zip(updates.flat, windows, strict=True):
        _write(result, position, update, combine, ONE if clips else in_bounds)
    return result


def _block(operand: Tensor, starts: Sequence[Tensor], shape: Sequence[int]) -> Iterator[list[Expr]]:
    corner = _clamped([start[()] for start in starts], operand.shape, shape)
    _limit_choices(corner, operand, math.prod(shape))
    return (list(map(add, corner, map(fmpq, offsets))) for offsets in np.ndindex(*shape))


def _dynamic_slice(eqn: Any, operand: Tensor, *starts: Tensor) -> Tensor:
    shape = eqn.params["slice_sizes"]
    return from_list([_read(operand, at) for at in _block(operand, starts, shape)], shape)


def _dynamic_update_slice(eqn: Any, operand: Tensor, updates: Tensor, *starts: Tensor) -> Tensor:
    result = operand.copy()
    for update, position in zip(updates.flat, _block(operand, starts, updates.shape), strict=True):
        _write(result, position, update, lambda old, new: new)
    return result


def _scatter_set(eqn: Any, *operands: Tensor) -> Any:
    # `.at[].apply(f)` is the same primitive with f attached.
    if eqn.params["update_jaxpr"] is not None:
        raise Unprovable("the prover does not know 'scatter' with an update function")
    return _scatter(lambda old, new: new, eqn, *operands)


RULES: dict[str, Rule] = {
    "gather": _gather,
    "dynamic_slice": _dynamic_slice,
    "dynamic_update_slice": _dynamic_update_slice,
    "scatter": _scatter_set,
    "scatter-add": partial(_scatter, add),
    "scatter-sub": partial(_scatter, algebra.subtract),
    "scatter-mul": partial(_scatter, multiply),
    "scatter-min": partial(_scatter, algebra.minimum),
    "scatter-max": partial(_scatter, algebra.maximum),
}
