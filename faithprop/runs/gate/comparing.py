"""What got worse and what got better: case by case, or overall where the old cases are gone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from faithprop.diagnosis import FRESH_CASES
from faithprop.judging.outcome import Outcome
from faithprop.judging.property import Property
from faithprop.properties.basic import FINITE
from faithprop.results.gate import NO_VERDICT, Change, Direction, Observation, State
from faithprop.results.result import Result
from faithprop.runs.gate.measures import POOLS, Measures, measured, medians_in_words
from faithprop.runs.gate.snapshot import Snapshot, decided, violations
from faithprop.runs.gate.statistics import (
    FEWEST_CASES,
    by_signed_ranks,
    by_signs,
    excess,
    more_often,
    paired_shifts,
)
from faithprop.search.findings import Finding
from faithprop.search.shrinking import complexity
from faithprop.search.tally import Tally
from faithprop.storage.baseline import Summary

_RATE_LEEWAY = 0.5  # of the cases; no retraining makes an occasional violation the rule


def case_by_case(now: Snapshot, before: Sequence[Observation]) -> list[Change]:
    """`now` has repeated the cases of `before`."""
    lines = [_paired_property(now, before, prop) for prop in now.props]
    lost = f"{now.unscored} of the baseline's {len(before)}" if now.unscored else ""
    return _with_coverage(now, lost, [*lines, *_paired_measures(now, before)])


def overall(now: Snapshot, summary: Summary) -> list[Change]:
    """On new cases, because the model or the data has changed.

    What held must still hold. How far an inexact explainer is off depends on the model, so of its
    errors only a gross change counts as a regression.
    """
    lines = [_overall_property(now, Counter(summary.properties[p.name]), p) for p in now.props]
    lines += _overall_measures(Measures.stacked(now.measures.values()), summary)
    if not any(decided(now.states(prop)) for prop in now.props if prop.faithfulness):
        lines.append(Change("evidence", "stale", "no property applies to the new cases"))
    lost, drawn = now.refused + now.unscored, now.refused + len(now.trials)
    rose = lost > 0 and summary.refused is not None
    if rose and summary.refused:
        rose = more_often((summary.refused, summary.cases), (lost, drawn - lost))
    return _with_coverage(now, f"{lost} of {drawn}" if rose else "", lines)


def _with_coverage(now: Snapshot, lost: str, lines: list[Change]) -> list[Change]:
    """`lost` counts the cases without valid scores, if those are a regression."""
    unasked = None if FINITE in now.props else now.malformed
    if unasked and (example := now.violation(FINITE, unasked)):
        lines.insert(0, Change("finite", "worse", "malformed scores", example))
    if lost:
        lines.insert(0, Change("coverage", "worse", f"no valid scores on {lost} cases"))
    if lost or any((each.name, each.direction) == ("size", "worse") for each in lines):
        # Scores that say less are wrong less often and vary less, which is no gain.
        return [replace(c, direction="same") if c.direction == "better" else c for c in lines]
    return lines


def _paired_property(now: Snapshot, before: Sequence[Observation], prop: Property) -> Change:
    old = {i: each.states[prop.name] for i, each in enumerate(before) if prop.name in each.states}
    pairs = [(state, now.observations[i].states[prop.name]) for i, state in old.items()]
    was, states = Counter(old.values()), now.states(prop)
    summary = _progression(was, states)
    if not violations(was) and (example := now.confirmed(prop)):
        return Change(prop.name, "worse", summary, example)
    opened = np.array([(second == "open") - (first == "open") for first, second in pairs])
    if decided(states) < decided(was) / 2 or by_signs(opened) == "worse":
        return Change(prop.name, "worse", f"{summary}; fewer cases can be judged")
    if not violations(was):
        return Change(prop.name, "same", summary)
    if was["violated"] and not violations(states):
        return Change(prop.name, "better", summary)
    flips = {("held", "violated"): 1, ("violated", "held"): -1}
    direction = by_signs(np.array([flips.get(pair, 0) for pair in pairs]))
    if direction != "worse":
        return Change(prop.name, direction, summary)
    simplest = next(i for i in now.violating(prop) if old[i] == "held")
    return Change(prop.name, direction, summary, now.violation(prop, before[simplest].case))


def _overall_property(now: Snapshot, was: Counter[State], prop: Property) -> Change:
    states = now.states(prop)
    summary = _progression(was, states)
    counts = [(violations(each), each["held"]) for each in (was, states)]
    if was["held"] and not violations(was):
        example = now.confirmed(prop)
        if example or more_often(*counts):
            return Change(prop.name, "worse", summary, example)
    elif decided(was) and decided(states):
        rise = violations(states) / decided(states) - violations(was) / decided(was)
        if rise > _RATE_LEEWAY and more_often(*counts):
            return Change(prop.name, "worse", summary, now.confirmed(prop))
    # A premise, such as an ignored feature, may go with the model. The main evidence may not.
    if prop.about and decided(states) * was.total() < decided(was) * states.total() / 2:
        return Change(prop.name, "stale", f"{summary}; fewer cases can be judged")
    if states["violated"] and (violations(was) or not was["held"]):
        return Change(prop.name, "stale", f"{summary}, on other cases")
    gained = was["violated"] and states["held"] and not violations(states)
    return Change(prop.name, "better" if gained else "same", summary)


def _progression(was: Counter[State], now: Counter[State]) -> str:
    return " → ".join(dict.fromkeys([_described(was), _described(now)]))


def _described(states: Counter[State]) -> str:
    if not (judged := decided(states)):
        return NO_VERDICT
    if states["violated"]:
        return f"violated in {violations(states)} of {judged}"
    if states["unsteady"]:
        return f"violated in {states['unsteady']} of {judged}, but faintly or by chance of the seed"
    return f"held in {judged}"


def _paired_measures(now: Snapshot, before: Sequence[Observation]) -> Iterator[Change]:
    """On the cases that both runs scored."""
    both = {i: m for i in now.measures if (m := measured(now.trials[i], before[i].scores))}
    old, new = Measures.stacked(both.values()), Measures.stacked(now.measures[i] for i in both)
    was, shown = old.shown, new.shown
    if not np.isfinite(was["size"]).any():
        was["size"], shown["size"] = old.size, new.size
    for name, shifts in paired_shifts(old, new).items():
        if not np.isfinite(shown[name]).any():
            continue
        summary = medians_in_words(name, np.nanmedian(was[name]), np.nanmedian(shown[name]))
        direction, example = (by_signed_ranks if name == "noise" else by_signs)(shifts), None
        if name != "noise" and len(shifts) < FEWEST_CASES and (shifts > 0).all():
            direction = "stale"
            summary += f"; worse in every case, but a comparison needs {FEWEST_CASES} examples"
        elif direction != "same":
            summary += f"; worse in {(shifts > 0).sum()} cases, better in {(shifts < 0).sum()}"
        if direction == "worse":
            clear = np.array([*both])[shifts >= np.median(shifts[shifts > 0])].tolist()
            simplest = min(clear, key=lambda i: complexity(before[i].case))
            example = _regression(now, simplest, before[simplest], name)
        yield Change(name, direction, summary, example)


def _overall_measures(new: Measures, old: Summary) -> Iterator[Change]:
    medians = old.median_error, old.median_size, old.median_angle, old.median_noise
    for (name, now), was in zip(new.medians.items(), medians, strict=True):
        if was is not None and now is not None:
            direction: Direction = "same"
            if by_signs(excess(name, was, new)) == "worse":
                # A right sampler is noisier on a rougher model, through no fault of its own.
                direction = "stale" if name == "noise" else "worse"
            yield Change(name, direction, medians_in_words(name, was, now))


def _regression(now: Snapshot, index: int, before: Observation, name: str) -> Result:
    """One case that got worse in a measure, told as the violation of a property."""
    trial, old, new = now.trials[index], before.scores, now.observations[index].scores
    assert old is not None
    assert new is not None
    whole = new.shape[1] == len(trial.unit)
    moved = np.abs((new - old).mean(axis=0))
    if name == "noise":
        moved = new.std(axis=0) - old.std(axis=0)
    feature = int(np.argmax(moved * trial.unit[: len(moved)]))
    what = trial.names[feature] + ("" if whole else f" and every {POOLS}st after it together")
    was, got = (", ".join(f"{score:+.4g}" for score in runs[:, feature]) for runs in (old, new))
    sloped = trial.claim.suite.per_unit and whole and not trial.case.domain.piecewise_constant
    truth = f" Its slope is {trial.slopes[feature]:+.4g}." if sloped else ""
    reason = f"over three seeds, {what} scored {was}, and now {got}.{truth}"
    outcome = Outcome.violated(reason, feature)
    measure = Property(
        name,
        lambda trial: outcome,
        f"the baseline's level of {name}",
        faithfulness=name != "noise",
        about="sizes" if sloped else None,
    )
    tally = Tally(measure, Counter(["violated"]), best=Finding(trial, outcome, True))
    return now.evaluator.result(tally, now.trials[:FRESH_CASES])
