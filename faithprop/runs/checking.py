"""`check`: search for a violation, shrink it, prove it, and name its cause."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

from faithprop import hooks
from faithprop.cases import Case
from faithprop.cases.query import Explainer
from faithprop.errors import UsageError, unknown
from faithprop.judging.outcome import Outcome
from faithprop.judging.runner import Runner, name_of
from faithprop.judging.trial import Trial
from faithprop.runs.check_run import CheckRun
from faithprop.runs.evaluator import Evaluator
from faithprop.runs.provenance import python_call, this_run
from faithprop.runs.reports import Report
from faithprop.runs.settling import settled
from faithprop.runs.terms import Terms
from faithprop.search.source import Source
from faithprop.settings import CheckOptions, ClaimOptions, Settings, takes_settings
from faithprop.storage.saved_cases import CaseFolder
from faithprop.storage.targets import Target
from faithprop.suites import Choice, select, stated_claim


@takes_settings
def check(explainer: Explainer, **options: Unpack[CheckOptions]) -> Report:
    """Search for a case on which `explainer` does not tell the truth about the model.

    Cases are generated, or drawn from `cases`, or with `model` and `data`, taken at and around
    real rows. With `case_dir`, counterexamples are saved there, and replayed before the next
    search. After Ctrl-C, the report is `partial` and holds what was found.
    """
    call = python_call("check", explainer, options)
    if not callable(explainer):
        kind = type(explainer).__name__
        raise UsageError(f"an explainer is a function from a Query to scores, not a {kind}")
    terms = settled([Terms.of(explainer, Settings.parse(options, "check"))])
    settings, runner, chosen = terms.settings, terms.runner, terms.properties
    source = Source.of(terms.claim, settings, terms.dataset).suited_to(runner)
    if (folder := settings.case_dir) is not None and not isinstance(folder, CaseFolder):
        folder = CaseFolder.for_api(Path(folder), Target.of(explainer), source.dataset)
    evaluator = Evaluator(settings.name or name_of(explainer), replace(terms, claim=source.claim))
    report = CheckRun(evaluator, source, folder).report(chosen)
    return replace(report, notes=(*report.notes, *terms.all_notes), run=this_run(call))


@takes_settings
def assert_faithful(explainer: Explainer, **options: Unpack[CheckOptions]) -> Report:
    """As `check`, but raises an `AssertionError` that shows the report unless it is `ok`."""
    __tracebackhide__ = True
    report = check(explainer, **{**options, **hooks.overrides})
    hooks.announce(report)
    if report.partial:
        raise KeyboardInterrupt(f"\n{report}")
    if not report.ok:
        raise AssertionError(f"\n{report}")
    return report


@takes_settings
def check_case(
    explainer: Explainer, case: Case, prop: Choice, **options: Unpack[ClaimOptions]
) -> Outcome:
    """Judge one property on one case as it is, with no search: for use inside `@given`."""
    for name in options.keys() - ClaimOptions.__annotations__.keys():
        raise unknown("argument", name, ClaimOptions.__annotations__)
    settings = Settings.parse({**options, "output": case.output})
    claim = stated_claim(settings)
    (chosen,) = select([prop], claim)
    return chosen(Trial(case, Runner(explainer, settings, claim), claim, thorough=True))
