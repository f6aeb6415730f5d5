"""Is the difference between two runs more than a change of random stream could make?

A plain paired test on the errors will not do: fewer samples shrink LIME's weights toward zero,
which lowers its error on many cases. So noise is tested by itself, and a change of error counts
only where it stands well clear of the noise.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy

from faithprop.arrays import Floats
from faithprop.results.gate import Direction
from faithprop.runs.gate.measures import Measures

LEVEL = 0.002
"""For each one-sided test. With the confirmed verdicts, a reseeding fails under 1 time in 100."""
FEWEST_CASES = int(np.ceil(-np.log2(LEVEL)))
"""Of fewer, even all moving one way is within that level."""
_CLEAR_OF_NOISE = 3  # deviations of one run, which a mean of three hardly ever moves
_CLEAR_DRIFT = np.log(1.25)  # of the median size, which a reseeding moves by a few percent
_NOTHING = 1e-12  # stands in for a size of zero, which has no log
_LEEWAY = {"error": (0.02, 1.0), "size": (0.1, np.log(4)), "angle": (3, 45), "noise": (0.02, 1.0)}
"""Another model may triple a measure. These are the least and the most that this may add: an exact
explainer gets more than rounding, and a poor one cannot flip or lose its scores."""


def paired_shifts(old: Measures, new: Measures) -> dict[str, Floats]:
    """How much worse each case got in each measure; 0 where noise or rounding could do as much."""
    blur = _CLEAR_OF_NOISE * np.maximum(old.noise, new.noise) + old.floor
    error, angle = np.nan_to_num([new.error - old.error, new.angle - old.angle])
    angle_blur = np.degrees(blur / np.fmax(np.maximum(old.size, new.size), _NOTHING))
    return {
        "error": np.where(np.abs(error) > blur, error, 0),
        "size": size_shifts(old.size, new.size, old.true_size, blur),
        "angle": np.where(np.abs(angle) > angle_blur, angle, 0),
        "noise": np.log(np.maximum(new.noise, old.floor) / np.maximum(old.noise, old.floor)),
    }


def size_shifts(before: Floats, after: Floats, truth: Floats, blur: Floats) -> Floats:
    """By what factor, as a log, each case's scores have moved away from the truth's size.

    Where the error was over 100%, scores of zero lower it. By this measure they are the worst.
    With no truth to go by, only scores that lose half their size count.

    Where sizes scatter around the truth, halving them all brings many closer. So if the median
    has drifted away, every move in the drift's direction counts as worse.
    """
    known = np.isfinite(truth)
    old, new = _log([before, after]) - _log(np.where(known, truth, before))
    clear = (np.abs(after - before) > blur) & (known | (after < before / 2))
    shifts = np.abs(new) - np.abs(old)
    if known.any():
        was, now = np.median(old[known]), np.median(new[known])
        if abs(now) - abs(was) > _CLEAR_DRIFT:
            shifts = np.where(known, np.sign(now) * (new - old), shifts)
    return np.where(clear, shifts, 0)


def excess(name: str, median: float, new: Measures) -> Floats:
    """How far each case's measure is beyond what another model could make of an earlier median."""
    values, blur = new.shown[name], _CLEAR_OF_NOISE * new.noise + new.floor
    if name == "size":
        # A small share of the truth's size is as much in log distance.
        median, values = abs(_log(median)), np.abs(_log(values))
        blur /= np.fmax(new.true_size, _NOTHING)
    elif name == "angle":
        blur = np.degrees(blur / np.fmax(new.size, _NOTHING))
    elif name == "noise":
        blur = new.floor
    return np.asarray(np.nan_to_num(values - blur - median - np.clip(2 * median, *_LEEWAY[name])))


def _log(size: Any) -> Any:
    return np.log(np.maximum(size, _NOTHING))


def by_signed_ranks(shifts: Floats) -> Direction:
    moved = shifts[np.abs(shifts) > 1e-6]
    return _direction(partial(scipy.stats.wilcoxon, moved)) if len(moved) else "same"


def by_signs(shifts: Floats) -> Direction:
    worse, moved = int((shifts > 0).sum()), int(np.count_nonzero(shifts))
    return _direction(partial(scipy.stats.binomtest, worse, moved)) if moved else "same"


def more_often(before: tuple[int, int], after: tuple[int, int]) -> bool:
    """On unrelated cases. Each pair counts those where it happened, and those where it did not."""
    return _direction(partial(scipy.stats.fisher_exact, [after, before])) == "worse"


def _direction(test: Callable[..., Any]) -> Direction:
    if test(alternative="greater").pvalue < LEVEL:
        return "worse"
    return "better" if test(alternative="less").pvalue < LEVEL else "same"
