"""A model's rounding noise, measured along short lines and never guessed from a dtype.

Where roundings are dense, a table of differences cancels the function and keeps the noise (Moré
and Wild, "Estimating Computational Noise", 2011). Where they are sparse, as when one column is
rounded, the model is a staircase that such a table may miss, or mistake kinks for. Closing in on
the roughest spot tells them apart: a kink fades with the spacing, and a step keeps its height.
"""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from faithprop.arrays import Floats, Ints, blocks, frozen
from faithprop.cases.quantities import Quantity
from faithprop.cases.schema import Schema
from faithprop.models import Model

# Uneven, because a staircase sampled in step with its treads looks smooth.
POSITIONS = np.append(0, np.cumsum(np.random.default_rng(0).uniform(0.7, 1.3, 16)))
POSITIONS /= POSITIONS[-1]
REACH = 0.25
"""How far, in feature scales, steps are looked for."""
SHORT_LINE = 2.0**-20
"""In scales. Float64 resolves it, and no model bends within it."""

_VALUES_AT_ONCE = 2**18
_WINDOW = 4  # points in a third difference
# A kink draws the search away from small steps, so it starts again on lines too short to hold one.
# Each zoom is about fivefold, and they go on until a slope's share of a step is lost in float64.
_REACHES, _ZOOMS = (REACH, 2.0**-8, 2.0**-14), (18, 16, 13)
# Among 14 sorted sizes of noise. It also passes over the three that a kink spoils.
_ONE_DEVIATION = 9
_DEVIATIONS = 4.5

_WINDOWS = sliding_window_view(np.arange(len(POSITIONS)), _WINDOW)
# Divided differences, scaled so that they pass independent noise on at its own size.
_GAPS = POSITIONS[_WINDOWS, None] - POSITIONS[_WINDOWS][:, None]
_WEIGHTS = 1 / (_GAPS + np.eye(_WINDOW)).prod(axis=-1)
_WEIGHTS /= np.linalg.norm(_WEIGHTS, axis=1, keepdims=True)
_LEAST_TRACE = np.abs(_WEIGHTS[:, [0, -1]]).min()
"""Wherever a step lies, some third difference shows this share of it."""


@np.errstate(invalid="ignore")
def third_differences(values: Floats) -> Floats:
    """Of each row of values, taken at `POSITIONS` along a line."""
    differences = np.vecdot((values - values[:, :1])[:, _WINDOWS], _WEIGHTS)
    return np.where(np.isfinite(differences), differences, 0)


def roughness(values: Floats) -> Floats:
    """A bound on the noise in each such row."""
    differences = third_differences(values)
    # Differences of one sign are no noise but a sharp bend, as that of √x near 0.
    bend = (differences > 0).all(axis=1) | (differences < 0).all(axis=1)
    return np.where(bend, 0, _DEVIATIONS * np.sort(np.abs(differences))[:, _ONE_DEVIATION])


@lru_cache(maxsize=64)
def _weights(features: int, side: int) -> Floats:
    """The two sides point differently, so that slopes cannot cancel along both."""
    return frozen(np.random.default_rng(1 + side).uniform(0.5, 1, features))


def heading(schema: Schema, rows: Floats, side: int) -> Floats:
    """From each row, a direction that moves every free feature to `side`, or away from a bound."""
    signs = np.full(rows.shape, side)
    if schema.bounded:
        finite = np.where(np.isinf(rows), 0, rows)
        above, below = schema.upper - finite, finite - schema.lower
        cramped = np.minimum(above, below) < REACH * schema.scale
        signs = np.where(cramped, np.where(above >= below, 1, -1), side)
    return np.asarray(signs * (_weights(len(schema.scale), side) * ~schema.fixed * schema.scale))


class Lines:
    """The output along a line from each row to one side, and then from each to the other."""

    def __init__(
        self, model: Model, quantity: Quantity, schema: Schema, rows: Floats, labels: Ints
    ) -> None:
        self._model, self._quantity, self._schema = model, quantity, schema
        self._rows, self._labels = rows, labels
        self._headings = np.vstack([heading(schema, rows, side) for side in (1, -1)])

    def at(self, lines: Ints, distances: Floats) -> Floats:
        """`distances` is in scales, and has a row for each of `lines`."""
        schema, values = self._schema, np.empty(distances.shape)
        count, features = distances.shape[1], len(schema.scale)
        for block in blocks(len(lines), _VALUES_AT_ONCE // (count * features)):
            rows = lines[block] % len(self._rows)
            points = distances[block, :, None] * self._headings[lines[block], None]
            points += self._rows[rows, None]
            points, labels = schema.clipped(points.reshape(-1, features)), self._labels[rows]
            outputs = self._quantity.values(self._model, points, labels.repeat(count))
            values[block] = outputs.reshape(-1, count)
        return values

    def table(self, length: float, sides: int = 1) -> Floats:
        """At `POSITIONS` along so many scales of each row's first line, or of both."""
        count = sides * len(self._rows)
        return self.at(np.arange(count), np.tile(length * POSITIONS, (count, 1)))

    @np.errstate(invalid="ignore")
    def steps(self, negligible: Floats) -> Floats:
        """The height of a step near each row: 0 if `negligible`, and NaN if nothing moves."""
        count = len(self._headings)
        searches = np.arange(len(_REACHES) * count)
        distances = np.outer(np.repeat(_REACHES, count), POSITIONS)
        values, heights = self.at(searches % count, distances), np.zeros(len(searches))
        moves = (np.abs(np.diff(values)) > 0).any(axis=1)
        for zoom in range(max(_ZOOMS) + 1):
            differences, changes = np.abs(third_differences(values)), np.abs(np.diff(values))
            changes[~np.isfinite(changes)] = 0
            rough = differences.max(axis=1) >= _LEAST_TRACE * negligible[searches % len(negligible)]
            heights[searches] = changes.max(axis=1) * rough
            # One change between level stretches, on so short a line, will keep its height.
            found = changes[:, 1:-1].max(axis=1) == changes.sum(axis=1)
            found &= distances[:, -1] - distances[:, 0] < SHORT_LINE
            going = np.flatnonzero(rough & ~found & (zoom < np.take(_ZOOMS, searches // count)))
            if not len(going):
                break
            searches, roughest = searches[going], differences[going].argmax(axis=1)
            start, end = (distances[going, roughest + i, None] for i in (0, _WINDOW - 1))
            distances = start + (end - start) * POSITIONS
            values = self.at(searches % count, distances)
        sides = np.fmax.reduce(np.where(moves, heights, np.nan).reshape(len(_REACHES), 2, -1))
        # Rounding leaves steps on both sides of a row, and a threshold on only one.
        return np.asarray(np.fmin(*sides))
