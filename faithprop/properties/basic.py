"""What every explainer owes, whatever its scores mean."""

from typing import Any

import numpy as np

from faithprop.judging.answers import MalformedScores
from faithprop.judging.outcome import Outcome
from faithprop.judging.property import Need, Property
from faithprop.judging.trial import Trial
from faithprop.truth.slopes.tolerance import FLOOR


def finite(trial: Trial) -> Outcome:
    """Each feature gets one score, which is a finite number."""
    try:
        trial.explainer.explain(trial.case)
    except MalformedScores as fault:
        return Outcome.violated(str(fault))
    return Outcome.held()


def repeatable(trial: Trial, attempt: int = 1) -> Outcome:
    """The same query gives the same scores, up to the order of a floating-point sum."""
    # An audit's scores may be those of a whole batch, which was another query.
    first = trial.explainer.explain_afresh(trial.case) if trial.explainer.batches else trial.scores
    try:
        second = trial.explainer.explain_afresh(trial.case, attempt)
    except MalformedScores as fault:
        return Outcome.violated(f"the same query gave scores, and then {fault}")
    gaps = np.abs(first - second) * trial.unit
    if gaps.max() <= FLOOR * np.abs(first * trial.unit).max() + 1e-12 * trial.case.output_size:
        return Outcome.held()
    feature = int(gaps.argmax())
    return Outcome.violated(
        f"the same query scored {trial.names[feature]} {first[feature]:+.9g} and then "
        f"{second[feature]:+.9g}. Draw all randomness from q.seed.",
        feature,
    )


_SANITY: dict[str, Any] = {"faithfulness": False, "across_seeds": True}
NO_EXCEPTION = Property("no-exception", finite, meaning="No query ends in an exception.", **_SANITY)
FINITE = Property("finite", finite, "finiteness", **_SANITY)
REPEATABLE = Property(
    "repeatable", repeatable, "repeatability", every=4, needs=Need.EXPLAINER, **_SANITY
)
