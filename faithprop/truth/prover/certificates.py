"""Proofs that a function keeps one direction over a whole interval."""

from flint import arb, arb_series

from faithprop.truth.prover import balls
from faithprop.truth.prover.balls import Series, is_finite, precision, varies
from faithprop.truth.prover.expansion import Enclosure, Expansion
from faithprop.truth.prover.graph import Expr
from faithprop.truth.prover.line import Line

_BITS = 192  # three doubles' worth, to outlast cancellation
_MOST_COEFFICIENTS = 13  # as for a germ
_MOST_PASSES = 160  # over the model, for one certificate
_MOST_HALVINGS = 12  # A finer piece has a kink in it.


def keeps_direction(line: Line, direction: int, radius: float, passes: int) -> bool:
    """Whether f(t) − f(0) provably has the sign `direction` for every 0 < t ≤ radius.

    The proof shows that f leaves f(0) that way and never turns back or jumps afterwards.
    """
    with precision(_BITS, _MOST_COEFFICIENTS if passes >= _MOST_PASSES else 4):
        origin = Expansion([arb_series([0, 1])])
        near = line.restricted(origin)
        start = origin.value(near)
        if not is_finite(start) or (varies(start) and start.prec < 2):
            return False
        jump = line.jump(near) if origin.may_jump else 0
        if jump not in (0, direction):
            return False
        order = balls.leading_order(start, 1) if varies(start) else None
        if not jump and (origin.departure(near, 1) if varies(start) else 0) != direction:
            return False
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
