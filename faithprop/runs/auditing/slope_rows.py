"""Judging many rows by their slopes at once: a cheap screen, then all slopes of the rest."""

from dataclasses import dataclass, replace

import numpy as np

from faithprop.arrays import Floats, Ints, blocks
from faithprop.data.dataset import Dataset
from faithprop.judging.by_slopes import Rule
from faithprop.judging.claim import Claim
from faithprop.judging.comparison import (
    BLURRED,
    HELD,
    SATURATED,
    SKIPPED,
    UNDECIDED,
    VIOLATED,
    Comparison,
    FeatureVerdicts,
)
from faithprop.judging.pairs import centred_ranks
from faithprop.judging.trial import Trial
from faithprop.results.row_verdicts import Verdicts
from faithprop.truth.slopes.ladder import Slopes
from faithprop.truth.slopes.probe import Probe
from faithprop.truth.slopes.proposals import rough_slopes, slopes_at
from faithprop.truth.slopes.screen import screen, screen_by_autodiff
from faithprop.truth.slopes.tolerance import CLEARANCE

_SLOPES_AT_ONCE = 2**17


def judge_slopes(
    rules: dict[int, Rule],
    dataset: Dataset,
    verdicts: Verdicts,
    rows: Ints,
    values: Floats,
    trial: Trial,
) -> None:
    """`trial` is that of any of the rows."""
    model, domain = dataset.model, dataset.domain
    at = Probe(model, dataset.quantity, domain, dataset.rows, verdicts.labels, values)
    judge = _Judge(rules, dataset, verdicts, trial.claim, at)
    if not model.large or trial.autodiff_holds:
        rows = judge.by_the_screen(rows)
    for block in blocks(len(rows), _SLOPES_AT_ONCE // len(domain.scale)):
        rest = rows[block]
        if domain.single_precision and not (domain.coarse or model.large):
            rest = judge.by_rough_slopes(rest)
        if len(rest):
            judge.by_measured_slopes(rest)


@dataclass(frozen=True)
class _Judge:
    """Its cheaper ways return the rows that they leave open."""

    rules: dict[int, Rule]
    dataset: Dataset
    verdicts: Verdicts
    claim: Claim
    at: Probe

    def by_the_screen(self, rows: Ints) -> Ints:
        verdicts, clears = self.verdicts, screen_by_autodiff if self.at.model.large else screen
        scored = rows if len(rows) < len(self.at.rows) else slice(None)
        cleared, saturated = clears(self.at.of(scored), verdicts.scores[scored])
        held = rows[cleared & ~saturated]
        verdicts.spearman[held] = 1
        for index in self.rules:
            verdicts.status[index, held] = HELD
            verdicts.reasons[index]["skipped", SATURATED] += int(saturated.sum())
        return rows[~cleared]

    def by_rough_slopes(self, rows: Ints) -> Ints:
        """They convict a row only if it is far off, and clear it only if no bars at all would."""
        truth, settled = rough_slopes(self.at.of(rows))
        c = self._compared(truth, rows)
        self._record(c, rows)
        statuses = self.verdicts.status[:, rows][[*self.rules]]
        far_off = (c.excess > CLEARANCE * truth.error).any(axis=1)
        settled &= ((statuses == HELD) | ((statuses == VIOLATED) & far_off)).all(axis=0)
        if len(passed := np.flatnonzero(settled & (statuses == HELD).any(axis=0))):
            rough = truth.row(passed)
            error = np.where(np.isinf(rough.error), np.inf, 0)
            exact = Slopes.smooth(self.at.of(rows[passed]), rough.slope, error, rough.trend == 0)
            c = self._compared(exact, rows[passed])
            again = [c.statuses(rule(c)) for rule in self.rules.values()]
            settled[passed] = np.equal(again, statuses[:, passed]).all(axis=0)
        return rows[~settled]

    def by_measured_slopes(self, rows: Ints) -> None:
        at = self.at.of(rows)
        if at.model.large:  # The screen's values are not those of its float64 copy.
            at = replace(at, values=at.at(at.rows))
        c = self._compared(slopes_at(at), rows)
        for index, found in self._record(c, rows).items():
            status, reasons = self.verdicts.status[index, rows], self.verdicts.reasons[index]
            skips = c.skip_reasons(found)[status == SKIPPED] if SKIPPED in status else ()
            reasons.update(("skipped", str(reason)) for reason in skips)
            reasons["undecided", BLURRED] += int((status == UNDECIDED).sum())

    def _compared(self, truth: Slopes, rows: Ints) -> Comparison:
        at, claim = self.at, self.claim
        scores, domain = np.asfortranarray(self.verdicts.scores[rows]), at.domain.at(at.rows[rows])
        return Comparison.of(scores, truth, at.quantity, domain, claim.tolerance, claim.sizes)

    def _record(self, c: Comparison, rows: Ints) -> dict[int, FeatureVerdicts]:
        verdicts = self.verdicts
        verdicts.kinked[rows] = c.kinked
        verdicts.spearman[rows] = _spearman(c, self.at.domain.scale)
        if c.truth.rounding.any():
            hidden = np.where(c.free, c.truth.rounding + c.truth.error, 0).max(axis=1)
            verdicts.resolution[rows] = hidden / np.fmax(c.steepest, c.atol)[:, 0]
        classes, places = np.unique(verdicts.labels[rows], return_inverse=True)
        spreads = np.array([self.dataset.case_at(0, label=each).output_spread for each in classes])
        findings = {index: c.findings(rule) for index, rule in self.rules.items()}
        for index, found in findings.items():
            status, severity = c.statuses(found), c.severity(found, spreads[places, None])
            worst = severity.max(axis=1)
            verdicts.status[index, rows] = status
            verdicts.severity[index, rows] = worst
            verdicts.wrong[index, rows] = np.packbits(np.ascontiguousarray(severity > 0), axis=1)
            clearest = (severity == worst[:, None]).argmax(axis=1)
            verdicts.worst_feature[index, rows] = np.where(status == VIOLATED, clearest, -1)
        return findings


@np.errstate(all="ignore")
def _spearman(c: Comparison, scale: Floats) -> Floats:
    """Spearman's ρ between each row's scores and slopes, in the features' own units."""
    # Measuring breaks ties at random, so a slope that matches its score is taken to equal it.
    slopes = np.where(c.excess > 0, c.truth.slope, c.scores)
    first, second = (centred_ranks(each / scale, c.free) for each in (c.scores, slopes))
    rho = np.vecdot(first, second) / np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))
    measured = (np.isfinite(c.truth.error) | ~c.free).all(axis=1) & ~c.kinked & ~c.saturated
    return np.where(measured, rho, np.nan)
