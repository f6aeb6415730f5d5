"""What one property says about one case."""

from dataclasses import dataclass
from typing import Literal, Self

from faithprop.cases import Case

Status = Literal["held", "violated", "undecided", "skipped"]
STATUSES: tuple[Status, ...] = ("held", "violated", "undecided", "skipped")

MATERIAL = 0.1
"""The severity that the search looks for first, and keeps while shrinking."""
FAINT = 0.01
"""Below this severity, a counterexample is reported as faint."""


@dataclass(frozen=True)
class Outcome:
    status: Status
    reason: str = ""
    """What is wrong, or why the case was skipped or could not be decided."""
    features: tuple[int, ...] = ()
    """The features at fault, the clearest first."""
    severity: float = 0.0
    """The size of the violation, as a share of the largest score or slope."""
    evidence: Literal["measured", "proved"] = "measured"
    unproved: str = ""
    """Why the prover could not confirm or settle this, if it was asked."""
    malformed: Case | None = None
    """The case whose scores were not finite numbers, if this was skipped for that."""

    @classmethod
    def held(cls) -> Self:
        return cls("held")

    @classmethod
    def violated(cls, reason: str, *features: int, severity: float = 1.0) -> Self:
        return cls("violated", reason, tuple(map(int, features)), float(severity))

    @classmethod
    def undecided(cls, reason: str) -> Self:
        return cls("undecided", reason)

    @classmethod
    def skipped(cls, reason: str) -> Self:
        return cls("skipped", reason)

    def __bool__(self) -> bool:
        raise TypeError("an Outcome has four states; compare its .status instead")


@dataclass(frozen=True)
class Cause:
    """The likely bug behind a violation."""

    name: str
    advice: str
