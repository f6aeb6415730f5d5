"""Exceptions as findings: each distinct one, with the simplest case that it was met on."""

import traceback
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from faithprop.cases import Case
from faithprop.errors import ExplainerError, FaithpropError, ModelError
from faithprop.judging.property import Property
from faithprop.judging.trial import Trial
from faithprop.properties.basic import FINITE
from faithprop.search.engine import Drawn

FAULTS = (ExplainerError, ModelError)

_END_FRAMES = 4  # shown from each end of a traceback: the user's call, and where it went wrong


@dataclass(frozen=True)
class Fault:
    """A case on which the explainer or the model raised."""

    case: Case
    message: str
    prop: Property = FINITE
    """Judging this on the case raises again."""
    kind: object = None
    """Equal where the same call ends in the same exception at the same line."""
    traceback: str = ""

    @classmethod
    def of(cls, error: FaithpropError, prop: Property, trial: Trial) -> Self:
        cause = error.__cause__
        # The first frame is the harness's, which caught it.
        frames = traceback.extract_tb(cause.__traceback__)[1:] if cause else []
        ends = [(frame.filename, frame.lineno) for frame in frames[:1] + frames[-1:]]
        kind = (type(cause), *ends) if cause else str(error).translate(_WITHOUT_DIGITS)
        # A property may have asked about a changed case, and the reader needs the one that ran.
        asked = trial.explainer.raised_on.get(error) if trial.case.origin is None else None
        return cls(asked or trial.case, str(error), FINITE if asked else prop, kind, _told(frames))


_WITHOUT_DIGITS = str.maketrans("", "", "0123456789")


def _told(frames: list[traceback.FrameSummary]) -> str:
    """Without the folders, which differ from machine to machine."""
    lines = [f"{Path(f.filename).name}:{f.lineno} in {f.name}: {f.line or '…'}" for f in frames]
    if len(lines) > 2 * _END_FRAMES + 1:
        lines[_END_FRAMES:-_END_FRAMES] = [f"… {len(lines) - 2 * _END_FRAMES} more frames"]
    return "\n".join(lines)


def fault_on(prop: Property, trial: Trial) -> Fault | None:
    """What judging the trial raises, if anything."""
    try:
        trial = prop.prepared(trial)
        prop(trial)
    except FAULTS as error:
        return Fault.of(error, prop, trial)
    return None


@dataclass(frozen=True)
class Sighting:
    fault: Fault
    prop: Property
    drawn: Drawn | None
    """Judging `prop` on this met the fault, and so shrinking starts from it."""


@dataclass
class Faults:
    by_kind: dict[object, Sighting] = field(default_factory=dict)
    cases: set[object] = field(default_factory=set)

    def add(self, fault: Fault, prop: Property, drawn: Drawn | None = None) -> None:
        known = self.by_kind.get(fault.kind)
        if drawn:
            self.cases.add(drawn.case.key)
        if not known or (drawn and fault.case.n_features < known.fault.case.n_features):
            self.by_kind[fault.kind] = Sighting(fault, prop, drawn)
