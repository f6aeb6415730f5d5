"""From the rows' verdicts to a report: settle open rows, and confirm the worst ones."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from faithprop.arrays import Ints
from faithprop.data.dataset import Dataset, listed_rows
from faithprop.diagnosis import FRESH_CASES
from faithprop.errors import ModelError
from faithprop.judging import metrics
from faithprop.judging.accuracy import accuracy_of, sample_size
from faithprop.judging.comparison import HELD, SKIPPED, UNDECIDED, VIOLATED
from faithprop.judging.isolation import Crash
from faithprop.judging.outcome import STATUSES
from faithprop.judging.property import Need, Property, evidential
from faithprop.judging.trial import Trial
from faithprop.properties.basic import FINITE
from faithprop.results.audit import by_name
from faithprop.results.report import Coverage, Overview
from faithprop.results.result import Result
from faithprop.results.row_verdicts import Verdicts
from faithprop.runs.auditing.rows import Task
from faithprop.runs.evaluator import Evaluator
from faithprop.runs.reports import AuditReport
from faithprop.search.faults import FAULTS, Fault
from faithprop.search.tally import Tally
from faithprop.settings import Settings

_CONFIRMATIONS = 20
"""If so many of the worst rows are all refuted, the milder ones are not worth the prover's time."""
_FIGURE_ROWS = 16  # each costs as much as judging three hundred right rows


@dataclass(frozen=True)
class Reporting:
    task: Task
    dataset: Dataset
    verdicts: Verdicts
    evaluator: Evaluator
    settings: Settings

    def report(self, chosen: Sequence[Property], notes: list[str]) -> AuditReport:
        dataset, verdicts, evaluator = self.dataset, self.verdicts, self.evaluator
        results: dict[Property, Result] = {}
        figures, accuracy = {}, None
        # Every row has its verdict by now, so an interruption costs only the counterexamples.
        with suppress(KeyboardInterrupt):
            tallies = evaluator.reportable([*map(self.confirmed, range(len(self.task.props)))])
            for index, tally in enumerate(tallies):
                results[tally.prop] = self.result(index, tally)
            if not evaluator.claim.names_only:
                figures = metrics.metrics_of(self.spread_trials(_FIGURE_ROWS))
            judged = [prop for prop, result in results.items() if result.verdict != "skipped"]
            accuracy = accuracy_of(judged, self.sample())
        for index, prop in enumerate(self.task.props):
            results[prop] = results.get(prop) or self.result(index, Tally(prop))
        if errors := [row for row, why in verdicts.failures.items() if isinstance(why, FAULTS)]:
            results[FINITE] = self.failed(results[FINITE], sorted(errors))
        if FINITE not in chosen and results[FINITE].verdict not in ("violated", "error"):
            del results[FINITE]
        if any(result.violated for result in results.values()):
            notes += evaluator.hints(results.values(), on_own_model=True)
        if np.isfinite(verdicts.spearman).any():
            figures["spearman"] = float(np.nanmean(verdicts.spearman, dtype=np.float64))
        statuses = self.statuses()
        if (sampled := verdicts.resolution[(verdicts.resolution > 0) & (statuses == HELD)]).size:
            figures["resolution"] = float(np.median(sampled))
            figures["coarsest_resolution"] = float(sampled.max())
        decided = self.rows_with_evidence()
        total = len(dataset.rows) + len(dataset.missing)
        coverage = Coverage(decided, total, self.settings.min_coverage, "rows")
        return AuditReport(
            tuple(results.values()),
            {evaluator.name: Overview(evaluator.claim, dataset.seed, coverage, figures, accuracy)},
            tuple(notes),
            bool(verdicts.interrupted),
            dataset=dataset,
            verdicts=verdicts,
            row_statuses=statuses,
        )

    def statuses(self) -> Ints:
        return self.verdicts.row_statuses([prop.faithfulness for prop in self.task.props])

    def sample(self) -> dict[Trial, float]:
        """Rows, each with the number that it stands for. Wrong ones are in it however rare."""
        statuses, features = self.statuses(), self.verdicts.scores.shape[1]
        statuses[list(self.verdicts.failures)] = SKIPPED
        missing = (VIOLATED, UNDECIDED) if self.evaluator.claim.open else VIOLATED
        right, wrong = np.flatnonzero(statuses == HELD), np.flatnonzero(np.isin(statuses, missing))
        wrong_ones = sample_size(len(wrong), features, wrong=True)
        worst = wrong[:0]
        if wrong_ones > 1:
            worst = wrong[[self.verdicts.severity[:, wrong].max(axis=0).argmax()]]
        strata = (
            (worst, len(worst)),
            (np.setdiff1d(wrong, worst, assume_unique=True), wrong_ones - len(worst)),
            (right, sample_size(len(right), features, wrong=False)),
        )
        return {
            self.trial(row): len(rows) / size
            for rows, size in strata
            for row in np.random.default_rng(0).choice(rows, size, replace=False).tolist()
        }

    def rows_with_evidence(self) -> int:
        status, informative = self.verdicts.status, evidential(self.task.props)
        evident = np.isin(
            status[[prop in informative for prop in self.task.props]], (HELD, VIOLATED)
        )
        return int((evident.any(axis=0) | (status == VIOLATED).any(axis=0)).sum())

    def trial(self, row: int) -> Trial:
        explainer, proofs = self.evaluator.explainer, self.evaluator.proofs
        return self.task.trial(self.dataset, self.verdicts, row, explainer, proofs)

    def spread_trials(self, count: int) -> Iterator[Trial]:
        """Rows with valid scores, from all over the data."""
        done = len(self.verdicts.labels)
        rows = np.random.default_rng(0).choice(done, min(count, done), replace=False).tolist()
        return (self.trial(row) for row in rows if row not in self.verdicts.failures)

    def rows_with(self, index: int, status: int) -> Ints:
        return np.flatnonzero(self.verdicts.status[index] == status)

    def worst_first(self, index: int) -> list[int]:
        violating = self.rows_with(index, VIOLATED)
        severity = self.verdicts.severity[index, violating]
        if len(violating) > _CONFIRMATIONS:
            severe = severity >= np.partition(severity, -_CONFIRMATIONS)[-_CONFIRMATIONS]
            violating, severity = violating[severe], severity[severe]
        order = np.argsort(-severity, kind="stable")
        return [int(row) for row in violating[order[:_CONFIRMATIONS]]]

    def confirmed(self, index: int) -> Tally:
        """With the worst row that the prover does not refute. Those that it does are corrected."""
        with suppress(ModelError):
            self.settle(index)
        tally = Tally(self.task.props[index])
        for row in self.worst_first(index):
            outcome = tally.judge(self.trial(row))
            if tally.best:
                break
            if outcome is not None and not (tally.prop.across_seeds and self.task.runner.varies):
                self.verdicts.record(index, row, outcome)
        return Tally(tally.prop, best=tally.best, malformed=tally.malformed)

    def settle(self, index: int) -> None:
        prop = self.task.props[index]
        if Need.SLOPES not in prop.needs or self.verdicts.interrupted:
            return
        unsettled = (self.verdicts.status[index] == UNDECIDED) | self.verdicts.kinked
        for row in np.flatnonzero(unsettled).tolist():
            outcome = prop(self.trial(row))
            if outcome.unproved:
                return  # The prover cannot read this model, or has no budget left.
            self.verdicts.record(index, row, outcome)

    def result(self, index: int, tally: Tally) -> Result:
        verdicts, dataset = self.verdicts, self.dataset
        totals = np.bincount(verdicts.status[index], minlength=len(STATUSES)).tolist()
        counts = Counter(dict(zip(STATUSES, totals, strict=True)))
        counts["skipped"] += len(dataset.missing)
        counts["violated"] = counts["violated"] or int(tally.best is not None)
        reasons = Counter({key: n for key, n in verdicts.reasons[index].items() if counts[key[0]]})
        others = chain(
            map(self.trial, self.worst_first(index)[:4]), self.spread_trials(FRESH_CASES)
        )
        result = self.evaluator.result(replace(tally, counts=counts, reasons=reasons), others)
        violating = self.rows_with(index, VIOLATED)
        at_fault = verdicts.features_at_fault(verdicts.wrong[index, violating]).sum(axis=0)
        shares = at_fault / max(counts.total() - counts["skipped"], 1)
        return replace(
            result,
            rows=dataset.positions[violating],
            by_feature=by_name(
                self.evaluator.claim.players.names(dataset.domain.names), shares, dataset.model
            ),
            allowed_share=self.settings.max_violations,
        )

    def failed(self, finite: Result, errors: list[int]) -> Result:
        """One result carries the errors, and the others keep their verdicts on the other rows."""
        first = self.verdicts.failures[errors[0]]
        fault = Fault(self.trial(errors[0]).case, str(first), crash=isinstance(first, Crash))
        example = self.evaluator.result(Tally(FINITE, fault=fault), ()).counterexample
        assert example is not None
        cost = f"This cost {listed_rows(self.dataset.positions[errors])}. The others were judged."
        example = replace(example, caveats=(cost,))
        return replace(finite, failed=True, reason=fault.message, counterexample=example)
