"""Exceptions as findings: each distinct one, with the simplest case that it was met on."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

from faithprop.cases import Case
from faithprop.errors import ExplainerError, FaithpropError, ModelError
from faithprop.judging.answers import Trace
from faithprop.judging.isolation import Crash
from faithprop.judging.property import Property
from faithprop.judging.trial import Trial
from faithprop.properties.basic import FINITE
from faithprop.search.engine import Drawn

FAULTS = (ExplainerError, ModelError)


@dataclass(frozen=True)
class Fault:
    """A case on which the explainer or the model raised, or the explainer crashed."""

    case: Case
    message: str
    prop: Property = FINITE
    """Judging this on the case raises again."""
    kind: object = None
    traceback: str = ""
    crash: bool = False
    """If so, each further sight of it costs a new process, or the whole time limit."""

    @classmethod
    def of(cls, error: FaithpropError, prop: Property, trial: Trial) -> Self:
        # A property may have asked about a changed case, and the reader needs the one that ran.
        asked = error.case if trial.case.origin is None else None
        case, prop = (asked, FINITE) if asked else (trial.case, prop)
        return cls(case, str(error), prop, *Trace.of(error), isinstance(error, Crash))


def fault_on(prop: Property, trial: Trial) -> Fault | None:
    """What judging the trial raises, if anything."""
    try:
        trial = prop.prepared(trial)
        prop(trial)
    except FAULTS as error:
        return Fault.of(error, prop, trial)
    return None


class Sighting(NamedTuple):
    fault: Fault
    prop: Property
    drawn: Drawn
    """Judging `prop` on this met the fault, and so shrinking starts from it."""


@dataclass
class Faults:
    by_kind: dict[object, Sighting] = field(default_factory=dict)
    cases: set[object] = field(default_factory=set)

    def add(self, fault: Fault, prop: Property, drawn: Drawn) -> None:
        self.cases.add(drawn.case.key)
        known = self.by_kind.get(fault.kind)
        if not known or fault.case.n_features < known.fault.case.n_features:
            self.by_kind[fault.kind] = Sighting(fault, prop, drawn)
