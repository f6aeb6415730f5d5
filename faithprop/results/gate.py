"""What a gate saw on each case, and what changed since the baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.results.report import Overview, Record, Run
from faithprop.results.result import Result

Direction = Literal["worse", "better", "same", "stale"]
"""`stale` is a line that the baseline no longer gives a measure for."""
State = Literal["held", "violated", "unsteady", "open"]
"""`violated` is material and under every seed, `unsteady` less than that, `open` is no verdict."""
NO_VERDICT = "no verdict"
"""The summary of a property that applies neither to the baseline's cases nor to today's."""


@dataclass(frozen=True)
class Observation:
    case: Case
    states: dict[str, State]
    scores: Floats | None
    """Of shape `(SEEDS, k)`, or None if the explainer gave none."""


@dataclass(frozen=True)
class Change:
    name: str
    """A property, a measure such as `noise`, or a part of the claim such as `output`."""
    direction: Direction
    summary: str
    example: Result | None = None


@dataclass(frozen=True, repr=False)
class GateRecord(Record):
    changes: Mapping[str, Sequence[Change]]
    """By explainer."""
    notes: tuple[str, ...] = ()
    """Which of the model, the rows and the background changed."""
    update: Literal["recorded", "refused"] | None = None
    overviews: Mapping[str, Overview] = field(default_factory=dict)
    """Of the explainers that could be compared."""
    run: Run | None = None

    def count(self, direction: Direction) -> int:
        return sum(c.direction == direction for each in self.changes.values() for c in each)

    @property
    def exit_code(self) -> int:
        if self.update == "recorded":
            return 0
        return 1 if self.count("worse") else 2 if self.count("stale") else 0

    @property
    def private(self) -> bool:
        overviews = map(self.overviews.get, self.changes)
        return any(each is None or each.private for each in overviews)

    def _as_dict(self) -> dict[str, Any]:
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
        about = super()._as_dict() | {"update": self.update, "notes": list(self.notes)}
        explainers = {name: overview.to_dict() for name, overview in self.overviews.items()}
        run = self.run and self.run._asdict()
        return about | {"explainers": explainers, "changes": changes, "run": run}
