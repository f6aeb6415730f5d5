"""Rows of scores beside their true values, in one form for slopes, shares and sums.

The trials of one call share a model, a class and a background.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from faithprop.arrays import Floats
from faithprop.judging.comparison import Comparison
from faithprop.judging.equations import absolute_tolerances
from faithprop.judging.shares import Owed
from faithprop.judging.trial import Trial
from faithprop.truth.slopes.proposals import slopes_at
from faithprop.truth.slopes.tolerance import CLEARANCE


class Beside(NamedTuple):
    """In units that all features share. Every array starts with an axis of rows."""

    scores: Floats
    truths: Floats
    """NaN where a feature has none."""
    excess: Floats
    """Each miss beyond rounding and the error bar."""
    size: Floats
    """What the tolerance is a share of. NaN for a row that shows nothing."""
    resolution: Floats
    """Where the truth is estimated, the least error that would show, as a share of the size."""


def slopes(trials: Sequence[Trial]) -> Beside:
    case, (rows, scores) = trials[0].case, _stacked(trials)
    truth = slopes_at(case.model, rows, np.full(len(rows), case.label), case.quantity, case.domain)
    c = Comparison.of(scores, truth, case.quantity, case.domain, tolerance=0)
    known = c.free & np.isfinite(truth.error)
    return Beside(
        c.scores,
        np.where(known, truth.slope, np.nan),
        np.where(known, np.fmax(c.excess, 0), 0),
        np.where(c.kinked | c.saturated | ~known.any(axis=1), np.nan, c.steepest[:, 0]),
        np.zeros(len(rows)),
    )


@np.errstate(invalid="ignore")  # log-odds can be infinite
def shares(trials: Sequence[Trial], *, any_kind: bool) -> Beside:
    first, (rows, scores) = trials[0], _stacked(trials)
    atols = absolute_tolerances(first, first.case.values(rows))
    limits = first.claim.top_k, first.claim.tolerance, float(atols.min())
    owed = Owed.of(first.division(any_kind=any_kind), rows, scores, *limits)
    size = np.abs([scores, owed.values]).max(axis=(0, 2))
    excess = np.fmax(np.abs(scores - owed.values) - owed.errors - atols[:, None], 0)
    return Beside(scores, owed.values, excess, _informative(size, atols), owed.resolution)


@np.errstate(invalid="ignore")
def sums(trials: Sequence[Trial]) -> Beside:
    first, (rows, scores) = trials[0], _stacked(trials)
    values, totals = first.case.values(rows), scores.sum(axis=1, keepdims=True)
    bases = np.array([[trial.explainer.base(trial.case)] for trial in trials])
    known = values[:, None] - first.base
    given = values[:, None] - bases
    # A sum is owed to both baselines, so the one that it misses by more counts.
    changes = np.where(np.isnan(known) | (abs(totals - given) > abs(totals - known)), given, known)
    atols = absolute_tolerances(first, values)
    size = np.abs(np.hstack([scores, changes])).max(axis=1)
    excess = np.fmax(np.abs(totals - changes) - atols[:, None], 0)
    return Beside(totals, changes, excess, _informative(size, atols), np.zeros(len(rows)))


def _stacked(trials: Sequence[Trial]) -> tuple[Floats, Floats]:
    return np.array([t.case.x for t in trials]), np.array([t.scores for t in trials])


def _informative(size: Floats, atols: Floats) -> Floats:
    return np.where(size > CLEARANCE * atols, size, np.nan)
