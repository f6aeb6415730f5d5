"""Making a counterexample small without making it less convincing.

Left alone, a shrinker slides to the edge of failure, where a wrong sign is only sampling noise,
and it spends most of its attempts on cases that are no simpler. An explainer call can take
seconds, so the cases tried are budgeted, and only those that a reader would prefer are tried.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from hypothesis.strategies import SearchStrategy

from faithprop import strategies
from faithprop.cases import Case
from faithprop.judging.outcome import MATERIAL
from faithprop.judging.property import Property
from faithprop.judging.trial import Trial
from faithprop.models import Generated
from faithprop.search.engine import Drawn, shrink
from faithprop.search.faults import FAULTS, Fault, Sighting, fault_on
from faithprop.search.findings import Finding, confirm, is_steady
from faithprop.search.triggers import rule_out

HAND_CHECKABLE = 2
"""The number of features that a reader can follow at a glance."""

_CANDIDATES = 300  # about a second of drawing
_CONFIRMATIONS = 8  # steps back along the way, in case the prover refutes the last
_LONGER_FORMULA = 12  # characters that a step may add, on its way to something simpler
_VAIN_LEAPS = 20  # failed attempts to drop several features at once


def complexity(case: Case) -> tuple[int, int]:
    """The number of features, and the length of the model's formula."""
    if not isinstance(case.model, Generated):
        return 0, 0
    return case.n_features, sum(map(len, case.model.describe(1, "x" * case.n_features)))


def simplest_first(cases: Iterable[Drawn]) -> list[Drawn]:
    """The next few hundred cases, in the order that a reader would prefer them."""
    return sorted(islice(cases, _CANDIDATES), key=lambda drawn: complexity(drawn.case))


@dataclass
class _Descent:
    """Decides which of Hypothesis's attempts are worth the explainer's time."""

    size: tuple[int, int]
    fails: Callable[[Case], bool]
    budget: int
    vain_leaps: int = 0

    def __call__(self, case: Case) -> bool:
        size, (features, length) = complexity(case), self.size
        # A bug that needs many features will not show with two, however often that is tried.
        leap = size[0] < features - 1
        if size > (features, length + _LONGER_FORMULA) or (leap and self.vain_leaps > _VAIN_LEAPS):
            return False
        self.budget -= 1
        if not self.fails(case):
            self.vain_leaps += leap
            return False
        self.size = size
        return True


@dataclass(frozen=True)
class Shrinker:
    strategy: SearchStrategy[Case]
    cases: Iterable[Drawn]
    """The strategy's stream, from its start."""
    budget: int
    """The cases that may be tried for each counterexample."""

    def finding(
        self, prop: Property, found: Finding, apart_from: Sequence[Sequence[str]] = ()
    ) -> Finding:
        """`apart_from` are the triggers of known faults, into which it must not slide."""
        start, tried = (found, 0) if apart_from else self._better_start(prop, found)
        if start.drawn is None:
            return start
        severity = start.outcome.severity
        least = MATERIAL if severity >= MATERIAL else severity / 2

        def fails(case: Case) -> bool:
            if apart_from and not rule_out(case, apart_from):
                return False
            try:
                trial = prop.prepared(start.trial.on(case))
                outcome = prop(trial)
                clear = outcome.status == "violated" and outcome.severity >= least
                return clear and (not start.steady or is_steady(prop, trial, outcome))
            except FAULTS:
                return False

        steps, finished = self._steps(start.drawn, fails, self.budget - tried)
        for case in list({case.key: case for case in reversed(steps)}.values())[:_CONFIRMATIONS]:
            _, smaller = confirm(prop, prop.prepared(start.trial.on(case)))
            if smaller and smaller.rank[:2] >= start.rank[:2]:
                return replace(smaller, cut_short=not finished)
        return replace(start, cut_short=True)

    def fault(self, sighting: Sighting, base: Trial) -> Fault:
        """The same exception, on the simplest case found."""
        fault, prop, drawn = sighting.fault, sighting.prop, sighting.drawn
        if drawn is None:
            return fault
        faults = {drawn.case.key: fault}

        def fails(case: Case) -> bool:
            if (again := fault_on(prop, base.on(case))) and again.kind == fault.kind:
                faults[case.key] = again
            return case.key in faults

        steps, _ = self._steps(drawn, fails, self.budget)
        return faults.get(steps[-1].key, fault)

    def _steps(
        self, start: Drawn, fails: Callable[[Case], bool], budget: int
    ) -> tuple[list[Case], bool]:
        descent = _Descent(complexity(start.case), fails, budget)
        # Each of Hypothesis's attempts would cost a fit, and most of them are no simpler.
        if start.case.recipe:
            return strategies.reduced(start.case, descent, lambda: descent.budget > 0)
        return shrink(self.strategy, start, descent, lambda: descent.budget > 0)

    def _better_start(self, prop: Property, best: Finding) -> tuple[Finding, int]:
        """Trying the simplest cases first often beats shrinking a large one, or a faint one."""
        features, tried = complexity(best.trial.case)[0], 0
        if best.drawn is None or (best.material and features <= HAND_CHECKABLE):
            return best, tried
        for drawn in self._simplest_first[: self.budget // 3]:
            if best.material and complexity(drawn.case)[0] >= features:
                break
            tried += 1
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
        return best, tried

    @cached_property
    def _simplest_first(self) -> list[Drawn]:
        return simplest_first(self.cases)
