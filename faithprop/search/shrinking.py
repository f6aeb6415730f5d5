"""Making a counterexample small without making it less convincing.

Left alone, a shrinker slides to the edge of failure, where a wrong sign is only sampling noise,
and it spends most of its attempts on cases that are no simpler. An explainer call can take
seconds, so the cases tried are budgeted, and only those that a reader would prefer are tried.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

from faithprop import strategies
from faithprop.cases import Case
from faithprop.judging.outcome import FAINT, MATERIAL
from faithprop.judging.property import Property
from faithprop.judging.trial import Trial
from faithprop.models import Generated
from faithprop.search.engine import Drawn, shrink, stream
from faithprop.search.faults import FAULTS, Fault, Sighting, fault_on
from faithprop.search.findings import Finding, confirm, is_steady
from faithprop.search.source import Source
from faithprop.search.triggers import rule_out

HAND_CHECKABLE = 2
"""The number of features that a reader can follow at a glance."""

_CANDIDATES = 300  # about a second of drawing
_NARROW_SHARES = {1: 0.2, 2: 0.3}
"""Of the budget, for cases of at most so many features. They cost a third as much to draw."""
_SHORT_FORMULA = 40  # characters, which few candidates undercut
_CONFIRMATIONS = 8  # steps back along the way, in case the prover refutes the last
_LONGER_FORMULA = 12  # characters that a step may add, on its way to something simpler
_CRASH_COST = 8  # attempts, for one that may cost a new process
_VAIN_LEAPS = 20  # failed attempts to drop several features at once


def complexity(case: Case) -> tuple[int, int]:
    """The number of features, and the length of the model's formula."""
    if not isinstance(case.model, Generated):
        return 0, 0
    return case.n_features, sum(map(len, case.model.describe(1, "x" * case.n_features)))


def _is_plain(case: Case) -> bool:
    features, length = complexity(case)
    return features <= HAND_CHECKABLE and length <= _SHORT_FORMULA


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
    source: Source
    cases: Iterable[Drawn]
    """The strategy's stream, from its start."""
    budget: int
    """The cases that may be tried for each counterexample."""
    _narrow: dict[object, list[Drawn]] = field(default_factory=dict)

    def finding(
        self, prop: Property, found: Finding, apart_from: Sequence[Sequence[str]] = ()
    ) -> Finding:
        """`apart_from` are the triggers of known faults, into which it must not slide."""
        start, tried = (found, 0) if apart_from else self._better_start(prop, found)
        if start.drawn is None:
            return start
        severity = start.outcome.severity
        least = MATERIAL if severity >= MATERIAL else max(severity / 2, min(severity, FAINT))
        seen = {start.drawn.case.key: start.outcome}

        def fails(case: Case) -> bool:
            if apart_from and not rule_out(case, apart_from):
                return False
            try:
                trial = prop.prepared(start.trial.on(case))
                outcome = prop(trial)
                if outcome.status != "violated" or outcome.severity < least:
                    return False
                seen[case.key] = outcome
                return not start.steady or is_steady(prop, trial, outcome)
            except FAULTS:
                return False

        steps, finished = self._steps(prop, start.drawn, fails, self.budget - tried)
        for case in list({case.key: case for case in reversed(steps)}.values())[:_CONFIRMATIONS]:
            _, smaller = confirm(prop, prop.prepared(start.trial.on(case)), seen.get(case.key))
            if smaller and smaller.rank[:2] >= start.rank[:2]:
                return replace(smaller, cut_short=not finished)
        return replace(start, cut_short=True)

    def fault(self, sighting: Sighting, base: Trial) -> Fault:
        """The same exception, on the simplest case found."""
        fault, prop, drawn = sighting
        faults = {drawn.case.key: fault}

        def fails(case: Case) -> bool:
            if (again := fault_on(prop, base.on(case))) and again.kind == fault.kind:
                faults[case.key] = again
            return case.key in faults

        budget = self.budget // _CRASH_COST if fault.crash else self.budget
        steps, _ = self._steps(prop, drawn, fails, budget)
        return faults.get(steps[-1].key, fault)

    def _steps(
        self, prop: Property, start: Drawn, fails: Callable[[Case], bool], budget: int
    ) -> tuple[list[Case], bool]:
        descent = _Descent(complexity(start.case), fails, budget)
        # Each of Hypothesis's attempts would cost a fit, and most of them are no simpler.
        if start.case.recipe:
            return strategies.reduced(start.case, descent, lambda: descent.budget > 0)
        spare = min(descent.size[0], budget // 4)
        steps, finished = shrink(start, descent, lambda: descent.budget > spare)
        # Deleting a feature's choices also changes the others' weights, which can mend the case.
        for feature in reversed(range(complexity(steps[-1])[0])):
            width = steps[-1].n_features
            if descent.budget > 0 and width > HAND_CHECKABLE and self._draws_fewer(prop, width):
                kept = [each for each in range(width) if each != feature]
                narrower = strategies.of_features(steps[-1], kept)
                if narrower is not steps[-1] and descent(narrower):
                    steps.append(narrower)
        return steps, finished

    def _draws_fewer(self, prop: Property, features: int) -> bool:
        """A strategy that keeps to some width may have its reasons."""
        of_any_width = self.source.narrowed(prop, features) is not None
        return of_any_width or self._simplest_first[0].case.n_features < features

    def _better_start(self, prop: Property, best: Finding) -> tuple[Finding, int]:
        """Trying the simplest cases first often beats shrinking a large one, or a faint one."""
        tried = 0
        if best.drawn is None or (best.material and _is_plain(best.drawn.case)):
            return best, tried
        for drawn in self._candidates(prop, best.drawn.case):
            assert best.drawn
            size, so_far = complexity(drawn.case), complexity(best.drawn.case)
            if best.material and size >= so_far:
                continue
            tried += 1
            # Short of a material violation, fewer features are worth all but a faint one.
            narrower = size[0] < so_far[0] and not best.material
            least = (*best.rank[:2], min(best.rank[2], FAINT if narrower else MATERIAL))
            with suppress(*FAULTS):
                trial = prop.prepared(best.trial.on(drawn.case))
                outcome = prop(trial)
                if outcome.status != "violated" or outcome.severity < least[2] * best.steady:
                    continue
                _, finding = confirm(prop, trial, outcome)
                if finding and finding.rank >= least:
                    best = replace(finding, drawn=drawn)
                    if best.material:
                        break
        return best, tried

    def _candidates(self, prop: Property, like: Case) -> list[Drawn]:
        """Narrow cases with the shortest formulas first, where the strategy can be asked for them.

        A short formula in two features shrinks to a plainer case than a network in one.
        """
        if self.budget < 3:
            return []  # Its share is no case, and finding the simplest would draw hundreds.
        if prop.cases not in self._narrow:
            drawn = self._narrow[prop.cases] = list[Drawn]()
            for features, share in _NARROW_SHARES.items() if like.generated else ():
                if (strategy := self.source.narrowed(prop, features)) is not None:
                    drawn += islice(stream(strategy, self.source.seed), int(share * self.budget))
            drawn.sort(key=lambda each: complexity(each.case)[::-1])
        return self._narrow[prop.cases] or self._simplest_first[: self.budget // 3]

    @cached_property
    def _simplest_first(self) -> list[Drawn]:
        return simplest_first(self.cases)
