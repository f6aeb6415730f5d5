"""One run of `check`: its searches, and what it makes of their findings."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, islice, tee

from faithprop import hooks
from faithprop.diagnosis import FRESH_CASES
from faithprop.judging.accuracy import accuracy_of, first_of, metrics_of
from faithprop.judging.outcome import Status
from faithprop.judging.property import Property, evidential
from faithprop.judging.trial import Trial
from faithprop.properties.basic import FINITE, NO_EXCEPTION, REPEATABLE, STATELESS
from faithprop.results.counterexample import Counterexample
from faithprop.results.report import Coverage
from faithprop.results.result import Result
from faithprop.runs.evaluator import Evaluator
from faithprop.runs.provenance import inputs_of
from faithprop.runs.reports import Report
from faithprop.search.engine import Drawn, cases_of
from faithprop.search.faults import FAULTS, Faults
from faithprop.search.findings import UNSEEDED, Finding, confirm, is_luck, unseeded
from faithprop.search.scan import LEAST_SHARE, never_drawn, scan
from faithprop.search.shrinking import HAND_CHECKABLE, Shrinker, complexity
from faithprop.search.source import Source
from faithprop.search.tally import Tally
from faithprop.search.triggers import set_apart
from faithprop.settings import Settings
from faithprop.storage.saved_cases import CaseFolder

_MOST_FAULTS = 8  # of one kind; each costs a shrink, and a reader mends the first ones first
_KEEPS_STATE = (
    "The explainer keeps state from call to call, so its other violations may depend on earlier "
    "calls and not replay. Mend `stateless` first."
)


@dataclass
class CheckRun:
    evaluator: Evaluator
    source: Source
    folder: CaseFolder | None
    explained: list[Trial] = field(default_factory=list)
    tallies: list[Tally] = field(default_factory=list)
    shown: list[Finding] = field(default_factory=list)
    examples_told: list[Result] = field(default_factory=list)
    faults: Faults = field(default_factory=Faults)
    raised: dict[object, Result] = field(default_factory=dict)
    repeated: set[object] = field(default_factory=set)
    unseeded: Finding | None = None
    fresh: Iterator[Trial] | None = None

    @property
    def long(self) -> bool:
        """More examples than the default ask for more than the first fault of each property."""
        return self.evaluator.settings.examples > Settings().examples

    def tell(self, doing: str, done: int = 0, total: int | None = None) -> None:
        if progress := self.evaluator.settings.progress:
            progress(f"{self.evaluator.name}: {doing}", done, total)

    def report(self, chosen: list[Property]) -> Report:
        results, replayed, partial = dict[str, Result](), dict[str, Tally](), False
        try:
            replayed = self.replay_saved(chosen)
            self.search_all(chosen, replayed, results)
        except KeyboardInterrupt:
            # What was found is told as it is, unshrunk.
            partial = True
            self.evaluator.explainer.stop()
            for kind, sighting in islice(self.faults.by_kind.items(), _MOST_FAULTS):
                if kind not in self.raised:
                    self.raised[kind] = self.told(Tally(sighting.fault.prop, fault=sighting.fault))
            for tally in (*self.tallies, *map(Tally, chosen)):
                if tally.prop.name not in results and (tally.prop in chosen or tally.best):
                    told = self.told(tally) if tally.best else self.evaluator.result(tally, ())
                    results[tally.prop.name] = told
        examples = self.evaluator.settings.examples
        if self.unseeded and not any(r.violated for r in results.values() if r.prop == REPEATABLE):
            once = Tally(REPEATABLE, Counter(["violated"]), best=self.unseeded)
            results[REPEATABLE.name] = self.told(once)
        if errors := self.errors(replayed.values()):
            results[errors.property] = errors
        ordered = (*(results.pop(prop.name) for prop in chosen), *results.values())
        informative = evidential(result.prop for result in ordered)
        decided = max((r.held + r.violated for r in ordered if r.prop in informative), default=0)
        overview = self.evaluator.overview(
            Coverage(min(decided, examples), examples, LEAST_SHARE),
            inputs_of(self.evaluator.terms),
            metrics=metrics_of(self.explained),
            accuracy=accuracy_of(
                [result.prop for result in ordered if result.held or result.violated],
                first_of(self.explained, wrong=any(result.violated for result in ordered)),
            ),
        )
        report = Report(ordered, {self.evaluator.name: overview}, self.notes(ordered), partial)
        if report.ok and not self.source.dataset:
            report = replace(
                report, notes=(*report.notes, *never_drawn(t.case for t in self.explained))
            )
        return report

    def search_all(
        self, chosen: list[Property], replayed: dict[str, Tally], results: dict[str, Result]
    ) -> None:
        for strategy, props in self.source.groups(chosen):
            cases, cases_again = tee(self.source.stream(strategy))
            tallies = self.search(props, cases)
            shrinker = Shrinker(self.source, cases_again, self.evaluator.settings.shrink_budget)
            self.shrink_faults(shrinker)
            for tally in tallies:
                name = tally.prop.name
                if (saved := replayed.get(name)) and not tally.best:
                    tally.best = saved.best
                    tally.counts["violated"] += saved.counts["violated"]
                if not (name in results and results[name].violated):
                    results[name] = self.result(tally, shrinker)

    def search(self, props: list[Property], cases: Iterable[Drawn]) -> list[Tally]:
        # Scanning `finite` too, asked or not, finds malformed scores on a case that can be shrunk.
        tallies, done = [Tally(prop) for prop in dict.fromkeys([*props, FINITE])], count(1)
        self.tallies += tallies
        examples = self.evaluator.settings.examples + len(self.source.unusual_rows)
        scan(
            tallies,
            cases,
            self.evaluator.trial,
            examples,
            lambda: self.tell(f"searching {props[0].name}", next(done), examples),
            self.faults,
            self.explained,
            to_the_end=self.long,
        )
        return [t for t in self.evaluator.reportable(tallies) if t.prop in props or t.best]

    def replay_saved(self, chosen: list[Property]) -> dict[str, Tally]:
        """Kept out of the search's counts, so that a seed's report is the same in every folder."""
        tallies, evaluator = {prop.name: Tally(prop) for prop in (*chosen, FINITE)}, self.evaluator
        if self.folder:
            for prop, case in self.folder.cases(
                evaluator.name, evaluator.claim, self.source.dataset
            ):
                if prop in tallies:
                    self.tell("replaying saved cases")
                    tallies[prop].judge(evaluator.trial(case))
        return tallies

    def shrink_faults(self, shrinker: Shrinker) -> None:
        for kind, sighting in islice(self.faults.by_kind.items(), _MOST_FAULTS):
            if kind not in self.raised:
                self.tell("shrinking an exception")
                fault = shrinker.fault(sighting, self.evaluator.trial(sighting.fault.case))
                self.raised[kind] = self.told(Tally(fault.prop, fault=fault))

    def errors(self, replayed: Iterable[Tally]) -> Result | None:
        """One result for all the exceptions. Each was saved under a property that meets it."""
        for tally in replayed:
            if tally.fault and tally.fault.kind not in self.raised:
                self.raised[tally.fault.kind] = self.told(tally)
        if not self.raised:
            return None
        first, *others = self.raised.values()
        counts = Counter[Status]({"violated": max(len(self.faults.cases), len(self.raised))})
        further = tuple(each.counterexample for each in others if each.counterexample)
        return replace(first, prop=NO_EXCEPTION, counts=counts, further=further)

    def result(self, tally: Tally, shrinker: Shrinker) -> Result:
        prop, found = tally.prop, tally.best
        if found is None or self.is_luck(prop, found):
            if found:
                tally.excuse(UNSEEDED)
            return self.evaluator.result(tally, ())
        self.tell(f"shrinking {prop.name}")
        tally.violating.insert(0, found.trial)
        small = self.already_shown(prop, found) or shrinker.finding(prop, found)
        tally.best = replace(found, cut_short=True) if self.is_luck(prop, small) else small
        self.shown.append(tally.best)
        self.tell(f"diagnosing {prop.name}")
        result = self.told(tally)
        return replace(result, further=self.further(tally, shrinker)) if self.long else result

    def told(self, tally: Tally) -> Result:
        """The result of a tally that found something: diagnosed, saved, and if the first, shown."""
        result = self.evaluator.result(tally, self.fresh_trials())
        if self.folder:
            result = self.folder.saved(result, self.evaluator.claim, self.source.dataset)
        for listener in () if self.examples_told else hooks.early_listeners:
            listener(result)
        self.examples_told.append(result)
        return result

    def is_luck(self, prop: Property, finding: Finding) -> bool:
        """Unseeded randomness is a violation of `repeatable`, and not of what it blurs."""
        if not prop.faithfulness:
            return False
        trial = finding.trial
        if not self.unseeded and trial.case.key not in self.repeated:
            self.repeated.add(trial.case.key)
            self.unseeded = unseeded(trial)
        return self.unseeded is not None and is_luck(prop, trial)

    def further(self, tally: Tally, shrinker: Shrinker) -> tuple[Counterexample, ...]:
        """Counterexamples for the violations that no fault shown so far accounts for."""
        prop, found = tally.prop, list[Counterexample]()
        for drawn in sorted(tally.clear, key=lambda each: complexity(each.case)):
            known = [
                example.triggers
                for result in self.examples_told
                if (example := result.counterexample) and result.prop.faithfulness
            ]
            if not (prop.faithfulness and len(found) < _MOST_FAULTS):
                break
            if (case := set_apart(drawn.case, known)) is None:
                continue
            another = Tally(prop)
            another.judge(self.evaluator.trial(case), replace(drawn, case=case))
            if another.best and another.settled and not self.is_luck(prop, another.best):
                another.best = shrinker.finding(prop, another.best, apart_from=known)
                found += filter(None, [self.told(another).counterexample])
        return tuple(found)

    def fresh_trials(self) -> Iterator[Trial]:
        """Cases that the search has not seen, on which to test a diagnosis. Each is drawn once."""
        if self.fresh is None:
            cases = cases_of(self.source.default, self.source.seed + 1)
            self.fresh = map(self.evaluator.trial, islice(cases, FRESH_CASES))
        self.fresh, trials = tee(self.fresh)
        return trials

    def already_shown(self, prop: Property, best: Finding) -> Finding | None:
        """A small case that violates this property too saves shrinking, and the reader's time."""
        for earlier in self.shown:
            case = earlier.trial.case
            try:
                _, finding = confirm(prop, earlier.trial)
            except FAULTS:
                continue
            if finding is None or finding.rank[:2] < best.rank[:2]:
                continue
            small = case.n_features <= HAND_CHECKABLE or not case.synthetic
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
        hints = (
            self.evaluator.hints(results, on_own_model=bool(self.source.dataset)) if failed else []
        )
        hints += [_KEEPS_STATE for each in results if each.prop == STATELESS and each.violated]
        return (*hints, *self.source.notes, *(self.folder.notes if self.folder else ()))
