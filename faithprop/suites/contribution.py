"""The contribution suite: a score is the feature's share of the change from a background."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from faithprop import strategies
from faithprop.arrays import Floats
from faithprop.diagnosis import of_contributions
from faithprop.judging.claims import ByClaim, Claim, rounding_allowance
from faithprop.judging.property import Need, Property
from faithprop.judging.trial import Reference, Suite, Trial
from faithprop.properties import contribution, premises
from faithprop.properties.basic import FINITE, REPEATABLE
from faithprop.truth.shapley.coalitions import coalition_values, mean_values, shapley_values

_ENUMERABLE = 12  # features, as many as the suite's own cases have


def _claim(state: Callable[[Trial], Claim], **declared: Any) -> Property:
    declared.setdefault("cases", strategies.contribution_cases)
    return Property(state.__name__.replace("_", "-"), ByClaim(state), across_seeds=True, **declared)


THEOREMS = [
    replace(_claim(contribution.shapley), title="equality with the exact Shapley values"),
    _claim(contribution.consistency, prepare=premises.mixed_with_one_feature, needs=Need.NEW_MODEL),
    _claim(contribution.demand_monotonicity, cases=strategies.monotonic_contribution_cases),
]
"""What only Shapley values promise."""


class Contribution(Suite):
    name, against_background = "contribution", True
    properties = (
        _claim(contribution.completeness),
        _claim(contribution.dummy),
        _claim(contribution.missingness, prepare=premises.with_absent_feature),
        _claim(contribution.sensitivity, prepare=premises.with_one_difference),
        _claim(contribution.symmetry, prepare=premises.symmetrised),
        _claim(contribution.linearity, prepare=premises.mixed_with_rotation, needs=Need.NEW_MODEL),
        _claim(contribution.order_invariance, needs=Need.NEW_MODEL),
        _claim(contribution.unit_invariance, needs=Need.NEW_MODEL),
        FINITE,
        REPEATABLE,
    )
    cases = staticmethod(strategies.contribution_cases)
    diagnose = staticmethod(of_contributions.diagnose)

    def unit(self, trial: Trial) -> Floats:
        return np.ones(trial.case.n_features)

    def contributions(self, trial: Trial) -> Floats:
        return trial.scores

    def linear_model(self, trial: Trial, draws: Floats) -> tuple[Floats, Floats]:
        case, members = trial.case, draws < 0.5
        actual = mean_values(case.values, case.x, case.background, members)
        return actual, case.value - ~members @ trial.scores

    def reference(self, trial: Trial) -> Reference:
        """Only the sum is owed, but every fair division points much as Shapley's does."""
        case, shares = trial.case, np.full(trial.case.n_features, np.nan)
        if case.n_features <= _ENUMERABLE:
            shares = shapley_values(coalition_values(case.values, case.x, case.background))
        change = np.array([case.change_from_background])
        return Reference(self.unit(trial), change, shares, rounding_allowance(trial))
