"""What the two ways to compare with a baseline share: the lines' order, and their examples."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from faithprop.diagnosis import FRESH_CASES
from faithprop.judging.property import Property
from faithprop.judging.trial import Trial
from faithprop.properties.basic import FINITE
from faithprop.results.gate import NO_VERDICT, Change, State
from faithprop.results.result import Result
from faithprop.runs.evaluator import Evaluator
from faithprop.runs.gate.snapshot import Snapshot, state_of
from faithprop.search.shrinking import complexity
from faithprop.search.tally import Tally

_CONFIRMING_SEEDS = 8  # A sign that is only noise is wrong so often once in 256 times.


@dataclass(frozen=True)
class Comparer(ABC):
    evaluator: Evaluator
    now: Snapshot
    search: Callable[[Sequence[Property]], Sequence[Result]]
    """Finds shrunk counterexamples to properties."""

    @abstractmethod
    def was(self, prop: Property) -> Counter[State]: ...

    @abstractmethod
    def coverage(self) -> list[Change]: ...

    @abstractmethod
    def of_property(self, prop: Property) -> Change: ...

    @abstractmethod
    def of_scores(self) -> list[Change]: ...

    def changes(self, props: Sequence[Property]) -> list[Change]:
        changes = {prop.name: self.of_property(prop) for prop in props}
        # Any counterexample shows the regression of a property that held, so it can be shrunk.
        lost = [p for p in props if changes[p.name].example and not violations(self.was(p))]
        for result in self.search(lost) if lost else ():
            if result.verdict == "violated" and result.property in changes:
                changes[result.property] = replace(changes[result.property], example=result)
        malformed = [
            Change("finite", "worse", "malformed scores", self.result(tally))
            for tally in self.evaluator.reportable([Tally(FINITE, malformed=self.now.malformed)])
            if tally.best and tally.prop.name not in changes
        ]
        # Beside a counterexample, a case that merely got worse adds nothing.
        scores = [replace(each, example=None) if lost else each for each in self.of_scores()]
        found = [*self.coverage(), *malformed, *changes.values(), *scores]
        if any(each.direction == "worse" and each.name in ("coverage", "size") for each in found):
            # Scores that say less are wrong less often and vary less, which is no gain.
            return [replace(c, direction="same") if c.direction == "better" else c for c in found]
        return found

    def violating(self, prop: Property) -> list[int]:
        """The positions of the cases that violate it now, the simplest first."""
        seen = self.now.observations
        broken = [i for i, each in enumerate(seen) if each.states.get(prop.name) == "violated"]
        return sorted(broken, key=lambda i: complexity(seen[i].case))

    def confirmed(self, prop: Property) -> Result | None:
        """The simplest violation that is no accident of the seed."""
        for trial in (prop.prepared(self.now.trials[i]) for i in self.violating(prop)):
            if state_of(prop, trial, _CONFIRMING_SEEDS) == "violated":
                return self.violation(prop, trial)
        return None

    def violation(self, prop: Property, trial: Trial) -> Result | None:
        tally = Tally(prop)
        tally.judge(trial)
        return self.result(tally) if tally.best else None

    def result(self, tally: Tally) -> Result:
        return self.evaluator.result(tally, self.now.trials[:FRESH_CASES])


def violations(states: Counter[State]) -> int:
    return states["violated"] + states["unsteady"]


def decided(states: Counter[State]) -> int:
    return states.total() - states["open"]


def progression(was: Counter[State], now: Counter[State]) -> str:
    return " → ".join(dict.fromkeys([_described(was), _described(now)]))


def _described(states: Counter[State]) -> str:
    if not (judged := decided(states)):
        return NO_VERDICT
    if states["violated"]:
        return f"violated in {violations(states)} of {judged}"
    if states["unsteady"]:
        return f"violated in {states['unsteady']} of {judged}, but faintly or by chance of the seed"
    return f"held in {judged}"
