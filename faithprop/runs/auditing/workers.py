"""Sending the rows through joblib, in chunks whose size never depends on the workers."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import Any

import cloudpickle
import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from faithprop.arrays import Floats, Ints
from faithprop.data.dataset import Dataset
from faithprop.data.score_layouts import Layer, Reading
from faithprop.errors import ModelError, Unsupported, UsageError
from faithprop.judging.runner import Runner
from faithprop.judging.trial import Trial
from faithprop.results.row_verdicts import Verdicts
from faithprop.runs.auditing.rows import Task, in_bulk, judge_rows
from faithprop.settings import Settings

ROWS_ONE_BY_ONE = 16  # little to lose to an interruption, and worth sending to a worker
ROWS_AT_ONCE = 4096  # a batch that JAX is compiled for, and that fits the cache
_CHUNKS_A_ROUND = 8  # for each worker, so that few wait for the slowest
_DIED = "a worker process died"


def judge_all_layers(
    task: Task, dataset: Dataset, layers: Reading, settings: Settings, name: str
) -> tuple[Task, Verdicts]:
    """With scores for several classes, each row keeps the verdicts of its worst class."""
    first, others = layers[0] if layers else None, layers[1:]
    of_faithfulness = [prop.faithfulness for prop in task.props]
    verdicts = _judge_all_rows(task, dataset, first, settings, name)
    if verdicts.interrupted == _DIED and task.runner.function and not task.runner.process:
        isolated = Runner(
            task.runner.function, settings.model_copy(update={"isolate": True}), task.claim
        )
        isolated.varies = task.runner.varies
        return judge_all_layers(replace(task, runner=isolated), dataset, layers, settings, name)
    for layer in others:
        if not verdicts.interrupted:
            found = _judge_all_rows(task, dataset, layer, settings, name)
            verdicts = verdicts.worse_of(found, of_faithfulness)
    return task, verdicts


def _judge_all_rows(
    task: Task, dataset: Dataset, scores: Layer | None, settings: Settings, name: str
) -> Verdicts:
    """If the run is cut short, the verdicts of the rows that were finished, marked as that."""
    jobs, progress = settings.jobs, settings.progress
    if jobs == 0:
        raise UsageError("jobs must be a number of processes, or -1 for all cores, not 0")
    at_once = scores is not None and all(map(in_bulk, task.props))
    if scores is not None and scores.label is not None:
        dataset = replace(dataset, label=scores.label)
    # Sampled truths take so long a row that they are better spread over the workers.
    if at_once and any(prop.statement for prop in task.props):
        at_once = dataset.domain.piecewise_constant or _is_in_bulk(task, dataset)
    size, total = ROWS_AT_ONCE if at_once else ROWS_ONE_BY_ONE, len(dataset.rows)
    windows = [slice(start, start + size) for start in range(0, total, size)]
    chunks = (
        (dataset.rows[w], dataset.positions[w], None if scores is None else scores.of_rows(w))
        for w in windows
    )
    results: Iterator[Verdicts]
    if jobs == 1:
        results = (_judge_chunk(task, dataset, *chunk) for chunk in chunks)
    else:
        shared = _packed(task, dataset)
        results = _in_parallel(
            jobs, (delayed(_judge_packed_chunk)(shared, *chunk) for chunk in chunks)
        )

    none = np.empty((0, task.claim.players.count(dataset.rows.shape[1])))
    parts = [Verdicts.blank(none, dataset.positions[:0], len(task.props))]
    done, cause = 0, "it was interrupted"
    try:
        for part in results:
            parts.append(part)
            done += len(part.labels)
            if progress:
                progress(f"{name}: auditing", done, total)
            if part.interrupted:
                break
    except KeyboardInterrupt:
        pass
    except (BrokenExecutor, ModelError) as error:
        if isinstance(error, ModelError) and not done:
            raise
        cause = str(error) if isinstance(error, ModelError) else _DIED
    verdicts = Verdicts.joined(parts, None if scores is None else scores.scores)
    verdicts.ranks = None if scores is None else scores.ranks
    return replace(verdicts, interrupted=cause if len(verdicts.labels) < total else "")


def _is_in_bulk(task: Task, dataset: Dataset) -> bool:
    with suppress(Unsupported):
        trial = Trial(dataset.case_at(0), task.runner, task.claim, references=task.references)
        return bool(task.claim.suite.games) and trial.reference().in_bulk
    return False


def _in_parallel(jobs: int, calls: Iterator[Any]) -> Iterator[Verdicts]:
    """In rounds, since not every backend of joblib can hand results back one at a time."""
    with Parallel(n_jobs=jobs, max_nbytes=None) as parallel:
        while calls_now := list(islice(calls, _CHUNKS_A_ROUND * effective_n_jobs(jobs))):
            yield from parallel(calls_now)


def _judge_chunk(
    task: Task, dataset: Dataset, rows: Floats, positions: Ints, scores: Layer | None
) -> Verdicts:
    return judge_rows(task, replace(dataset, rows=rows, positions=positions), scores)


def _packed(task: Task, dataset: Dataset) -> bytes:
    """What all chunks share, as bytes, so that a worker unpacks and compiles the model once."""
    none = dataset.positions[:0]
    try:
        return bytes(
            cloudpickle.dumps(
                (task, replace(dataset, rows=dataset.rows[:0], positions=none, missing=none))
            )
        )
    except Exception as error:
        raise UsageError(
            f"the explainer or the model cannot be sent to other processes ({error}). Use jobs=1."
        ) from error


@lru_cache(maxsize=1)
def _unpacked(shared: bytes) -> tuple[Task, Dataset]:
    task, dataset = cloudpickle.loads(shared)
    return task, dataset


def _judge_packed_chunk(
    shared: bytes, rows: Floats, positions: Ints, scores: Layer | None
) -> Verdicts:
    return _judge_chunk(*_unpacked(shared), rows, positions, scores)
