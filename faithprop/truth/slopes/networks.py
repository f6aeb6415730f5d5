"""The slopes of a user's network, too many to measure one by one.

Autodiff on the float64 copy proposes them, just beside the input on two sides. There no tie is left
in a max-pool, and the copy's values can confirm the proposals. A feature on which the two differ is
at a kink. What a right float32 gradient may miss is measured on the user's own model.
"""

from dataclasses import replace

import numpy as np

from faithprop.arrays import Flags, Floats, Ints
from faithprop.cases.domain import DOUBLE
from faithprop.truth.slopes.ladder import Slopes
from faithprop.truth.slopes.probe import Probe, directions
from faithprop.truth.slopes.tolerance import atol

# In scales. Some of ten million ReLUs switch within the first, and a small output drowns in noise.
_STEPS = 2.0**-26, 2.0**-29, 2.0**-20
_CLOSELY = 2.5e-4  # of the steepest slope: the widest bar that stands, a quarter of the tolerance
_MISSES = 4  # A feature moves by half a scale or more, and a miss may be half hidden by noise.
_FLOAT32_REACH = 2.0**-18  # scales; it switches the units that some thirty roundings could
_AT_A_KINK = 0.02  # of the steepest slope; what moves more within that reach has no one slope
_HAIR = 2.0**-38  # scales; it breaks exact ties, and switches no other unit
_TIE_BREAKS = 4  # pairs of opposite ways, which between them pick most places in a window


def confirmed(at: Probe) -> tuple[Floats, Floats]:
    """The slopes on two sides of each row, and the row's bar: infinite if they did not stand."""
    sides, bars = np.zeros((2, *at.rows.shape)), np.full(len(at.rows), np.inf)
    for attempt, step in enumerate(_STEPS):
        if not (tried := np.isinf(bars)).any():
            break
        part, misses = at.of(tried), []
        for side, beside in enumerate(_beside(part, step, attempt % 2)):
            sides[side, tried] = slopes = beside.autodiff()
            moves = np.nan_to_num(beside.rows - part.rows) / at.domain.scale
            misses.append(np.abs(part.at(beside.rows) - part.values - np.vecdot(slopes, moves)))
        found = _MISSES * (np.max(misses, axis=0) + part.noise) / step
        steepest = np.abs(sides[:, tried]).max(axis=(0, 2))
        widest = _CLOSELY * steepest + atol(steepest, part.values, at.quantity, single=False)
        bars[tried] = np.where(found < widest, found, np.inf)
    return np.nan_to_num(sides), bars


def _beside(at: Probe, step: Floats | float, line: int) -> list[Probe]:
    move = step * directions(at.rows.shape[1])[line] * at.domain.free_scale
    return [replace(at, rows=at.domain.clipped(at.rows + side * move)) for side in (1, -1)]


def proposed(at: Probe) -> tuple[Slopes, Flags]:
    """With the features that are left to measure: all, in a row whose proposal did not stand."""
    sides, bars = confirmed(at)
    slope, bar, doubted = sides.mean(axis=0), bars[:, None], np.isinf(bars)
    own = replace(at, model=at.model.original)
    nearby = [*sides, *(each.autodiff() for each in (own, *_beside(own, _FLOAT32_REACH, 1)))]
    drift = np.nan_to_num(np.abs(nearby - slope).max(axis=0)) * ~doubted[:, None]
    kinks = drift > _AT_A_KINK * np.abs(slope).max(axis=1, keepdims=True) + np.fmin(bar, 1)
    kinks |= _tied(at, sides, bar)
    free = at.free
    error = np.where(free, bar + np.where(kinks, drift, np.ptp(sides, axis=0) / 2), np.inf)
    stood = np.isfinite(error)
    found = Slopes.smooth(at, np.where(stood, slope, 0), error, ~sides.any(axis=0) & stood)
    found.jump[kinks] = np.inf
    found.rounding[:, 0] = np.where(doubted, 0, bars + 2 * (drift * ~kinks).max(axis=1))
    wanted = free & doubted[:, None]
    if at.model.large:
        wanted = np.zeros_like(wanted)
        for row in np.flatnonzero(doubted) if at.domain.epsilon == DOUBLE else ():
            wanted[row, _most_doubtful(at.of(np.array([row])), slope[row])] = True
    return found, wanted


def _tied(at: Probe, sides: Floats, bar: Floats) -> Flags:
    """The features that a tie moves at all. Another kernel breaks it otherwise, and moves more."""
    steepest = np.abs(sides).max(axis=(0, 2))[:, None]
    noise = bar + atol(steepest, at.values[:, None], at.quantity, single=True)
    rows = (np.ptp(sides, axis=0) > noise).any(axis=1)
    tied, random = np.zeros(at.rows.shape, dtype=bool), np.random.default_rng(0)
    if rows.any():
        part = at.of(rows)
        own = part.autodiff()
        for _ in range(_TIE_BREAKS):
            for beside in _beside(part, _HAIR * random.uniform(-1, 1, own.shape[1]), 0):
                tied[rows] |= np.abs(beside.autodiff() - own) > noise[rows]
    return tied


def _most_doubtful(row: Probe, slope: Floats) -> int:
    """By halving: a feature along which the model does not follow autodiff."""
    domain, suspects = row.domain, np.arange(len(slope))
    line = directions(len(slope))[0] * (row.free & ~row.cramped(_STEPS[-1]))[0]

    def miss(features: Ints) -> float:
        move = np.zeros_like(line)
        move[features] = line[features]
        return float(row.differences(move * domain.scale, _STEPS[-1])[0][0] - slope @ move)

    whole = miss(suspects)
    while len(suspects) > 1:
        first, second = np.array_split(suspects, 2)
        part = miss(first)
        suspects, whole = (first, part) if abs(part) > abs(whole - part) else (second, whole - part)
    return int(suspects[0])
