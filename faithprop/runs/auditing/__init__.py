"""`audit`: a verdict for every row of the user's data, with no search."""

from dataclasses import replace
from typing import Any

from faithprop.cases.query import Explainer
from faithprop.data import columns
from faithprop.data.columns import Table
from faithprop.data.dataset import BACKGROUND_ROWS, Dataset
from faithprop.data.given_scores import aligned_scores, without_unscored_columns
from faithprop.errors import UsageError
from faithprop.judging.explainer import CheckedExplainer, name_of
from faithprop.judging.property import Need
from faithprop.models.wrappers.constructors import as_model
from faithprop.properties.basic import FINITE
from faithprop.runs.auditing.reporting import Reporting
from faithprop.runs.auditing.rows import Task
from faithprop.runs.auditing.workers import judge_all_rows
from faithprop.runs.examiner import Examiner
from faithprop.runs.reports import AuditReport
from faithprop.settings import Settings, takes_settings
from faithprop.suites import select, standard_of

_LARGEST_IMPLIED_BACKGROUND = 5_000  # Each row's truth costs a pass over its background.


@takes_settings("audit")
def audit(
    explainer_or_scores: Explainer | Table, model: Any, data: Table, **options: Any
) -> AuditReport:
    """Judge the explanation of every row of `data`.

    Give an explainer, or a table of scores with one row for each row of the data. The report is
    `ok` while no property is violated on more than the share `max_violations` of its rows, and
    the share `min_coverage` of the rows came to a verdict. docs/reference/api.md has the rest.
    """
    settings = Settings.parse(options, "audit")
    standard = standard_of(settings)
    explainer = explainer_or_scores if callable(explainer_or_scores) else None
    chosen = select(settings.properties, standard)
    if settings.properties is None:
        unfit = Need.WHOLE_DOMAIN if explainer else Need.WHOLE_DOMAIN | Need.EXPLAINER
        chosen = [prop for prop in chosen if not prop.needs & unfit]

    model, table, notes = as_model(model), columns.opened(data), list[str]()
    given, features = None if explainer else columns.opened(explainer_or_scores), table
    if given is not None:
        features, notes = without_unscored_columns(table, given, model, settings.drop)
    implied = not explainer and standard.suite.against_background and settings.background is None
    dataset = Dataset.load(
        settings.model_copy(update={"model": model, "data": features}),
        _LARGEST_IMPLIED_BACKGROUND if implied else BACKGROUND_ROWS,
    )
    if implied:
        if len(dataset.rows) > _LARGEST_IMPLIED_BACKGROUND:
            raise UsageError(
                "contributions need the background they were computed from (--background)"
            )
        notes.append(
            "No background was given, so contributions are judged against the data itself."
        )
    scores = None if given is None else aligned_scores(given, table, dataset)

    name = settings.name or (name_of(explainer) if explainer else "scores")
    task = Task(explainer, tuple(dict.fromkeys([*chosen, FINITE])), standard)
    verdicts = judge_all_rows(task, dataset, scores, settings.jobs, name, settings.progress)
    if verdicts.interrupted:
        # After Ctrl-C nobody wants to wait for the explainer again.
        task, done = replace(task, explainer=None), len(verdicts.labels)
        notes.append(f"The audit stopped after {done:,} rows: {verdicts.interrupted}.")
    examiner = Examiner(name, CheckedExplainer(task.explainer), standard, settings.include_data)
    return Reporting(task, dataset, verdicts, examiner, settings).report(chosen, notes)
