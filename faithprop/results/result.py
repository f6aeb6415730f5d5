"""One property's verdict on one explainer."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

from faithprop.arrays import Ints
from faithprop.judging.outcome import STATUSES, Status
from faithprop.judging.property import Property
from faithprop.results.counterexample import Counterexample

Verdict = Status | Literal["error"]


def _count(status: Status) -> Any:
    return property(lambda result: result.counts[status])


@dataclass(frozen=True, eq=False)
class Result:
    """The counts are cases, or in an audit, rows."""

    explainer: str
    prop: Property
    counts: Counter[Status]
    reason: str = ""
    """What went wrong, or the commonest reason why cases were skipped or undecided."""
    failed: bool = False
    counterexample: Counterexample | None = None
    rows: Ints | None = None
    """In an audit, the positions of the violating rows."""
    by_feature: dict[str, float] = field(default_factory=dict)
    """In an audit, the share of rows violated at each feature."""
    allowed_share: float = 0.0
    further: tuple[Counterexample, ...] = ()
    """Of other faults: other exceptions, or in a long run, violations with other triggers."""
    unsettled: bool = False
    """Whether some scores miss a claim that was only a guess. They neither fail nor pass."""

    held, violated = _count("held"), _count("violated")
    undecided, skipped = _count("undecided"), _count("skipped")

    @property
    def share(self) -> float:
        """The share of the applicable cases that were violated."""
        return self.counts["violated"] / int(max(self.held + self.violated + self.undecided, 1))

    @property
    def verdict(self) -> Verdict:
        if self.failed:
            return "error"
        if self.violated:
            return "violated"
        if self.undecided > self.held or self.unsettled:
            return "undecided"
        return "held" if self.held else "skipped"

    @property
    def tolerated(self) -> bool:
        """Whether the violations are few enough for `max_violations`, and rest on enough rows."""
        decided = self.undecided <= self.held + self.violated
        return bool(self.verdict == "violated" and self.share <= self.allowed_share and decided)

    def to_dict(self) -> dict[str, Any]:
        audited: dict[str, Any] = {}
        if self.rows is not None:
            audited = {
                "rows": self.rows.tolist(),
                "share": self.share,
                "by_feature": self.by_feature,
            }
        return {
            "explainer": self.explainer,
            "property": self.prop.name,
            "meaning": self.prop.meaning or None,
            "verdict": self.verdict,
            **{status: self.counts[status] for status in STATUSES},
            "reason": self.reason or None,
            "counterexample": self.counterexample.to_dict() if self.counterexample else None,
            "further": [example.to_dict() for example in self.further],
            **audited,
        }

    # Last, because from here on the name no longer means the decorator.
    @property
    def property(self) -> str:
        return self.prop.name
