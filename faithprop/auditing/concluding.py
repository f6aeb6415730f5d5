"""From the rows' verdicts to a report: settle, prove the worst rows, and name the cause."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from faithprop.arrays import Ints
from faithprop.auditing.audit_report import AuditReport
from faithprop.auditing.rows import Task
from faithprop.auditing.verdicts import Verdicts
from faithprop.dataset import Dataset
from faithprop.dataset.dataset import listed_rows
from faithprop.diagnosis import FRESH_CASES, diagnose
from faithprop.errors import ExplainerError, Unsupported
from faithprop.properties import FINITE, Trial, metrics
from faithprop.properties.comparison import UNDECIDED, VIOLATED
from faithprop.properties.deciding import BySlopes
from faithprop.properties.outcome import STATUSES
from faithprop.report import Counterexample, Result, commonest_reason
from faithprop.search.findings import FAULTS, confirm
from faithprop.subject import MalformedScores, Subject
from faithprop.truth.proofs import Proofs

_CONFIRMATIONS = 20


def conclude(
    task: Task,
    dataset: Dataset,
    verdicts: Verdicts,
    name: str,
    allowed_share: float,
    notes: list[str],
) -> AuditReport:
    if verdicts.interrupted:
        # After Ctrl-C nobody wants to wait for the explainer again.
        task = replace(task, explainer=None)
    if FINITE not in task.props:
        # No property would report malformed scores, so they count as errors.
        for row, failure in verdicts.failures.items():
            if isinstance(failure, MalformedScores):
                verdicts.failures[row] = ExplainerError(str(failure))
    audit = _Audit(task, dataset, verdicts, name, allowed_share)
    results = [audit.result(index) for index in range(len(task.props))]
    errors = [row for row, failure in verdicts.failures.items() if isinstance(failure, FAULTS)]
    if errors:
        # One result carries the errors, and the others keep their verdicts on the other rows.
        index = next((i for i, result in enumerate(results) if result.property == "finite"), -1)
        results[index] = audit.failed(results[index], sorted(errors))
    if task.explainer and any(result.violated for result in results):
        notes += audit.subject.background_note(name, task.standard.suite)
    figures = metrics.metrics_of(audit.spread_trials(metrics.CASES))
    if np.isfinite(verdicts.spearman).any():
        figures["spearman"] = float(np.nanmean(verdicts.spearman, dtype=np.float64))
    return AuditReport(
        tuple(results),
        task.standard,
        dataset.seed,
        (*dataset.notes, *notes, *dataset.missing_note),
        {name: figures},
        verdicts.interrupted,
        dataset=dataset,
        verdicts=verdicts,
    )


@dataclass
class _Audit:
    task: Task
    dataset: Dataset
    verdicts: Verdicts
    name: str
    allowed_share: float
    proofs: Proofs = field(default_factory=Proofs)

    @cached_property
    def subject(self) -> Subject:
        return self.task.subject()

    def trial(self, row: int) -> Trial:
        return self.task.trial(self.dataset, self.verdicts, row, self.subject, self.proofs)

    def spread_trials(self, count: int) -> list[Trial]:
        """Rows with valid scores, from all over the data."""
        done = len(self.verdicts.labels)
        rows = np.random.default_rng(0).choice(done, min(count, done), replace=False).tolist()
        return [self.trial(row) for row in rows if row not in self.verdicts.failures]

    def rows_with(self, index: int, status: int) -> Ints:
        return np.flatnonzero(self.verdicts.status[index] == status)

    def result(self, index: int) -> Result:
        verdicts, dataset = self.verdicts, self.dataset
        self.settle(index)
        example = self.counterexample(index)
        totals = np.bincount(verdicts.status[index], minlength=len(STATUSES)).tolist()
        counts = Counter(dict(zip(STATUSES, totals, strict=True)))
        counts["skipped"] += len(dataset.missing)
        violating = self.rows_with(index, VIOLATED)
        at_fault = verdicts.features_at_fault(verdicts.wrong[index, violating]).sum(axis=0)
        applicable = max(counts.total() - counts["skipped"], 1)
        reasons = Counter(
            {key: n for key, n in verdicts.reasons[index].items() if n and counts[key[0]]}
        )
        return Result(
            self.name,
            self.task.props[index],
            counts,
            commonest_reason(reasons),
            counterexample=example,
            rows=dataset.positions[violating],
            by_feature=dict(
                zip(dataset.domain.names, (at_fault / applicable).tolist(), strict=True)
            ),
            allowed_share=self.allowed_share,
        )

    def settle(self, index: int) -> None:
        prop = self.task.props[index]
        if not isinstance(prop.judge, BySlopes) or self.verdicts.interrupted:
            return
        unsettled = (self.verdicts.status[index] == UNDECIDED) | self.verdicts.kinked
        for row in np.flatnonzero(unsettled).tolist():
            outcome = prop(self.trial(row))
            if outcome.unproved:
                return  # The prover cannot read this model, or has no budget left.
            self.verdicts.record(index, row, outcome)

    def counterexample(self, index: int) -> Counterexample | None:
        """The worst row that the prover does not refute. Those that it does are corrected."""
        prop, violating = self.task.props[index], self.rows_with(index, VIOLATED)
        order = np.argsort(-self.verdicts.severity[index, violating], kind="stable")
        worst = violating[order[:_CONFIRMATIONS]].tolist()
        for row in worst:
            try:
                outcome, finding = confirm(prop, prop.prepared(self.trial(row)))
            except (Unsupported, *FAULTS):
                continue
            if finding:
                others = [*map(self.trial, worst[:4]), *self.spread_trials(FRESH_CASES)]
                cause = diagnose(finding.trial, others) if prop.faithfulness else None
                return Counterexample.of(prop, finding, diagnosis=cause, origin=self.origin(row))
            if not prop.across_seeds:
                self.verdicts.record(index, row, outcome)
        return None

    def failed(self, result: Result, errors: list[int]) -> Result:
        message, positions = str(self.verdicts.failures[errors[0]]), self.dataset.positions[errors]
        example = Counterexample(
            self.trial(errors[0]).case,
            message,
            caveats=(f"This cost {listed_rows(positions)}. The others were judged.",),
            origin=self.origin(errors[0]),
        )
        return replace(result, failed=True, reason=message, counterexample=example)

    def origin(self, row: int) -> str:
        return f"row {self.dataset.positions[row]} of the data"
