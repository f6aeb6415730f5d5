"""The smooth functions of one variable, each given by its value and its derivative."""

from collections.abc import Callable
from dataclasses import dataclass

from flint import arb

from faithprop.truth.prover.balls import Ball, Series
from faithprop.truth.prover.graph import HALF, Rational


@dataclass(frozen=True)
class Function:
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
