"""Slopes that are proposed cheaply, and count only once the model's own values confirm them.

Autodiff proposes first, and then one central difference for each feature. Neither is trusted: the
model must follow a row's slopes along both slanted lines, on both sides, far more closely than a
score has to. What is not confirmed is left to the ladder.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from faithprop.arrays import Flags, Floats, Ints
from faithprop.cases.domain import DOUBLE, Domain
from faithprop.cases.quantities import Quantity
from faithprop.models import Model
from faithprop.truth.slopes import networks
from faithprop.truth.slopes.directional import DirectionalDerivatives, directions
from faithprop.truth.slopes.ladder import Slopes, along_axes, measure, offsets
from faithprop.truth.slopes.tolerance import atol

_STEP = 2.0**-17  # feature scales; short enough that a ReLU network's kinks are seldom within it
_FEW_SLOPES = 64  # The ladder measures so many in the time that confirming takes to start.
_WORTH_COMPILING = 2**16  # rows × features², which is what the central differences would cost
_CLOSELY = 1 / 16  # of the absolute tolerance: the widest bar that a confirmed slope may have
_MISSES = 4  # A feature moves by half a scale or more, and a miss may be half hidden by noise.
_SURE = 16  # bars from zero; two lines only estimate the bar, and a sign must not hang on that

Proposer = Callable[[DirectionalDerivatives, Flags], Floats]


@np.errstate(all="ignore")
def slopes_at(
    model: Model, rows: Floats, labels: Ints, quantity: Quantity, domain: Domain
) -> Slopes:
    """What `measure` would find, at a cost that is linear in the width if there is a gradient."""
    wide_network = model.is_network and domain.epsilon == DOUBLE
    if not (wide_network or model.large) and (domain.epsilon > DOUBLE or rows.size <= _FEW_SLOPES):
        return measure(model, rows, labels, quantity, domain)
    directional = DirectionalDerivatives(
        model, quantity, domain, rows, labels, quantity.values(model, rows, labels)
    )
    proposed, wanted = (networks.proposed if model.is_network else _proposed)(directional)
    again = np.asarray(wanted.any(axis=1))
    if not again.any():
        return proposed
    measured = measure(model, rows[again], labels[again], quantity, domain, wanted[again])
    return _merged(proposed, measured, wanted, again)


def _proposed(directional: DirectionalDerivatives) -> tuple[Slopes, Flags]:
    """With the features that are left to measure."""
    rows, quantity, domain = directional.rows, directional.quantity, directional.domain
    free = ~domain.at(rows).fixed & np.isfinite(directional.values)[:, None]
    roomy = free & ~directional.cramped(2 * _STEP)
    slope, bar = _confirmed(directional, roomy)

    known = np.abs(slope) > _SURE * bar
    level = roomy & (slope == 0) & np.isfinite(bar)
    if level.any():
        # An unchanged output shows that a feature is ignored only if a change could have shown.
        level &= (
            _SURE * bar < quantity.headroom(directional.values)[:, None]
        ) & directional.ignore(level)[:, None]
    error = np.broadcast_to(bar, rows.shape).copy(order="F")
    trend = np.sign(slope)
    error[~free], trend[~free] = np.inf, np.nan
    proposed = Slopes(
        slope=slope,
        error=error,
        trend=trend,
        moves=known,
        jump=np.zeros_like(slope),
        value=np.broadcast_to(directional.values[:, None], rows.shape),
        noise=np.broadcast_to(directional.noise[:, None], rows.shape),
        offset=offsets(np.asfortranarray(rows), domain),
        rounding=np.broadcast_to(0.0, rows.shape),
    )
    return proposed, free & ~known & ~level


def _confirmed(directional: DirectionalDerivatives, moved: Flags) -> tuple[Floats, Floats]:
    """The slopes of the features that are `moved`, and each row's bar: infinite if none stood."""
    count, features = moved.shape
    along = directions(features)
    scale = directional.domain.scale * (moved[0] if (moved == moved[0]).all() else moved)
    lines = [directional.extrapolated(direction * scale, _STEP) for direction in along]
    actual, kink = np.stack(lines, axis=1)
    # Half of a kink lies on each side.
    doubt = np.abs(kink) / 2 + directional.noise / _STEP

    # Features are the slow axis from here on, because NumPy reduces slowly over a short fast one.
    slope, bar = np.zeros(moved.shape, order="F"), np.full(count, np.inf)
    worthwhile = count * features**2 >= _WORTH_COMPILING
    proposers: list[Proposer] = (
        [lambda at, _: at.autodiff(), _central] if worthwhile else [_central]
    )
    for propose in proposers:
        tried = np.isinf(bar)
        if not tried.any():
            break
        chosen = slice(None) if tried.all() else tried
        slope[chosen] = propose(directional.of(tried), moved[chosen])
        slope[~moved] = 0
        found = _MISSES * (np.abs(along @ slope.T - actual) + doubt).max(axis=0)
        largest = np.abs(slope).max(axis=1)
        widest = _CLOSELY * atol(largest, directional.values, directional.quantity, single=False)
        bar = np.where(found < widest, found, np.inf)
    slope[np.isinf(bar)] = 0
    return slope, bar[:, None]


def _central(directional: DirectionalDerivatives, moved: Flags) -> Floats:
    scale = directional.domain.scale
    shift = np.where(moved, _STEP * scale, np.nan)
    targets = np.stack([directional.rows - shift, directional.rows + shift], axis=-1)
    values = along_axes(
        directional.model, directional.rows, directional.labels, directional.quantity, targets
    )
    return np.asarray((np.diff(values) / np.diff(targets))[..., 0] * scale)


def _merged(proposed: Slopes, measured: Slopes, wanted: Flags, again: Flags) -> Slopes:
    """With the ladder's findings for the `wanted` features, which are all in the rows `again`."""
    for name in ("slope", "error", "trend", "moves", "jump"):
        getattr(proposed, name)[wanted] = getattr(measured, name)[wanted[again]]
    noise = proposed.noise[:, :1].copy()
    noise[again] = measured.noise[:, :1]
    return replace(proposed, noise=np.broadcast_to(noise, wanted.shape))
