"""Figures that are reported beside the verdicts, and decide nothing."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from faithprop.errors import ModelError, Unsupported
from faithprop.judging.trial import Trial

CASES = 32
"""How many cases or rows the figures are taken from."""
_SAMPLES = 48  # points a case; the median over the cases needs no more
_NEGLIGIBLE = 0.01  # a bar that short would not show in a chart


def sparsity(trial: Trial) -> float:
    """The share of features that score under a hundredth of the largest score."""
    sizes = np.abs(trial.scores * trial.unit)
    return float(np.mean(sizes <= _NEGLIGIBLE * sizes.max()))


def local_r2(trial: Trial) -> float:
    """The R² of the linear model that the scores claim: near `x`, or over coalitions."""
    draws = np.random.default_rng(0).random((_SAMPLES, trial.case.n_features))
    actual, claimed = trial.claim.suite.linear_model(trial, draws)
    with np.errstate(invalid="ignore", over="ignore"):
        variance = actual.var()
        return (
            float(1 - np.mean((actual - claimed) ** 2) / variance) if variance > 1e-18 else np.nan
        )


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
