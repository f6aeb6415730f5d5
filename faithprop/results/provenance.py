"""What a report is evidence of, and where it came from."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Input:
    """The model, the data, the background or the scores. It holds none of their values."""

    description: str
    digest: str | None = None
    """After the name of its algorithm, as in `sha256:…`."""


@dataclass(frozen=True)
class Subject:
    """What one explainer's verdicts are about. The same inputs and seed give the same subject."""

    claim: str
    """What the scores were taken for, as in `slopes of P(class 1)`."""
    inferred: bool
    """Whether any of that was left unsaid, and read from the scores."""
    inputs: Mapping[str, Input]
    include_data: bool = False
    """Whether written reports may hold values of the user's rows."""


@dataclass(frozen=True)
class Run:
    """All that may differ between two runs that find the same."""

    date: str
    command: str
    versions: Mapping[str, str]

    def followed_by(self, other: "Run") -> "Run":
        commands = dict.fromkeys([*self.command.split("\n"), *other.command.split("\n")])
        return Run(self.date, "\n".join(commands), {**self.versions, **other.versions})
