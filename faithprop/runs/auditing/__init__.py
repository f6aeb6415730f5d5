"""`audit`: a verdict for every row of the user's data, with no search."""

from dataclasses import replace
from typing import Any

from faithprop.cases.query import Explainer
from faithprop.data import columns
from faithprop.data.columns import Table
from faithprop.judging.property import Need
from faithprop.judging.runner import Runner, name_of
from faithprop.models.wrappers.constructors import as_model
from faithprop.properties.basic import FINITE
from faithprop.runs.auditing.lining_up import lined_up
from faithprop.runs.auditing.reporting import Reporting
from faithprop.runs.auditing.rows import Task
from faithprop.runs.auditing.workers import judge_all_layers
from faithprop.runs.evaluator import Evaluator
from faithprop.runs.provenance import attested, python_call, subject_of
from faithprop.runs.reports import AuditReport
from faithprop.runs.terms import varies, with_what_it_says
from faithprop.settings import Settings, takes_settings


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
    explainer = given if callable(given) else None
    checked, given = Runner(explainer), explainer or columns.opened(given)
    terms, notes = lined_up(given, as_model(model), columns.opened(data), settings, checked)
    chosen = terms.properties(settings)
    if settings.properties is None:
        unfit = Need.WHOLE_DOMAIN if explainer else Need.WHOLE_DOMAIN | Need.EXPLAINER
        chosen = [prop for prop in chosen if not prop.needs & unfit]

    dataset, claim = terms.dataset, terms.claim
    shares = claim.suite.against_background
    name = settings.name or (name_of(explainer) if explainer else "scores")
    # Slopes are held to each single run, so only shares are worth the calls that this takes.
    random = explainer is not None and (not shares or varies(dataset, claim, checked))
    task = Task(explainer, random, tuple(dict.fromkeys([*chosen, FINITE])), claim, terms.divisions)
    verdicts = judge_all_layers(
        task, dataset, terms.reading, settings.jobs, name, settings.progress
    )
    if verdicts.interrupted:
        # After Ctrl-C nobody wants to wait for the explainer again.
        task, done = replace(task, explainer=None), len(verdicts.labels)
        notes.append(f"The audit stopped after {done:,} rows: {verdicts.interrupted}.")
    evaluator = Evaluator(
        name, task.checked(), claim, settings.include_data, divisions=terms.divisions
    )
    report = Reporting(task, dataset, verdicts, evaluator, settings).report(chosen, notes)
    call = python_call("audit", explainer_or_scores, options, model=model, data=data)
    return attested(report, subject_of(claim, terms, settings), call)
