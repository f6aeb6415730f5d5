"""Building expressions. Rationals fold exactly, like terms cancel, and truth values are 0 and 1."""

from collections.abc import Sequence

from flint import fmpq

from faithprop.truth.prover.balls import FUNCTIONS
from faithprop.truth.prover.graph import (
    HALF,
    INFINITY,
    MINUS_INFINITY,
    NAN,
    ONE,
    ZERO,
    Expr,
    Node,
    Rational,
    intern,
    is_op,
    is_total,
)

Term = tuple[Rational, Expr]

# Merging nested sums exposes cancellations, but would multiply out wide layers.
_MERGED_TERMS = 16
# Repeated squaring doubles a rational's length each time. Longer ones are left to the balls.
_FOLDED_BITS = 4096


def linear(terms: Sequence[Term], offset: Rational = ZERO) -> Expr:
    """`offset` plus the sum of weight × value."""
    weights: dict[Node, Rational] = {}
    merge = len(terms) <= _MERGED_TERMS
    for weight, value in terms:
        if not isinstance(value, Node):
            offset += weight * value
        elif not weight and value.total:
            continue
        elif merge and value.op == "linear" and len(value.args) <= _MERGED_TERMS:
            offset += weight * value.numbers[-1]
            for inner, node in zip(value.numbers, value.args, strict=False):
                weights[node] = weights.get(node, ZERO) + weight * inner
        else:
            weights[value] = weights[value] + weight if value in weights else weight
    nodes = [node for node, weight in weights.items() if weight or not node.total]
    if not nodes:
        return offset
    if weights.get(INFINITY) and all(node.total or node is INFINITY for node in nodes):
        return INFINITY if weights[INFINITY] > 0 else MINUS_INFINITY
    if len(nodes) == 1 and not offset and weights[nodes[0]] == 1:
        return nodes[0]
    nodes.sort(key=lambda node: node.digest)
    return intern("linear", tuple(nodes), (*[weights[node] for node in nodes], offset))


def terms_of(value: Expr) -> tuple[list[Term], Rational]:
    """The terms and the offset that `linear` would build `value` from."""
    if is_op(value, "linear"):
        return list(zip(value.numbers, value.args, strict=False)), value.numbers[-1]
    return ([(ONE, value)], ZERO) if isinstance(value, Node) else ([], value)


def add(*values: Expr) -> Expr:
    return linear([(ONE, value) for value in values])


def subtract(a: Expr, b: Expr) -> Expr:
    return linear([(ONE, a), (-ONE, b)])


def negate(value: Expr) -> Expr:
    return linear([(-ONE, value)])


def multiply(a: Expr, b: Expr) -> Expr:
    if isinstance(a, Node) and isinstance(b, Node):
        return intern("multiply", (a, b) if a.digest <= b.digest else (b, a))
    if isinstance(a, Node):
        return linear([(b, a)])
    if isinstance(b, Node):
        return linear([(a, b)])
    if min(a.height_bits(), b.height_bits()) > _FOLDED_BITS:
        return intern("multiply", (a, b))
    return a * b


def dot(left: Sequence[Expr], right: Sequence[Expr]) -> Expr:
    terms: list[Term] = []
    for a, b in zip(left, right, strict=True):
        if isinstance(a, Node) == isinstance(b, Node):
            terms.append((ONE, multiply(a, b)))
        else:
            terms.append((b, a) if isinstance(a, Node) else (a, b))
    return linear(terms)


def power(base: Expr, exponent: Rational) -> Expr:
    if exponent == 0:
        return ONE
    if exponent == 1:
        return base
    whole = exponent.q == 1
    if not isinstance(base, Node):
        if base == 0:
            return ZERO if exponent > 0 else NAN
        if whole and base.height_bits() * abs(exponent.p) <= _FOLDED_BITS:
            return base ** int(exponent.p)
    return intern("power", (base,), (exponent,), total=whole and exponent > 0)


def apply(name: str, value: Expr) -> Expr:
    """One of the smooth `FUNCTIONS` of `value`."""
    function = FUNCTIONS[name]
    if not isinstance(value, Node):
        if function.rational_point is not None and value == function.rational_point[0]:
            return fmpq(function.rational_point[1])
        if name == "log" and value == 0:
            return MINUS_INFINITY
    if name == "exp" and value is MINUS_INFINITY:
        return ZERO
    return intern(name, (value,), total=function.total)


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


def unequal(a: Expr, b: Expr) -> Expr:
    return opposite(equal(a, b))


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
