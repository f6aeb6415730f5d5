"""The contribution suite: a score is the feature's share of the change from a background."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from faithprop import strategies
from faithprop.arrays import Floats
from faithprop.diagnosis import of_contributions
from faithprop.errors import Unsupported
from faithprop.judging.equations import ByEquation, Equation, absolute_tolerance
from faithprop.judging.property import Need, Property, summary_of
from faithprop.judging.trial import Reference, Suite, Trial
from faithprop.properties import contribution, premises
from faithprop.properties.basic import FINITE, REPEATABLE
from faithprop.properties.history import STATELESS
from faithprop.truth.shapley.coalitions import mean_values

_FIGURE_ROWS = 32  # of the background; a figure that decides nothing is not worth more


def _claim(state: Callable[[Trial], Equation], **declared: Any) -> Property:
    declared.setdefault("cases", strategies.contribution_cases)
    declared.setdefault("meaning", summary_of(state))
    return Property(
        state.__name__.replace("_", "-"), ByEquation(state), across_seeds=True, **declared
    )


_WHOLE = Need.BACKGROUND | Need.ALL_SCORES
_REBUILT = Need.NEW_MODEL | Need.ALL_SCORES

COMPLETENESS = _claim(contribution.completeness, needs=Need.ALL_SCORES, about="sum")
AXIOMS = (
    COMPLETENESS,
    _claim(contribution.dummy),
    _claim(contribution.missingness, prepare=premises.with_absent_feature, needs=Need.BACKGROUND),
    _claim(contribution.sensitivity, prepare=premises.with_one_difference, needs=Need.BACKGROUND),
    _claim(contribution.symmetry, prepare=premises.symmetrised, needs=_WHOLE),
    _claim(contribution.linearity, prepare=premises.mixed_with_rotation, needs=_REBUILT),
    _claim(contribution.order_invariance, needs=_REBUILT),
    _claim(contribution.unit_invariance, needs=_REBUILT),
)
SHAPLEY = _claim(
    contribution.shapley,
    title="equality with the Shapley values",
    about="shares",
    meaning="Each score equals its feature's Shapley value, as worked out from the model itself.",
)
KNOWN_DIVISION = _claim(
    contribution.known_division,
    title="equality with a known division",
    about="shares",
    any_division=True,
)
SELECTABLE = (
    KNOWN_DIVISION,
    _claim(
        contribution.consistency, prepare=premises.mixed_with_one_feature, needs=_REBUILT | _WHOLE
    ),
    _claim(
        contribution.demand_monotonicity,
        cases=strategies.monotonic_contribution_cases,
        needs=_WHOLE,
    ),
)


class Contribution(Suite):
    name, against_background = "contribution", True
    properties: Sequence[Property] = (*AXIOMS, FINITE, REPEATABLE, STATELESS)
    cases = staticmethod(strategies.contribution_cases)
    diagnose = staticmethod(of_contributions.diagnose)

    def unit(self, trial: Trial) -> Floats:
        return np.ones(trial.case.n_features)

    def contributions(self, trial: Trial) -> Floats:
        return trial.scores

    def linear_model(self, trial: Trial, draws: Floats) -> tuple[Floats, Floats]:
        case, members = trial.case, draws < 0.5
        if trial.claim.game != "background":
            raise Unsupported("the scores claim nothing of this background")
        rows = case.background[:: max(1, len(case.background) // _FIGURE_ROWS)]
        return mean_values(case.values, case.x, rows, members), case.value - ~members @ trial.scores

    def reference(self, trial: Trial) -> Reference:
        """Only the sum is owed, but every fair division points much as Shapley's does."""
        case, shares = trial.case, np.full(trial.case.n_features, np.nan)
        atol = absolute_tolerance(trial)
        with suppress(Unsupported):
            unknown = shares[None]
            shares = trial.division().shares(case.x[None], unknown, 0, atol).values[0]
        return Reference(self.unit(trial), np.array([case.value - trial.base]), shares, atol)
