"""What triggers a failure: the traits of its case without which it goes away."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import groupby

from faithprop.cases import Case
from faithprop.errors import FaithpropError
from faithprop.judging.property import Property
from faithprop.judging.trial import Trial
from faithprop.search.faults import fault_on
from faithprop.strategies import trait_names, traits, without


def of_violation(prop: Property, trial: Trial) -> tuple[str, ...]:
    def mended(case: Case) -> bool | None:
        with suppress(FaithpropError):
            return {"held": True, "violated": False}.get(prop(prop.prepared(trial.on(case))).status)
        return None

    return _triggers(trial, mended)


def of_error(prop: Property, trial: Trial) -> tuple[str, ...]:
    def mended(case: Case) -> bool | None:
        if fault_on(prop, trial.on(case)):
            return False
        with suppress(FaithpropError):
            trial.explainer.explain(case)
            return True
        return None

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


def _triggers(trial: Trial, mended: Callable[[Case], bool | None]) -> tuple[str, ...]:
    """`mended` gives None for a case that comes to no verdict, and so shows nothing."""
    found, malformed = [], list(trial.explainer.malformed)
    for name, removals in groupby(traits(trial.case), key=lambda trait: trait.name):
        answers = (mended(trait.without) for trait in removals)
        informative = (answer for answer in answers if answer is not None)
        if next(informative, False) and all(informative):
            found.append(name)
    # What a removal does to the explainer is no finding of the run.
    trial.explainer.malformed = malformed
    return tuple(found)
