"""Judging one run of rows. This is all that a worker does, and it depends on no other rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from faithprop.arrays import Floats, Ints
from faithprop.data.dataset import Dataset
from faithprop.data.score_layouts import Layer
from faithprop.errors import Unsupported
from faithprop.judging.answers import Answer, MalformedScores
from faithprop.judging.by_slopes import Rule
from faithprop.judging.claim import Claim
from faithprop.judging.compare import Batch, compare
from faithprop.judging.comparison import HELD, UNDECIDED, VIOLATED
from faithprop.judging.equations import Statement
from faithprop.judging.outcome import STATUSES, Outcome
from faithprop.judging.property import Property
from faithprop.judging.runner import Runner
from faithprop.judging.trial import Trial
from faithprop.properties.basic import FINITE
from faithprop.results.row_verdicts import Verdicts
from faithprop.runs.auditing.slope_rows import judge_slopes
from faithprop.search.faults import FAULTS
from faithprop.truth.references import References
from faithprop.truth.slopes.proofs import Proofs


@dataclass(frozen=True)
class Task:
    runner: Runner
    """Only its fresh copies are used, so that it remembers no row."""
    props: tuple[Property, ...]
    """`finite` is always among them, since the others skip malformed scores."""
    claim: Claim
    references: References

    def no_verdicts(self, dataset: Dataset) -> Verdicts:
        none = np.empty((0, self.claim.players.count(dataset.rows.shape[1])))
        return Verdicts.blank(none, dataset.positions[:0], self.props)

    def trial(
        self, dataset: Dataset, verdicts: Verdicts, row: int, runner: Runner, proofs: Proofs
    ) -> Trial:
        """The trial for one row, with the explainer's answer already in place."""
        case = dataset.case_at(row, label=int(verdicts.labels[row]))
        scores = np.nan_to_num(verdicts.scores[row])  # Only a missing value can still score NaN.
        answer = Answer(scores, verdicts.bases[row], verdicts.ranks_of(row))
        runner.remember(case, verdicts.failures.get(row) or answer)
        runner.read |= verdicts.read
        return Trial(case, runner, self.claim, proofs, self.references, dataset)


def in_bulk(prop: Property) -> bool:
    """Whether the property judges many rows at once."""
    return bool(prop.rule or prop.statement) or prop == FINITE


def judge_rows(task: Task, dataset: Dataset, given: Layer | None) -> Verdicts:
    if dataset.models:
        return _with_their_own_models(task, dataset, given)
    quantity = dataset.quantity
    needs_outputs = dataset.label is None or any(prop.rule for prop in task.props)
    outputs = dataset.outputs(dataset.rows) if needs_outputs else dataset.rows
    labels = dataset.labels(outputs)
    verdicts = (
        _explain(task, dataset, labels) if given is None else _accept(task, dataset, labels, given)
    )
    scored = np.flatnonzero(verdicts.scored)
    rules: dict[int, Rule] = {}
    statements: dict[int, Statement] = {}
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
        elif prop.statement:
            statements[index] = prop.statement
        else:
            _judge_one_by_one(task, index, dataset, verdicts, scored)
    trial_of = partial(task.trial, dataset, verdicts, runner=task.runner.fresh(), proofs=Proofs())
    if rules and len(scored):
        known = needs_outputs and quantity.linear
        values = (
            quantity.among(outputs, labels)
            if known
            else quantity.values(dataset.quick_model, dataset.rows, labels)
        )
        judge_slopes(rules, dataset, verdicts, scored, values, trial_of(int(scored[0])))
    if statements:
        _judge_equations(statements, dataset.rows, verdicts, scored, trial_of)
    for index in statements if task.runner.varies else ():
        # A sampler is accused, or doubted, only on the mean of many seeds.
        missing = np.isin(
            verdicts.status[index], (VIOLATED, UNDECIDED) if task.claim.open else VIOLATED
        )
        del verdicts.reasons[index]["undecided", task.claim.doubt]
        _judge_one_by_one(task, index, dataset, verdicts, np.flatnonzero(missing))
    _record_finite(task.props.index(FINITE), verdicts)
    # Given scores need not travel back from a worker.
    return verdicts if given is None else replace(verdicts, scores=given.scores[:0], ranks=None)


def _with_their_own_models(task: Task, dataset: Dataset, given: Layer | None) -> Verdicts:
    """A row's tokens and mask make it another function of the features."""
    parts: list[Verdicts] = []
    for row in range(len(dataset.rows)):
        parts.append(judge_rows(task, dataset.part([row]), given and given.of_rows([row])))
        if parts[-1].interrupted:
            break
    return Verdicts.joined(parts)


def _record_finite(index: int, verdicts: Verdicts) -> None:
    verdicts.status[index] = HELD
    for row, failure in verdicts.failures.items():
        outcome = Outcome.violated if isinstance(failure, MalformedScores) else Outcome.skipped
        verdicts.record(index, row, outcome(str(failure)))


def _accept(task: Task, dataset: Dataset, labels: Ints, given: Layer) -> Verdicts:
    scores = given.scores
    if dataset.domain.with_missing and task.claim.players.are_features and np.isnan(scores).any():
        scores = np.where(np.isnan(scores) & np.isnan(dataset.rows), 0, scores)
    verdicts = Verdicts.blank(scores, labels, task.props)
    verdicts.ranks = given.ranks
    if given.bases is not None:
        verdicts.bases[:] = given.bases
        for row in np.flatnonzero(~np.isfinite(given.bases)).tolist():
            base = given.bases[row]
            verdicts.failures[row] = MalformedScores(f"the base value is {base}, not finite")
    if not np.isfinite(scores).all():
        names = task.claim.players.names(dataset.domain.names)
        for row, feature in np.argwhere(~np.isfinite(scores))[::-1]:
            name, score = names[feature], scores[row, feature]
            verdicts.failures[int(row)] = MalformedScores(
                f"the score of {name} is {score}, not finite"
            )
    return verdicts


def _explain(task: Task, dataset: Dataset, labels: Ints) -> Verdicts:
    runner, failures = task.runner.fresh(), {}
    shape = len(labels), task.claim.players.count(dataset.rows.shape[1])
    scores, bases, done = np.full(shape, np.nan), np.full(len(labels), np.nan), 0
    try:
        cases = [dataset.case_at(row, label=int(label)) for row, label in enumerate(labels)]
        for answer in runner.answers_afresh(cases):
            if isinstance(answer, Answer):
                scores[done], bases[done] = answer.scores, answer.base
            else:
                # A fresh exception holds no traceback, and so none of the explainer's memory.
                failures[done] = type(answer)(str(answer))
            done += 1
    except KeyboardInterrupt:
        pass
    verdicts = Verdicts.blank(scores[:done], labels[:done], task.props)
    interrupted = "it was interrupted" if done < len(labels) else ""
    return replace(
        verdicts, bases=bases[:done], failures=failures, read=runner.read, interrupted=interrupted
    )


def _judge_equations(
    statements: dict[int, Statement],
    inputs: Floats,
    verdicts: Verdicts,
    rows: Ints,
    trial_of: Callable[[int], Trial],
) -> None:
    """Many rows at once, one class at a time."""
    for label in np.unique(verdicts.labels[rows]):
        own = rows[verdicts.labels[rows] == label]
        # By column, since NumPy is slow to find each short row's largest otherwise.
        scores = np.asfortranarray(verdicts.scores[own])
        bases, ranks = verdicts.bases[own], verdicts.ranks_of(own)
        batch = Batch(trial_of(int(own[0])), inputs[own], scores, bases, ranks=ranks)
        for index, state in statements.items():
            try:
                equation = state(batch)
            except Unsupported as reason:
                verdicts.reasons[index]["skipped", str(reason)] += len(own)
                continue
            compared = compare(batch, equation)
            verdicts.status[index, own] = compared.status
            verdicts.severity[index, own] = compared.severity
            for (status, why), flags in compared.reasons.items():
                verdicts.reasons[index][STATUSES[status], why] += int(flags.sum())
            if equation.per_score:
                failed = compared.status == VIOLATED
                wrong, misses = compared.wrong[failed], compared.misses[failed]
                verdicts.wrong[index, own[failed]] = np.packbits(wrong, axis=1)
                verdicts.worst_feature[index, own[failed]] = (misses * wrong).argmax(axis=1)
                verdicts.resolution[own] = np.where(compared.status == HELD, equation.resolution, 0)


def _judge_one_by_one(
    task: Task, index: int, dataset: Dataset, verdicts: Verdicts, rows: Ints
) -> None:
    # The prover's budget belongs to the whole audit, so it is spent later and in the rows' order.
    prop, proofs = task.props[index], Proofs(settling_budget=0)
    for row in map(int, rows):
        if dataset.positions[row] % prop.every or (verdicts.interrupted and task.runner.function):
            continue
        trial = task.trial(dataset, verdicts, row, task.runner.fresh(), proofs)
        trial.thorough = prop.across_seeds
        try:
            verdicts.record(index, row, outcome := prop(prop.prepared(trial)))
        except FAULTS as failure:
            verdicts.failures[row] = type(failure)(str(failure))
            continue
        if outcome.malformed:
            message = FINITE(trial.on(outcome.malformed)).reason
            verdicts.failures[row] = MalformedScores(f"under `{prop.name}`, {message}")
