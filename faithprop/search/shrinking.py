"""Making a counterexample small without making it less convincing.

Left alone, a shrinker slides to the edge of failure, where a wrong sign is only sampling noise,
and it spends most of its attempts on cases that are no simpler. An explainer call can take
seconds, so calls are budgeted and go only to cases that a reader would find simpler.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from hypothesis.strategies import SearchStrategy

from faithprop.cases import Case
from faithprop.models import Generated
from faithprop.properties import Property, Trial
from faithprop.properties.outcome import MATERIAL
from faithprop.search.engine import Drawn, shrink, stream
from faithprop.search.findings import FAULTS, Fault, Finding, confirm, is_steady

HAND_CHECKABLE = 2
"""The number of features that a reader can follow at a glance."""

_CANDIDATES = 300
_CONFIRMATIONS = 8
_LONGER_FORMULA = 12  # characters that a step may add, on its way to something simpler


def complexity(case: Case) -> tuple[int, int]:
    """The number of features, and the length of the model's formula."""
    if not isinstance(case.model, Generated):
        return 0, 0
    return case.n_features, sum(map(len, case.model.describe(1, "x" * case.n_features)))


@dataclass(frozen=True)
class Shrinker:
    strategy: SearchStrategy[Case]
    seed: int
    budget: int
    """Explainer calls for each counterexample."""

    def finding(self, prop: Property, found: Finding) -> Finding:
        subject = found.trial.subject
        limit = subject.calls + self.budget
        start = self._better_start(prop, found, lambda: subject.calls < limit - self.budget // 2)
        if start.drawn is None:
            return start
        severity = start.outcome.severity
        least = MATERIAL if severity >= MATERIAL else severity / 2

        def fails(case: Case) -> bool:
            trial = prop.prepared(start.trial.on(case))
            try:
                outcome = prop(trial)
                clear = outcome.status == "violated" and outcome.severity >= least
                return clear and (not start.steady or is_steady(prop, trial, outcome))
            except FAULTS:
                return False

        steps, finished = self._steps(start.drawn, fails, lambda: subject.calls < limit)
        for case in list({case.key: case for case in reversed(steps)}.values())[:_CONFIRMATIONS]:
            _, smaller = confirm(prop, prop.prepared(start.trial.on(case)))
            if smaller and smaller.rank[:2] >= start.rank[:2]:
                return replace(smaller, cut_short=not finished)
        return replace(start, cut_short=True)

    def fault(self, prop: Property, fault: Fault, base: Trial) -> Fault:
        """The simplest case found on which judging `prop` still raises."""
        if fault.drawn is None:
            return fault
        faults = {fault.drawn.case.key: fault}

        def fails(case: Case) -> bool:
            trial = base.on(case)
            try:
                trial = prop.prepared(trial)
                prop(trial)
            except FAULTS as error:
                faults[case.key] = Fault(trial.case, str(error))
            return case.key in faults

        limit = base.subject.calls + self.budget
        steps, _ = self._steps(fault.drawn, fails, lambda: base.subject.calls < limit)
        return faults.get(steps[-1].key, fault)

    def _steps(
        self, start: Drawn, fails: Callable[[Case], bool], affordable: Callable[[], bool]
    ) -> tuple[list[Case], bool]:
        features, length = complexity(start.case)

        def simpler_and_fails(case: Case) -> bool:
            nonlocal features, length
            size = complexity(case)
            if size > (features, length + _LONGER_FORMULA) or not fails(case):
                return False
            features, length = size
            return True

        return shrink(self.strategy, start, simpler_and_fails, affordable)

    def _better_start(
        self, prop: Property, best: Finding, affordable: Callable[[], bool]
    ) -> Finding:
        """Trying the simplest cases first often beats shrinking a large one, or a faint one."""
        size = complexity(best.trial.case)
        if best.drawn is None or (best.material and size[0] <= HAND_CHECKABLE):
            return best
        for drawn in self._simplest_first:
            if not affordable() or (best.material and complexity(drawn.case)[0] >= size[0]):
                break
            try:
                trial = prop.prepared(best.trial.on(drawn.case))
                outcome = prop(trial)
                if outcome.status != "violated" or outcome.severity < best.rank[2] * best.steady:
                    continue
                _, finding = confirm(prop, trial)
            except FAULTS:
                continue
            if finding and finding.rank >= best.rank:
                best = replace(finding, drawn=drawn)
                if best.material:
                    break
        return best

    @cached_property
    def _simplest_first(self) -> list[Drawn]:
        drawn = islice(stream(self.strategy, self.seed), _CANDIDATES)
        return sorted(drawn, key=lambda each: complexity(each.case))
