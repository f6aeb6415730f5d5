"""Judging one run of rows. This is all that a worker does, and it depends on no other rows."""

from dataclasses import dataclass, replace

import numpy as np

from faithprop.arrays import Floats, Ints
from faithprop.auditing.slope_rows import judge_slopes
from faithprop.auditing.verdicts import Verdicts
from faithprop.dataset import Dataset
from faithprop.errors import FaithpropError, Unsupported
from faithprop.models.outputs import checked_probabilities, explained
from faithprop.properties import FINITE, Outcome, Property, Standard, Trial
from faithprop.properties.comparison import (
    HELD,
)
from faithprop.properties.deciding import STEPWISE, BySlopes, Rule
from faithprop.query import Explainer, Query
from faithprop.search.findings import FAULTS
from faithprop.subject import MalformedScores, Subject
from faithprop.truth.proofs import Proofs


@dataclass(frozen=True)
class Task:
    explainer: Explainer | None
    """None when the scores were given."""
    props: tuple[Property, ...]
    """`finite` is always among them, since the others skip malformed scores."""
    standard: Standard

    def subject(self) -> Subject:
        return Subject(self.explainer or _only_scores)

    def trial(
        self, dataset: Dataset, verdicts: Verdicts, row: int, subject: Subject, proofs: Proofs
    ) -> Trial:
        """The trial for one row, with the explainer's answer already in place."""
        case = dataset.case_at(row, label=int(verdicts.labels[row]))
        subject.remember(case, verdicts.failures.get(row) or verdicts.scores[row])
        subject.read |= verdicts.read
        return Trial(case, subject, self.standard, proofs)


def _only_scores(q: Query) -> Floats:
    raise Unsupported("it needs the explainer, and only its scores were given")


def judge_rows(task: Task, dataset: Dataset, given: Floats | None) -> Verdicts:
    probabilities = checked_probabilities(dataset.model, dataset.rows)
    labels = dataset.labels(probabilities)
    verdicts = (
        _explain(task, dataset, labels) if given is None else _accept(task, dataset, labels, given)
    )
    scored = np.setdiff1d(
        np.arange(len(verdicts.labels)), list(verdicts.failures), assume_unique=True
    )
    rules: dict[int, Rule] = {}
    for index, prop in enumerate(task.props):
        if prop == FINITE:
            continue
        for failure in verdicts.failures.values():
            reason = (
                str(failure) if isinstance(failure, Unsupported) else "there are no valid scores"
            )
            verdicts.reasons[index]["skipped", reason] += 1
        if isinstance(prop.judge, BySlopes) and dataset.domain.stepwise:
            verdicts.reasons[index]["skipped", STEPWISE] += len(scored)
        elif isinstance(prop.judge, BySlopes) and prop.judge.premise is None:
            rules[index] = prop.judge.rule
        else:
            _judge_one_by_one(task, index, dataset, verdicts, scored)
    if rules and len(scored):
        values = explained(probabilities, labels, dataset.output)
        judge_slopes(rules, dataset, verdicts, scored, values, task.standard.tolerance)
    _record_finite(task.props.index(FINITE), verdicts)
    # Given scores need not travel back from a worker.
    return verdicts if given is None else replace(verdicts, scores=given[:0])


def _record_finite(index: int, verdicts: Verdicts) -> None:
    verdicts.status[index] = HELD
    for row, failure in verdicts.failures.items():
        outcome = Outcome.violated if isinstance(failure, MalformedScores) else Outcome.skipped
        verdicts.record(index, row, outcome(str(failure)))


def _accept(task: Task, dataset: Dataset, labels: Ints, scores: Floats) -> Verdicts:
    verdicts = Verdicts.blank(scores, labels, len(task.props))
    if not np.isfinite(scores).all():
        for row, feature in np.argwhere(~np.isfinite(scores))[::-1]:
            name, score = dataset.domain.names[feature], scores[row, feature]
            verdicts.failures[int(row)] = MalformedScores(
                f"the score of {name} is {score}, not finite"
            )
    return verdicts


def _explain(task: Task, dataset: Dataset, labels: Ints) -> Verdicts:
    subject, failures = task.subject(), {}
    scores, done = np.full(dataset.rows.shape, np.nan), 0
    try:
        for label in labels:
            try:
                scores[done] = subject.explain_afresh(dataset.case_at(done, label=int(label)))
            except FaithpropError as failure:
                # A fresh exception holds no traceback, and so none of the explainer's memory.
                failures[done] = type(failure)(str(failure))
            done += 1
    except KeyboardInterrupt:
        pass
    verdicts = Verdicts.blank(scores[:done], labels[:done], len(task.props))
    interrupted = "it was interrupted" if done < len(labels) else ""
    return replace(verdicts, failures=failures, read=subject.read, interrupted=interrupted)


def _judge_one_by_one(
    task: Task, index: int, dataset: Dataset, verdicts: Verdicts, rows: Ints
) -> None:
    # The prover's budget belongs to the whole audit, so it is spent later and in the rows' order.
    prop, proofs = task.props[index], Proofs(settling_budget=0)
    for row in map(int, rows):
        if dataset.positions[row] % prop.every or (verdicts.interrupted and task.explainer):
            continue
        trial = task.trial(dataset, verdicts, row, task.subject(), proofs)
        trial.thorough = prop.across_seeds
        try:
            verdicts.record(index, row, prop(prop.prepared(trial)))
        except FAULTS as failure:
            verdicts.failures[row] = type(failure)(str(failure))
        if trial.subject.malformed:
            message = FINITE(trial.on(trial.subject.malformed[0])).reason
            verdicts.failures[row] = MalformedScores(f"under `{prop.name}`, {message}")
