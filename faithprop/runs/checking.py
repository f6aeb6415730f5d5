"""`check`: search for a violation, shrink it, prove it, and name its cause."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from faithprop import hooks
from faithprop.cases import Case
from faithprop.cases.query import Explainer
from faithprop.errors import unknown
from faithprop.judging.outcome import Outcome
from faithprop.judging.runner import Runner, name_of
from faithprop.judging.trial import Trial
from faithprop.runs.check_run import CheckRun
from faithprop.runs.evaluator import Evaluator
from faithprop.runs.provenance import attested, python_call, subject_of
from faithprop.runs.reports import Report
from faithprop.runs.terms import Terms, with_what_it_says
from faithprop.search.source import Source
from faithprop.settings import Settings, takes_settings
from faithprop.storage.case_folder import CaseFolder
from faithprop.storage.targets import Target, load_object
from faithprop.suites import Choice, select, stated_claim
from faithprop.truth.shapley.divisions import Divisions

_OF_ONE_CASE = ("suite", "tolerance", "radius", "game", "top_k")


@takes_settings("check")
def check(explainer: Explainer, **options: Any) -> Report:
    """Search for a case on which `explainer` does not tell the truth about the model.

    Cases are generated, or drawn from `cases`, or with `model` and `data`, taken at and around
    real rows. Shrinking a counterexample tries up to `shrink_budget` cases. With
    `case_dir`, counterexamples are saved there, and replayed before the next search.
    docs/reference/api.md describes every argument.
    """
    call = python_call("check", explainer, options)
    if isinstance(options.get("cases"), str) and ":" in options["cases"]:
        options["cases"] = load_object(options["cases"])
    explainer, settings = with_what_it_says(explainer, Settings.parse(options, "check"))
    claim = stated_claim(settings)
    chosen, checked = select(settings.properties, claim), Runner(explainer)
    source, folder = Source.of(claim, settings), settings.case_dir
    divisions, notes, terms = Divisions(), [], None
    if source.dataset:
        terms = Terms.of(source.dataset, claim, settings, checked)
        claim, divisions, notes = terms.claim, terms.divisions, terms.notes(settings)
        chosen, source = terms.properties(settings), Source.near(terms.dataset, claim)
    if folder is not None and not isinstance(folder, CaseFolder):
        folder = CaseFolder.for_api(Path(folder), Target.of(explainer), source.dataset)
    name = settings.name or name_of(explainer)
    source = source.suited_to(checked)
    evaluator = Evaluator(name, checked, source.claim, settings.include_data, divisions=divisions)
    report = CheckRun(evaluator, source, settings, folder).report(chosen)
    report = replace(report, notes=(*report.notes, *notes))
    return attested(report, subject_of(source.claim, terms, settings), call)


def assert_faithful(explainer: Explainer, **options: Any) -> Report:
    """As `check`, but raises an `AssertionError` that shows the report unless it is `ok`."""
    __tracebackhide__ = True
    report = check(explainer, **(options | hooks.overrides))
    hooks.announce(report)
    if not report.ok:
        raise AssertionError(f"\n{report}")
    return report


def check_case(explainer: Explainer, case: Case, prop: Choice, **options: Any) -> Outcome:
    """Judge one property on one case as it is, with no search: for use inside `@given`.

    The options are `suite`, `tolerance`, `radius`, `game` and `top_k`.
    """
    for name in options.keys() - _OF_ONE_CASE:
        raise unknown("argument", name, _OF_ONE_CASE)
    claim = stated_claim(Settings.parse(options | {"output": case.output}))
    (chosen,) = select([prop], claim)
    return chosen(Trial(case, Runner(explainer), claim, thorough=True))
