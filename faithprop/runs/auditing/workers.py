"""Sending the rows through joblib, in chunks, so that no verdict depends on the workers."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any, TypeVar

import cloudpickle
from joblib import Parallel, delayed, effective_n_jobs, parallel_config

from faithprop.arrays import Floats, Ints, blocks
from faithprop.data.dataset import Dataset
from faithprop.data.score_layouts import Layer
from faithprop.errors import ModelError, Unsupported, UsageError
from faithprop.judging.comparison import UNDECIDED
from faithprop.judging.runner import Runner
from faithprop.judging.trial import Trial
from faithprop.results.row_verdicts import Verdicts
from faithprop.runs.auditing.rows import Task, in_bulk, judge_rows
from faithprop.runs.terms import Terms

T = TypeVar("T")
R = TypeVar("R")

ROWS_ONE_BY_ONE = 16  # little to lose to an interruption, and worth sending to a worker
ROWS_AT_ONCE = 4096  # a batch that JAX is compiled for, and that fits the cache
_SCORES_AT_ONCE, _FEWEST_CHUNKS = 2**20, 4  # so that progress still shows
_CHUNKS_A_ROUND = 8  # for each worker, so that few wait for the slowest
_ENOUGH_UNDECIDED = 64  # Where a row's truth is slow, more could take hours and show nothing new.
_DIED = "a worker process died"


def judge_all_layers(task: Task, terms: Terms, name: str) -> tuple[Task, Verdicts]:
    """With scores for several classes, each row keeps the verdicts of its worst class."""
    verdicts = _judge_all_rows(task, terms, terms.reading[0] if terms.reading else None, name)
    if verdicts.interrupted == _DIED and task.runner.function and not task.runner.process:
        settings = terms.settings.model_copy(update={"isolate": True})
        isolated = Runner(task.runner.function, settings, task.claim)
        isolated.varies = task.runner.varies
        return judge_all_layers(replace(task, runner=isolated), terms, name)
    for layer in terms.reading[1:]:
        if not verdicts.interrupted:
            verdicts = verdicts.worse_of(_judge_all_rows(task, terms, layer, name))
    return task, verdicts


def _judge_all_rows(task: Task, terms: Terms, scores: Layer | None, name: str) -> Verdicts:
    """If the run is cut short, the verdicts of the rows that were finished, marked as that."""
    dataset, jobs, progress = terms.data, terms.settings.jobs, terms.settings.progress
    at_once = scores is not None and all(map(in_bulk, task.props))
    if scores is not None and scores.label is not None:
        dataset = replace(dataset, label=scores.label)
    unsettled = scores is not None and bool(task.claim.open & {"output", "game", "class"})
    # Sampled truths take so long a row that they are better spread over the workers.
    if at_once and len(dataset.rows) and any(prop.statement for prop in task.props):
        at_once = dataset.domain.piecewise_constant and not unsettled
        at_once = at_once or _is_in_bulk(task, dataset)
    size, total = ROWS_AT_ONCE if at_once else ROWS_ONE_BY_ONE, len(dataset.rows)
    if scores is not None and jobs == 1 and dataset.model.has_trees and at_once:
        # Each chunk drives the trees and their tables from the cache. No verdict depends on it.
        longer = min(total // _FEWEST_CHUNKS, _SCORES_AT_ONCE // scores.scores.shape[1])
        size = max(size, longer) if _is_in_bulk(task, dataset) else size
    chunks = (
        (dataset.rows[w], dataset.positions[w], None if scores is None else scores.of_rows(w))
        for w in blocks(total, size)
    )
    results = mapped(partial(_judge_chunk, task, emptied(dataset)), chunks, jobs, _CHUNKS_A_ROUND)

    parts = [task.no_verdicts(dataset)]
    done, undecided, cause = 0, 0, "it was interrupted"
    may_stop = unsettled and not at_once and total > 4 * _ENOUGH_UNDECIDED
    try:
        for part in results:
            parts.append(part)
            done += len(part.labels)
            if progress:
                progress(f"{name}: auditing", done, total)
            if part.interrupted:
                break
            undecided += int((part.status == UNDECIDED).any(axis=0).sum())
            if may_stop and undecided >= max(_ENOUGH_UNDECIDED, done / 2):
                cause = "no row can be decided against a claim that is not settled"
                break
    except (KeyboardInterrupt, BrokenExecutor, ModelError) as error:
        cause = cause_of(error, done)
    verdicts = Verdicts.joined(parts)
    if scores is not None:
        verdicts.scores, verdicts.ranks = scores.scores[: len(verdicts.labels)], scores.ranks
    return replace(verdicts, interrupted=cause if len(verdicts.labels) < total else "")


def _is_in_bulk(task: Task, dataset: Dataset) -> bool:
    with suppress(Unsupported):
        trial = Trial(dataset.case_at(0), task.runner, task.claim, references=task.references)
        return bool(task.claim.suite.games) and trial.reference().in_bulk
    return False


def cause_of(error: BaseException, done: int) -> str:
    """Why a run was cut short. A model that fails at once leaves nothing to report."""
    if isinstance(error, ModelError) and not done:
        raise error
    if isinstance(error, KeyboardInterrupt):
        return "it was interrupted"
    return str(error) if isinstance(error, ModelError) else _DIED


def emptied(dataset: Dataset) -> Dataset:
    none = dataset.positions[:0]
    return replace(dataset, rows=dataset.rows[:0].copy(), positions=none, missing=none, offset=None)


def mapped(
    function: Callable[[T], Iterable[R]], items: Iterable[T], jobs: int, a_round: int = 2
) -> Iterator[R]:
    """All that the function yields, in order. Each worker gets `a_round` items at a time.

    It goes in rounds, since not every backend of joblib can hand results back one by one.
    """
    if jobs == 0:
        raise UsageError("jobs must be a number of processes, or -1 for all cores, not 0")
    if jobs == 1:
        yield from chain.from_iterable(map(function, items))
        return
    shared = _packed(function)
    calls = (delayed(_call_packed)(shared, item) for item in items)
    with Parallel(n_jobs=jobs, max_nbytes=None) as parallel:
        while calls_now := list(islice(calls, a_round * effective_n_jobs(jobs))):
            yield from chain.from_iterable(parallel(calls_now))


def _judge_chunk(
    task: Task, dataset: Dataset, chunk: tuple[Floats, Ints, Layer | None]
) -> Iterator[Verdicts]:
    rows, positions, scores = chunk
    yield judge_rows(task, replace(dataset, rows=rows, positions=positions), scores)


def _packed(function: object) -> bytes:
    """As bytes, so that a worker unpacks and compiles the model once."""
    try:
        return bytes(cloudpickle.dumps(function))
    except Exception as error:
        raise UsageError(
            f"the explainer or the model cannot be sent to other processes ({error}). Use jobs=1."
        ) from error


_unpacked = lru_cache(maxsize=1)(cloudpickle.loads)


def _call_packed(shared: bytes, item: object) -> list[Any]:
    # A scikit-learn pipeline would send its steps to the cluster, whose threads all wait for it.
    with parallel_config("sequential"):
        return list(_unpacked(shared)(item))
