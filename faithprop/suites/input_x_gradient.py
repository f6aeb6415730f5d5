"""Input × gradient: xᵢ · ∂ᵢf(x). A group's score is the sum of its features'."""

from functools import partial

import numpy as np

from faithprop import strategies
from faithprop.arrays import Flags, Floats
from faithprop.judging.claim import Suite
from faithprop.judging.comparison import too_few
from faithprop.judging.trial import Trial
from faithprop.suites.slope import MeasuredSlopes
from faithprop.truth.references import Expected
from faithprop.truth.slopes.tolerance import in_single_precision


class _TimesTheInput(MeasuredSlopes):
    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        self._players = trial.claim.players

    def autodiff(self, rows: Floats) -> Floats:
        return self._players.summed(super().autodiff(rows) * rows)

    def screen(self, rows: Floats, scores: Floats, margins: Floats) -> Flags:
        if not self.by_autodiff:
            return super().screen(rows, scores, margins)
        return np.asarray((np.abs(self.autodiff(rows) - scores) <= margins).all(axis=1))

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
        summed, free = self._players.summed, ~self.domain.at(rows).fixed
        # The tolerances of hundreds of elements are not all used up, and in one direction.
        power = 2 if self.case.model.is_network else 1
        errors, judged = (
            summed(each**power) ** (1 / power) for each in (errors, np.where(free, errors, 0))
        )
        clear = np.isfinite(judged)
        blurred = np.isinf(slopes.resolution) | (~clear.all(axis=1) & too_few(clear))
        resolution = np.where(blurred, np.inf, np.where(clear, judged, 0).max(axis=1))
        return Expected(summed(slopes.values * factors), errors, resolution)


INPUT_X_GRADIENT = Suite(
    "input-x-gradient",
    "input × gradient value",
    _TimesTheInput,
    cases=partial(strategies.cases, units="mild"),
    calls=lambda _: 0,
)
