"""What a gate saw on each case, and what changed since the baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.results.report import FORMAT, Record, Result

Direction = Literal["worse", "better", "same"]
State = Literal["held", "violated", "unsteady", "open"]
"""`violated` is material and under every seed, `unsteady` less than that, `open` is no verdict."""


@dataclass(frozen=True)
class Observation:
    case: Case
    states: dict[str, State]
    scores: Floats | None
    """Of shape `(SEEDS, k)`, or None if the explainer gave none."""


@dataclass(frozen=True)
class Change:
    name: str
    """A property, or `coverage`, `error`, `size`, `angle` or `noise`."""
    direction: Direction
    summary: str
    example: Result | None = None


@dataclass(frozen=True, repr=False)
class GateRecord(Record):
    changes: Mapping[str, Sequence[Change]]
    """By explainer."""

    def count(self, direction: Direction) -> int:
        return sum(c.direction == direction for each in self.changes.values() for c in each)

    @property
    def exit_code(self) -> int:
        return int(self.count("worse") > 0)

    def to_dict(self) -> dict[str, Any]:
        changes = [
            {
                "explainer": explainer,
                "name": change.name,
                "direction": change.direction,
                "summary": change.summary,
                "counterexample": change.example and change.example.to_dict()["counterexample"],
            }
            for explainer, each in self.changes.items()
            for change in each
        ]
        return {"format": FORMAT, "ok": self.ok, "changes": changes}
