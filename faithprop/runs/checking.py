"""`check`: search for a violation, shrink it, prove it, and name its cause."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, islice, tee
from pathlib import Path
from typing import Any

from faithprop import hooks
from faithprop.cases import Case
from faithprop.cases.query import Explainer
from faithprop.diagnosis import FRESH_CASES
from faithprop.errors import unknown
from faithprop.judging import metrics
from faithprop.judging.accuracy import accuracy_of, first_of
from faithprop.judging.explainer import CheckedExplainer, name_of
from faithprop.judging.outcome import Outcome
from faithprop.judging.property import Property
from faithprop.judging.trial import Trial
from faithprop.properties.basic import FINITE
from faithprop.results.report import Basis, Coverage, Result
from faithprop.runs.examiner import Examiner
from faithprop.runs.provenance import attested, python_call, subject_of
from faithprop.runs.reports import Report
from faithprop.runs.terms import Terms, with_what_it_says
from faithprop.search.engine import Drawn, stream
from faithprop.search.findings import Fault, Finding, confirm
from faithprop.search.scan import LEAST_SHARE, scan
from faithprop.search.shrinking import HAND_CHECKABLE, Shrinker
from faithprop.search.source import Source
from faithprop.search.tally import Tally
from faithprop.settings import Settings, takes_settings
from faithprop.storage.case_folder import CaseFolder
from faithprop.storage.targets import Target, load_object
from faithprop.suites import Choice, select, standard_of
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
    standard = standard_of(settings)
    chosen, checked = select(settings.properties, standard), CheckedExplainer(explainer)
    source, folder = Source.of(standard, settings), settings.case_dir
    divisions, notes, terms = Divisions(), [], None
    if source.dataset:
        terms = Terms.of(source.dataset, standard, settings, checked)
        standard, divisions, notes = terms.standard, terms.divisions, terms.notes(settings)
        chosen, source = terms.properties(settings), Source.near(terms.dataset, standard)
    if folder is not None and not isinstance(folder, CaseFolder):
        folder = CaseFolder.for_api(Path(folder), Target.of(explainer), source.dataset)
    name = settings.name or name_of(explainer)
    examiner = Examiner(name, checked, standard, settings.include_data, divisions=divisions)
    report = _Run(examiner, source.suited_to(checked), settings, folder).report(chosen)
    report = replace(report, notes=(*report.notes, *notes))
    return attested(report, subject_of(standard, settings, terms), call)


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
    standard = standard_of(Settings.parse(options | {"output": case.output}))
    (chosen,) = select([prop], standard)
    return chosen(Trial(case, CheckedExplainer(explainer), standard, thorough=True))


@dataclass
class _Run:
    examiner: Examiner
    source: Source
    settings: Settings
    folder: CaseFolder | None
    explained: list[Trial] = field(default_factory=list)
    shown: list[Finding] = field(default_factory=list)
    fresh: Iterator[Trial] | None = None

    def tell(self, doing: str, done: int = 0, total: int | None = None) -> None:
        if self.settings.progress:
            self.settings.progress(f"{self.examiner.name}: {doing}", done, total)

    def report(self, chosen: list[Property]) -> Report:
        replayed, examples = self.replay_saved(chosen), self.settings.examples
        results: dict[str, Result] = {}
        for strategy, props in self.source.groups(chosen):
            cases, cases_again = tee(stream(strategy, self.source.seed))
            tallies = self.search(props, cases, examples)
            shrinker = Shrinker(strategy, cases_again, self.settings.shrink_budget)
            fault = self.fault_of(tallies, shrinker)
            for tally in tallies:
                name = tally.prop.name
                if (saved := replayed.get(name)) and not tally.best and not fault:
                    tally.best, tally.fault = saved.best, saved.fault
                    tally.counts["violated"] += saved.counts["violated"]
                if not (name in results and results[name].violated):
                    results[name] = self.result(tally, shrinker, fault)
        ordered = (*(results.pop(prop.name) for prop in chosen), *results.values())
        # A right sum is no evidence, where the single scores were asked about.
        telling = [r for r in ordered if r.prop.about == "shares"] or ordered
        decided = max((r.held + r.violated for r in telling if r.prop.faithfulness), default=0)
        basis = Basis(
            self.source.standard,
            self.source.seed,
            Coverage(min(decided, examples), examples, LEAST_SHARE),
            metrics.metrics_of(self.explained[: metrics.CASES]),
            accuracy_of(
                [result.prop for result in ordered if result.held or result.violated],
                first_of(self.explained, wrong=any(result.violated for result in ordered)),
            ),
        )
        return Report(ordered, {self.examiner.name: basis}, self.notes(ordered))

    def search(self, props: list[Property], cases: Iterable[Drawn], examples: int) -> list[Tally]:
        # Scanning `finite` too, asked or not, finds malformed scores on a case that can be shrunk.
        tallies, done = [Tally(prop) for prop in dict.fromkeys([*props, FINITE])], count(1)
        self.explained += scan(
            tallies,
            cases,
            self.examiner.trial,
            examples,
            lambda: self.tell(f"searching {props[0].name}", next(done), examples),
        )
        return self.examiner.reportable([t for t in tallies if t.prop in props or t.best])

    def replay_saved(self, chosen: list[Property]) -> dict[str, Tally]:
        """Kept out of the search's counts, so that a seed's report is the same in every folder."""
        tallies, examiner = {prop.name: Tally(prop) for prop in chosen}, self.examiner
        if self.folder:
            for prop, case in self.folder.cases(
                examiner.name, examiner.standard, self.source.dataset
            ):
                if prop in tallies:
                    self.tell("replaying saved cases")
                    tallies[prop].judge(examiner.trial(case))
        return tallies

    def fault_of(self, tallies: list[Tally], shrinker: Shrinker) -> Fault | None:
        """What stopped the scan, shrunk. No property in it can be said to have held."""
        for tally in tallies:
            if tally.fault:
                self.tell("shrinking an error")
                base = self.examiner.trial(tally.fault.case)
                tally.fault = shrinker.fault(tally.prop, tally.fault, base)
                return tally.fault
        return None

    def result(self, tally: Tally, shrinker: Shrinker, stopped_by: Fault | None) -> Result:
        prop, examiner = tally.prop, self.examiner
        if not (tally.best or tally.fault):
            return examiner.result(replace(tally, fault=stopped_by), ())
        if tally.best and not tally.fault:
            self.tell(f"shrinking {prop.name}")
            tally.violating.insert(0, tally.best.trial)
            tally.best = self.already_shown(prop, tally.best) or shrinker.finding(prop, tally.best)
            self.shown.append(tally.best)
            self.tell(f"diagnosing {prop.name}")
        result = examiner.result(tally, self.fresh_trials())
        if self.folder:
            return self.folder.saved(result, examiner.standard, self.source.dataset)
        return result

    def fresh_trials(self) -> Iterator[Trial]:
        """Cases that the search has not seen, on which to test a diagnosis. Each is drawn once."""
        if self.fresh is None:
            drawn = islice(stream(self.source.default, self.source.seed + 1), FRESH_CASES)
            self.fresh = (self.examiner.trial(each.case) for each in drawn)
        self.fresh, trials = tee(self.fresh)
        return trials

    def already_shown(self, prop: Property, best: Finding) -> Finding | None:
        """A small case that violates this property too saves shrinking, and the reader's time."""
        for earlier in self.shown:
            case = earlier.trial.case
            _, finding = confirm(prop, earlier.trial)
            if finding is None or finding.rank[:2] < best.rank[:2]:
                continue
            small = case.n_features <= HAND_CHECKABLE or not case.generated
            same = (
                finding.outcome == earlier.outcome and case.n_features <= best.trial.case.n_features
            )
            if (small and finding.rank >= best.rank) or (
                same and finding.rank[2] >= best.rank[2] / 2
            ):
                return replace(finding, cut_short=earlier.cut_short)
        return None

    def notes(self, results: Sequence[Result]) -> tuple[str, ...]:
        failed = any(result.verdict in ("violated", "error") for result in results)
        hints = self.examiner.hints(on_own_model=bool(self.source.dataset)) if failed else []
        return (*hints, *self.source.notes, *(self.folder.notes if self.folder else ()))
