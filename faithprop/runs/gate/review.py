"""One explainer against its baseline: what changed around it, and so how it can be compared."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from faithprop.judging.accuracy import accuracy_of, first_of
from faithprop.properties.basic import FINITE
from faithprop.results.gate import Change, Observation
from faithprop.results.report import Coverage, Input, Overview
from faithprop.results.result import Result
from faithprop.runs.check_run import CheckRun
from faithprop.runs.gate.comparing import case_by_case, overall
from faithprop.runs.gate.snapshot import Snapshot, decided, violations
from faithprop.runs.gate.subject import Subject, comparable, described
from faithprop.runs.provenance import inputs_of
from faithprop.runs.terms import Terms
from faithprop.search.source import Source
from faithprop.settings import CASE_DIR
from faithprop.storage.baseline import Arrays, Summary
from faithprop.storage.contents import Digests
from faithprop.storage.row_references import Changed
from faithprop.storage.saved_cases import CaseFolder
from faithprop.suites import PROPERTIES, select


class Review(NamedTuple):
    changes: list[Change]
    note: str = ""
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
    with subject.running("could not be compared with its baseline"):
        review = _without_data(recorded, summary, arrays) or _with_data(recorded, summary, arrays)
    return review._replace(changes=[*stale, *review.changes])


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
    source = Source(terms.claim, settings.seed)
    changes, overview = _compare(subject, terms, summary, before, source)
    note = f"there is no file {data}, so the baseline's own rows were used."
    return Review(changes, note, overview)


def _with_data(subject: Subject, summary: Summary, arrays: Arrays | None) -> Review:
    changed, claims = _changed(subject, summary, arrays), subject.moved_from(summary.claim)
    if (terms := subject.held_to(summary.claim)) is None:
        return Review(claims, "the model no longer has the output that the baseline explains.")
    if summary.claim and terms.dataset and not claims:
        claims = [Change("claim", "same", described(summary.claim))]
    before = None
    if arrays and not changed and (terms.dataset or not arrays.on_users_model):
        try:
            before = arrays.observations(terms.settings.model, terms.dataset)
        except Changed:
            changed = ["the model"]
    changes, overview = _compare(subject, terms, summary, before)
    what = " and ".join(filter(None, [", ".join(changed[:-1]), *changed[-1:]]))
    cause = f"{what} changed" if changed else "the baseline's cases cannot be restored"
    note = f"{cause}, so what held was checked on new cases." if before is None else ""
    return Review([*claims, *changes], note, overview)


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
    found = {
        "the model": arrays and arrays.model and not arrays.model.matches(dataset),
        "the rows": not then.has_the_rows_of(dataset),
        "the background": Digests.of(dataset).background != then.background,
    }
    return [part for part, differs in found.items() if differs]


def _compare(
    subject: Subject,
    terms: Terms,
    summary: Summary,
    before: list[Observation] | None,
    source: Source | None = None,
) -> tuple[list[Change], Overview]:
    now = subject.snapshot(terms, select(list(summary.properties), terms.claim), source)
    if before is None:
        changes = overall(now.draw(), summary)
    else:
        changes = case_by_case(now.repeat(before), before)
    changes = [_saved(subject, now, each) for each in _shrunk(now, summary, changes)]
    return changes, _overview(subject, terms, now, summary)


def _shrunk(now: Snapshot, summary: Summary, changes: list[Change]) -> Iterator[Change]:
    """Any counterexample shows the regression of a property that held, so a check can find one."""
    shown = [each.example.prop for each in changes if each.example]
    held = (prop for prop in now.props if not violations(Counter(summary.properties[prop.name])))
    lost = [prop for prop in held if prop in shown]
    found: dict[str, Result] = {}
    # With only the baseline's own rows at hand, there is nothing to search.
    if lost and (now.source.dataset or now.evaluator.settings.data is None):
        source = now.source.suited_to(now.evaluator.explainer)
        report = CheckRun(now.evaluator, source, None).report(lost)
        if report.partial:
            raise KeyboardInterrupt
        asked = (each for each in report.results if each.prop in now.props)
        found = {each.property: each for each in asked if each.verdict == "violated"}
    for each in changes:
        example = found.get(each.name, each.example)
        if lost and example and example.prop not in (*now.props, FINITE):
            example = None  # Beside a counterexample, a case that merely got worse adds nothing.
        yield replace(each, example=example)


def _saved(subject: Subject, now: Snapshot, change: Change) -> Change:
    """With its case in the project's folder, and the command that replays it."""
    config, claim, dataset = subject.config, now.source.claim, now.source.dataset
    # A measure such as `noise` has an example too, but no property by which to replay it.
    replayable = change.direction == "worse" and change.name in (*PROPERTIES, claim.suite.name)
    if not (replayable and change.example and (example := change.example.counterexample)):
        return change
    if example.private and not (dataset and example.case.origin):
        return change
    folder = CaseFolder(
        subject.settings.case_dir or config.root / CASE_DIR,
        subject.target,
        config.given_for(subject.name).get("model"),
        ["--explainer", subject.name, *config.flags],
    )
    return replace(change, example=folder.saved(change.example, claim, dataset))


def _overview(subject: Subject, terms: Terms, now: Snapshot, summary: Summary) -> Overview:
    judged = [prop for prop in now.props if prop.faithfulness and decided(now.states(prop))]
    states = [{seen.states.get(prop.name, "open") for prop in judged} for seen in now.observations]
    # A gate asks for no share of its own: it fails where the share falls.
    coverage = Coverage(sum(bool(each - {"open"}) for each in states), len(states), least=0)
    pairs = zip(now.trials, now.observations, strict=True)
    scored = [trial for trial, seen in pairs if seen.scores is not None]
    sample = first_of(scored, wrong=any(violations(now.states(prop)) for prop in judged))
    inputs = inputs_of(terms)
    if terms.dataset is None and subject.settings.model is not None:
        inputs = {"data": Input("the rows that the baseline holds")}
    inputs["baseline"] = Input(f"{summary.cases:,} cases", f"sha256:{summary.sha256}")
    return now.evaluator.overview(coverage, inputs, accuracy=accuracy_of(judged, sample))
