"""Scalar expressions. Equal ones are the same object, so `is` proves that two values are equal."""

import math
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias
from weakref import WeakValueDictionary
from zlib import crc32

from flint import fmpq

Rational: TypeAlias = Any
Expr: TypeAlias = Any  # a Node, or a Rational where the value is known exactly

ZERO, HALF, ONE = fmpq(0), fmpq(1, 2), fmpq(1)


@dataclass(eq=False, repr=False, slots=True, weakref_slot=True)
class Node:
    """One operation. Build it with `intern` and never change it."""

    op: str
    args: tuple[Expr, ...]
    # A linear node's weights and then its offset, a power's exponent, or an input's position.
    numbers: tuple[Rational, ...]
    # Whether it is finite at every input. Only then is 0 × node known to be 0.
    total: bool
    # Orders terms the same way in every process, so that balls round the same way.
    digest: int


_NODES: WeakValueDictionary[tuple[Any, ...], Node] = WeakValueDictionary()


def intern(
    op: str, args: tuple[Expr, ...] = (), numbers: tuple[Rational, ...] = (), *, total: bool = True
) -> Node:
    """The one node for this operation. `total` says whether it keeps finite arguments finite."""
    # Pairs of integers hash several times faster than rationals.
    plain_numbers = tuple([(number.p, number.q) for number in numbers])
    plain_args = tuple([arg if isinstance(arg, Node) else (arg.p, arg.q) for arg in args])
    key = (op, plain_args, plain_numbers)
    node = _NODES.get(key)
    if node is None:
        digests = tuple([arg.digest if isinstance(arg, Node) else arg for arg in plain_args])
        digest = hash((crc32(op.encode()), digests, plain_numbers))
        node = _NODES[key] = Node(op, args, numbers, total and all(map(is_total, args)), digest)
    return node


def is_total(value: Expr) -> bool:
    return not isinstance(value, Node) or value.total


def is_op(value: Expr, op: str) -> bool:
    return isinstance(value, Node) and value.op == op


def variable(position: int) -> Node:
    return intern("input", numbers=(fmpq(position),))


INFINITY = intern("infinity", total=False)
MINUS_INFINITY = intern("linear", (INFINITY,), (-ONE, ZERO))
NAN = intern("nan", total=False)


def exact(number: float) -> Expr:
    """The real number that a float, an integer or a bool stands for."""
    if not number:
        return ZERO
    if math.isfinite(number):
        return fmpq(*number.as_integer_ratio())
    return NAN if math.isnan(number) else INFINITY if number > 0 else MINUS_INFINITY


def arguments_first(root: Expr, done: Container[Node]) -> Iterator[Node]:
    """The nodes under `root` that are not done. The caller adds each to `done` as it comes."""
    # A stack, because an unrolled scan is deeper than Python's recursion limit.
    stack = [root] if isinstance(root, Node) else []
    while stack:
        node = stack[-1]
        if node in done:
            stack.pop()
        elif waiting := [arg for arg in node.args if isinstance(arg, Node) and arg not in done]:
            stack.extend(waiting)
        else:
            yield stack.pop()


def size(root: Expr) -> int:
    """The number of scalar operations that evaluating `root` takes."""
    seen: set[Node] = set()
    for node in arguments_first(root, seen):
        seen.add(node)
    return sum(len(node.args) for node in seen)
