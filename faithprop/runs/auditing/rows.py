"""Judging one run of rows. This is all that a worker does, and it depends on no other rows."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from faithprop.arrays import Ints
from faithprop.cases.query import Explainer
from faithprop.data.dataset import Dataset
from faithprop.data.score_layouts import Layer
from faithprop.errors import FaithpropError, Unsupported
from faithprop.judging.by_slopes import Rule
from faithprop.judging.comparison import (
    HELD,
    VIOLATED,
)
from faithprop.judging.outcome import Outcome
from faithprop.judging.property import Property
from faithprop.judging.runner import MalformedScores, Runner
from faithprop.judging.shares import largest_only
from faithprop.judging.trial import Claim, Trial
from faithprop.properties.basic import FINITE
from faithprop.results.row_verdicts import Verdicts
from faithprop.runs.auditing.share_rows import judge_shares
from faithprop.runs.auditing.slope_rows import judge_slopes
from faithprop.search.faults import FAULTS
from faithprop.truth.shapley.divisions import Divisions
from faithprop.truth.slopes.proofs import Proofs


@dataclass(frozen=True)
class Task:
    explainer: Explainer | None
    """None when only scores were given."""
    varies: bool
    props: tuple[Property, ...]
    """`finite` is always among them, since the others skip malformed scores."""
    claim: Claim
    divisions: Divisions

    def checked(self) -> Runner:
        return Runner(self.explainer, varies=self.varies)

    def trial(
        self,
        dataset: Dataset,
        verdicts: Verdicts,
        row: int,
        checked: Runner,
        proofs: Proofs,
    ) -> Trial:
        """The trial for one row, with the explainer's answer already in place."""
        case = dataset.case_at(row, label=int(verdicts.labels[row]))
        scores = np.nan_to_num(verdicts.scores[row])  # Only the score of a gap can still be NaN.
        checked.remember(case, verdicts.failures.get(row) or scores, verdicts.bases[row])
        checked.read |= verdicts.read
        return Trial(
            case, checked, self.claim, proofs, divisions=self.divisions, peers=dataset.rows
        )


def in_bulk(prop: Property) -> bool:
    """Whether the property judges many rows at once."""
    return bool(prop.rule) or prop.about in ("sum", "shares") or prop == FINITE


def judge_rows(task: Task, dataset: Dataset, given: Layer | None) -> Verdicts:
    quantity = dataset.quantity
    needs_outputs = dataset.label is None or not task.claim.suite.against_background
    outputs = dataset.outputs(dataset.rows) if needs_outputs else dataset.rows
    labels = dataset.labels(outputs)
    verdicts = (
        _explain(task, dataset, labels) if given is None else _accept(task, dataset, labels, given)
    )
    scored = np.setdiff1d(
        np.arange(len(verdicts.labels)), list(verdicts.failures), assume_unique=True
    )
    rules: dict[int, Rule] = {}
    shares: dict[int, Property] = {}
    for index, prop in enumerate(task.props):
        if prop == FINITE:
            continue
        for failure in verdicts.failures.values():
            reason = (
                str(failure) if isinstance(failure, Unsupported) else "there are no valid scores"
            )
            verdicts.reasons[index]["skipped", reason] += 1
        if lacking := prop.lacks(dataset.model, dataset.domain, task.claim):
            verdicts.reasons[index]["skipped", lacking] += len(scored)
        elif prop.rule:
            rules[index] = prop.rule
        elif in_bulk(prop):
            shares[index] = prop
        else:
            _judge_one_by_one(task, index, dataset, verdicts, scored)
    if rules and len(scored):
        known = needs_outputs and quantity.linear
        values = (
            quantity.among(outputs, labels)
            if known
            else quantity.values(dataset.model, dataset.rows, labels)
        )
        judge_slopes(rules, dataset, verdicts, scored, values, task.claim.tolerance)
    if shares:
        trial_of = partial(task.trial, dataset, verdicts, checked=task.checked(), proofs=Proofs())
        judge_shares(shares, dataset.rows, verdicts, scored, trial_of)
    for index in shares if task.varies else ():
        # A sampler is accused only on the mean of many seeds.
        _judge_one_by_one(
            task, index, dataset, verdicts, np.flatnonzero(verdicts.status[index] == VIOLATED)
        )
    _record_finite(task.props.index(FINITE), verdicts)
    # Given scores need not travel back from a worker.
    return verdicts if given is None else replace(verdicts, scores=given.scores[:0])


def _record_finite(index: int, verdicts: Verdicts) -> None:
    verdicts.status[index] = HELD
    for row, failure in verdicts.failures.items():
        outcome = Outcome.violated if isinstance(failure, MalformedScores) else Outcome.skipped
        verdicts.record(index, row, outcome(str(failure)))


def _accept(task: Task, dataset: Dataset, labels: Ints, given: Layer) -> Verdicts:
    scores = given.scores
    if dataset.domain.gaps and np.isnan(scores).any():
        scores = np.where(np.isnan(scores) & np.isnan(dataset.rows), 0, scores)
    verdicts = Verdicts.blank(scores, labels, len(task.props))
    if given.bases is not None:
        verdicts.bases[:] = given.bases
    if not np.isfinite(scores).all():
        for row, feature in np.argwhere(~np.isfinite(scores))[::-1]:
            name, score = dataset.domain.names[feature], scores[row, feature]
            verdicts.failures[int(row)] = MalformedScores(
                f"the score of {name} is {score}, not finite"
            )
    return verdicts


def _explain(task: Task, dataset: Dataset, labels: Ints) -> Verdicts:
    checked, failures = task.checked(), {}
    scores, bases, done = np.full(dataset.rows.shape, np.nan), np.full(len(labels), np.nan), 0
    try:
        for label in labels:
            try:
                case = dataset.case_at(done, label=int(label))
                scores[done] = largest_only(checked.explain_afresh(case), task.claim.top_k)
                bases[done] = checked.base(case)
            except FaithpropError as failure:
                # A fresh exception holds no traceback, and so none of the explainer's memory.
                failures[done] = type(failure)(str(failure))
            done += 1
    except KeyboardInterrupt:
        pass
    verdicts = Verdicts.blank(scores[:done], labels[:done], len(task.props))
    interrupted = "it was interrupted" if done < len(labels) else ""
    return replace(
        verdicts, bases=bases[:done], failures=failures, read=checked.read, interrupted=interrupted
    )


def _judge_one_by_one(
    task: Task, index: int, dataset: Dataset, verdicts: Verdicts, rows: Ints
) -> None:
    # The prover's budget belongs to the whole audit, so it is spent later and in the rows' order.
    prop, proofs = task.props[index], Proofs(settling_budget=0)
    for row in map(int, rows):
        if dataset.positions[row] % prop.every or (verdicts.interrupted and task.explainer):
            continue
        trial = task.trial(dataset, verdicts, row, task.checked(), proofs)
        trial.thorough = prop.across_seeds
        try:
            verdicts.record(index, row, prop(prop.prepared(trial)))
        except FAULTS as failure:
            verdicts.failures[row] = type(failure)(str(failure))
        if trial.explainer.malformed:
            message = FINITE(trial.on(trial.explainer.malformed[0])).reason
            verdicts.failures[row] = MalformedScores(f"under `{prop.name}`, {message}")
