"""Rounding is not unfaithfulness: how far a correct score may lie from the true slope.

A float32 gradient of σ(40x) at 1 is exactly 0, and one of softmax(x, 2x) can have the wrong sign.
Allowances are in output per feature scale, so a feature's units never change a verdict.
"""

import numpy as np

from faithprop.arrays import Flags, Floats
from faithprop.domain import SINGLE, Domain
from faithprop.models.outputs import Output
from faithprop.truth.ladder import Slopes

FLOOR = 4 * SINGLE
"""Granted to all scores, because float64 ones may well have been computed in float32."""


def in_single_precision(scores: Floats) -> Flags:
    """Whether each row of scores fits float32, in binary or as nine digits read from a file."""
    with np.errstate(all="ignore"):
        digits = np.abs(scores) / 10.0 ** (np.floor(np.log10(np.abs(scores))) - 8)
        nine_digits = np.abs(digits - np.rint(digits)) < 1e-5
        fits = nine_digits | (scores.astype(np.float32) == scores)
    return np.asarray(fits.all(axis=-1, keepdims=True))


def slope_allowance(scores: Floats, truth: Slopes, output: Output, domain: Domain) -> Floats:
    """One allowance for each row, of shape `(..., 1)`."""
    largest = np.fmax(np.abs(truth.slope) - truth.error, 0).max(axis=-1, keepdims=True)
    single = domain.single_precision | in_single_precision(scores)
    return allowance(largest, truth.value[..., :1], output, single)


def allowance(largest: Floats, value: Floats, output: Output, single: Flags | bool) -> Floats:
    """For a row with this largest slope and this output, in double or in single precision."""
    # Near saturation, float32 loses p(1 − p) entirely, and the logit's slope multiplies the loss.
    steepness = largest / np.fmax(value * (1 - value), 1e-9) if output == "probability" else largest
    return np.asarray(FLOOR * (1 + np.where(single, steepness + 64 * largest, 2 * largest)))
