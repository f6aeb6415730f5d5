"""Recording what a run was given, so that its report can stand as evidence."""

import platform
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial
from importlib import metadata
from pathlib import PurePath
from typing import Any, TypeVar

from faithprop import explainers, hooks
from faithprop.data import digests
from faithprop.data.dataset import Dataset
from faithprop.errors import FaithpropError
from faithprop.results.provenance import Input, Run, Subject
from faithprop.results.report import ReportRecord
from faithprop.runs.terms import Terms

R = TypeVar("R", bound=ReportRecord)

# Those that compute a model's values, scores or cases. A report names the ones that are loaded.
_LIBRARIES = (
    *("numpy", "scipy", "pandas", "sklearn", "jax", "torch", "xgboost", "lightgbm", "catboost"),
    *("shap", "shapiq", "lime", "captum", "hypothesis"),
)


def attested(report: R, subject: Subject, call: str) -> R:
    """One explainer's report, with what it is about and how to get it again."""
    overviews = {
        name: replace(overview, subject=subject) for name, overview in report.overviews.items()
    }
    return replace(report, overviews=overviews, run=this_run(call))


def this_run(call: str) -> Run:
    """`call` is how Python asks for the run. A command line that led to it takes its place."""
    loaded = ["faithprop", *(name for name in _LIBRARIES if sys.modules.get(name))]
    versions = {name: _version(name) for name in loaded} | {"python": platform.python_version()}
    date = datetime.now(UTC).isoformat(timespec="seconds")
    return Run(date, hooks.command_line.get() or call, versions)


@cache
def _version(module: str) -> str:
    """The module's own comes first, since a distribution may go by another name."""
    with suppress(metadata.PackageNotFoundError):
        return str(vars(sys.modules[module]).get("__version__") or metadata.version(module))
    return "unknown"


def python_call(command: str, explainer: Any, options: Mapping[str, Any], **inputs: Any) -> str:
    """With options as they were given. Objects and tables stand under their parameter's name."""
    first = _function(explainer) if callable(explainer) else _source(explainer, "scores")
    others = (_source(value, name) for name, value in inputs.items())
    return f"fp.{command}({', '.join([first, *others, *_keywords(options)])})"


def _function(explainer: Any) -> str:
    if isinstance(explainer, partial):
        return f"partial({', '.join([_function(explainer.func), *_keywords(explainer.keywords)])})"
    name = str(getattr(explainer, "__name__", ""))
    if name in explainers.__all__ and getattr(explainers, name) is explainer:
        return f"fp.explainers.{name}"
    return name if name.isidentifier() else "explainer"


def _keywords(options: Mapping[str, Any]) -> list[str]:
    return [f"{key}={_source(value, key)}" for key, value in options.items() if key != "progress"]


def _source(value: Any, name: str) -> str:
    if isinstance(value, PurePath):
        return repr(str(value))
    words = isinstance(value, list | tuple) and all(type(each) is str for each in value)
    return repr(value) if words or type(value) in (str, int, float, bool, type(None)) else name


def subject_of(terms: Terms) -> Subject:
    """Without a dataset, the cases come from a strategy."""
    claim, dataset = terms.claim, terms.dataset
    inputs = {"model": Input("one for each case, drawn with its input and background")}
    if dataset:
        inputs = _inputs(dataset)
        if claim.game == "tree-paths":
            inputs["background"] = Input("the trees' own training weights")
    if terms.reading:
        given = _counted(len(terms.reading[0].scores), "row")
        inputs["scores"] = _digested(given, digests.of_scores(terms.reading))
    words = claim.in_words(dataset, each_class=len(terms.reading) > 1)
    return Subject(words, claim.inferred, inputs, terms.settings.include_data)


def in_batches(subject: Subject, rows: int, features: int, seen: list[tuple[str, str]]) -> Subject:
    """For a subject that was made from a sample. `seen` has each batch's two digests."""
    extent, how = _counted(rows, "row"), f"in {len(seen):,} batches"
    whole = {"data": f"{extent} of {_counted(features, 'feature')}", "scores": extent}
    inputs = dict(subject.inputs)
    for at, (name, description) in enumerate(whole.items()):
        if name in inputs:
            digest = digests.of_numbers((), [pair[at] for pair in seen])
            inputs[name] = _digested(f"{description}, {how}", digest)
    return replace(subject, inputs=inputs)


def _inputs(dataset: Dataset) -> dict[str, Input]:
    schema, background = dataset.domain, dataset.background
    model = Input(dataset.model.describe(dataset.label or 0, schema.names)[0])
    with suppress(FaithpropError):  # A model that has begun to fail costs no finished verdict.
        known = f"{model.description}, by its outputs on {_counted(len(dataset.sample), 'row')}"
        model = _digested(known, digests.of_model(dataset.model, dataset.sample))
    shape = f"{_counted(len(dataset.rows), 'row')} of {_counted(len(schema.names), 'feature')}"
    rows = _counted(len(background), "row")
    if dataset.background_rows is not None:
        rows += " of the data"
    return {
        "model": model,
        "data": _digested(shape, digests.of_rows(dataset.rows, schema)),
        "background": _digested(rows, digests.of_rows(background, schema)),
    }


def _digested(description: str, digest: str) -> Input:
    return Input(description, f"xxh128:{digest}")


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
