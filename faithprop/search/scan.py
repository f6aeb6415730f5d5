"""Judging a stream of cases, with one explainer call for all the properties that share a case."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from faithprop.cases import Case
from faithprop.errors import Unsupported
from faithprop.properties import Outcome, Property, Trial
from faithprop.properties.outcome import Status
from faithprop.search.engine import Drawn
from faithprop.search.findings import FAULTS, Fault, Finding, confirm
from faithprop.subject import MalformedScores

_REPLACEMENTS = 10
"""Unsupported cases are replaced, up to this many for each example."""
_FEWEST_EXAMPLES = 12
"""Judged even if everything is violated at once, so that the other verdicts rest on something."""


@dataclass
class Tally:
    """What one property has seen so far."""

    prop: Property
    counts: Counter[Status] = field(default_factory=Counter)
    reasons: Counter[tuple[Status, str]] = field(default_factory=Counter)
    best: Finding | None = None
    violating: list[Trial] = field(default_factory=list)
    fault: Fault | None = None

    def count(self, outcome: Outcome) -> None:
        self.counts[outcome.status] += 1
        if outcome.status in ("skipped", "undecided"):
            unproved = f", and {outcome.unproved}" if outcome.unproved else ""
            self.reasons[outcome.status, outcome.reason + unproved] += 1

    def judge(self, trial: Trial, drawn: Drawn | None = None) -> None:
        outcome = self.prop(trial)
        if outcome.status == "violated" and self._could_improve(outcome):
            outcome, finding = confirm(self.prop, trial)
            if finding and (self.best is None or finding.rank > self.best.rank):
                self.best = replace(finding, drawn=drawn)
        if outcome.status == "violated":
            self.violating.append(trial)
        self.count(outcome)

    def _could_improve(self, outcome: Outcome) -> bool:
        return self.best is None or (True, True, outcome.severity) > self.best.rank

    @property
    def settled(self) -> bool:
        return self.best is not None and self.best.material


def scan(
    tallies: Sequence[Tally],
    cases: Iterable[Drawn],
    trial_on: Callable[[Case], Trial],
    examples: int,
    advance: Callable[[], None],
) -> list[Trial]:
    """Fill in the tallies, and return the trials that gave well-formed scores."""
    decisive = [tally for tally in tallies if tally.prop.faithfulness] or tallies
    explained: list[Trial] = []
    supported = unsupported = 0
    for drawn in cases:
        active = [tally for tally in tallies if not tally.settled]
        trial = trial_on(drawn.case)
        try:
            trial.subject.explain(trial.case)
            explained.append(trial)
        except Unsupported as reason:
            for tally in active:
                tally.count(Outcome.skipped(str(reason) or "the explainer does not support it"))
            unsupported += 1
            if unsupported >= max(_REPLACEMENTS * examples, 200):
                break
            continue
        except (MalformedScores, *FAULTS):
            pass  # Each property meets it again, and knows what to make of it.
        for tally in active:
            if supported % tally.prop.every == 0 and not _judged(tally, trial, drawn):
                return explained
        supported += 1
        advance()
        settled = supported >= _FEWEST_EXAMPLES and all(tally.settled for tally in decisive)
        if settled or supported >= examples:
            break
    return explained


def _judged(tally: Tally, trial: Trial, drawn: Drawn) -> bool:
    try:
        trial = tally.prop.prepared(trial)
        tally.judge(trial, drawn)
    except FAULTS as error:
        tally.fault = Fault(trial.case, str(error), drawn)
    return tally.fault is None
