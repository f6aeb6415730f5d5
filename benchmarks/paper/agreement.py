"""How well a table of scores agrees with the model, according to `faithprop.audit`."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import spearmanr

import faithprop as fp


@dataclass(frozen=True)
class Agreement:
    spearman: float
    """The mean over all rows of the rank correlation between scores and slopes."""
    unmeasured_rows: int
    """Rows that the audit could not rank, and that were ranked against the gradient instead."""
    wrong_sign_share: float
    """The share of the applicable rows that violate Definition 1."""


def audited(scores, model, rows, background, gradients) -> Agreement:
    """A logistic regression orders its slopes as its weights, so this serves Table 3 too."""
    report = fp.audit(scores, model, rows, background=background, label=1, properties="qualitative")
    correlations = report.to_frame()["spearman"].to_numpy(dtype=float, copy=True)
    # The audit has no slopes at a saturated or kinked row, but the paper's mean counts every row.
    unmeasured = np.isnan(correlations)
    correlations[unmeasured] = rank_correlations(scores[unmeasured], gradients[unmeasured])
    return Agreement(float(correlations.mean()), int(unmeasured.sum()), report["qualitative"].share)


def rank_correlations(scores, references) -> np.ndarray:
    return np.array([spearmanr(*pair).statistic for pair in zip(scores, references, strict=True)])
