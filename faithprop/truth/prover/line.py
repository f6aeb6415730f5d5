"""A function along the ray x + side·t·eᵢ, and the exact comparison of two of its values."""

from dataclasses import dataclass

from flint import arb, arb_series, fmpq

from faithprop.truth.prover.algebra import linear, subtract
from faithprop.truth.prover.balls import is_finite, jumping, varies
from faithprop.truth.prover.expansion import Enclosure, Expansion
from faithprop.truth.prover.graph import ZERO, Expr, Rational, variable
from faithprop.truth.prover.restriction import restrict


@dataclass(frozen=True)
class Line:
    """Its methods work at the current `precision`."""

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
        inputs[self.feature] = linear([(fmpq(self.side), variable(0))], self.x[self.feature])
        return restrict(self.function, inputs, where)

    def jump(self, restricted: Expr) -> int | None:
        """The sign of the limit from t > 0 minus the value at x. `restricted` must not jump."""
        return difference(self.function, self.x, restricted, (ZERO,))


def difference(
    before: Expr, a: tuple[Rational, ...], after: Expr, b: tuple[Rational, ...]
) -> int | None:
    """The sign of after(b) − before(a), or None if either is not finite."""
    point = Expansion([])
    first, second = restrict(before, a, point), restrict(after, b, point)
    if not (is_finite(point.value(first)) and is_finite(point.value(second))):
        return None
    return point.sign(subtract(second, first))


def is_constant_between(function: Expr, a: tuple[Rational, ...], b: tuple[Rational, ...]) -> bool:
    """Whether one pass shows `function` constant on the box with corners a and b."""
    box = [arb(u) if u == v else jumping(arb(u).union(arb(v))) for u, v in zip(a, b, strict=True)]
    value = Enclosure(box).value(function)
    return is_finite(value) and not varies(value)
