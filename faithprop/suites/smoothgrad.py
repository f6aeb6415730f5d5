"""SmoothGrad: E ∂ᵢf(x + ε), with ε normal of a given deviation in the input's units."""

from functools import cache, partial

import numpy as np

from faithprop import strategies
from faithprop.arrays import Floats
from faithprop.errors import Unsupported, UsageError
from faithprop.judging.claim import Suite
from faithprop.judging.trial import Trial
from faithprop.truth.references import Expected, RowByRow
from faithprop.truth.slopes.proposals import gradients_at

_REPLICATES, _POINTS = 16, 256  # Independent scramblings give a quasi-random mean its error bar.
_STANDARD_ERRORS = 7  # Student's t with 15 degrees of freedom exceeds this once in 200,000 times.
_UNSEEN = 8  # points that may all have missed a narrow region with the steepest slope seen


class _MeanSlopes(RowByRow):
    def __init__(self, noise: float, trial: Trial) -> None:
        super().__init__(trial.case, trial.claim.players)
        self._noise = noise
        if trial.case.domain.piecewise_constant or trial.case.domain.levels:
            raise Unsupported("the model has no slopes around the input")
        trial.require_autodiff()

    def of_row(self, x: Floats, tolerance: float) -> tuple[Floats, Floats]:
        slopes, blur = gradients_at(self.case, x + self._noise * _normal_points(len(x)))
        means = slopes.reshape(_REPLICATES, _POINTS, -1).mean(axis=1)
        errors = _STANDARD_ERRORS * means.std(axis=0, ddof=1) / np.sqrt(_REPLICATES)
        return means.mean(axis=0), errors + _UNSEEN * np.ptp(slopes, axis=0) / len(slopes) + blur

    def expected(self, rows: Floats, scores: Floats, tolerance: float, atol: float) -> Expected:
        found = super().expected(rows, scores, tolerance, atol)
        return found._replace(resolution=(found.errors * self.case.domain.scale).max(axis=1))


@cache
def _normal_points(features: int) -> Floats:
    from scipy.stats import qmc

    seeds = range(_REPLICATES)
    return np.vstack(
        [qmc.MultivariateNormalQMC(np.zeros(features), seed=s).random(_POINTS) for s in seeds]
    )


def smoothgrad(noise: float) -> Suite:
    """`noise` is the deviation of the normal noise, as `stdevs` is in Captum's `NoiseTunnel`."""
    if not (isinstance(noise, int | float | np.number) and 0 < noise < np.inf):
        raise UsageError(
            f"SmoothGrad's noise must be a positive number, one for all features, not {noise!r}"
        )
    return _of_deviation(float(noise))


@cache
def _of_deviation(noise: float) -> Suite:
    return Suite(
        "smoothgrad",
        "smoothed slope",
        partial(_MeanSlopes, noise),
        per_unit=True,
        # One deviation for all features means little unless they share a unit.
        cases=partial(strategies.cases, units="none", max_features=8),
        parameters={"noise": noise},
        calls=lambda _: 2 * _REPLICATES * _POINTS,
    )
