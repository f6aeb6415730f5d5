"""An independent check of germs: difference quotients in mpmath at 100 digits."""

import math

import jax.numpy as jnp
import mpmath as mp
import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from faithprop.truth.prover import Prover

DIGITS = 100
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=12)

# Halves land on kinks, jumps and ties; sevenths fill a float's mantissa.
_numbers = st.integers(-6, 6).map(lambda n: n / 2) | st.integers(-20, 20).map(lambda n: n / 7)
points = st.lists(_numbers, min_size=3, max_size=3).map(np.array)


def each(function):
    """A scalar function, applied to object arrays of mpmath numbers."""
    return lambda *arrays: np.frompyfunc(function, len(arrays), 1)(*arrays)


def _blend(outputs, x):
    """One number that depends on every output's place, and whose slope shows their values too."""
    weights = np.arange(1.0, outputs.size + 1) ** 2
    return (outputs.ravel() * weights).sum() * (x[0] + 5)


def blended_prover(fn):
    return Prover(lambda x: _blend(jnp.asarray(fn(x)), x)[None], 3, 0)


def assert_agrees(prover, reference, x):
    """Every germ of `blended_prover(fn)` at x is tight and matches `reference`, fn in mpmath."""

    def value(point):
        return _blend(np.asarray(reference(point), dtype=object), point)

    with mp.workdps(DIGITS):
        step, slack = mp.mpf(2) ** -130, mp.mpf(10) ** -25
        point = each(mp.mpf)(x)
        start = value(point)
        for feature in range(3):
            for side in (-1, 1):
                moved = point.copy()
                moved[feature] += side * step
                quotient = (value(moved) - start) / (side * step)
                germ = prover.germ(x, feature, side)
                context = (x, feature, side, germ, float(quotient))
                if abs(quotient) > 1e15:
                    assert (germ.low, germ.high) == (-math.inf, math.inf), context
                else:
                    assert germ.low - slack <= quotient <= germ.high + slack, context
                    assert germ.high - germ.low <= 1e-14 * abs(quotient) + slack, context
                if abs(quotient) > slack:
                    assert germ.trend == mp.sign(quotient), context
