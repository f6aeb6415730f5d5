"""Is the difference between two runs more than a change of random stream could make?

A plain paired test on the errors will not do: fewer samples shrink LIME's weights toward zero,
which lowers its error on many cases. So noise is tested by itself, and a change of error counts
only where it stands well clear of the noise.
"""

import numpy as np

from faithprop.arrays import Floats
from faithprop.results.gate import Direction
from faithprop.runs.gate.metrics import Measures

LEVEL = 0.002
"""For each one-sided test. With the confirmed verdicts, a reseeding fails under 1 time in 100."""
FEWEST_CASES = int(np.ceil(-np.log2(LEVEL)))
"""Of fewer, even all moving one way is within that level."""
_CLEAR_OF_NOISE = 3  # deviations of one run, which a mean of three hardly ever moves
_CLEAR_DRIFT = np.log(1.25)  # of the median size, which a reseeding moves by a few percent
_NOTHING = 1e-12  # stands in for a size of zero, which has no log
_SIDES: tuple[tuple[Direction, str], ...] = (("worse", "greater"), ("better", "less"))


def noise_shifts(before: Floats, after: Floats, floor: Floats) -> Floats:
    """The log of each case's ratio of noises. Below `floor` there is no noise."""
    return np.asarray(np.log(np.maximum(after, floor) / np.maximum(before, floor)))


def blur(noise: Floats, floor: Floats) -> Floats:
    """How far noise and rounding could move each case's mean scores."""
    return np.asarray(_CLEAR_OF_NOISE * noise + floor)


def size_blur(measures: Measures, blur: Floats) -> Floats:
    """The same as a share of the truth's size, which for small shares is a log distance."""
    return np.asarray(blur / np.fmax(measures.true_size, _NOTHING))


def angle_blur(size: Floats, blur: Floats) -> Floats:
    """The same in degrees, for scores of this size."""
    return np.asarray(np.degrees(blur / np.fmax(size, _NOTHING)))


def log_ratio(size: Floats | float, target: Floats | float) -> Floats:
    return np.asarray(np.log(np.maximum(size, _NOTHING) / np.maximum(target, _NOTHING)))


def log_distance(size: Floats | float, target: Floats | float) -> Floats:
    return np.abs(log_ratio(size, target))


def error_shifts(before: Floats, after: Floats, blur: Floats) -> Floats:
    """Each case's change of error, or 0 where noise or rounding could account for it."""
    change = np.nan_to_num(after - before)
    return np.where(np.abs(change) > blur, change, 0)


def size_shifts(before: Floats, after: Floats, truth: Floats, blur: Floats) -> Floats:
    """By what factor, as a log, each case's scores have moved away from the truth's size.

    Where the error was over 100%, scores of zero lower it. By this measure they are the worst.
    With no truth to go by, only scores that lose half their size count.

    Where sizes scatter around the truth, halving them all brings many closer. So if the median
    has drifted away, every move in the drift's direction counts as worse.
    """
    known = np.isfinite(truth)
    old, new = (log_ratio(size, np.where(known, truth, before)) for size in (before, after))
    clear = (np.abs(after - before) > blur) & (known | (after < before / 2))
    shifts = np.abs(new) - np.abs(old)
    if known.any():
        was, now = np.median(old[known]), np.median(new[known])
        if abs(now) - abs(was) > _CLEAR_DRIFT:
            shifts = np.where(known, np.sign(now) * (new - old), shifts)
    return np.where(clear, shifts, 0)


def angle_shifts(before: Measures, after: Measures, blur: Floats) -> Floats:
    """By how many degrees each case's scores have turned away from the truth."""
    doubt = angle_blur(np.maximum(before.size, after.size), blur)
    return error_shifts(before.angle, after.angle, doubt)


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


def more_often(before: tuple[int, int], after: tuple[int, int]) -> bool:
    """On unrelated cases. Each pair counts those where it happened, and those where it did not."""
    from scipy.stats import fisher_exact

    return bool(fisher_exact([after, before], alternative="greater").pvalue < LEVEL)
