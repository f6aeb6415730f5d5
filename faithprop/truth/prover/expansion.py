"""Evaluation of expressions in ball arithmetic, as Taylor series in t."""

from collections.abc import Sequence

from flint import arb, arb_series, ctx, fmpq

from faithprop.truth.prover import balls
from faithprop.truth.prover.algebra import subtract
from faithprop.truth.prover.balls import Value, head, hull, is_finite, jumping, sign_of, varies
from faithprop.truth.prover.graph import Expr, Node, arguments_first

# Across a kink a function is still Lipschitz, so the hull of its branches encloses its value and
# its slope. It says nothing about higher coefficients.
_KNOWN_AT_A_KINK = 2


class Expansion:
    """Values for all small enough t > 0, given those of the inputs.

    Use it within the `precision` context that it was made in.
    """

    def __init__(self, inputs: Sequence[Value]) -> None:
        self._inputs = inputs
        self._values: dict[Node, Value] = {}
        # Whether a comparison or a floor changes right at t = 0, so that a value may jump there.
        self.may_jump = False

    def value(self, expr: Expr) -> Value:
        if not isinstance(expr, Node):
            return arb(expr)
        values = self._values
        for node in arguments_first(expr, values):
            args = [values[arg] if isinstance(arg, Node) else arb(arg) for arg in node.args]
            try:
                values[node] = balls.checked(self._evaluate(node, args))
            except (ValueError, ZeroDivisionError):  # flint's answer to a divisor that may be 0
                values[node] = None
        return values[expr]

    def sign(self, expr: Expr) -> int | None:
        value = self.value(expr)
        if value is None:
            return None
        if varies(value) and not sign_of(value[0]):
            return self.departure(expr, 0)
        return sign_of(head(value))

    def departure(self, expr: Expr, start: int) -> int | None:
        """The sign of the series of `expr`, leaving out the coefficients before `start`."""
        series = self.value(expr)
        order = balls.leading_order(series, start)
        return None if order is None else sign_of(series[order])

    def _evaluate(self, node: Node, args: list[Value]) -> Value:
        if node.op == "select":
            return _select(args[0], args[1:])
        if any(arg is None for arg in args):
            return None
        match node.op:
            case "linear":
                return _linear(node, args)
            case "multiply":
                return _multiply(*args)
            case "power":
                return balls.raised(args[0], node.numbers[0])
            case "maximum":
                return self._kink(node.args[2], args[0], args[1])
            case "absolute":
                return self._kink(node.args[0], args[0], -args[0])
            case "positive":
                return self._step(node.args[0], 1, 0, 0)
            case "floor":
                return self._floor(node.args[0], args[0])
            case "input":
                return self._inputs[int(node.numbers[0].p)]
            case "finite":
                return arb(int(is_finite(args[0])))
            case "defined":
                return arb(1)
            case "infinity":
                return arb.pos_inf()
            case "nan":
                return None
        return _compose(balls.FUNCTIONS[node.op], args[0])

    def _kink(self, gap: Expr, above: Value, below: Value) -> Value:
        sign = self.sign(gap)
        if sign is None:
            return hull([above, below], _KNOWN_AT_A_KINK)
        return above if sign > 0 else below

    def _step(self, gap: Expr, above: int, at: int, below: int) -> Value:
        sign, value = self.sign(gap), self.value(gap)
        if sign is None:
            both = arb(above).union(arb(below))
            return jumping(both) if varies(value) else both
        result = above if sign > 0 else below if sign < 0 else at
        self.may_jump |= result != at and not sign_of(head(value))
        return arb(result)

    def _floor(self, expr: Expr, value: Value) -> Value:
        if not is_finite(value):
            return None
        ball = head(value)
        if ball.rad() < 0.25 and abs(ball) < 2**62:
            # Such a ball holds at most one integer, so one comparison settles the floor.
            nearest = int((ball + 0.5).mid().floor().unique_fmpz())
            return self._step(subtract(expr, fmpq(nearest)), nearest, nearest, nearest - 1)
        return jumping(ball.floor()) if varies(value) else ball.floor()


class Enclosure(Expansion):
    """Values whose coefficients hold at every t of an interval.

    With an `origin`, the expansion at 0, the interval is 0 < t ≤ h: a tie at 0 is left out.
    """

    def __init__(self, inputs: Sequence[Value], origin: Expansion | None = None) -> None:
        super().__init__(inputs)
        self._origin = origin

    def departure(self, expr: Expr, start: int) -> int | None:
        series = self.value(expr)
        order: int | None = start
        if self._origin is not None and varies(at_zero := self._origin.value(expr)):
            # By Taylor's theorem, if the coefficients before the k-th vanish at 0, then the
            # function is tᵏ times its k-th coefficient at some point of the interval.
            order = balls.leading_order(at_zero, start)
        if order is None or order >= series.prec:
            return None
        return sign_of(series[order]) or None


def _linear(node: Node, args: list[Value]) -> Value:
    constant, varying = arb(node.numbers[-1]), None
    for weight, value in zip(node.numbers, args, strict=False):
        if not weight:
            if not is_finite(value):
                return None
        elif not varies(value):
            constant += value * weight
        elif varying is None:
            varying = value * arb(weight)
        else:
            varying += value * arb(weight)
    return constant if varying is None or not constant.is_finite() else varying + constant


def _multiply(a: Value, b: Value) -> Value:
    if not (is_finite(a) and is_finite(b)):
        return None
    if any(not varies(factor) and factor.is_zero() for factor in (a, b)):
        return arb(0)
    return a * b


def _select(index: Value, options: list[Value]) -> Value:
    if index is None:
        return None
    if varies(index):
        return jumping(hull(options, 1))
    whole = index.unique_fmpz()
    return hull(options, ctx.cap) if whole is None else options[int(whole)]


def _compose(function: balls.Function, inner: Value) -> Value:
    value = function.value(head(inner))
    if not varies(inner):
        return value
    if not value.is_finite():
        return None
    if inner.prec < 2:
        return jumping(value)
    rest = (function.derivative(inner) * inner.derivative()).integral()
    return arb_series([value, *rest.coeffs()[1:]], prec=min(inner.prec, rest.prec))
