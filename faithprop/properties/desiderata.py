"""What one may wish of an explanation, though no theorem promises it.

From Eric Wong's lecture notes on explainability. Removing a feature means giving it the
background's values.
"""

from math import ceil

import numpy as np

from faithprop.judging.compare import absolute_tolerance
from faithprop.judging.comparison import NOT_FINITE
from faithprop.judging.outcome import Outcome
from faithprop.judging.trial import Trial
from faithprop.properties.premises import is_material
from faithprop.truth.shapley.coalitions import mean_values
from faithprop.truth.slopes.tolerance import FLOOR

_TOP_SHARE = 0.25  # few enough that the choice of features matters
_CONTROLS, _MOST_ROTATIONS = 32, 128  # random rankings, and a limit to their cost
_CLEAR_SHARE = 0.1  # as material as the search asks a violation to be
_STABILITY_SEEDS = 5  # enough to know a deviation within a factor of two


def necessity(trial: Trial) -> Outcome:
    """Removing the top-scored features undoes more of the prediction than removing random ones."""
    return _against_random_ranking(trial, keep=False)


def sufficiency(trial: Trial) -> Outcome:
    """The top-scored features alone give more of the prediction than random ones alone."""
    return _against_random_ranking(trial, keep=True)


def _against_random_ranking(trial: Trial, *, keep: bool) -> Outcome:
    case, count = trial.case, trial.case.n_features
    change = case.change_from_background
    if count < 2 or not is_material(change, case):
        return Outcome.skipped("there is no prediction to share among several features")
    support = np.sign(change) * trial.scores
    if trial.claim.suite.per_unit:
        support = support * np.nan_to_num(case.x - case.background.mean(axis=0))
    if np.ptp(support) == 0:
        return Outcome.undecided("the scores all tie, so they rank nothing")
    top = ceil(_TOP_SHARE * count)
    random = np.random.default_rng(0)
    # Rotations of a ranking by even strides pick each feature about equally often, and exactly so
    # where there are few, which keeps the control's mean true.
    rotations = min(count, _MOST_ROTATIONS)
    controls = [
        np.roll(ranks, turn * count // rotations)
        for ranks in (random.permutation(count) for _ in range(ceil(_CONTROLS / count)))
        for turn in range(rotations)
    ]
    picked = np.array([np.argsort(np.argsort(-support, kind="stable")), *controls]) < top
    values = mean_values(case.values, case.x, case.background, picked if keep else ~picked)
    if not np.isfinite(values).all():
        return Outcome.skipped(NOT_FINITE)
    effects = np.sign(change) * (values - (case.value - change) if keep else case.value - values)
    own, control, spread = effects[0], effects[1:].mean(), np.ptp(effects)
    atol = absolute_tolerance(trial)
    if not spread > atol:
        return Outcome.skipped("every choice of features has the same effect")
    if own > control + atol:
        return Outcome.held()
    size = max(spread, abs(change))
    if control - own <= atol + max(_CLEAR_SHARE, trial.claim.tolerance) * size:
        return Outcome.undecided("the top-scored features do about as well as random ones")
    features = np.flatnonzero(picked[0])
    names = ", ".join(case.domain.names[i] for i in features)
    action = f"keeping only {names} gives" if keep else f"removing {names} undoes"
    return Outcome.violated(
        f"{action} {own:.4g} of a change of {abs(change):.4g}; random features, {control:.4g}",
        *features,
        severity=(control - own) / size,
    )


def stability(trial: Trial) -> Outcome:
    """From seed to seed, no score's deviation exceeds a tenth of the largest score."""
    runs = np.array([trial.reseeded(seed).scores for seed in range(_STABILITY_SEEDS)])
    scaled = runs * trial.unit
    deviations, largest = scaled.std(axis=0, ddof=1), np.abs(scaled).max()
    rounding = FLOOR * trial.case.output_size
    if not largest > rounding:
        return Outcome.skipped("all scores are within rounding of zero")
    if deviations.max() <= rounding + max(_CLEAR_SHARE, trial.claim.tolerance) * largest:
        return Outcome.held()
    worst = int(deviations.argmax())
    return Outcome.violated(
        f"over {len(runs)} seeds, the score of {trial.names[worst]} ranges from "
        f"{runs[:, worst].min():+.4g} to {runs[:, worst].max():+.4g}",
        worst,
        severity=deviations[worst] / largest,
    )
