"""Telling a violation from an explainer's luck, and how convincing a confirmed one is."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from faithprop.errors import FaithpropError
from faithprop.judging.by_slopes import INCONCLUSIVE
from faithprop.judging.outcome import MATERIAL, Outcome
from faithprop.judging.property import Property
from faithprop.judging.trial import Trial
from faithprop.properties.basic import REPEATABLE, repeatable
from faithprop.search.engine import Drawn

UNSEEDED = "the scores change from call to call by as much as they miss; see `repeatable`"

_OTHER_SEEDS = 2  # A sign that is only noise repeats twice in one case of four.
_REPEATS = 4  # A method that tosses one coin repeats itself so often once in 16 times.
_DRAWS = 12  # enough to know a deviation within a quarter
_BEYOND_CHANCE = 3  # deviations


@dataclass(frozen=True)
class Finding:
    """A confirmed violation."""

    trial: Trial
    outcome: Outcome
    steady: bool
    """Whether other explainer seeds give the same violation."""
    drawn: Drawn | None = None
    """Where a search drew it from, if it can be shrunk."""
    cut_short: bool = False

    @property
    def rank(self) -> tuple[bool, bool, float]:
        provable = self.outcome.unproved != INCONCLUSIVE
        return provable, self.steady, min(self.outcome.severity, MATERIAL)

    @property
    def material(self) -> bool:
        return self.rank == (True, True, MATERIAL)


def confirm(
    prop: Property, trial: Trial, seen: Outcome | None = None
) -> tuple[Outcome, Finding | None]:
    """Judge thoroughly. A violation that the prover or further seeds refute is no violation."""
    # Scores that were `seen` to differ once are not cleared by agreeing the next time.
    outcome = seen if seen is not None and prop == REPEATABLE else prop(trial.confirming())
    if outcome.status != "violated":
        return outcome, None
    return outcome, Finding(trial, outcome, is_steady(prop, trial, outcome))


def is_steady(prop: Property, trial: Trial, outcome: Outcome) -> bool:
    if prop.across_seeds or not trial.explainer.varies:
        return True
    if trial.explainer.batches:  # A rerun is of the row alone, and may differ for that reason.
        with suppress(FaithpropError):
            if (trial.explainer.explain_afresh(trial.case) == trial.reseeded(1).scores).all():
                return True
    for attempt in range(1, _OTHER_SEEDS + 1):
        again = prop(trial.reseeded(attempt))
        same_feature = set(outcome.features[:1]) <= set(again.features)
        if again.status != "violated" or not same_feature or again.severity < outcome.severity / 2:
            return False
    return True


def unseeded(trial: Trial) -> Finding | None:
    """The violation of `repeatable` on this case, if there is one."""
    with suppress(FaithpropError):
        for attempt in range(1, _REPEATS + 1):
            if (outcome := repeatable(trial, attempt)).status == "violated":
                return Finding(trial, outcome, steady=True)
    return None


def is_luck(prop: Property, trial: Trial) -> bool:
    """Whether the typical violation on this case is within the scatter of the scores."""
    with suppress(FaithpropError):
        draws = [trial.reseeded(attempt) for attempt in range(1, _DRAWS + 1)]
        scores = np.array([each.scores * trial.unit for each in draws])
        severity = np.median([prop(each).severity for each in draws])
        scatter, size = np.linalg.norm(scores.std(axis=0, ddof=1)), np.abs(scores.mean(axis=0))
        return bool(severity * size.max() < _BEYOND_CHANCE * scatter)
    return False
