"""Judging all rows, a batch at a time. A table in memory is one batch."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from faithprop.arrays import Floats, Ints
from faithprop.data import digests
from faithprop.data.audited import Audited
from faithprop.data.batches import Run, Stream, recoded
from faithprop.data.columns import Table, row_numbers
from faithprop.data.dataset import Dataset
from faithprop.data.given_scores import with_made_columns
from faithprop.data.ids import without_id
from faithprop.errors import ModelError
from faithprop.results.ledger import MISSING, UNCHECKED, UNSCORED, Ledger
from faithprop.results.row_verdicts import Verdicts
from faithprop.runs.auditing.kept_rows import thinned
from faithprop.runs.auditing.rows import Task
from faithprop.runs.auditing.workers import cause_of, emptied, judge_all_layers, mapped
from faithprop.runs.terms import Terms, explained_at_once, with_scores
from faithprop.settings import Settings


@dataclass
class Judged:
    task: Task
    ledger: Ledger
    dataset: Dataset
    verdicts: Verdicts
    """Of the dataset's rows, which include all that a report looks at again."""
    digests: list[tuple[str, str]] = field(default_factory=list)
    """Of each batch's rows and scores, if there were several."""


class _Batch(NamedTuple):
    """What is left of a batch once it is judged."""

    positions: Ints
    missing: Ints
    verdicts: Verdicts
    kept_rows: Floats
    kept_positions: Ints
    kept: Verdicts
    digests: tuple[str, str]


def judge_all(task: Task, terms: Terms, audited: Audited, name: str) -> Judged:
    dataset, settings, stream = terms.data, terms.settings, audited.stream
    total = len(dataset.rows) + len(dataset.missing)
    total = len(stream.data) if stream else len(audited.ids.column) if audited.ids else total
    width = task.claim.players.count(dataset.rows.shape[1])
    ledger = Ledger(total, len(task.props), width)
    if audited.judged and len(audited.judged.rows) < total:
        ledger.verdict[:] = UNSCORED
        ledger.verdict[audited.judged.rows] = UNCHECKED
    if stream is None:
        task, verdicts = judge_all_layers(task, terms, name)
        ledger.enter(verdicts, dataset.positions)
        ledger.verdict[dataset.missing] = MISSING
        return Judged(task, ledger, dataset, verdicts)

    assert audited.judged
    runs = stream.runs(audited.judged)
    # Workers read the parts of the data themselves. One part is read here, and spread over them.
    jobs = settings.jobs if len(runs) > 1 else 1
    own: dict[str, int | None] = dict.fromkeys(["data", "background", "progress"])
    own["jobs"] = settings.jobs if jobs == 1 else 1
    inner, given = (each.model_copy(update=own) for each in (settings, audited.settings))
    terms = replace(terms, dataset=emptied(dataset), reading=[], settings=inner)
    reader = _Reader(task, terms, stream, given)
    judged, done, cause = Judged(task, ledger, emptied(dataset), task.no_verdicts(dataset)), 0, ""
    try:
        for batch in mapped(reader.judged, runs, jobs):
            _add(judged, batch)
            done += len(batch.verdicts.labels) + len(batch.missing)
            if settings.progress:
                settings.progress(f"{name}: auditing", done, len(audited.judged.rows))
            if cause := batch.verdicts.interrupted:
                break
    except (KeyboardInterrupt, BrokenExecutor, ModelError) as error:
        cause = cause_of(error, done)
    judged.verdicts.interrupted = cause
    return replace(judged, task=reader.task)


def _add(judged: Judged, batch: _Batch) -> None:
    judged.ledger.enter(batch.verdicts, batch.positions)
    judged.ledger.verdict[batch.missing] = MISSING
    judged.digests.append(batch.digests)
    rows = np.vstack([judged.dataset.rows, batch.kept_rows])
    positions = np.append(judged.dataset.positions, batch.kept_positions)
    both = replace(judged.dataset, rows=rows, positions=positions)
    judged.dataset, judged.verdicts = thinned(both, Verdicts.joined([judged.verdicts, batch.kept]))


@dataclass
class _Reader:
    """All that it takes to read batches and judge them. It holds no rows but the samples."""

    task: Task
    terms: Terms
    stream: Stream
    settings: Settings
    """As the user gave them."""

    def judged(self, run: Run) -> Iterator[_Batch]:
        for table, scores in self.stream.read(run):
            terms = self._lined_up(table, scores)
            dataset, reading = terms.data, terms.reading
            self.task, verdicts = judge_all_layers(self.task, terms, "")
            kept, theirs = thinned(dataset, verdicts)
            seen = digests.of_rows(dataset.rows, dataset.domain), digests.of_scores(reading)
            verdicts = replace(verdicts, scores=verdicts.scores[:0].copy(), ranks=None)
            yield _Batch(
                dataset.positions,
                dataset.missing,
                verdicts,
                kept.rows,
                kept.positions,
                theirs,
                seen,
            )

    def _lined_up(self, table: Table, scores: Table) -> Terms:
        numbers, offset = row_numbers(table), self.settings.offset
        if self.terms.outer:
            outer = recoded(self.terms.outer, table, offset)
            made, at = outer.model.transformed(outer.rows), outer.positions
            inner = recoded(self.terms.data, made, outer.offset)
            missing = np.union1d(at[inner.missing], outer.missing)
            dataset = replace(inner, positions=at[inner.positions], missing=missing)
            table = with_made_columns(table, made, at)
        else:
            dataset = recoded(self.terms.data, table, offset)
        terms = replace(self.terms, dataset=dataset)
        if scores is None:
            terms = explained_at_once(terms)[0]
        else:
            terms = with_scores(terms, without_id(scores, self.settings.id), table)[0]
        positions, missing = numbers[dataset.positions], numbers[dataset.missing]
        return replace(terms, dataset=replace(dataset, positions=positions, missing=missing))
