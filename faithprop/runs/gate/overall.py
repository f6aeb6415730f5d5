"""Comparing with a baseline whose cases are gone, because the model or the data has changed.

What held must still hold. How far an inexact explainer is off depends on the model, so of its
errors only a gross change counts as a regression.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from faithprop.arrays import Floats
from faithprop.judging.property import Property
from faithprop.results.gate import Change, Direction, State
from faithprop.runs.gate import statistics
from faithprop.runs.gate.comparing import Comparer, decided, progression, violations
from faithprop.runs.gate.metrics import STYLES, Measures, median, relative_size
from faithprop.storage.baseline import Summary

_LEEWAY = {"error": (0.02, 1.0), "size": (0.1, np.log(4)), "angle": (3, 45), "noise": (0.02, 1.0)}
"""Another model may triple a measure. These are the least and the most that this may add: an exact
explainer gets more than rounding, and a poor one cannot flip or lose its scores."""
_RATE_LEEWAY = 0.5  # of the cases; no retraining makes an occasional violation the rule


@dataclass(frozen=True)
class Overall(Comparer):
    summary: Summary

    def was(self, prop: Property) -> Counter[State]:
        return Counter(self.summary.properties[prop.name])

    def changes(self, props: Sequence[Property]) -> list[Change]:
        changes = super().changes(props)
        if not any(decided(self.now.states(prop)) for prop in props if prop.faithfulness):
            changes.append(Change("evidence", "stale", "no property applies to the new cases"))
        return changes

    def coverage(self) -> list[Change]:
        seen, refused = self.now.observations, self.summary.refused
        lost = self.now.refused + sum(each.scores is None for each in seen)
        drawn = len(seen) + self.now.refused
        if not lost or refused is None:
            return []
        if refused and not statistics.more_often(
            (refused, self.summary.cases), (lost, drawn - lost)
        ):
            return []
        return [Change("coverage", "worse", f"no valid scores on {lost} of {drawn} cases")]

    def of_property(self, prop: Property) -> Change:
        was, now = self.was(prop), self.now.states(prop)
        line = Change(prop.name, "same", progression(was, now))
        counts = [(violations(states), states["held"]) for states in (was, now)]
        if was["held"] and not violations(was):
            example = self.confirmed(prop)
            if example or statistics.more_often(*counts):
                return replace(line, direction="worse", example=example)
        elif decided(was) and decided(now):
            rise = violations(now) / decided(now) - violations(was) / decided(was)
            if rise > _RATE_LEEWAY and statistics.more_often(*counts):
                return replace(line, direction="worse", example=self.confirmed(prop))
        # A premise, such as an ignored feature, may go with the model. The main evidence may not.
        if prop.about and decided(now) * was.total() < decided(was) * now.total() / 2:
            return Change(prop.name, "stale", f"{line.summary}; fewer cases can be judged")
        if now["violated"] and (violations(was) or not was["held"]):
            return Change(prop.name, "stale", f"{line.summary}, on other cases")
        gained = was["violated"] and now["held"] and not violations(now)
        return replace(line, direction="better") if gained else line

    def of_scores(self) -> list[Change]:
        new, old = Measures.stacked(self.now.measures.values()), self.summary
        blur = statistics.blur(new.noise, new.floor)
        lines = [
            ("error", old.median_error, new.error, blur),
            ("size", old.median_size, relative_size(new), statistics.size_blur(new, blur)),
            ("angle", old.median_angle, new.angle, statistics.angle_blur(new.size, blur)),
            ("noise", old.median_noise, new.noise, new.floor),
        ]
        return [
            _of_measure(name, before, values, doubt)
            for name, before, values, doubt in lines
            if before is not None and np.isfinite(values).any()
        ]


def _of_measure(name: str, before: float, values: Floats, doubt: Floats) -> Change:
    old, new = (
        statistics.log_distance(each, 1.0) if name == "size" else each for each in (before, values)
    )
    excess = new - doubt - (old + np.clip(2 * old, *_LEEWAY[name]))
    direction: Direction = "same"
    if statistics.by_signs(np.nan_to_num(excess)) == "worse":
        # A right sampler is noisier on a rougher model, through no fault of its own.
        direction = "stale" if name == "noise" else "worse"
    medians = (STYLES[name].format(each) for each in (before, median(values)))
    return Change(name, direction, "median " + " → ".join(medians))
