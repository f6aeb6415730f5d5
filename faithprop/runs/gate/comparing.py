"""What got worse and what got better between two sets of observations on the same cases."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from faithprop.arrays import Floats
from faithprop.diagnosis import FRESH_CASES
from faithprop.judging.outcome import Outcome
from faithprop.judging.property import Property
from faithprop.judging.trial import Trial
from faithprop.results.gate import Change, Observation, State
from faithprop.results.report import Result
from faithprop.runs.examiner import Examiner
from faithprop.runs.gate import statistics
from faithprop.runs.gate.snapshot import state_of
from faithprop.runs.gate.yardstick import Measures, Yardstick
from faithprop.search.findings import Finding
from faithprop.search.shrinking import complexity
from faithprop.search.tally import Tally

_CONFIRMING_SEEDS = 8  # A sign that is only noise is wrong so often once in 256 times.


@dataclass(frozen=True)
class Comparer:
    examiner: Examiner
    trials: Sequence[Trial]
    before: Sequence[Observation]
    after: Sequence[Observation]
    search: Callable[[Sequence[Property]], Sequence[Result]]
    """Finds shrunk counterexamples to properties."""

    def changes(self, props: Sequence[Property]) -> list[Change]:
        changes = {prop.name: self.of_property(prop) for prop in props}
        # Any counterexample shows the regression of a property that held, so it can be shrunk.
        lost = [
            p
            for p in props
            if changes[p.name].example and not _violations(self._states(p, self.before))
        ]
        for result in self.search(lost) if lost else ():
            if result.verdict == "violated":
                changes[result.property] = replace(changes[result.property], example=result)
        found = [*self.coverage(), *changes.values(), *self.of_scores()]
        if any(each.direction == "worse" and each.name in ("coverage", "size") for each in found):
            # Scores that say less are wrong less often and vary less, which is no gain.
            return [replace(c, direction="same") if c.direction == "better" else c for c in found]
        return found

    @staticmethod
    def _states(prop: Property, run: Sequence[Observation]) -> Counter[State]:
        return Counter(each.states[prop.name] for each in run if prop.name in each.states)

    def coverage(self) -> list[Change]:
        lost = sum(now.scores is None for now in self.after)
        summary = f"no valid scores on {lost} of the baseline's {len(self.after)} cases"
        malformed = [
            Change("finite", "worse", "malformed scores", self._result(tally))
            for tally in self.examiner.reportable([])
            if not any(tally.prop.name in each.states for each in self.before)
        ]
        return [Change("coverage", "worse", summary)] * bool(lost) + malformed

    def of_property(self, prop: Property) -> Change:
        judged = [i for i, each in enumerate(self.after) if prop.name in each.states]
        before, after = (
            [run[i].states[prop.name] for i in judged] for run in (self.before, self.after)
        )
        was, now = Counter(before), Counter(after)
        broken = [
            i for i, old, new in zip(judged, before, after, strict=True) if old != new == "violated"
        ]
        broken.sort(key=lambda i: complexity(self.trials[i].case))
        summary = " → ".join(dict.fromkeys([_described(was), _described(now)]))
        if not _violations(was):
            for trial in (prop.prepared(self.trials[i]) for i in broken):
                if state_of(prop, trial, _CONFIRMING_SEEDS) == "violated":
                    return Change(prop.name, "worse", summary, self._violation(prop, trial))
        opened = np.equal(after, "open") * 1 - np.equal(before, "open") if judged else np.zeros(0)
        halved = now.total() - now["open"] < (was.total() - was["open"]) / 2
        if halved or statistics.by_signs(opened) == "worse":
            return Change(prop.name, "worse", f"{summary}; fewer cases can be judged")
        if not _violations(was):
            return Change(prop.name, "same", summary)
        if not _violations(now) and was["violated"]:
            return Change(prop.name, "better", summary)
        flips = {("held", "violated"): 1, ("violated", "held"): -1}
        shifts = np.array([flips.get(pair, 0) for pair in zip(before, after, strict=True)])
        direction = statistics.by_signs(shifts)
        if direction != "worse":
            return Change(prop.name, direction, summary)
        simplest = next(i for i in broken if shifts[judged.index(i)] > 0)
        return Change(prop.name, direction, summary, self._violation(prop, self.trials[simplest]))

    def _violation(self, prop: Property, trial: Trial) -> Result | None:
        tally = Tally(prop)
        tally.judge(trial)
        return self._result(tally) if tally.best else None

    def _result(self, tally: Tally) -> Result:
        return self.examiner.result(tally, self.trials[:FRESH_CASES])

    @cached_property
    def _measures(self) -> dict[int, tuple[Measures, Measures]]:
        """Before and after, for each case that both runs scored."""
        measures = {}
        for index, trial in enumerate(self.trials):
            old, new = map(Yardstick(trial), (self.before[index].scores, self.after[index].scores))
            if old and new:
                measures[index] = old, new
        return measures

    def of_scores(self) -> list[Change]:
        if not self._measures:
            return []
        old, new = (Measures(*run.T) for run in np.swapaxes([*self._measures.values()], 0, 1))
        blur = statistics.blur(np.maximum(old.noise, new.noise), old.floor)
        lines = [
            ("error", "{:.2%}", statistics.error_shifts(old.error, new.error, blur)),
            ("size", "{:.2%}", statistics.size_shifts(old.size, new.size, old.true_size, blur)),
            ("angle", "{:.1f}°", statistics.angle_shifts(old, new, blur)),
            ("noise", "{:.2%}", statistics.noise_shifts(old.noise, new.noise, old.floor)),
        ]
        return [
            self._change(name, style, getattr(old, name), getattr(new, name), shifts)
            for name, style, shifts in lines
            if np.isfinite(getattr(new, name)).any()
        ]

    def _change(self, name: str, style: str, old: Floats, new: Floats, shifts: Floats) -> Change:
        direction = (statistics.by_signed_ranks if name == "noise" else statistics.by_signs)(shifts)
        summary = "median " + " → ".join(style.format(np.nanmedian(run)) for run in (old, new))
        if direction != "same":
            summary += f"; worse in {(shifts > 0).sum()} cases, better in {(shifts < 0).sum()}"
        if direction != "worse":
            return Change(name, direction, summary)
        typical = np.median(shifts[shifts > 0])
        clear = [
            index for index, shift in zip(self._measures, shifts, strict=True) if shift >= typical
        ]
        simplest = min(clear, key=lambda index: complexity(self.trials[index].case))
        return Change(name, direction, summary, self._regression(name, simplest))

    def _regression(self, name: str, index: int) -> Result:
        trial, old, new = self.trials[index], self.before[index].scores, self.after[index].scores
        assert old is not None
        assert new is not None
        case, by_slopes = trial.case, not trial.standard.suite.against_background
        moved = (
            new.std(axis=0) - old.std(axis=0)
            if name == "noise"
            else np.abs((new - old).mean(axis=0))
        )
        feature = int(np.argmax(moved * trial.unit))
        was, now = (", ".join(f"{score:+.4g}" for score in runs[:, feature]) for runs in (old, new))
        slopes = trial.slopes if by_slopes and not case.domain.stepwise else None
        truth = "" if slopes is None else f" Its slope is {slopes[feature]:+.4g}."
        outcome = Outcome.violated(
            f"over three seeds, {case.domain.names[feature]} scored {was}, and now {now}.{truth}",
            feature,
        )
        title = f"the baseline's level of {name}"
        measure = Property(
            name,
            lambda trial: outcome,
            title,
            faithfulness=name != "noise",
            about=None if slopes is None else "sizes",
        )
        return self._result(
            Tally(measure, Counter(["violated"]), best=Finding(trial, outcome, True))
        )


def _violations(states: Counter[State]) -> int:
    return states["violated"] + states["unsteady"]


def _described(states: Counter[State]) -> str:
    judged = states.total() - states["open"]
    if not judged:
        return "no verdict"
    if states["violated"]:
        return f"violated in {_violations(states)} of {judged}"
    if states["unsteady"]:
        return f"violated in {states['unsteady']} of {judged}, but faintly or by chance of the seed"
    return f"held in {judged}"
