"""Expressions with kinks and jumps. Truth values are the numbers 0 and 1."""

from flint import fmpq

from faithprop.truth.prover.algebra import add, linear, multiply, negate, subtract
from faithprop.truth.prover.graph import (
    HALF,
    INFINITY,
    MINUS_INFINITY,
    NAN,
    ONE,
    ZERO,
    Expr,
    Node,
    intern,
    is_total,
)


def maximum(a: Expr, b: Expr) -> Expr:
    if a is b or b is MINUS_INFINITY:
        return a
    if a is MINUS_INFINITY:
        return b
    gap = subtract(a, b)
    if not isinstance(gap, Node):
        return a if gap > 0 else b
    return intern("maximum", (a, b, gap))


def minimum(a: Expr, b: Expr) -> Expr:
    return negate(maximum(negate(a), negate(b)))


def clamp(low: Expr, value: Expr, high: Expr) -> Expr:
    return minimum(maximum(value, low), high)


def absolute(value: Expr) -> Expr:
    return intern("absolute", (value,)) if isinstance(value, Node) else abs(value)


def positive(value: Expr) -> Expr:
    if value is INFINITY or value is MINUS_INFINITY:
        return ONE if value is INFINITY else ZERO
    if isinstance(value, Node):
        return intern("positive", (value,))
    return ONE if value > 0 else ZERO


def floor(value: Expr) -> Expr:
    return intern("floor", (value,)) if isinstance(value, Node) else fmpq(value.floor())


def select(index: Expr, *options: Expr) -> Expr:
    """`options[index]`. The index must be whole and in range; other options may be undefined."""
    if not isinstance(index, Node):
        return options[int(index.p)]
    if index.total and all(option is options[0] for option in options):
        return options[0]
    return intern("select", (index, *options))


def finite(value: Expr) -> Expr:
    if value is NAN:
        return ZERO
    return ONE if is_total(value) else intern("finite", (value,))


def defined(value: Expr) -> Expr:
    """Whether `value` is not NaN."""
    if value is NAN:
        return ZERO
    return ONE if is_total(value) else intern("defined", (value,))


def opposite(truth: Expr) -> Expr:
    return subtract(ONE, truth)


def either(a: Expr, b: Expr) -> Expr:
    return opposite(multiply(opposite(a), opposite(b)))


def greater(a: Expr, b: Expr) -> Expr:
    return ZERO if a is b else positive(subtract(a, b))


def at_least(a: Expr, b: Expr) -> Expr:
    return defined(a) if a is b else opposite(greater(b, a))


def equal(a: Expr, b: Expr) -> Expr:
    return defined(a) if a is b else opposite(add(greater(a, b), greater(b, a)))


def sign(value: Expr) -> Expr:
    return subtract(positive(value), positive(negate(value)))


def truncate(value: Expr) -> Expr:
    return select(positive(negate(value)), floor(value), negate(floor(negate(value))))


def round_half_away(value: Expr) -> Expr:
    return multiply(sign(value), floor(add(absolute(value), HALF)))


def round_half_even(value: Expr) -> Expr:
    # The result steps up to each even number at the tie, and to each odd one just after it.
    to_even = floor(linear([(HALF, value)], fmpq(1, 4)))
    to_odd = negate(floor(linear([(-HALF, value)], fmpq(1, 4))))
    return add(to_even, to_odd)
