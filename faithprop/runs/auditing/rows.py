"""Judging one run of rows. This is all that a worker does, and it depends on no other rows."""

from dataclasses import dataclass, replace

import numpy as np

from faithprop.arrays import Floats, Ints
from faithprop.cases.query import Explainer
from faithprop.data.dataset import Dataset
from faithprop.errors import FaithpropError, Unsupported
from faithprop.judging.by_slopes import Rule
from faithprop.judging.comparison import (
    HELD,
)
from faithprop.judging.explainer import CheckedExplainer, MalformedScores
from faithprop.judging.outcome import Outcome
from faithprop.judging.property import Property
from faithprop.judging.trial import Standard, Trial
from faithprop.models.probabilities import checked_probabilities
from faithprop.properties.basic import FINITE
from faithprop.results.row_verdicts import Verdicts
from faithprop.runs.auditing.slope_rows import judge_slopes
from faithprop.search.findings import FAULTS
from faithprop.truth.slopes.proofs import Proofs


@dataclass(frozen=True)
class Task:
    explainer: Explainer | None
    """None when the scores were given."""
    props: tuple[Property, ...]
    """`finite` is always among them, since the others skip malformed scores."""
    standard: Standard

    def trial(
        self,
        dataset: Dataset,
        verdicts: Verdicts,
        row: int,
        checked: CheckedExplainer,
        proofs: Proofs,
    ) -> Trial:
        """The trial for one row, with the explainer's answer already in place."""
        case = dataset.case_at(row, label=int(verdicts.labels[row]))
        checked.remember(case, verdicts.failures.get(row) or verdicts.scores[row])
        checked.read |= verdicts.read
        return Trial(case, checked, self.standard, proofs)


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
        if lacking := prop.lacks(dataset.model, dataset.domain):
            verdicts.reasons[index]["skipped", lacking] += len(scored)
        elif prop.rule:
            rules[index] = prop.rule
        else:
            _judge_one_by_one(task, index, dataset, verdicts, scored)
    if rules and len(scored):
        quantity = dataset.quantity
        values = (
            quantity.among(probabilities, labels)
            if quantity.linear
            else quantity.values(dataset.model, dataset.rows, labels)
        )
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
    checked, failures = CheckedExplainer(task.explainer), {}
    scores, done = np.full(dataset.rows.shape, np.nan), 0
    try:
        for label in labels:
            try:
                scores[done] = checked.explain_afresh(dataset.case_at(done, label=int(label)))
            except FaithpropError as failure:
                # A fresh exception holds no traceback, and so none of the explainer's memory.
                failures[done] = type(failure)(str(failure))
            done += 1
    except KeyboardInterrupt:
        pass
    verdicts = Verdicts.blank(scores[:done], labels[:done], len(task.props))
    interrupted = "it was interrupted" if done < len(labels) else ""
    return replace(verdicts, failures=failures, read=checked.read, interrupted=interrupted)


def _judge_one_by_one(
    task: Task, index: int, dataset: Dataset, verdicts: Verdicts, rows: Ints
) -> None:
    # The prover's budget belongs to the whole audit, so it is spent later and in the rows' order.
    prop, proofs = task.props[index], Proofs(settling_budget=0)
    for row in map(int, rows):
        if dataset.positions[row] % prop.every or (verdicts.interrupted and task.explainer):
            continue
        trial = task.trial(dataset, verdicts, row, CheckedExplainer(task.explainer), proofs)
        trial.thorough = prop.across_seeds
        try:
            verdicts.record(index, row, prop(prop.prepared(trial)))
        except FAULTS as failure:
            verdicts.failures[row] = type(failure)(str(failure))
        if trial.explainer.malformed:
            message = FINITE(trial.on(trial.explainer.malformed[0])).reason
            verdicts.failures[row] = MalformedScores(f"under `{prop.name}`, {message}")
