"""How convincing a violation is, and shrinking one without making it less so.

Left alone, a shrinker slides to the edge of failure, where a wrong sign is only sampling noise.
"""

from dataclasses import dataclass, replace

from hypothesis.strategies import SearchStrategy

from faithprop.cases import Case
from faithprop.errors import ExplainerError, ModelError
from faithprop.properties import Outcome, Property, Trial
from faithprop.properties.deciding import INCONCLUSIVE
from faithprop.properties.outcome import MATERIAL
from faithprop.search.engine import Drawn, shrink

_OTHER_SEEDS = 2
_CONFIRMATIONS = 8

FAULTS = (ExplainerError, ModelError)


@dataclass(frozen=True)
class Finding:
    """A confirmed violation."""

    trial: Trial
    outcome: Outcome
    steady: bool
    """Whether other explainer seeds give the same violation."""
    drawn: Drawn | None = None
    """Where a search drew it from, if it can be shrunk."""
    cut_short: bool = False

    @property
    def rank(self) -> tuple[bool, bool, float]:
        provable = self.outcome.unproved != INCONCLUSIVE
        return provable, self.steady, min(self.outcome.severity, MATERIAL)

    @property
    def material(self) -> bool:
        return self.rank == (True, True, MATERIAL)


def confirm(prop: Property, trial: Trial) -> tuple[Outcome, Finding | None]:
    """Judge thoroughly. A violation that the prover or further seeds refute is no violation."""
    outcome = prop(trial.confirming())
    if outcome.status != "violated":
        return outcome, None
    return outcome, Finding(trial, outcome, is_steady(prop, trial, outcome))


def is_steady(prop: Property, trial: Trial, outcome: Outcome) -> bool:
    if prop.across_seeds:
        return True
    for attempt in range(1, _OTHER_SEEDS + 1):
        again = prop(trial.reseeded(attempt))
        same_feature = set(outcome.features[:1]) <= set(again.features)
        if again.status != "violated" or not same_feature or again.severity < outcome.severity / 2:
            return False
    return True


def shrunk(prop: Property, finding: Finding, strategy: SearchStrategy[Case], budget: int) -> Finding:
    """The simplest case found, within `budget` explainer calls, that convinces as much."""
    if finding.drawn is None:
        return finding
    base, severity = finding.trial, finding.outcome.severity
    least = MATERIAL if severity >= MATERIAL else severity / 2

    def fails(case: Case) -> bool:
        trial = prop.prepared(base.on(case))
        try:
            outcome = prop(trial)
            clear = outcome.status == "violated" and outcome.severity >= least
            return clear and (not finding.steady or is_steady(prop, trial, outcome))
        except FAULTS:
            return False

    limit = base.subject.calls + budget
    steps, finished = shrink(strategy, finding.drawn, fails, lambda: base.subject.calls < limit)
    for case in list({case.key: case for case in reversed(steps)}.values())[:_CONFIRMATIONS]:
        _, smaller = confirm(prop, prop.prepared(base.on(case)))
        if smaller and smaller.rank[:2] >= finding.rank[:2]:
            return replace(smaller, cut_short=not finished)
    return replace(finding, cut_short=True)


@dataclass(frozen=True)
class Fault:
    """A case on which the explainer or the model raised."""

    case: Case
    message: str
    drawn: Drawn | None = None


def shrunk_fault(
    fault: Fault, prop: Property, base: Trial, strategy: SearchStrategy[Case], budget: int
) -> Fault:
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

    limit = base.subject.calls + budget
    steps, _ = shrink(strategy, fault.drawn, fails, lambda: base.subject.calls < limit)
    return faults.get(steps[-1].key, fault)
