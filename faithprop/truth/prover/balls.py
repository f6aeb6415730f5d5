"""Values along a line t ↦ x + t·e, as balls and Taylor series of balls.

A `Ball` provably does not depend on t. A `Series` may, and its `prec` counts the coefficients that
are known: with only one, the value is bounded but may jump. None is a value that may be undefined.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeAlias

from flint import arb, arb_series, ctx

from faithprop.truth.prover.graph import HALF, Rational

Ball: TypeAlias = Any
Series: TypeAlias = Any
Value: TypeAlias = Any  # a Ball, a Series or None


@contextmanager
def precision(bits: int, length: int) -> Iterator[None]:
    """Work with `bits` a ball and `length` coefficients a series. Both are global in flint."""
    before = ctx.prec, ctx.cap
    ctx.prec, ctx.cap = bits, length
    try:
        yield
    finally:
        ctx.prec, ctx.cap = before


def varies(value: Value) -> bool:
    return isinstance(value, arb_series)


def head(value: Value) -> Ball:
    return value[0] if varies(value) else value


def is_finite(value: Value) -> bool:
    return value is not None and bool(head(value).is_finite())


def checked(value: Value) -> Value:
    """`value` if it is finite or exactly infinite, otherwise None."""
    if value is None or head(value).is_finite():
        return value
    return head(value) if head(value).is_exact() and not head(value).is_nan() else None


def sign_of(ball: Ball) -> int | None:
    return 1 if ball > 0 else -1 if ball < 0 else 0 if ball.is_zero() else None


def leading_order(series: Series, start: int = 0) -> int | None:
    """The first known coefficient from `start` on that is not exactly zero."""
    return next((k for k in range(start, series.prec) if not series[k].is_zero()), None)


def hull(values: Sequence[Value], length: int) -> Value:
    """An enclosure of the first `length` coefficients of each value; a ball if none varies."""
    if not all(map(is_finite, values)):
        return None
    if not any(map(varies, values)):
        return reduce(arb.union, values)
    series = [value if varies(value) else arb_series([value]) for value in values]
    length = min(length, *[each.prec for each in series])
    unions = [reduce(arb.union, [each[k] for each in series]) for k in range(length)]
    return arb_series(unions, prec=length)


def jumping(value: Value) -> Value:
    """Something that stays within `value` but need not be continuous."""
    return None if value is None else arb_series([head(value)], prec=1)


def raised(base: Value, exponent: Rational) -> Value:
    """`base` to a non-zero rational power. A fractional power needs a base of at least zero."""
    if exponent < 0:
        return raised(1 / base, -exponent) if sign_of(head(base)) else None
    if exponent.q == 1:
        result = base
        for bit in bin(int(exponent.p))[3:]:
            result = result * result * base if bit == "1" else result * result
        return result
    if head(base) > 0:
        if exponent.q == 2:
            return raised(base.sqrt(), 2 * exponent)
        return (base.log() * arb(exponent)).exp()
    if not varies(base):
        return base if base.is_zero() else None
    # (tᵏ·u)ᵉ = tᵏᵉ·uᵉ for t > 0, which is a Taylor series if k·e is whole.
    order = leading_order(base)
    if order is None or not base[order] > 0 or (order * exponent).q != 1:
        return None
    unit = raised(arb_series(base.coeffs()[order:], prec=base.prec - order), exponent)
    shift = min(int((order * exponent).p), ctx.cap)
    return arb_series([0] * shift + unit.coeffs(), prec=min(unit.prec + shift, ctx.cap))


def float_bounds(ball: Ball) -> tuple[float, float]:
    """Floats on either side of `ball`."""
    if not ball.is_finite():
        return -math.inf, math.inf
    return _float_below(ball.lower()), -_float_below(-ball.upper()) + 0.0


def _float_below(point: Ball) -> float:
    nearest = float(point)
    return nearest if arb(nearest) <= point else math.nextafter(nearest, -math.inf)


@dataclass(frozen=True)
class Function:
    """A smooth function of one variable, given by its value and its derivative."""

    value: Callable[[Ball], Ball]
    derivative: Callable[[Series], Series]
    # An argument at which the value is rational, and that value.
    rational_point: tuple[int, Rational] | None = (0, 0)
    total: bool = True


def _logistic(u: Ball) -> Ball:
    return 1 / (1 + (-u).exp())


def _bell(u: Series) -> Series:
    """σ'(u). Unlike σ(1 − σ), this form does not cancel where σ saturates."""
    return 1 / (2 + u.exp() + (-u).exp())


def _gaussian(u: Series) -> Series:
    return (-u * u).exp() * (2 / arb.const_sqrt_pi())


FUNCTIONS = {
    "exp": Function(arb.exp, lambda u: u.exp(), (0, 1)),
    "expm1": Function(arb.expm1, lambda u: u.exp()),
    "log": Function(arb.log, lambda u: 1 / u, (1, 0), total=False),
    "log1p": Function(arb.log1p, lambda u: 1 / (1 + u), total=False),
    "logistic": Function(_logistic, _bell, (0, HALF)),
    "softplus": Function(lambda u: u.exp().log1p(), _logistic, None),
    "sin": Function(arb.sin, lambda u: u.cos()),
    "cos": Function(arb.cos, lambda u: -u.sin(), (0, 1)),
    "tan": Function(arb.tan, lambda u: 1 / (u.cos() * u.cos()), total=False),
    "asin": Function(arb.asin, lambda u: (1 - u * u).rsqrt(), total=False),
    "acos": Function(arb.acos, lambda u: -(1 - u * u).rsqrt(), (1, 0), total=False),
    "atan": Function(arb.atan, lambda u: 1 / (1 + u * u)),
    "sinh": Function(arb.sinh, lambda u: (u.exp() + (-u).exp()) / 2),
    "cosh": Function(arb.cosh, lambda u: (u.exp() - (-u).exp()) / 2, (0, 1)),
    "tanh": Function(arb.tanh, lambda u: 4 * _bell(2 * u)),
    "asinh": Function(arb.asinh, lambda u: (1 + u * u).rsqrt()),
    "acosh": Function(arb.acosh, lambda u: (u * u - 1).rsqrt(), (1, 0), total=False),
    "atanh": Function(arb.atanh, lambda u: 1 / (1 - u * u), total=False),
    "erf": Function(arb.erf, _gaussian),
    "erfc": Function(arb.erfc, lambda u: -_gaussian(u), (0, 1)),
}
