"""What every explainer owes, whatever its scores mean."""

import numpy as np

from faithprop.properties.outcome import Outcome
from faithprop.properties.trial import Trial
from faithprop.subject import MalformedScores
from faithprop.truth.allowance import FLOOR


def finite(trial: Trial) -> Outcome:
    """The scores are `k` finite numbers."""
    try:
        trial.subject.explain(trial.case)
    except MalformedScores as fault:
        return Outcome.violated(str(fault))
    return Outcome.held()


def repeatable(trial: Trial) -> Outcome:
    """The same query gives the same scores, up to the order of a floating-point sum."""
    first = trial.scores
    try:
        second = trial.subject.explain_afresh(trial.case, attempt=1)
    except MalformedScores as fault:
        return Outcome.violated(f"the same query gave scores, and then {fault}")
    gaps = np.abs(first - second) * trial.unit
    if gaps.max() <= FLOOR * np.abs(first * trial.unit).max() + 1e-12:
        return Outcome.held()
    feature = int(gaps.argmax())
    return Outcome.violated(
        f"the same query scored {trial.case.domain.names[feature]} {first[feature]:+.9g} and then "
        f"{second[feature]:+.9g}. Draw all randomness from q.seed.",
        feature,
    )
