"""Slopes with error bars, from difference quotients on a ladder of steps.

No single step is right: a long one bends with the model or crosses a kink, and a short one drowns
in rounding. So each side of each feature climbs from the shortest step for as long as the
estimates agree, and keeps the narrowest. The error bar then spans both sides, which is what keeps
it honest when a kink lies close by on one of them.
"""

from dataclasses import dataclass
from math import prod
from typing import Self

import numpy as np

from faithprop.arrays import Flags, Floats, Ints, blocks
from faithprop.cases.domain import SINGLE
from faithprop.cases.noise import POSITIONS, Lines, roughness
from faithprop.cases.quantities import Quantity
from faithprop.errors import Unsupported
from faithprop.models import Model
from faithprop.truth.slopes.probe import NEAR, Probe

# In feature scales, shortest first, each four times the last.
_DOUBLE_STEPS = 2.0 ** np.arange(-27, -2, 2)
_SINGLE_STEPS = 2.0 ** np.arange(-17, 0, 2)
_SIDES = np.array([-1.0, 1.0])
_ROUNDINGS = 3  # An extrapolated quotient takes its noise from three values.
_KINKS_LINE = 2.0**-3  # scales; a wide ReLU network has a kink between most of its points
_RARELY = 32  # times the usual; on such networks, the worst row seen reached 24
_SLOPES_AT_ONCE = 2**14  # The ladder holds a few hundred numbers for each.
_BATCH_VALUES = 2**17  # 1 MB of rows a call, which stays in the cache
_MOST_VALUES = 2**27  # in all the inputs for one row's truth: 891 images of 3 × 224 × 224


@dataclass(frozen=True)
class Slopes:
    """The truth about each feature, in output per feature scale."""

    slope: Floats
    error: Floats
    """The true slope lies within this of `slope`. Infinite where nothing could be measured."""
    trend: Floats
    """+1 or −1 where the output strictly rises or falls, 0 where it does neither, else NaN."""
    moves: Flags
    """Whether the output visibly depends on the feature nearby."""
    jump: Floats
    """The least amount by which the left and right slopes differ; positive at a kink."""
    hidden: Floats
    """What kinks too near to show may add to `error`. Seldom anything, so a match still counts."""
    offset: Floats
    """How many scales the feature lies from zero, which is what rounding it costs."""
    value: Floats
    """The output at the row itself. This and the next two have one column for all features."""
    noise: Floats
    """The rounding error of one output."""
    rounding: Floats
    """How far a network's own gradient was seen to stray."""

    @classmethod
    def smooth(cls, at: Probe, slope: Floats, error: Floats, level: Flags | bool = False) -> Self:
        """With no kink. The features that are `level` were seen to be ignored."""
        # Features are the slow axis, because NumPy reduces slowly over a short fast one.
        slope, error = np.asfortranarray(slope), np.asfortranarray(error)
        known, trend, value = np.abs(slope) > error, np.sign(slope), at.values[:, None]
        trend[~(known | level)] = np.nan
        jump, hidden, rounding = map(np.zeros_like, (slope, slope, value))
        noise = at.noise[:, None]
        return cls(slope, error, trend, known, jump, hidden, at.offsets, value, noise, rounding)

    def row(self, index: int | Ints) -> Self:
        return type(self)(*(each[index] for each in vars(self).values()))


def require_reach(model: Model, calls: float, remedy: str = "") -> None:
    """The size of a network's input stands in for what a call costs."""
    if model.large and calls > (most := _MOST_VALUES // prod(model.input_shape or ())):
        raise Unsupported(
            f"it is out of reach at this size: it takes more than {most:,} calls of the model for "
            f"each row{remedy}"
        )


def along_axes(
    model: Model, rows: Floats, labels: Ints, quantity: Quantity, targets: Floats
) -> Floats:
    """The output when one feature of one row is set to `targets[row, feature, ...]`.

    A NaN target is not evaluated. It gives NaN, as does any output that is not finite.
    """
    values = np.full(targets.shape, np.nan)
    wanted = np.flatnonzero(~np.isnan(targets))
    require_reach(model, len(wanted))
    # Batches are a power of two long, as a compiled model's are, so that they need no padding.
    for block in blocks(len(wanted), _BATCH_VALUES >> (rows.shape[1] - 1).bit_length()):
        batch = wanted[block]
        row, cell = batch // targets[0].size, batch // targets[0, 0].size
        points = rows.take(row, axis=0)
        # The flat index of a cell, moved from its row among `rows` to its row in `points`.
        points.put(cell + (np.arange(len(batch)) - row) * rows.shape[1], targets.take(batch))
        values.ravel()[batch] = quantity.values(model, points, labels[row])
    return np.where(np.isfinite(values), values, np.nan)


def central_differences(at: Probe, steps: Floats) -> tuple[Floats, Floats]:
    """Along each feature that has a step: its slope, and how much the one-sided ones differ."""
    shift = np.where(steps, steps * at.domain.scale, np.nan)
    below, above = at.rows - shift, at.rows + shift
    values = along_axes(at.model, at.rows, at.labels, at.quantity, np.stack([below, above], -1))
    behind, ahead, span = values[..., 0], values[..., 1], (above - below) / at.domain.scale
    slope, bend = (ahead - behind) / span, 2 * (ahead + behind - 2 * at.values[:, None]) / span
    return np.where(steps, slope, 0), np.where(steps, bend, 0)


def measure(at: Probe, proposal: tuple[Slopes, Flags] | None = None) -> Slopes:
    """The slopes of all free features, or of those that a proposal has left to measure."""
    if proposal is None:
        unknown = np.zeros(at.rows.shape), np.full(at.rows.shape, np.inf)
        proposal = Slopes.smooth(at, *unknown), at.free
    found, wanted = proposal
    rows = np.flatnonzero(wanted.any(axis=1))
    for block in blocks(len(rows), _SLOPES_AT_ONCE // wanted.shape[1]):
        _climb(at.of(rows[block]), wanted[rows[block]], found, rows[block])
    return found


@np.errstate(all="ignore")
def _climb(at: Probe, wanted: Flags, found: Slopes, places: Ints) -> None:
    """Writes the `wanted` slopes into the rows `places` of `found`."""
    domain, (row, feature) = at.domain, np.nonzero(wanted)
    value, noise = domain.values_and_noise(at.model, at.rows, at.labels, at.quantity)
    ladder = _SINGLE_STEPS if domain.single_precision else _DOUBLE_STEPS
    # Axes from here on: wanted slope, side, rung.
    x = at.rows[wanted][:, None, None]
    scale, lower, upper = (
        each[feature, None, None] for each in (domain.scale, domain.lower, domain.upper)
    )
    targets = x + scale * _SIDES[:, None] * ladder
    grain = domain.input_epsilon * np.abs(x) / scale  # how finely the model can resolve the input
    targets[(targets < lower) | (targets > upper) | (ladder < 4 * grain)] = np.nan
    of_rows = np.full((*wanted.shape, *targets.shape[1:]), np.nan)
    of_rows[wanted] = targets
    values = along_axes(at.model, at.rows, at.labels, at.quantity, of_rows)[wanted]
    changes = np.asfortranarray(values - value[row, None, None])
    steps = np.asfortranarray((targets - x) / scale)
    low, high = _one_sided(changes, steps, noise[row, None, None], grain)

    jump = np.fmax(low.max(axis=-1) - high.min(axis=-1), 0)
    # A side that a bound cuts short is mostly noise, and only the other side is worth keeping.
    rungs = np.isfinite(changes).sum(axis=-1)
    width = high - low
    dropped = (rungs < rungs[..., ::-1]) & ~(width <= width[..., ::-1])
    low = np.where(dropped, np.inf, low).min(axis=-1)
    high = np.where(dropped, -np.inf, high).max(axis=-1)
    measured = np.isfinite(high - low)

    moves = np.abs(changes[..., ladder <= NEAR]) > 2 * noise[row, None, None]
    # An unchanged output shows that a feature is ignored only if a change could have shown.
    flat = ~(np.abs(changes[..., ladder <= at.stillness_reach]) > 0).any(axis=(-1, -2))
    flat &= measured & (noise < 1e-4 * at.quantity.headroom(value))[row]
    cells = places[row], feature
    found.slope[cells] = np.where(measured & ~flat, (low + high) / 2, 0)
    found.error[cells] = np.where(measured, (high - low) / 2, np.inf)
    found.trend[cells] = np.where(low > 0, 1, np.where(high < 0, -1, np.where(flat, 0, np.nan)))
    found.moves[cells] = moves.any(axis=(-1, -2))
    found.jump[cells] = jump
    found.noise[places, 0] = noise
    if domain.single_precision and not (domain.coarse or at.model.large):
        found.hidden[cells] = _hidden_kinks(at, noise)[row]


def _hidden_kinks(at: Probe, noise: Floats) -> Floats:
    """With a kink close by on each side, both sides agree on a slope that the row does not have.

    Dense kinks make the slope a random walk, which strays by σ√h over a step h, where noise costs
    noise/h. No step shows less than about ∛(σ²·noise). Third differences measure σ.
    """
    table = Lines(at.model, at.quantity, at.domain, at.rows, at.labels).table(_KINKS_LINE, sides=2)
    rough = np.fmax(roughness(table).reshape(2, -1).max(axis=0) - 2 * noise, 0)
    # A line moves all features, and so crosses more and larger kinks than one of them does.
    spacing = _KINKS_LINE * POSITIONS[1] * np.sqrt(at.free.sum(axis=1))
    return np.asarray(_RARELY * np.cbrt(rough**2 * noise) / spacing)


def least_single_error(values: Floats, quantity: Quantity) -> Floats:
    """No bar is narrower in single precision: two roundings, over the last step to have a bar."""
    return np.asarray(_ROUNDINGS * 2 * SINGLE * quantity.least_rounding(values) / _SINGLE_STEPS[-3])


def _one_sided(
    changes: Floats, steps: Floats, noise: Floats, grain: Floats
) -> tuple[Floats, Floats]:
    """The narrowest interval for the slope that the shorter steps do not contradict."""
    quotients = changes / steps
    short, long = steps[..., :-1], steps[..., 1:]
    # Extrapolating two rungs to a step of zero cancels the curvature.
    estimates = (long * quotients[..., :-1] - short * quotients[..., 1:]) / (long - short)
    steepest = np.fmax.reduce(np.abs(quotients), axis=-1, keepdims=True)
    rounding = _ROUNDINGS * (noise + grain * steepest) / np.abs(short)
    # What is left grows sixteenfold a rung, so a third of the drift to the next one covers it.
    drift = np.abs(np.diff(estimates))
    errors = rounding[..., :-1] + drift / 3
    # Faint kinks add up more slowly, and show in the drift from the last rung. They hide beneath
    # the bound on rounding, so only what rounding usually comes to is taken off.
    errors[..., 1:] += 2 * np.fmax(drift - rounding[..., :-1] / 4, 0)[..., :-1]
    estimates = estimates[..., :-1]
    # A drift well above rounding at the very first rung means that no step is short enough.
    # A kink within the shortest step shows in this way too: its line misses the row's own value.
    converged = ~(drift[..., :1] > 16 * rounding[..., :1])
    floor = np.fmax.accumulate(estimates - errors, axis=-1)
    ceiling = np.fmin.accumulate(estimates + errors, axis=-1)
    contradicted = np.logical_or.accumulate((estimates < floor) | (estimates > ceiling), axis=-1)
    errors = np.where(contradicted | np.isnan(errors) | ~converged, np.inf, errors)
    best, error = errors.argmin(axis=-1), errors.min(axis=-1)
    estimate = np.where(error < np.inf, estimates[*np.indices(best.shape, sparse=True), best], 0)
    return estimate - error, estimate + error
