"""Occlusion: f(x) − f(x with bᵢ for xᵢ), averaged over the background."""

import numpy as np

from faithprop.arrays import Floats
from faithprop.judging.claim import Suite
from faithprop.judging.trial import Trial
from faithprop.truth.references import Reference, RowByRow
from faithprop.truth.shapley.coalitions import mean_values


class _Ablations(RowByRow):
    @np.errstate(invalid="ignore")  # log-odds can be infinite
    def of_row(self, x: Floats, tolerance: float) -> tuple[Floats, Floats]:
        case, seats = self.case, self.players.seats(len(x))
        kept = seats != np.arange(seats.max() + 1)[:, None]
        values = case.values(x[None]) - mean_values(case.values, x, case.background, kept)
        return values, np.zeros_like(values)


def _reference(trial: Trial) -> Reference:
    return _Ablations(trial.case, trial.claim.players)


OCCLUSION = Suite(
    "occlusion", "occlusion value", _reference, games=["background"], calls=lambda players: players
)
