"""Recording what a run was given, so that its report can stand as evidence."""

import platform
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial
from importlib import metadata
from pathlib import PurePath
from typing import Any

from faithprop import explainers, hooks
from faithprop.data import digests
from faithprop.data.dataset import Dataset
from faithprop.errors import FaithpropError
from faithprop.results.report import Input, Run
from faithprop.runs.terms import Terms
from faithprop.words import counted

# Those that compute a model's values, scores or cases. A report names the ones that are loaded.
_LIBRARIES = (
    *("numpy", "scipy", "pandas", "sklearn", "jax", "torch", "xgboost", "lightgbm", "catboost"),
    *("shap", "shapiq", "lime", "captum", "hypothesis"),
)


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


def inputs_of(
    terms: Terms, batches: Sequence[tuple[str, str]] = (), rows: int = 0
) -> dict[str, Input]:
    """Of `rows` rows that were read in batches, `batches` has the digests of data and scores."""
    if (dataset := terms.dataset) is None:
        return {"model": Input("one for each case, drawn with its input and background")}
    schema, features = dataset.domain, counted(len(dataset.domain.names), "features")
    if batches:
        extent, how = counted(rows, "rows"), f", in {len(batches):,} batches"
        of_rows, of_scores = (
            digests.of_numbers((), [*each]) for each in zip(*batches, strict=True)
        )
    else:
        extent, how = counted(len(dataset.rows), "rows"), ""
        of_rows, of_scores = digests.of_rows(dataset.rows, schema), digests.of_scores(terms.reading)
    inputs = {
        "model": _model(dataset),
        "data": _digested(f"{extent} of {features}{how}", of_rows),
        "background": _background(dataset, terms.claim.game),
    }
    return inputs | {"scores": _digested(extent + how, of_scores)} if terms.reading else inputs


def _model(dataset: Dataset) -> Input:
    name = dataset.model.describe(dataset.label or 0, dataset.domain.names)[0]
    with suppress(FaithpropError):  # A model that has begun to fail costs no finished verdict.
        known = f"{name}, by its outputs on {counted(len(dataset.sample), 'rows')}"
        return _digested(known, digests.of_model(dataset.model, dataset.sample))
    return Input(name)


def _background(dataset: Dataset, game: str) -> Input:
    if game == "tree-paths":
        return Input("the trees' own training weights")
    rows = counted(len(dataset.background), "rows")
    if dataset.background_rows is not None:
        rows += " of the data"
    return _digested(rows, digests.of_rows(dataset.background, dataset.domain))


def _digested(description: str, digest: str) -> Input:
    return Input(description, f"xxh128:{digest}")
