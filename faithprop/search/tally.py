"""What one property has seen so far."""

from collections import Counter
from dataclasses import dataclass, field, replace

from faithprop.cases import Case
from faithprop.judging.outcome import MATERIAL, Outcome, Status
from faithprop.judging.property import Property
from faithprop.judging.trial import Trial
from faithprop.search.engine import Drawn
from faithprop.search.faults import FAULTS, Fault
from faithprop.search.findings import Finding, confirm


@dataclass(eq=False)
class Tally:
    prop: Property
    counts: Counter[Status] = field(default_factory=Counter)
    reasons: Counter[tuple[Status, str]] = field(default_factory=Counter)
    best: Finding | None = None
    """The most convincing violation that was confirmed."""
    violating: list[Trial] = field(default_factory=list)
    clear: list[Drawn] = field(default_factory=list)
    """The draws whose violation is material, though not confirmed."""
    fault: Fault | None = None
    malformed: Case | None = None
    """The first case that was skipped because its scores were not finite numbers."""

    def count(self, outcome: Outcome) -> None:
        self.counts[outcome.status] += 1
        self.malformed = self.malformed or outcome.malformed
        if outcome.status in ("skipped", "undecided"):
            unproved = f", and {outcome.unproved}" if outcome.unproved else ""
            self.reasons[outcome.status, outcome.reason + unproved] += 1

    def judge(self, trial: Trial, drawn: Drawn | None = None) -> Outcome | None:
        """Build the premise in, judge, confirm and count. None if the explainer or model raised."""
        try:
            trial = self.prop.prepared(trial)
            outcome = self.prop(trial)
            if outcome.status == "violated" and self._could_improve(outcome):
                outcome, finding = confirm(self.prop, trial, outcome)
                if finding and (self.best is None or finding.rank > self.best.rank):
                    self.best = replace(finding, drawn=drawn)
        except FAULTS as error:
            self.fault = Fault.of(error, self.prop, trial)
            return None
        if outcome.status == "violated":
            self.violating.append(trial)
            self.clear += [drawn] if drawn and outcome.severity >= MATERIAL else []
        self.count(outcome)
        return outcome

    def excuse(self, reason: str) -> None:
        """Leave open what was counted as violated."""
        excused = self.counts.pop("violated", 0)
        self.counts["undecided"] += excused
        self.reasons["undecided", reason] += excused
        self.best = None

    def _could_improve(self, outcome: Outcome) -> bool:
        return self.best is None or (True, True, outcome.severity) > self.best.rank

    @property
    def settled(self) -> bool:
        return self.best is not None and self.best.material

    @property
    def decided(self) -> int:
        return self.counts["held"] + self.counts["violated"]

    @property
    def reason(self) -> str:
        """The commonest reason for no verdict. Undecided cases, which can change one, go first."""
        reasons = +self.reasons
        ranked = sorted(reasons, key=lambda key: (key[0] != "undecided", -reasons[key], key[1]))
        return ranked[0][1] if ranked else "" if self.counts.total() else "its source gave no case"
