"""The definitions beyond the infinitesimal: over a given radius, and over the whole domain."""

from dataclasses import replace

import numpy as np

from faithprop.arrays import Flags, Floats
from faithprop.cases import Case
from faithprop.errors import Unprovable, quoted
from faithprop.judging.by_slopes import INCONCLUSIVE, BySlopes
from faithprop.judging.comparison import NOT_FINITE
from faithprop.judging.outcome import Outcome
from faithprop.judging.trial import Trial
from faithprop.properties import slope
from faithprop.truth.slopes.ladder import along_axes
from faithprop.truth.slopes.tolerance import FLOOR

# Fractions of the way out: finer near the input, and short of the neighbourhood's open edge.
_FRACTIONS = np.concatenate([2.0 ** np.arange(-10, -5), np.arange(1, 32) / 32, [1 - 2.0**-30]])
_GENERATED_REACH = 16  # scales; beyond, generated models are saturated


def _sweep(case: Case, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Positions `(k, points)` that rise from `low` through `x` to `high`, and the outputs there."""
    domain, x = case.domain, case.x[:, None]
    low, high = np.maximum(low, domain.lower)[:, None], np.minimum(high, domain.upper)[:, None]
    positions = np.hstack([x + (low - x) * _FRACTIONS[::-1], x, x + (high - x) * _FRACTIONS])
    positions = np.where(domain.fixed[:, None], np.nan, np.clip(positions, low, high))
    values = along_axes(case.model, x.T, np.array([case.label]), case.quantity, positions[None])
    return positions, values[0]


def _rounding(case: Case, values: Floats) -> Floats:
    relative = FLOOR * case.quantity.size(values) + 4 * case.domain.output_epsilon
    return relative * case.quantity.most_rounding(values)


def _trends_over_domain(case: Case) -> tuple[Flags, Flags]:
    """Whether the output rises anywhere along each feature, and whether it falls anywhere."""
    if case.generated:
        reach = _GENERATED_REACH * case.domain.scale
        low, high = case.x - reach, case.x + reach
    else:
        # Without declared bounds, the data is the only evidence of where the model is defined.
        rows, domain = np.vstack([case.background, case.x]), case.domain
        low = np.where(np.isfinite(domain.lower), domain.lower, np.fmin.reduce(rows))
        high = np.where(np.isfinite(domain.upper), domain.upper, np.fmax.reduce(rows))
    _, values = _sweep(case, low, high)
    rounding = _rounding(case, values)
    rises = values - rounding > np.fmin.accumulate(values + rounding, axis=1)
    falls = values + rounding < np.fmax.accumulate(values - rounding, axis=1)
    return np.asarray(rises.any(axis=1)), np.asarray(falls.any(axis=1))


def monotonic(trial: Trial) -> tuple[Flags, str]:
    """The premise of global Definition 1. Under it, the sign at `x` is the sign everywhere."""
    rises, falls = _trends_over_domain(trial.case)
    return rises & falls, "the model is not monotonic"


def strictly_monotonic(trial: Trial) -> tuple[Flags, str]:
    """The premise of global Definition 2: a feature is ignored everywhere, or nowhere."""
    rises, falls = _trends_over_domain(trial.case)
    plateau = (rises | falls) & (trial.truth.trend == 0)
    return (rises & falls) | plateau, "the model is not strictly monotonic"


def qualitative_within_radius(trial: Trial) -> Outcome:
    """Definition 1 with ε given: nowhere within the radius does the output move against a score.

    A piecewise constant or rounded output need not move strictly, only never the wrong way.
    """
    case, radius = trial.case, trial.claim.radius
    assert radius is not None
    claims = trial.scores * case.domain.scale
    if not np.isfinite(case.value):
        return Outcome.skipped(NOT_FINITE)
    claimed = np.abs(claims) > FLOOR * case.quantity.size(case.value)
    reach = radius * case.domain.scale
    positions, values = _sweep(case, case.x - reach, case.x + reach)
    rises = np.nan_to_num((values - case.value) * np.sign(positions - case.x[:, None]))
    rises[~(np.abs(rises) > _rounding(case, values) + _rounding(case, np.array(case.value)))] = 0
    against = -rises * np.where(claimed, np.sign(claims), 0)[:, None]
    if against.max() > 0:
        severity = np.minimum(
            against / np.abs(rises).max(), np.abs(claims)[:, None] / np.abs(claims).max()
        )
        feature, point = divmod(int(severity.argmax()), severity.shape[1])
        others = np.flatnonzero(against.max(axis=1) > 0)
        move = f"from {case.x[feature]:.10g} to {positions[feature, point]:.10g}"
        if case.origin or not case.synthetic:
            move = quoted(move)
        outcome = Outcome.violated(
            f"moving {case.domain.names[feature]} {move}, within the radius, takes {case.title} "
            f"from {case.value:.6g} to {values[feature, point]:.6g}",
            *dict.fromkeys([feature, *others]),
            severity=severity.max(),
        )
        return _confirmed(trial, outcome, positions[feature, point]) if trial.thorough else outcome
    local = (
        Outcome.skipped("")
        if case.domain.piecewise_constant
        else BySlopes(slope.qualitative)(trial)
    )
    too_coarse = local.status == "undecided" and case.domain.coarse
    if local.status != "skipped" and not too_coarse:
        return local
    if not rises[claimed].any():
        return Outcome.skipped(
            "no feature with a nonzero score changes the output within the radius"
        )
    return Outcome.held()


def _confirmed(trial: Trial, outcome: Outcome, position: float) -> Outcome:
    case, feature = trial.case, outcome.features[0]
    moved = case.x.copy()
    moved[feature] = position
    try:
        change = trial.proofs.prover(case, moved).compare(case.x, moved)
    except Unprovable as reason:
        return replace(outcome, unproved=str(reason))
    if change is None:
        return replace(outcome, unproved=INCONCLUSIVE)
    if change == np.sign(trial.scores[feature] * (position - case.x[feature])):
        return Outcome.undecided("the model's rounding hides which way it moves")
    return replace(outcome, evidence="proved")
