"""Naming the bug behind a violation, by testing hypotheses against the explainer."""

from collections.abc import Iterable
from contextlib import suppress

from faithprop.diagnosis import of_contributions, of_slopes
from faithprop.diagnosis.probes import Cause
from faithprop.errors import FaithpropError
from faithprop.properties import Trial

__all__ = ["FRESH_CASES", "Cause", "diagnose"]

FRESH_CASES = 80
"""The most that a diagnosis uses. For a bug that shows often, a dozen will do."""
_BY_SUITE = {"slope": of_slopes.diagnose, "contribution": of_contributions.diagnose}


def diagnose(counterexample: Trial, others: Iterable[Trial]) -> Cause | None:
    """The one cause that accounts for the scores on the counterexample and on all `others`.

    A wrong diagnosis is worse than none, so where no cause fits, or several do, there is none.
    """
    test = _BY_SUITE[counterexample.standard.suite]
    with suppress(FaithpropError):
        return test(counterexample, others)
    return None
