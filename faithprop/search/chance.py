"""Telling a violation from the luck of an explainer that draws from an unseeded source."""

from collections import Counter
from contextlib import suppress

import numpy as np

from faithprop.errors import FaithpropError
from faithprop.judging.property import Property
from faithprop.judging.trial import Trial
from faithprop.properties.basic import REPEATABLE, repeatable
from faithprop.search.findings import Finding
from faithprop.search.tally import Tally

UNSEEDED = "the scores change from call to call by as much as they miss; see `repeatable`"

_REPEATS = 4  # A method that tosses one coin repeats itself so often once in 16 times.
_DRAWS = 12  # enough to know a deviation within a quarter
_BEYOND_CHANCE = 3  # deviations


def unseeded(trial: Trial) -> Tally | None:
    """The violation of `repeatable` on this case, if there is one."""
    with suppress(FaithpropError):
        for attempt in range(1, _REPEATS + 1):
            if (outcome := repeatable(trial, attempt)).status == "violated":
                return Tally(REPEATABLE, Counter(["violated"]), best=Finding(trial, outcome, True))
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
