"""What a function does on one side of a point: its slope, and which way it goes."""

import math
from dataclasses import dataclass

from flint import arb_series

from faithprop.truth.prover import balls
from faithprop.truth.prover.balls import Value, is_finite, precision, sign_of, varies
from faithprop.truth.prover.expansion import Expansion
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
        expansion = Expansion([arb_series([0] * root + [1])])
        restricted = line.restricted(expansion)
        value = expansion.value(restricted)
        if not is_finite(value) or (varies(value) and value.prec < 2):
            return UNKNOWN
        jump = line.jump(restricted) if expansion.may_jump else 0
        if jump is None:
            return UNKNOWN
        if jump:
            return Germ(-math.inf, math.inf, line.side * jump)
        return _read(value, line.side, root)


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
