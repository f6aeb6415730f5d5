"""Running a search in a process of its own, since a library's C code can bring that down."""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field

from benchmarks.hunt.searches import SEARCHES

_PRELOADED = [
    "benchmarks.hunt.searches",
    "faithprop.runs.checking",
    "jax",
    "shap",
    "sklearn.ensemble",
]


@dataclass(frozen=True)
class Find:
    fault: str | None
    """Its script in docs/faults, if it has the marks of one."""
    told: str
    size: tuple[int, int] | None
    """Of a fitted model: its trees and its features."""


@dataclass(frozen=True)
class Catch:
    finds: list[Find] = field(default_factory=list)
    judged: int = 0
    seconds: float = 0.0
    crashed: bool = False


def catch_of(search, seed):
    start = time.process_time()
    report, examples = search.counterexamples(seed)
    finds = []
    for example in examples:
        case = example.case
        triggers = "; ".join(example.triggers) or "no trigger"
        told = f"{case.description[0]}: {example.reason} [{triggers}]"
        size = (case.recipe.trees, case.n_features) if case.recipe else None
        finds.append(Find(search.fault_behind(example), told, size))
    judged = max(result.held + result.violated for result in report.results)
    return Catch(finds, judged, time.process_time() - start)


def _quietly(index, seed):
    """The libraries print from C, where no warning filter reaches."""
    with open(os.devnull, "w") as nowhere:
        for descriptor in (1, 2):
            os.dup2(nowhere.fileno(), descriptor)
    return catch_of(SEARCHES[index], seed)


def isolated(search, seed):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    with ProcessPoolExecutor(1, context) as pool:
        try:
            return pool.submit(_quietly, SEARCHES.index(search), seed).result()
        except BrokenProcessPool:
            return Catch(crashed=True)
