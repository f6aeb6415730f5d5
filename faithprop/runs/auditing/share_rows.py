"""Judging many rows' contributions at once: their sums, a cheap screen, then all true values."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from faithprop.arrays import Flags, Floats, Ints
from faithprop.errors import Unsupported
from faithprop.judging.comparison import HELD, NOT_FINITE, SKIPPED, UNDECIDED, VIOLATED
from faithprop.judging.equations import SATURATED, VISIBLE, absolute_tolerances
from faithprop.judging.property import Property
from faithprop.judging.shares import COARSE, Owed
from faithprop.judging.trial import Trial
from faithprop.properties.contribution import NO_BASELINE
from faithprop.results.row_verdicts import Verdicts
from faithprop.truth.slopes.tolerance import CLEARANCE


def judge_shares(
    props: dict[int, Property],
    inputs: Floats,
    verdicts: Verdicts,
    rows: Ints,
    trial_of: Callable[[int], Trial],
) -> None:
    for label in np.unique(verdicts.labels[rows]):
        own = rows[verdicts.labels[rows] == label]
        batch = _Batch.of(trial_of(int(own[0])), inputs[own], own, verdicts)
        for index, prop in props.items():
            if prop.about == "sum":
                batch.sums(index)
            else:
                batch.shares(index, prop)


@dataclass(frozen=True)
class _Batch:
    """Rows that explain one class, and so share a baseline and a division."""

    trial: Trial
    inputs: Floats
    rows: Ints
    verdicts: Verdicts
    scores: Floats
    values: Floats
    atols: Floats

    @classmethod
    def of(cls, trial: Trial, inputs: Floats, rows: Ints, verdicts: Verdicts) -> "_Batch":
        values = trial.case.values(inputs)
        atols = absolute_tolerances(trial, values)
        return cls(trial, inputs, rows, verdicts, verdicts.scores[rows], values, atols)

    @np.errstate(invalid="ignore")  # log-odds can be infinite
    def sums(self, index: int) -> None:
        baselines = [self.verdicts.bases[self.rows], np.full(len(self.rows), self.trial.base)]
        changes = self.values - np.array(baselines)
        known = ~np.isnan(baselines).all(axis=0)
        misses = np.fmax.reduce(np.abs(self.scores.sum(axis=1) - changes), axis=0)
        sizes = np.fmax(np.abs(self.scores).max(axis=1), np.fmax.reduce(np.abs(changes), axis=0))
        finite = np.isfinite(misses + self.atols)
        self.verdicts.reasons[index]["skipped", NO_BASELINE] += int((~known).sum())
        self.verdicts.reasons[index]["skipped", NOT_FINITE] += int((known & ~finite).sum())
        self._record(index, np.flatnonzero(finite), misses[finite, None], 0, sizes[finite])

    def shares(self, index: int, prop: Property) -> None:
        claim, verdicts = self.trial.claim, self.verdicts
        largest = np.abs(self.scores).max(axis=1)
        rest = np.arange(len(self.rows))
        try:
            division = self.trial.division(any_kind=prop.any_division)
            if claim.top_k is None:
                margins = self.atols + claim.tolerance * largest
                cleared = division.clears(self.inputs, self.scores, margins)
                self._record(
                    index, rest[cleared], np.zeros((cleared.sum(), 1)), 0, largest[cleared]
                )
                rest = rest[~cleared]
            if not len(rest):
                return
            limits = claim.top_k, claim.tolerance, float(self.atols[rest].min())
            owed = Owed.of(division, self.inputs[rest], self.scores[rest], *limits)
        except Unsupported as reason:
            verdicts.status[index, self.rows[rest]] = UNDECIDED
            verdicts.reasons[index]["undecided", str(reason)] += len(rest)
            return
        misses = np.abs(self.scores[rest] - owed.values)
        sizes = np.fmax(largest[rest], np.abs(owed.values).max(axis=1))
        wrong = self._record(index, rest, misses, owed.errors, sizes)
        rows, failed = self.rows[rest], wrong.any(axis=1)
        verdicts.wrong[index, rows] = np.packbits(wrong, axis=1)
        verdicts.worst_feature[index, rows] = np.where(failed, (misses * wrong).argmax(axis=1), -1)
        verdicts.status[index, rows[owed.coarse & ~failed]] = UNDECIDED
        verdicts.reasons[index]["undecided", COARSE] += int((owed.coarse & ~failed).sum())
        verdicts.resolution[rows] = np.where(failed, 0, owed.resolution)

    def _record(
        self, index: int, among: Ints, misses: Floats, slack: Floats | float, sizes: Floats
    ) -> Flags:
        """As `ByClaim` judges one row."""
        atols, rows = self.atols[among], self.rows[among]
        wrong = misses > (atols + self.trial.claim.tolerance * sizes)[:, None] + slack
        informative = sizes > CLEARANCE * atols
        status = np.select([wrong.any(axis=1), informative], [VIOLATED, HELD], SKIPPED)
        visible = VISIBLE * self.trial.case.quantity.size(self.trial.case.background_values).max()
        self.verdicts.status[index, rows] = status
        self.verdicts.severity[index, rows] = (misses * wrong).max(axis=1) / np.fmax(sizes, visible)
        self.verdicts.reasons[index]["skipped", SATURATED] += int((status == SKIPPED).sum())
        return np.asarray(wrong)
