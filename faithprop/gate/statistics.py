"""Is the difference between two runs more than a change of random stream could make?

A plain paired test on the errors will not do: fewer samples shrink LIME's weights toward zero,
which lowers its error on many cases. So noise is tested by itself, and a change of error counts
only where it stands well clear of the noise.
"""

from typing import Literal

import numpy as np

from faithprop.arrays import Floats

Direction = Literal["worse", "better", "same"]

LEVEL = 0.002
"""For each one-sided test. With the confirmed verdicts, a reseeding fails under 1 time in 100."""
_CLEAR_OF_NOISE = 3
_SIDES: tuple[tuple[Direction, str], ...] = (("worse", "greater"), ("better", "less"))


def noise_shifts(before: Floats, after: Floats, floor: Floats) -> Floats:
    """The log of each case's ratio of noises. Below `floor` there is no noise."""
    return np.asarray(np.log(np.maximum(after, floor) / np.maximum(before, floor)))


def error_shifts(before: Floats, after: Floats, noisier: Floats, floor: Floats) -> Floats:
    """Each case's change of error, or 0 where noise or rounding could account for it."""
    change = np.nan_to_num(after - before)
    return np.where(np.abs(change) > _CLEAR_OF_NOISE * noisier + floor, change, 0)


def by_signed_ranks(shifts: Floats) -> Direction:
    from scipy.stats import wilcoxon

    moved = shifts[np.abs(shifts) > 1e-6]
    if len(moved):
        for direction, side in _SIDES:
            if wilcoxon(moved, alternative=side).pvalue < LEVEL:
                return direction
    return "same"


def by_signs(shifts: Floats) -> Direction:
    from scipy.stats import binomtest

    if moved := int(np.count_nonzero(shifts)):
        for direction, side in _SIDES:
            if binomtest(int((shifts > 0).sum()), moved, alternative=side).pvalue < LEVEL:
                return direction
    return "same"
