"""`audit`: a verdict for every row of the user's data, with no search."""

from dataclasses import replace
from typing import Any

from faithprop.cases.query import Explainer
from faithprop.data import columns
from faithprop.data.columns import Table
from faithprop.data.dataset import Dataset
from faithprop.data.given_scores import read_scores, without_unscored_columns
from faithprop.errors import ExplainerError
from faithprop.explainers.shap_objects import ShapObject
from faithprop.judging.explainer import CheckedExplainer, name_of
from faithprop.judging.property import Need
from faithprop.models.wrappers.constructors import as_model
from faithprop.properties.basic import FINITE
from faithprop.randomness import global_generators_seeded
from faithprop.runs.auditing.reporting import Reporting
from faithprop.runs.auditing.rows import Task
from faithprop.runs.auditing.workers import judge_all_layers
from faithprop.runs.examiner import Examiner
from faithprop.runs.provenance import attested, python_call, subject_of
from faithprop.runs.reports import AuditReport
from faithprop.runs.terms import Terms, varies, with_what_it_says
from faithprop.settings import Settings, takes_settings
from faithprop.suites import standard_of


@takes_settings("audit")
def audit(
    explainer_or_scores: Explainer | Table, model: Any, data: Table, **options: Any
) -> AuditReport:
    """Judge the explanation of every row of `data`.

    Give an explainer, a shap object, or scores with a row for each of the data. The report is
    `ok` while no property is violated on more than the share `max_violations` of its rows, and
    the share `min_coverage` of the rows came to a verdict. docs/reference/api.md has the rest.
    """
    given, settings = with_what_it_says(explainer_or_scores, Settings.parse(options, "audit"))
    standard, model, table = standard_of(settings), as_model(model), columns.opened(data)
    explainer, features, notes = given if callable(given) else None, table, list[str]()
    if not explainer:
        given = columns.opened(given)
        features, notes = without_unscored_columns(table, given, model, settings.drop)
    dataset = Dataset.load(settings.model_copy(update={"model": model, "data": features}))
    shares, readings = standard.suite.against_background, None
    if isinstance(explainer, ShapObject):
        readings = read_scores(
            _all_at_once(explainer, dataset), None, dataset.answered, shares=shares
        )
    elif not explainer:
        readings = read_scores(given, table, dataset, shares=shares)
    checked = CheckedExplainer(explainer)
    terms = Terms.of(dataset, standard, settings, checked, readings)
    chosen = terms.properties(settings)
    if settings.properties is None:
        unfit = Need.WHOLE_DOMAIN if explainer else Need.WHOLE_DOMAIN | Need.EXPLAINER
        chosen = [prop for prop in chosen if not prop.needs & unfit]
    notes += terms.notes(settings) if shares else dataset.slopeless_note

    dataset, standard = terms.dataset, terms.standard
    name = settings.name or (name_of(explainer) if explainer else "scores")
    # Slopes are held to each single run, so only shares are worth the calls that this takes.
    random = explainer is not None and (not shares or varies(dataset, standard, checked))
    task = Task(
        explainer, random, tuple(dict.fromkeys([*chosen, FINITE])), standard, terms.divisions
    )
    verdicts = judge_all_layers(
        task, dataset, terms.reading, settings.jobs, name, settings.progress
    )
    if verdicts.interrupted:
        # After Ctrl-C nobody wants to wait for the explainer again.
        task, done = replace(task, explainer=None), len(verdicts.labels)
        notes.append(f"The audit stopped after {done:,} rows: {verdicts.interrupted}.")
    examiner = Examiner(
        name, task.checked(), standard, settings.include_data, divisions=terms.divisions
    )
    report = Reporting(task, dataset, verdicts, examiner, settings).report(chosen, notes)
    call = python_call("audit", explainer_or_scores, options, model=model, data=data)
    return attested(report, subject_of(standard, settings, terms), call)


def _all_at_once(explainer: ShapObject, dataset: Dataset) -> Any:
    try:
        with global_generators_seeded(dataset.seed):
            return explainer.explain_all(dataset.domain.table(dataset.rows.copy()))
    except Exception as error:
        raise ExplainerError(f"the explainer raised {type(error).__name__}: {error}") from error
