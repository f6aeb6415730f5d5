"""Rounding is not unfaithfulness: how far a correct score may lie from the true slope.

A float32 gradient of σ(40x) at 1 is exactly 0, and one of softmax(x, 2x) can have the wrong sign.
Tolerances are in output per feature scale, so a feature's units never change a verdict, and
follow the output's size, so a rare class is judged on its own scale.
"""

import numpy as np

from faithprop.arrays import Flags, Floats
from faithprop.cases.domain import DOUBLE, SINGLE, Domain
from faithprop.cases.quantities import Quantity
from faithprop.truth.slopes.ladder import Slopes

FLOOR = 4 * SINGLE
"""Granted to all scores, because float64 ones may well have been computed in float32."""

CLEARANCE = 10
"""A match is evidence only if what is matched is this many times what rounding could hide."""

_LAYERS = 64  # roundings that may pile up in a slope on its way back through a network
_QUOTIENT = 2.0**15  # a right score may be a quotient of noisy values, over a step near 1e-5
_UNDERFLOW = float(np.finfo(np.float32).tiny) / SINGLE
_SATURATED = 1e-9  # of the headroom; beyond, the slope no longer shows how steep the logit is


def in_single_precision(scores: Floats) -> Flags:
    """Whether each row of scores fits float32, in binary or as nine digits read from a file."""
    with np.errstate(all="ignore"):
        fits = scores.astype(np.float32) == scores
        # Counting digits is slow, and the first feature usually shows that it is needless.
        if not fits.all() and (fits[..., 0] | _has_nine_digits(scores[..., 0])).any():
            fits |= _has_nine_digits(scores)
    return np.asarray(fits.all(axis=-1, keepdims=True))


def _has_nine_digits(numbers: Floats) -> Flags:
    digits = np.abs(numbers) / 10.0 ** (np.floor(np.log10(np.abs(numbers))) - 8)
    return np.asarray(np.abs(digits - np.rint(digits)) < 1e-5)


@np.errstate(all="ignore")
def slope_tolerance(scores: Floats, truth: Slopes, quantity: Quantity, domain: Domain) -> Floats:
    """One absolute tolerance for each row, of shape `(..., 1)`."""
    slopes, value = np.fmax(np.abs(truth.slope) - truth.error, 0), truth.value
    largest = slopes.max(axis=-1, keepdims=True)
    single = domain.single_precision | in_single_precision(scores)
    allowed = atol(largest, value, quantity, single) + truth.rounding
    rounding = DOUBLE * (1 if quantity.classes else quantity.least_rounding(value))
    allowed += _QUOTIENT * np.fmin(truth.noise, rounding)

    # These two can be large, so scores get only as much of them as they need.
    claimed = scores * domain.free_scale
    miss = np.abs(claimed - truth.slope).max(axis=-1, keepdims=True)
    rounded_input = single & claimed.any(axis=-1, keepdims=True)
    allowed += rounded_input * np.fmin(_lost_in_the_input(slopes, truth, quantity), miss)
    if quantity.bounded:
        allowed = np.fmax(allowed, miss * _taken_as_a_complement(claimed, truth, allowed))
    return np.asarray(np.nan_to_num(allowed))


def atol(largest: Floats, value: Floats, quantity: Quantity, single: Flags | bool) -> Floats:
    """For a row with this largest slope and this output, in double or in single precision."""
    terms = quantity.size(value)
    # Near 1, float32 loses p(1 − p) entirely, and the logit's slope multiplies the loss.
    steepness = terms * largest / np.fmax(quantity.headroom(value), _SATURATED * terms + _UNDERFLOW)
    slope_terms = np.where(single, steepness + _LAYERS * largest, 2 * largest)
    return np.asarray(FLOOR * (terms + slope_terms) + _UNDERFLOW)


def _lost_in_the_input(slopes: Floats, truth: Slopes, quantity: Quantity) -> Floats:
    """How far slopes may move when the input is rounded to float32.

    Curvature is taken to be of the slopes' own order, times the logit's steepness.
    """
    headroom = np.fmax(quantity.headroom(truth.value), _SATURATED * quantity.size(truth.value))
    shifts = SINGLE * truth.offset * (slopes > 0) * (1 + slopes / headroom)
    return np.asarray(np.sqrt((shifts**2).sum(axis=-1)) * slopes.max(axis=-1))[..., None]


def _taken_as_a_complement(claimed: Floats, truth: Slopes, allowed: Floats) -> Flags:
    """Whether these are the scores of a rare class that float32 took as 1 minus a likely one.

    The probability is then zero or a few roundings, and all slopes are off by that one factor.
    """
    slope, value = truth.slope, truth.value
    factor = (claimed * slope).sum(axis=-1, keepdims=True) / (slope**2).sum(axis=-1, keepdims=True)
    implied = factor * value
    possible = (np.abs(implied - value) <= FLOOR) & ((factor == 0) | (implied >= SINGLE / 4))
    bars = truth.error + truth.error.max(axis=-1, keepdims=True) + allowed
    proportional = (np.abs(claimed - factor * slope) <= factor * bars).all(axis=-1, keepdims=True)
    return np.asarray(possible & proportional)
