"""`audit`: a verdict for every row of the user's data, with no search."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from faithprop.auditing.audit_report import AuditReport
from faithprop.auditing.concluding import Conclusion
from faithprop.auditing.given_scores import aligned_scores, without_unscored_columns
from faithprop.auditing.rows import Task
from faithprop.auditing.workers import judge_all_rows
from faithprop.dataset import Bounds, Column, Dataset, Table, as_model, columns
from faithprop.errors import UsageError
from faithprop.examining import Examiner
from faithprop.hooks import Progress
from faithprop.models.outputs import Output
from faithprop.properties import FINITE, Choice, Standard, select
from faithprop.properties.trial import Suite
from faithprop.query import Explainer
from faithprop.search.source import checked_seed
from faithprop.subject import name_of

__all__ = ["AuditReport", "audit"]

_LARGEST_IMPLIED_BACKGROUND = 5_000


def audit(
    explainer_or_scores: Explainer | Table,
    model: Any,
    data: Table,
    *,
    jobs: int = 1,
    suite: Suite = "slope",
    properties: Choice | Iterable[Choice] | None = None,
    seed: int = 0,
    tolerance: float = 1e-3,
    radius: float | None = None,
    output: Output = "probability",
    background: Table | None = None,
    label: int | str | None = None,
    bounds: Bounds | None = None,
    categorical: Sequence[Column] | None = None,
    drop: Sequence[str] | None = None,
    name: str | None = None,
    max_violations: float = 0.0,
    min_coverage: float = 0.8,
    include_data: bool = False,
    progress: Progress | None = None,
) -> AuditReport:
    """Judge the explanation of every row of `data`.

    Give an explainer, or a table of scores with one row for each row of the data. The report is
    `ok` while no property is violated on more than the share `max_violations` of its rows,
    and the share `min_coverage` of the rows came to a verdict.
    docs/reference/api.md describes every argument.
    """
    standard = Standard(suite, output, tolerance, radius)
    if not 0 <= max_violations < 1:
        raise UsageError(
            f"max_violations is a share from 0 to below 1, not a number of rows: {max_violations!r}"
            " would allow all of them. For one row in a hundred, pass 0.01."
        )
    if not 0 <= min_coverage <= 1:
        raise UsageError(f"min_coverage is a share from 0 to 1, not {min_coverage!r}")
    if not isinstance(jobs, int) or jobs == 0:
        raise UsageError(f"jobs must be a number of processes, or -1 for all cores, not {jobs!r}")
    explainer: Callable[..., Any] | None = (
        explainer_or_scores if callable(explainer_or_scores) else None
    )
    chosen = select(properties, standard)
    if properties is None:
        # The global properties are about the model's whole domain, not about a row.
        unfit = ("global-", "repeatable") if explainer is None else ("global-",)
        chosen = [prop for prop in chosen if not prop.name.startswith(unfit)]

    model, table, notes = as_model(model), columns.opened(data), list[str]()
    given = None if explainer else columns.opened(explainer_or_scores)
    features = table
    if given is not None:
        features, notes = without_unscored_columns(table, given, model, drop)
    implied_background = given is not None and suite == "contribution" and background is None
    dataset = Dataset.load(
        model,
        features,
        background=background,
        background_rows=_LARGEST_IMPLIED_BACKGROUND if implied_background else None,
        label=label,
        bounds=bounds,
        categorical=categorical,
        drop=drop,
        output=output,
        seed=checked_seed(seed),
    )
    if implied_background:
        if len(dataset.rows) > _LARGEST_IMPLIED_BACKGROUND:
            raise UsageError(
                "contributions need the background they were computed from (--background)"
            )
        notes.append(
            "No background was given, so contributions are judged against the data itself."
        )
    scores = None if given is None else aligned_scores(given, table, dataset)

    name = name or (name_of(explainer) if explainer else "scores")
    task = Task(explainer, tuple(dict.fromkeys([*chosen, FINITE])), standard)
    verdicts = judge_all_rows(task, dataset, scores, jobs, name, progress)
    if verdicts.interrupted:
        # After Ctrl-C nobody wants to wait for the explainer again.
        task = replace(task, explainer=None)
        notes.append(
            f"The audit stopped after {len(verdicts.labels):,} rows: {verdicts.interrupted}."
        )
    examiner = Examiner(name, task.subject(), standard, include_data)
    conclusion = Conclusion(task, dataset, verdicts, examiner, max_violations, min_coverage)
    return conclusion.report(chosen, notes)
