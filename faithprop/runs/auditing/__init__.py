"""`audit`: a verdict for every row of the user's data, with no search."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from faithprop.cases.query import Explainer
from faithprop.data import columns
from faithprop.data.columns import Table
from faithprop.data.dataset import spaced_indices
from faithprop.errors import FaithpropError
from faithprop.judging.accuracy import sample_size
from faithprop.judging.property import Need, Property
from faithprop.judging.runner import name_of
from faithprop.judging.tolerance import FeatureSizes
from faithprop.models.wrappers.constructors import as_model
from faithprop.properties.basic import FINITE
from faithprop.runs.auditing.reporting import Reporting
from faithprop.runs.auditing.rows import Task
from faithprop.runs.auditing.workers import judge_all_layers
from faithprop.runs.evaluator import Evaluator
from faithprop.runs.provenance import attested, python_call, subject_of
from faithprop.runs.reports import AuditReport
from faithprop.runs.rivals import settled
from faithprop.runs.terms import Terms, for_an_audit
from faithprop.settings import AuditOptions, Settings, takes_settings

_SIZED_ROWS = 8  # whose true values stand in for an explainer's scores, which are yet to come


@takes_settings
def audit(
    explainer_or_scores: Explainer | Table, model: Any, data: Table, **options: Unpack[AuditOptions]
) -> AuditReport:
    """Judge the explanation of every row of `data`.

    Give an explainer, a shap object, or scores with a row for each of the data. The report is
    `ok` while no property is violated on more than the share `max_violations` of its rows, and
    the share `min_coverage` of the rows came to a verdict.
    """
    given = (
        explainer_or_scores
        if callable(explainer_or_scores)
        else columns.opened(explainer_or_scores)
    )
    loaded = {"model": as_model(model), "data": columns.opened(data)}
    terms = settled(for_an_audit(given, Settings.parse(options, "audit").model_copy(update=loaded)))
    settings, dataset, runner, chosen = (
        terms.settings,
        terms.dataset,
        terms.runner,
        terms.properties,
    )
    assert dataset
    if settings.properties is None:
        unfit = Need.WHOLE_DOMAIN if runner.function else Need.WHOLE_DOMAIN | Need.EXPLAINER
        chosen = [prop for prop in chosen if not prop.needs & unfit]
    name = settings.name or (name_of(runner.function) if runner.function else "scores")
    # Slopes are held to each single run, so only equations are worth the calls that this takes.
    if runner.varies and any(prop.faithfulness and prop.across_seeds for prop in chosen):
        runner.varies = terms.varies()
    claim, notes = replace(terms.claim, sizes=_sizes(terms, chosen)), terms.all_notes
    task = Task(runner.fresh(), tuple(dict.fromkeys([*chosen, FINITE])), claim, terms.references)
    task, verdicts = judge_all_layers(task, dataset, terms.reading, settings, name)
    if verdicts.interrupted:
        task.runner.stop()
        notes.append(
            f"The audit stopped after {len(verdicts.labels):,} rows: {verdicts.interrupted}."
        )
    evaluator = Evaluator(
        name, task.runner.fresh(), claim, settings.include_data, dataset, terms.references
    )
    report = Reporting(task, dataset, verdicts, evaluator, settings).report(chosen, notes)
    call = python_call("audit", explainer_or_scores, options, model=model, data=data)
    return attested(report, subject_of(terms), call)


def _sizes(terms: Terms, props: list[Property]) -> FeatureSizes | None:
    """Of the given scores, or else of a few rows' true values."""
    assert terms.dataset
    rows, unit = terms.dataset.rows, terms.trial(0).unit
    if terms.claim.names_only:
        return None
    if terms.reading:
        return FeatureSizes.of([layer.scores for layer in terms.reading], unit)
    count = sample_size(min(len(rows), _SIZED_ROWS), rows.shape[1], wrong=True)
    with suppress(FaithpropError):
        if count and any(prop.about in ("shares", "sizes") for prop in props):
            trials = map(terms.trial, spaced_indices(len(rows), count).tolist())
            values = [trial.reference().rough_estimate(trial.case.x)[0] for trial in trials]
            return FeatureSizes.of([np.array(values)], unit)
    return None
