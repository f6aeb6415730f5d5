"""Rebuilding an expression at a point or along a line, with each decided branch taken.

Balls cannot show that 1/3 − 1/3 or tanh(1) − tanh(1) is zero. The rebuilt expression can, because
rationals fold and equal terms cancel. That settles ties and proves values constant or equal.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from flint import arb, arb_series, fmpq

from faithprop.truth.prover import algebra
from faithprop.truth.prover.balls import is_finite, jumping, varies
from faithprop.truth.prover.expansion import Enclosure, Expansion
from faithprop.truth.prover.graph import ZERO, Expr, Node, Rational, arguments_first, variable

_WHOLE_VALUED = {
    "positive": algebra.positive,
    "floor": algebra.floor,
    "finite": algebra.finite,
    "defined": algebra.defined,
}


@dataclass(frozen=True)
class Line:
    """A function along the ray x + side·t·eᵢ. Its methods work at the current `precision`."""

    function: Expr
    x: tuple[Rational, ...]
    feature: int
    side: int

    def expand(self) -> Expansion:
        """The expansion at t = 0 that evaluates `function` as it stands."""
        inputs = [arb(value) for value in self.x]
        inputs[self.feature] = arb_series([inputs[self.feature], self.side])
        return Expansion(inputs)

    def restricted(self, where: Expansion) -> Expr:
        """The function with t as its only input, for the t > 0 that `where` covers."""
        inputs = list(self.x)
        step = fmpq(self.side), variable(0)
        inputs[self.feature] = algebra.linear([step], self.x[self.feature])
        return _restrict(self.function, inputs, where)

    def start(self, origin: Expansion) -> tuple[Expr, int] | None:
        """The function just after t = 0, and the sign of its limit there minus the value at x.

        None if it may be undefined there, or jump arbitrarily near 0, or if that sign is unknown.
        """
        near = self.restricted(origin)
        value = origin.value(near)
        if not is_finite(value) or (varies(value) and value.prec < 2):
            return None
        jump = difference(self.function, self.x, near, (ZERO,)) if origin.may_jump else 0
        return None if jump is None else (near, jump)


def difference(
    before: Expr, a: tuple[Rational, ...], after: Expr, b: tuple[Rational, ...]
) -> int | None:
    """The sign of after(b) − before(a), or None if either is not finite."""
    point = Expansion([])
    first, second = _restrict(before, a, point), _restrict(after, b, point)
    if not (is_finite(point.value(first)) and is_finite(point.value(second))):
        return None
    return point.sign(algebra.subtract(second, first))


def is_constant_between(function: Expr, a: tuple[Rational, ...], b: tuple[Rational, ...]) -> bool:
    """Whether one pass shows `function` constant on the box with corners a and b."""
    box = [arb(u) if u == v else jumping(arb(u).union(arb(v))) for u, v in zip(a, b, strict=True)]
    value = Enclosure(box).value(function)
    return is_finite(value) and not varies(value)


def _restrict(root: Expr, inputs: Sequence[Expr], where: Expansion) -> Expr:
    """`root` with `inputs` put in. The two are equal for the values of t that `where` covers."""
    rebuilt: dict[Node, Expr] = {}
    for node in arguments_first(root, rebuilt):
        if node.op == "input":
            rebuilt[node] = inputs[int(node.numbers[0].p)]
        else:
            args = [rebuilt[arg] if isinstance(arg, Node) else arg for arg in node.args]
            rebuilt[node] = _rebuild(node, args, where)
    return rebuilt[root] if isinstance(root, Node) else root


def _rebuild(node: Node, args: list[Expr], where: Expansion) -> Expr:
    match node.op:
        case "linear":
            terms = zip(node.numbers, args, strict=False)
            return _without_zero_terms(algebra.linear(list(terms), node.numbers[-1]), where)
        case "multiply":
            return _without_zero_terms(algebra.multiply(*args), where)
        case "power":
            return algebra.power(args[0], node.numbers[0])
        case "select":
            return algebra.select(*args)
        case "maximum":
            sign = where.sign(args[2])
            return algebra.maximum(*args[:2]) if sign is None else args[0 if sign > 0 else 1]
        case "absolute":
            sign = where.sign(args[0])
            if sign is None:
                return algebra.absolute(args[0])
            return args[0] if sign > 0 else algebra.negate(args[0])
        case "infinity" | "nan":
            return node
    if node.op not in _WHOLE_VALUED:
        return algebra.apply(node.op, args[0])
    step = _WHOLE_VALUED[node.op](args[0])
    value = where.value(step)
    if is_finite(value) and not varies(value) and value.is_exact() and abs(value) < 2**62:
        return fmpq(value.unique_fmpz())
    return step


def _without_zero_terms(expr: Expr, where: Expansion) -> Expr:
    """Drops each 0 × u that was kept in case u is undefined, if it is finite here."""
    terms, offset = algebra.terms_of(expr)
    kept = [(weight, node) for weight, node in terms if weight or not is_finite(where.value(node))]
    return expr if len(kept) == len(terms) else algebra.linear(kept, offset)
