"""Figures that are reported beside the verdicts, and decide nothing."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from faithprop.arrays import Floats
from faithprop.errors import ModelError, Unsupported
from faithprop.judging.trial import Trial
from faithprop.truth.shapley.coalitions import mean_values

CASES = 32
"""How many cases or rows the figures are taken from."""
_SAMPLES = 48  # points a case; the median over the cases needs no more
_NEIGHBOURHOOD = 0.1  # feature scales; a smooth model is nearly linear within it
_NEGLIGIBLE = 0.01  # a bar that short would not show in a chart


def sparsity(trial: Trial) -> float:
    """The share of features that score under a hundredth of the largest score."""
    sizes = np.abs(trial.scores * trial.unit)
    return float(np.mean(sizes <= _NEGLIGIBLE * sizes.max()))


def local_r2(trial: Trial) -> float:
    """The R² of the linear model that the scores claim: near `x`, or over coalitions."""
    if trial.case.model.large:
        raise Unsupported("it takes more calls than the verdict does")
    draws = np.random.default_rng(0).random((_SAMPLES, trial.case.n_features))
    actual, claimed = (_nearby if trial.claim.suite.per_unit else _over_coalitions)(trial, draws)
    with np.errstate(invalid="ignore", over="ignore"):
        variance = actual.var()
        return (
            float(1 - np.mean((actual - claimed) ** 2) / variance) if variance > 1e-18 else np.nan
        )


def _nearby(trial: Trial, draws: Floats) -> tuple[Floats, Floats]:
    case, domain = trial.case, trial.case.domain
    reach = (trial.claim.radius or _NEIGHBOURHOOD) * domain.scale * ~domain.fixed
    points = np.clip(case.x + reach * (2 * draws - 1), domain.lower, domain.upper)
    values = case.values(np.vstack([case.x, points]))
    return values[1:], values[0] + np.where(
        domain.fixed, 0, points - np.nan_to_num(case.x)
    ) @ trial.scores


def _over_coalitions(trial: Trial, draws: Floats) -> tuple[Floats, Floats]:
    case, members = trial.case, draws < 0.5
    if trial.claim.known_game != "background" or len(trial.scores) != case.n_features:
        raise Unsupported("the scores claim nothing of these coalitions")
    rows = case.background[:: max(1, len(case.background) // CASES)]
    return mean_values(case.values, case.x, rows, members), case.value - ~members @ trial.scores


def metrics_of(trials: Iterable[Trial]) -> dict[str, float]:
    """Medians over trials whose scores are well formed."""
    figures = []
    for trial in trials:
        # A figure decides nothing, so a model that fails at one of its points costs no verdict.
        fit = np.nan
        with suppress(ModelError, Unsupported):
            fit = local_r2(trial)
        figures.append((sparsity(trial), fit))
    rows = np.array(figures).reshape(-1, 2)
    columns = {"sparsity": rows[:, 0], "local_r2": rows[np.isfinite(rows[:, 1]), 1]}
    return {name: float(np.median(values)) for name, values in columns.items() if len(values)}
