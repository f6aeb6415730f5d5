"""What got worse and what got better between two sets of observations on the same cases."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from faithprop.arrays import Floats
from faithprop.diagnosis import FRESH_CASES, diagnose
from faithprop.displayable import Displayable
from faithprop.gate import statistics
from faithprop.gate.snapshot import Observation, State, Yardstick, state_of
from faithprop.gate.statistics import Direction
from faithprop.properties import Property, Trial
from faithprop.report import FORMAT, Counterexample, Result
from faithprop.search.findings import confirm
from faithprop.search.shrinking import complexity

_CONFIRMING_SEEDS = 8


@dataclass(frozen=True)
class Change:
    name: str
    """A property, or `noise`, `error` or `coverage`."""
    direction: Direction
    summary: str
    example: Result | None = None


@dataclass(frozen=True, repr=False)
class GateReport(Displayable):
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


@dataclass(frozen=True)
class Comparer:
    name: str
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
        return [*self.coverage(), *changes.values(), *self.of_scores()]

    @staticmethod
    def _states(prop: Property, run: Sequence[Observation]) -> Counter[State]:
        return Counter(each.states[prop.name] for each in run if prop.name in each.states)

    def coverage(self) -> list[Change]:
        lost = sum(now.scores is None for now in self.after)
        summary = f"no valid scores on {lost} of the baseline's {len(self.after)} cases"
        return [Change("coverage", "worse", summary)] if lost else []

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
                    return Change(prop.name, "worse", summary, self._result(prop, trial))
            vacuous = now["held"] + _violations(now) < was["held"] / 2
            return Change(prop.name, "worse" if vacuous else "same", summary)
        if not _violations(now) and was["violated"]:
            return Change(prop.name, "better", summary)
        flips = {("held", "violated"): 1, ("violated", "held"): -1}
        shifts = np.array([flips.get(pair, 0) for pair in zip(before, after, strict=True)])
        direction = statistics.by_signs(shifts)
        if direction != "worse":
            return Change(prop.name, direction, summary)
        simplest = next(i for i in broken if shifts[judged.index(i)] > 0)
        return Change(
            prop.name, direction, summary, self._result(prop, prop.prepared(self.trials[simplest]))
        )

    def _result(self, prop: Property, trial: Trial) -> Result | None:
        _, finding = confirm(prop, trial)
        if finding is None:
            return None
        cause = diagnose(trial, self.trials[:FRESH_CASES]) if prop.faithfulness else None
        example = Counterexample.of(prop, finding, diagnosis=cause)
        return Result(self.name, prop, Counter(["violated"]), counterexample=example)

    @cached_property
    def _measures(self) -> dict[int, Floats]:
        """For each case that both runs scored: noise, error and floor, before and after."""
        measures = {}
        for index, trial in enumerate(self.trials):
            pair = list(
                map(Yardstick(trial), (self.before[index].scores, self.after[index].scores))
            )
            if None not in pair:
                measures[index] = np.array(pair)
        return measures

    def of_scores(self) -> list[Change]:
        if not self._measures:
            return []
        (old_noise, old_error, floor), (noise, error, _) = np.stack(
            list(self._measures.values()), -1
        )
        in_noise = statistics.noise_shifts(old_noise, noise, floor)
        in_error = statistics.error_shifts(old_error, error, np.maximum(old_noise, noise), floor)
        changes = []
        if np.isfinite(error).any():
            changes.append(
                self._change("error", statistics.by_signs(in_error), old_error, error, in_error)
            )
        by_noise = statistics.by_signed_ranks(in_noise)
        return [*changes, self._change("noise", by_noise, old_noise, noise, in_noise)]

    def _change(
        self, name: str, direction: Direction, old: Floats, new: Floats, shifts: Floats
    ) -> Change:
        summary = f"median {np.nanmedian(old):.2%} → {np.nanmedian(new):.2%}"
        if direction != "same":
            summary += f"; up in {(shifts > 0).sum()} cases, down in {(shifts < 0).sum()}"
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
        case, by_slopes = trial.case, trial.standard.suite == "slope"
        moved = (
            new.std(axis=0) - old.std(axis=0)
            if name == "noise"
            else np.abs((new - old).mean(axis=0))
        )
        feature = int(np.argmax(moved * trial.unit))
        was, now = (", ".join(f"{score:+.4g}" for score in runs[:, feature]) for runs in (old, new))
        slopes = trial.slopes if by_slopes and not case.domain.stepwise else None
        truth = "" if slopes is None else f" Its slope is {slopes[feature]:+.4g}."
        example = Counterexample(
            case,
            f"over three seeds, {case.domain.names[feature]} scored {was}, and now {now}.{truth}",
            (feature,),
            trial.scores,
            slopes,
            diagnosis=diagnose(trial, self.trials[:FRESH_CASES]) if name == "error" else None,
        )
        measure = Property(name, lambda trial: None, f"the baseline's level of {name}")
        return Result(self.name, measure, Counter(["violated"]), counterexample=example)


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
