"""What got worse and what got better between two sets of observations on the same cases."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faithprop.arrays import Floats
from faithprop.judging.outcome import Outcome
from faithprop.judging.property import Property
from faithprop.results.gate import Change, Observation, State
from faithprop.results.result import Result
from faithprop.runs.gate import statistics
from faithprop.runs.gate.comparing import Comparer, decided, progression, violations
from faithprop.runs.gate.metrics import POOLS, STYLES, Measures, measured, relative_size
from faithprop.search.findings import Finding
from faithprop.search.shrinking import complexity
from faithprop.search.tally import Tally


@dataclass(frozen=True)
class CaseByCase(Comparer):
    before: Sequence[Observation]

    def was(self, prop: Property) -> Counter[State]:
        return Counter(each.states[prop.name] for each in self.before if prop.name in each.states)

    def coverage(self) -> list[Change]:
        lost = sum(each.scores is None for each in self.now.observations)
        summary = f"no valid scores on {lost} of the baseline's {len(self.before)} cases"
        return [Change("coverage", "worse", summary)] if lost else []

    def of_property(self, prop: Property) -> Change:
        runs = self.before, self.now.observations
        judged = [i for i, each in enumerate(self.before) if prop.name in each.states]
        before, after = ([run[i].states[prop.name] for i in judged] for run in runs)
        was, now, broken = Counter(before), Counter(after), self.violating(prop)
        summary = progression(was, now)
        if not violations(was) and (example := self.confirmed(prop)):
            return Change(prop.name, "worse", summary, example)
        opened = np.equal(after, "open") * 1 - np.equal(before, "open") if judged else np.zeros(0)
        halved = decided(now) < decided(was) / 2
        if halved or statistics.by_signs(opened) == "worse":
            return Change(prop.name, "worse", f"{summary}; fewer cases can be judged")
        if not violations(was):
            return Change(prop.name, "same", summary)
        if not violations(now) and was["violated"]:
            return Change(prop.name, "better", summary)
        flips = {("held", "violated"): 1, ("violated", "held"): -1}
        shifts = np.array([flips.get(pair, 0) for pair in zip(before, after, strict=True)])
        direction = statistics.by_signs(shifts)
        if direction != "worse":
            return Change(prop.name, direction, summary)
        simplest = next(i for i in broken if shifts[judged.index(i)] > 0)
        return Change(
            prop.name, direction, summary, self.violation(prop, self.now.trials[simplest])
        )

    @cached_property
    def _measured(self) -> dict[int, Measures]:
        """The baseline's measures, on the cases that both runs scored."""
        trials = self.now.trials
        return {
            i: m for i in self.now.measures if (m := measured(trials[i], self.before[i].scores))
        }

    def of_scores(self) -> list[Change]:
        old = Measures.stacked(self._measured.values())
        new = Measures.stacked(self.now.measures[index] for index in self._measured)
        blur = statistics.blur(np.maximum(old.noise, new.noise), old.floor)
        lines = [
            ("error", statistics.error_shifts(old.error, new.error, blur)),
            ("size", statistics.size_shifts(old.size, new.size, old.true_size, blur)),
            ("angle", statistics.angle_shifts(old, new, blur)),
            ("noise", statistics.noise_shifts(old.noise, new.noise, old.floor)),
        ]
        if np.isfinite(relative_size(old)).any():
            old, new = (run._replace(size=relative_size(run)) for run in (old, new))
        return [
            self._change(name, getattr(old, name), getattr(new, name), shifts)
            for name, shifts in lines
            if np.isfinite(getattr(new, name)).any()
        ]

    def _change(self, name: str, old: Floats, new: Floats, shifts: Floats) -> Change:
        direction = (statistics.by_signed_ranks if name == "noise" else statistics.by_signs)(shifts)
        summary = "median " + " → ".join(
            STYLES[name].format(np.nanmedian(run)) for run in (old, new)
        )
        if name != "noise" and 0 < len(shifts) < statistics.FEWEST_CASES and (shifts > 0).all():
            few = f"worse in every case, but a comparison needs {statistics.FEWEST_CASES} examples"
            return Change(name, "stale", f"{summary}; {few}")
        if direction != "same":
            summary += f"; worse in {(shifts > 0).sum()} cases, better in {(shifts < 0).sum()}"
        if direction != "worse":
            return Change(name, direction, summary)
        typical = np.median(shifts[shifts > 0])
        clear = [
            index for index, shift in zip(self._measured, shifts, strict=True) if shift >= typical
        ]
        simplest = min(clear, key=lambda index: complexity(self.now.trials[index].case))
        return Change(name, direction, summary, self._regression(name, simplest))

    def _regression(self, name: str, index: int) -> Result:
        trial, old, new = (
            self.now.trials[index],
            self.before[index].scores,
            self.now.observations[index].scores,
        )
        assert old is not None
        assert new is not None
        whole = new.shape[1] == len(trial.unit)
        case, by_slopes = trial.case, trial.claim.suite.per_unit and whole
        moved = (
            new.std(axis=0) - old.std(axis=0)
            if name == "noise"
            else np.abs((new - old).mean(axis=0))
        )
        feature = int(np.argmax(moved * trial.unit[: len(moved)]))
        what = trial.names[feature] + ("" if whole else f" and every {POOLS}st after it together")
        was, now = (", ".join(f"{score:+.4g}" for score in runs[:, feature]) for runs in (old, new))
        slopes = trial.slopes if by_slopes and not case.domain.piecewise_constant else None
        truth = "" if slopes is None else f" Its slope is {slopes[feature]:+.4g}."
        outcome = Outcome.violated(
            f"over three seeds, {what} scored {was}, and now {now}.{truth}",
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
        return self.result(
            Tally(measure, Counter(["violated"]), best=Finding(trial, outcome, True))
        )
