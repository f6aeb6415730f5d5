"""`audit`: a verdict for every row of the user's data, with no search."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from faithprop.cases.query import Explainer
from faithprop.data.audited import SIZED_ROWS, Audited
from faithprop.data.columns import Table
from faithprop.data.given_scores import moved_by_the_offset
from faithprop.errors import FaithpropError
from faithprop.judging.accuracy import sample_size
from faithprop.judging.comparison import UNDECIDED, VIOLATED
from faithprop.judging.property import Need, Property
from faithprop.judging.reasons import RANKINGS
from faithprop.judging.runner import name_of
from faithprop.judging.tolerance import FeatureSizes
from faithprop.models.base import as_model
from faithprop.properties.basic import FINITE
from faithprop.results.ledger import MISSING, UNSCORED
from faithprop.runs.auditing.batches import Judged, judge_all
from faithprop.runs.auditing.reporting import Reporting
from faithprop.runs.auditing.rows import Task, judge_rows
from faithprop.runs.auditing.workers import mapped
from faithprop.runs.evaluator import Evaluator
from faithprop.runs.provenance import python_call, this_run
from faithprop.runs.reports import AuditReport
from faithprop.runs.settling import settled
from faithprop.runs.terms import Terms, for_an_audit
from faithprop.settings import AuditOptions, Settings, takes_settings
from faithprop.truth.references import References

_ESTIMATED_ROWS = 8  # whose true values stand in for an explainer's scores, which are yet to come
_RANKED_ROWS = 32  # on which to try the other rankings


@takes_settings
def audit(
    explainer_or_scores: Explainer | Table, model: Any, data: Table, **options: Unpack[AuditOptions]
) -> AuditReport:
    """Judge the explanation of every row of `data`.

    Give an explainer, a shap object, or scores with a row for each of the data, or with `id`,
    for some. Long Parquet data, polars lazy frames and Dask frames are read in batches.

    The report is
    `ok` while no property is violated on more than the share `max_violations` of its rows, and
    the share `min_coverage` of the rows came to a verdict.
    """
    settings = Settings.parse(options, "audit")
    settings = settings.model_copy(update={"model": as_model(model), "data": data})
    audited = Audited.of(explainer_or_scores, settings, partial(mapped, jobs=settings.jobs))
    layouts = [_placed(each, audited) for each in for_an_audit(audited.given, audited.settings)]
    terms = _with_the_offset_found(settled(layouts))
    settings, runner, chosen = terms.settings, terms.runner, terms.properties
    if settings.properties is None:
        unfit = Need.WHOLE_DOMAIN if runner.function else Need.WHOLE_DOMAIN | Need.EXPLAINER
        chosen = [prop for prop in chosen if not prop.needs & unfit]
    name = settings.name or (name_of(runner.function) if runner.function else "scores")
    # Slopes are held to each single run, so only equations are worth the calls that this takes.
    if runner.varies and any(prop.faithfulness and prop.across_seeds for prop in chosen):
        runner.varies = terms.varies()
    claim = replace(terms.claim, sizes=_sizes(terms, chosen, audited))
    task = Task(runner.fresh(), tuple(dict.fromkeys([*chosen, FINITE])), claim, terms.references)
    judged = judge_all(task, terms, audited, name)
    runner = judged.task.runner
    if judged.verdicts.interrupted:
        runner.stop()
    evaluator = Evaluator(name, replace(terms, runner=runner.fresh(), claim=claim))
    notes = _notes(terms, judged, audited) + _other_ranking(terms, layouts, judged, audited)
    report = Reporting(judged, evaluator, audited.ids).report(chosen, notes)
    call = python_call("audit", explainer_or_scores, options, model=model, data=data)
    return replace(report, run=this_run(call))


def _placed(terms: Terms, audited: Audited) -> Terms:
    """With its rows numbered as in the user's data, if they are only some of that."""
    dataset, references = audited.placed(terms.data), terms.references
    if audited.judged:
        references = References(dataset.sample, len(audited.judged.rows))
    return replace(terms, dataset=dataset, references=references)


def _with_the_offset_found(terms: Terms) -> Terms:
    """LightGBM's and CatBoost's base values leave it out. That is settled once, for all rows."""
    dataset, layer = terms.data, terms.reading[-1] if terms.reading else None
    if layer is None or layer.bases is None or dataset.offset is None:
        return terms
    if dataset.model.replaced_by_an_offset() is not None or not np.isfinite(layer.bases).any():
        return terms
    as_given = [moved_by_the_offset(each, dataset, 1) for each in terms.reading]
    both = np.array([layer.bases, as_given[-1].bases])[:, np.isfinite(layer.bases)]
    base = np.nan if terms.claim.open else terms.trial(0, layer.label).base
    centre = base if np.isfinite(base) else np.median(both, axis=1, keepdims=True)
    if np.abs(both - centre).mean(axis=1).argmin() == 0:
        return terms
    return replace(terms, dataset=replace(dataset, offset_in_bases=False), reading=as_given)


def _other_ranking(
    terms: Terms, layouts: list[Terms], judged: Judged, audited: Audited
) -> list[str]:
    """Says so if rows that fail would hold with another `rank_by`, as all others then do."""
    task, dataset = judged.task, terms.data
    if len(terms.reading) != 1 or terms.claim.label is None:
        return []
    if terms.reading[0].ranks is None and not task.claim.top_k:
        return []
    rows = audited.spaced(dataset, _RANKED_ROWS)
    if not np.isin(judged.ledger.verdict[dataset.positions[rows]], (VIOLATED, UNDECIDED)).any():
        return []
    for other in sorted(RANKINGS.keys() - {task.claim.rank_by}):
        # What was inferred under the wrong ranking may be wrong too.
        ranked = [replace(each, claim=replace(each.claim, rank_by=other)) for each in layouts]
        found = _with_the_offset_found(settled(ranked))
        claim = replace(found.claim, sizes=_sizes(found, [*task.props], audited))
        rival = replace(task, claim=claim, references=found.references)
        status = judge_rows(rival, found.data.part(rows), found.reading[0].of_rows(rows)).status
        if not np.isin(status, (VIOLATED, UNDECIDED)).any():
            return [
                f"In all {len(rows)} sampled rows, the reasons are the {RANKINGS[other]} values. "
                f"If that is meant, pass rank_by={other!r} (--rank-by)."
            ]
    return []


def _notes(terms: Terms, judged: Judged, audited: Audited) -> list[str]:
    ledger, missing = judged.ledger, judged.ledger.rows_with(MISSING)
    notes = replace(terms, dataset=replace(terms.data, missing=missing)).all_notes
    if audited.ids and len(missing):
        notes[-1] += f" They have {audited.ids.listed(missing)}."
    if unscored := ledger.count(UNSCORED):
        total = len(ledger.verdict)
        notes.append(f"Not judged, because they have no scores: {unscored:,} of {total:,} rows.")
    if cause := judged.verdicts.interrupted:
        notes.append(f"The audit stopped after {ledger.judged:,} rows: {cause}.")
    return notes


def _sizes(terms: Terms, props: list[Property], audited: Audited) -> FeatureSizes | None:
    """Of the given scores, or else of a few rows' true values."""
    rows, unit = terms.data.rows, terms.trial(0).unit
    if terms.claim.names_only:
        return None
    if terms.reading:
        spaced = audited.spaced(terms.data, SIZED_ROWS)
        return FeatureSizes.of([layer.scores[spaced] for layer in terms.reading], unit)
    count = sample_size(min(len(rows), _ESTIMATED_ROWS), rows.shape[1], wrong=True)
    with suppress(FaithpropError):
        if count and any(prop.about in ("attributions", "sizes") for prop in props):
            trials = map(terms.trial, audited.spaced(terms.data, count).tolist())
            values = [trial.reference().rough_estimate(trial.case.x)[0] for trial in trials]
            return FeatureSizes.of([np.array(values)], unit)
    return None
