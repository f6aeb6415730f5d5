"""What triggers a failure: the traits of its case without which it goes away."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from faithprop.cases import Case
from faithprop.errors import FaithpropError
from faithprop.judging.answers import Answer
from faithprop.judging.property import Property
from faithprop.judging.trial import Trial
from faithprop.search.faults import fault_on
from faithprop.strategies import trait_names, traits, without

_REPEATS = 6  # A coin fails so often in a row once in 64 times, and then mends as seldom.


def of_violation(prop: Property, trial: Trial) -> tuple[str, ...]:
    def mended(other: Trial) -> bool | None:
        with suppress(FaithpropError):
            return {"held": True, "violated": False}.get(prop(prop.prepared(other)).status)
        return None

    return _triggers(trial, mended)


def of_error(prop: Property, trial: Trial) -> tuple[str, ...]:
    def mended(other: Trial) -> bool | None:
        if fault_on(prop, other):
            return False
        return isinstance(other.explainer.answer(other.case), Answer) or None

    return _triggers(trial, mended)


def rule_out(case: Case, known: Iterable[Sequence[str]]) -> bool:
    """Whether the case lacks a trigger of each known fault, so that it must fail for another."""
    present = trait_names(case)
    return not any(present.issuperset(triggers) for triggers in known)


def set_apart(case: Case, known: Sequence[Sequence[str]]) -> Case | None:
    """The case, if it must fail for a new reason.

    A fitted case has so many traits that it seldom lacks a trigger, so it has one taken away.
    """
    for triggers in known if case.recipe else ():
        if triggers and trait_names(case).issuperset(triggers):
            case = without(case, triggers[0]) or case
    return case if rule_out(case, known) else None


def _triggers(trial: Trial, mended: Callable[[Trial], bool | None]) -> tuple[str, ...]:
    """`mended` gives None for a case that comes to no verdict, and so shows nothing."""

    def every_time(case: Case, outcome: bool) -> bool:
        """Under other seeds, and with nothing remembered, since chance has no trigger."""
        runs = (replace(trial.on(case), explainer=trial.explainer.fresh()) for _ in range(_REPEATS))
        return all(mended(run.reseeded(at)) is outcome for at, run in enumerate(runs))

    found = {}
    for name, removals in groupby(traits(trial.case), key=lambda trait: trait.name):
        answers = ((mended(trial.on(trait.without)), trait.without) for trait in removals)
        informative = (answer for answer in answers if answer[0] is not None)
        if (first := next(informative, None)) and first[0] and all(each for each, _ in informative):
            found[name] = first[1]
    if not (found and every_time(trial.case, False)):
        return ()
    return tuple(name for name, without in found.items() if every_time(without, True))
