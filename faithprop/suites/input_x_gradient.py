"""Input × gradient: xᵢ · ∂ᵢf(x). A group's score is the sum of its features'."""

from functools import partial

import numpy as np

from faithprop import strategies
from faithprop.arrays import Floats
from faithprop.judging.claim import Suite
from faithprop.judging.trial import Trial
from faithprop.suites.slope import MeasuredSlopes
from faithprop.truth.references import Expected
from faithprop.truth.slopes.tolerance import in_single_precision


class _TimesTheInput(MeasuredSlopes):
    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        self._players = trial.claim.players

    @np.errstate(all="ignore")
    def expected(self, rows: Floats, scores: Floats, tolerance: float, atol: float) -> Expected:
        # What rounding may cost depends on the precision that the scores were computed in.
        implied = np.full(rows.shape, np.nan) if self._players.groups else scores / rows
        implied = np.where(in_single_precision(scores), implied.astype(np.float32), implied)
        slopes = super().expected(
            rows, np.where(np.isfinite(implied), implied, np.nan), tolerance, atol
        )
        factors = np.where(np.isfinite(rows), rows, 1)
        errors = np.where(factors == 0, 0, slopes.errors * np.abs(factors))
        free = ~self.domain.at(rows).fixed
        values, errors, judged = map(
            self._players.summed, (slopes.values * factors, errors, np.where(free, errors, 0))
        )
        return Expected(values, errors, judged.max(axis=1))


INPUT_X_GRADIENT = Suite(
    "input-x-gradient",
    "input × gradient value",
    _TimesTheInput,
    cases=partial(strategies.cases, units="mild"),
)
