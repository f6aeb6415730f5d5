"""Arrays of expressions, and the form of the rules that map JAX primitives onto them."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from faithprop.errors import Unprovable
from faithprop.truth.prover.graph import Expr, exact

Tensor: TypeAlias = NDArray[np.object_]
# Takes the equation and then its operands. Gives one tensor, or a list if the primitive does.
Rule: TypeAlias = Callable[..., Any]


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
