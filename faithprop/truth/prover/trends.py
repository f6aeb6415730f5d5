"""Which way a function goes along a line: on one side of a point, and over a whole interval."""

import math
from dataclasses import dataclass

from flint import arb, arb_series

from faithprop.truth.prover import balls
from faithprop.truth.prover.balls import Series, Value, is_finite, precision, sign_of, varies
from faithprop.truth.prover.expansion import Enclosure, Expansion
from faithprop.truth.prover.graph import Expr
from faithprop.truth.prover.line import Line


@dataclass(frozen=True)
class Germ:
    """The function on one side of x along one feature.

    `low` and `high` bound the one-sided derivative, oriented the same way on both sides. They are
    -inf and inf at a jump, at an infinite slope and where nothing could be proved. `trend` is +1 if
    the function strictly rises with the feature arbitrarily near x, -1 if it strictly falls, 0 if
    it is constant there, and None if that is not decided.
    """

    low: float
    high: float
    trend: int | None


UNKNOWN = Germ(-math.inf, math.inf, None)

# Bits and Taylor coefficients of each attempt after the first.
_ATTEMPTS = ((256, 5), (1024, 13), (8192, 2))
# With t = s¹², square, cube and fourth roots of t are Taylor series in s.
_ROOT = 12

_BITS = 192  # for a certificate: three doubles' worth, to outlast cancellation
_MOST_COEFFICIENTS = 13  # as for a germ
_MOST_PASSES = 160  # over the model, for one certificate
_MOST_HALVINGS = 12  # A finer piece has a kink in it.


def find_germ(line: Line, passes: int) -> Germ:
    """The germ at the start of `line`, spending about `passes` plain passes at most."""
    with precision(128, 2):
        expansion = line.expand()
        best = _read(expansion.value(line.function), line.side)
    if expansion.may_jump:
        best = UNKNOWN
    for bits, length in _ATTEMPTS:
        if _is_settled(best) or bits * length > 256 * passes:
            break
        germ = _attempt(line, bits, length)
        if germ.trend is not None and math.isinf(germ.low):
            return germ
        trend = best.trend if germ.trend is None else germ.trend
        best = Germ(max(best.low, germ.low), min(best.high, germ.high), trend)
    if best == UNKNOWN and passes >= 4 * _ROOT:
        return _attempt(line, 256, 4 * _ROOT, _ROOT)
    return best


def _attempt(line: Line, bits: int, length: int, root: int = 1) -> Germ:
    with precision(bits, length):
        origin = Expansion([arb_series([0] * root + [1])])
        if (start := line.start(origin)) is None:
            return UNKNOWN
        near, jump = start
        if jump:
            return Germ(-math.inf, math.inf, line.side * jump)
        return _read(origin.value(near), line.side, root)


def _read(value: Value, side: int, root: int = 1) -> Germ:
    """The germ of a function that is continuous at t = 0, from its series in s, where t = sʳᵒᵒᵗ."""
    if not is_finite(value):
        return UNKNOWN
    if not varies(value):
        return Germ(0.0, 0.0, 0)
    order = balls.leading_order(value, 1)
    sign = None if order is None else sign_of(value[order])
    trend = side * sign if sign else None
    if value.prec <= root or (order is not None and order < root):
        return Germ(-math.inf, math.inf, trend)
    return Germ(*balls.float_bounds(value[root] * side), trend)


def _is_settled(germ: Germ) -> bool:
    width = germ.high - germ.low
    tight = math.isfinite(width) and width <= max(1e-15 * abs(germ.low), 1e-300)
    return tight and germ.trend is not None


def keeps_direction(line: Line, direction: int, radius: float, passes: int) -> bool:
    """Whether f(t) − f(0) provably has the sign `direction` for every 0 < t ≤ radius.

    The proof shows that f leaves f(0) that way and never turns back or jumps afterwards.
    """
    with precision(_BITS, _MOST_COEFFICIENTS if passes >= _MOST_PASSES else 4):
        origin = Expansion([arb_series([0, 1])])
        if (start := line.start(origin)) is None:
            return False
        near, jump = start
        value = origin.value(near)
        departure = origin.departure(near, 1) if varies(value) else 0
        if (jump or departure) != direction:
            return False
        order = balls.leading_order(value, 1) if varies(value) else None
        function = line.restricted(Enclosure([_between(0.0, radius)], origin))

        pieces = [(0.0, radius, 0)]
        for _ in range(min(passes, _MOST_PASSES)):
            low, high, halvings = pieces.pop()
            # Ties at 0 take higher coefficients to decide; further on the slope is enough.
            with precision(_BITS, max(4, (order or 0) + 1) if low == 0 else 2):
                piece = Enclosure([_between(low, high)], origin if low == 0 else None)
                may_rest = low > 0 or jump == direction
                proved = _follows(piece, function, direction, may_rest)
            if not proved:
                if halvings == _MOST_HALVINGS:
                    return False
                middle = low + (high - low) / 2
                pieces += [(middle, high, halvings + 1), (low, middle, halvings + 1)]
            elif not pieces:
                return True
    return False


def _between(low: float, high: float) -> Series:
    return arb_series([arb(low).union(arb(high)), 1])


def _follows(piece: Enclosure, function: Expr, direction: int, may_rest: bool) -> bool:
    value = piece.value(function)
    if not is_finite(value):
        return False
    return piece.departure(function, 1) == direction if varies(value) else may_rest
