"""One explainer against its baseline: what changed around it, and so how it can be compared."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from faithprop.results.gate import Change, Observation
from faithprop.results.report import Overview
from faithprop.runs.gate.case_by_case import CaseByCase
from faithprop.runs.gate.claims import described, held_to, moved_from
from faithprop.runs.gate.overall import Overall
from faithprop.runs.gate.overview import overview_of
from faithprop.runs.gate.snapshot import Plan
from faithprop.runs.gate.subject import Measurer, Subject, comparable
from faithprop.runs.terms import Terms
from faithprop.search.source import Source
from faithprop.storage.baseline import Arrays, Summary
from faithprop.storage.contents import Digests
from faithprop.storage.row_references import Changed
from faithprop.suites import PROPERTIES, select


@dataclass(frozen=True)
class Review:
    changes: list[Change]
    notes: list[str] = field(default_factory=list)
    overview: Overview | None = None


def reviewed(subject: Subject, summary: Summary, arrays: Arrays | None) -> Review:
    """Without its `arrays`, a baseline still says which properties held."""
    old, new = comparable(summary.settings), subject.deciding
    stale = [
        Change(key, "stale", f"the setting was {was}, and is now {now}")
        for key in sorted(old.keys() | new.keys())
        if (was := old.get(key, "the default")) != (now := new.get(key, "the default"))
    ]
    if (recorded := subject.as_recorded(old)) is None:
        return Review(stale)
    subject = recorded
    with subject.running("could not be compared with its baseline"):
        review = _without_data(subject, summary, arrays) or _compared(subject, summary, arrays)
    notes = [f"{subject.name}: {note}" for note in review.notes]
    return Review([*stale, *review.changes], notes, review.overview)


def _without_data(subject: Subject, summary: Summary, arrays: Arrays | None) -> Review | None:
    """Cases that hold their rows need no data."""
    settings, data = subject.settings, subject.settings.data
    if not arrays or arrays.need_data or not arrays.on_users_model:
        return None
    if not isinstance(data, Path) or data.exists():
        return None
    terms = Terms.of(subject.explainer, settings.model_copy(update={"model": None}))
    if summary.claim:
        terms = terms.claiming(summary.claim.restored(terms.claim))
    try:
        before = arrays.observations(settings.model, None)
    except Changed:
        return None
    review = _case_by_case(subject.on(terms, Source(terms.claim, settings.seed)), summary, before)
    return replace(
        review, notes=[f"there is no file {data}, so the baseline's own rows were used."]
    )


def _compared(subject: Subject, summary: Summary, arrays: Arrays | None) -> Review:
    changed, claims = _changed(subject, summary, arrays), moved_from(summary.claim, subject)
    if (terms := held_to(summary.claim, subject.stated)) is None:
        return Review(claims, ["the model no longer has the output that the baseline explains."])
    if summary.claim and terms.dataset and not claims:
        claims = [Change("claim", "same", described(summary.claim))]
    measurer = subject.on(terms)
    if arrays and not changed and (terms.dataset or not arrays.on_users_model):
        try:
            before = arrays.observations(terms.settings.model, terms.dataset)
        except Changed:
            changed = ["the model"]
        else:
            review = _case_by_case(measurer, summary, before)
            return replace(review, changes=[*claims, *review.changes])
    props = select(list(summary.properties), terms.claim)
    now = measurer.fresh(props)
    changes = _saved(
        measurer, Overall(measurer.evaluator, now, measurer.search, summary).changes(props)
    )
    what = " and ".join(filter(None, [", ".join(changed[:-1]), *changed[-1:]]))
    cause = f"{what} changed" if changed else "the baseline's cases cannot be restored"
    note = f"{cause}, so what held was checked on new cases."
    return Review([*claims, *changes], [note], overview_of(measurer, now, props, summary))


def _changed(subject: Subject, summary: Summary, arrays: Arrays | None) -> list[str]:
    dataset, then = subject.stated.dataset, summary.digests
    had_data = then is not None or comparable(summary.settings) != summary.settings
    if dataset is None or not had_data:
        return ["the model"] if had_data or dataset else []
    if then is None:
        # Format 1 has no digests, but its cases hold the background.
        held = np.array(arrays.cases[0].case.background) if arrays else dataset.background
        given = dataset.background_rows is None
        return ["the background"] if given and not np.array_equal(held, dataset.background) else []
    now = Digests.of(dataset)
    found = {
        "the model": arrays and arrays.model and not arrays.model.matches(dataset),
        "the rows": now.rows != then.rows,
        "the background": now.background != then.background,
    }
    return [part for part, differs in found.items() if differs]


def _case_by_case(measurer: Measurer, summary: Summary, before: list[Observation]) -> Review:
    props = select(list(summary.properties), measurer.source.claim)
    plan = Plan([(old.case, [p for p in props if p.name in old.states]) for old in before])
    now = measurer.observed(plan)
    changes = CaseByCase(measurer.evaluator, now, measurer.search, before).changes(props)
    return Review(_saved(measurer, changes), overview=overview_of(measurer, now, props, summary))


def _saved(measurer: Measurer, changes: list[Change]) -> list[Change]:
    """A measure such as `noise` has an example too, but no property by which to replay it."""
    known = {*PROPERTIES, measurer.source.claim.suite.name}
    return [
        replace(each, example=measurer.saved(each.example))
        if each.example and each.direction == "worse" and each.name in known
        else each
        for each in changes
    ]
