"""A neuron's maximising input must be in bounds, a local maximum, and beat every exemplar."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize

from faithprop.arrays import Floats
from faithprop.beyond import arguments
from faithprop.beyond.judgement import Judgement
from faithprop.errors import UsageError

Neuron = Callable[[Floats], ArrayLike]

# Steps along a direction, as shares of the bounds' width.
_LADDER = np.geomspace(1e-4, 0.05, 16)


def check_maximising_input(
    neuron: Neuron,
    candidate: ArrayLike,
    *,
    data: ArrayLike,
    bounds: arguments.Bounds,
    tolerance: float = 0.01,
    directions: int = 200,
    seed: int = 0,
) -> Judgement:
    """Gains below the share `tolerance` of the neuron's range over the data do not count."""
    arguments.require_share("tolerance", tolerance)
    arguments.require_budget("directions", directions, 0)
    exemplars, low, high = _exemplars(data, bounds)
    claimed = arguments.as_point("candidate", candidate, len(low))
    if outside := arguments.breach(claimed, low, high):
        return Judgement("violated", outside, {"input": claimed})
    values = _activations(neuron, np.vstack([claimed, exemplars]))
    value, best = values[0], values[1:].max(initial=-np.inf)
    rounding = 8 * float(np.finfo(np.float32).eps) * np.abs(values).max()
    atol = tolerance * np.ptp(values) + rounding
    if best > value + atol:
        reason = (
            f"a row of the data activates the neuron to {best:.6g}, the candidate to {value:.6g}"
        )
        return Judgement("violated", reason, {"input": exemplars[values[1:].argmax()]})
    if len(exemplars) == 0:
        return Judgement("undecided", "no row of the data lies within the bounds to compare with")

    axes = np.eye(len(low))
    random = np.random.default_rng(seed).choice([-1.0, 0.0, 1.0], (directions, len(low)))
    rays = np.vstack([axes, -axes, random]) * (high - low)
    previous, climbing = np.full(len(rays), value), np.ones(len(rays), dtype=bool)
    for step in _LADDER:
        inputs = np.clip(claimed + step * rays, low, high)
        reached = _activations(neuron, inputs)
        # A higher peak beyond a dip says nothing against a local maximum.
        climbing &= reached >= previous
        previous = reached
        top = np.where(climbing, reached, -np.inf).argmax()
        if climbing[top] and reached[top] > value + atol:
            reason = (
                f"the activation climbs from {value:.6g} to {reached[top]:.6g} "
                f"within {step:.2%} of the bounds' width, so this is no local maximum"
            )
            return Judgement("violated", reason, {"input": inputs[top]})
    if tolerance * np.ptp(values) <= rounding:
        reason = f"the activation is {value:.6g} here and, up to rounding, on all of the data"
        return Judgement("undecided", reason)
    reason = (
        f"the activation is {value:.6g} against the data's best {best:.6g}, "
        f"and none of {len(rays)} directions climbs by more than {atol:.2g}"
    )
    return Judgement("held", reason)


def maximising_input(
    neuron: Neuron, *, data: ArrayLike, bounds: arguments.Bounds, rounds: int = 60, seed: int = 0
) -> Floats:
    """Gradient ascent from the best exemplar, then `rounds` of random steps to get past kinks."""
    exemplars, low, high = _exemplars(data, bounds)
    rng, width, k = np.random.default_rng(seed), high - low, len(low)
    starts = np.vstack([exemplars, rng.uniform(low, high, (100, k))])
    values = _activations(neuron, starts)
    start, scale = starts[values.argmax()], np.ptp(values) or 1.0
    nudges = np.vstack([np.zeros(k), np.eye(k), -np.eye(k)]) * 1e-4

    def loss_and_slope(shares: Floats) -> tuple[float, Floats]:
        nudged = np.clip(shares + nudges, 0, 1)
        losses = -_activations(neuron, low + nudged * width) / scale
        spans = np.diag(nudged[1 : k + 1] - nudged[k + 1 :])
        return losses[0], (losses[1 : k + 1] - losses[k + 1 :]) / spans

    shares = (start - low) / np.where(width > 0, width, 1)
    ascent = minimize(
        loss_and_slope, shares, jac=True, bounds=[(0, 1)] * k, options={"maxfun": 200}
    )
    best: Floats = np.clip(low + ascent.x * width, low, high)
    for _ in range(rounds):
        steps = rng.normal(size=(128, k)) * 10 ** rng.uniform(-3.5, -1, (128, 1)) * width
        inputs = np.vstack([best, np.clip(best + steps, low, high)])
        best = inputs[_activations(neuron, inputs).argmax()]
    return best


def _exemplars(data: ArrayLike, bounds: arguments.Bounds) -> tuple[Floats, Floats, Floats]:
    """The rows that lie within the bounds, and the bounds."""
    rows = arguments.finite("data", data, table=True)
    low, high = arguments.finite("bounds", arguments.as_box(bounds, rows.shape[1]))
    return rows[((low <= rows) & (rows <= high)).all(axis=1)], low, high


def _activations(neuron: Neuron, inputs: Floats) -> Floats:
    values = arguments.finite("the neuron's output", neuron(inputs.copy()))
    if values.shape not in ((len(inputs),), (len(inputs), 1)):
        raise UsageError(f"neuron must return one value for each row, not shape {values.shape}")
    return values.ravel()
