"""A model's rounding noise, measured along short lines and never guessed from a dtype.

Where roundings are dense, a table of differences cancels the function and keeps the noise (Moré
and Wild, "Estimating Computational Noise", 2011). Where they are sparse, as when one column is
rounded, the model is a staircase that such a table may miss, or mistake kinks for. Closing in on
the roughest spot tells them apart: a kink fades with the spacing, and a step keeps its height.
"""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from faithprop.arrays import Floats

Lines = Callable[[Floats], Floats]
"""The outputs at distances `(lines, points)` along as many lines, in feature scales."""

# Uneven, because a staircase sampled in step with its treads looks smooth.
POSITIONS = np.append(0, np.cumsum(np.random.default_rng(0).uniform(0.7, 1.3, 16)))
POSITIONS /= POSITIONS[-1]
REACH = 0.25
"""How far, in feature scales, steps are looked for."""

_WINDOW = 4  # points in a third difference
# A kink draws the search away from small steps, so it starts again on lines too short to hold one.
# Each zoom is about fivefold, and they go on until a slope's share of a step is lost in float64.
_ZOOMS_FROM = {REACH: 18, 2.0**-8: 16, 2.0**-14: 13}
_ONE_DEVIATION = (
    9  # among 14 sorted sizes of noise; it also passes over the three that a kink spoils
)
_DEVIATIONS = 4.5


def _third_difference_weights() -> Floats:
    """Divided differences, scaled so that they pass independent noise on at its own size."""
    windows = sliding_window_view(POSITIONS, _WINDOW)
    weights = 1 / (windows[:, :, None] - windows[:, None] + np.eye(_WINDOW)).prod(axis=-1)
    return np.asarray(weights / np.linalg.norm(weights, axis=1, keepdims=True))


_WEIGHTS = _third_difference_weights()
_LEAST_TRACE = np.abs(_WEIGHTS[:, [0, -1]]).min()
"""Wherever a step lies, some third difference shows this share of it."""
_WINDOWS = sliding_window_view(np.arange(len(POSITIONS)), _WINDOW)


@np.errstate(invalid="ignore")
def _third_differences(values: Floats) -> Floats:
    differences = ((values - values[:, :1])[:, _WINDOWS] * _WEIGHTS).sum(axis=-1)
    return np.where(np.isfinite(differences), differences, 0)


def roughness(values: Floats) -> Floats:
    """A bound on the noise in each row of values, taken at `POSITIONS` along a line."""
    differences = _third_differences(values)
    # Differences of one sign are no noise but a sharp bend, as that of √x near 0.
    bend = (differences > 0).all(axis=1) | (differences < 0).all(axis=1)
    return np.where(bend, 0, _DEVIATIONS * np.sort(np.abs(differences))[:, _ONE_DEVIATION])


def step_heights(along: Lines, negligible: Floats) -> Floats:
    """The height of a step on each line. NaN where the output does not move at all.

    A search that finds every line too smooth to hold a `negligible` step ends there, with zeros.
    """
    searches = [_closing_in(along, negligible, *start) for start in _ZOOMS_FROM.items()]
    return np.asarray(np.fmax.reduce(searches))


@np.errstate(invalid="ignore")
def _closing_in(along: Lines, negligible: Floats, reach: float, zooms: int) -> Floats:
    distances = np.tile(reach * POSITIONS, (len(negligible), 1))
    values = along(distances)
    moves = (np.abs(np.diff(values)) > 0).any(axis=1)
    for _ in range(zooms):
        differences = np.abs(_third_differences(values))
        if (differences < _LEAST_TRACE * negligible[:, None]).all():
            return np.where(moves, 0.0, np.nan)
        roughest = differences.argmax(axis=1, keepdims=True)
        start, end = (np.take_along_axis(distances, roughest + i, 1) for i in (0, _WINDOW - 1))
        distances = start + (end - start) * POSITIONS
        values = along(distances)
    heights = np.nan_to_num(np.abs(np.diff(values)), posinf=0).max(axis=1)
    return np.where(moves, heights, np.nan)
