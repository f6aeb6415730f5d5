"""Measuring one case's scores against the truth, so that two runs can be compared."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from faithprop.arrays import Floats
from faithprop.properties import Trial
from faithprop.properties.claims import rounding_allowance
from faithprop.properties.comparison import Comparison
from faithprop.properties.premises import change_from_background
from faithprop.truth.coalitions import coalition_values, shapley_values

_NEGLIGIBLE = 1e-3  # the default tolerance: no smaller change of the scores is a finding
_SMALLEST_TRUTH = 0.01  # Shares of a smaller truth would be all noise.
_ENUMERABLE = 12  # features, as many as the suite's own cases have


class Measures(NamedTuple):
    """Of one case, or as arrays, of many. All but `angle` are shares of the truth's size."""

    noise: Any
    """Between seeds."""
    error: Any
    """Of the mean over seeds, like the next two."""
    size: Any
    angle: Any
    """In degrees, from the truth. Zero scores point nowhere, and get a right angle."""
    true_size: Any
    floor: Any
    """The least noise or change that counts."""


@dataclass(frozen=True)
class Yardstick:
    trial: Trial

    @cached_property
    def _terms(self) -> tuple[Floats, Floats, Floats, float] | None:
        """The unit of comparison, what must be met, the true scores or NaN, and their rounding."""
        case = self.trial.case
        unknown = np.full(case.n_features, np.nan)
        if self.trial.standard.suite == "contribution":
            # Only the sum is owed, but every fair division points much as Shapley's does.
            change, shares = np.array([change_from_background(case)]), unknown
            if case.n_features <= _ENUMERABLE:
                shares = shapley_values(coalition_values(case.values, case.x, case.background))
            return np.ones(case.n_features), change, shares, rounding_allowance(self.trial)
        if case.domain.stepwise:
            return case.domain.scale * ~case.domain.fixed, unknown, unknown, _NEGLIGIBLE**2
        c = Comparison.of(np.zeros(case.n_features), self.trial.truth, case.output, case.domain, 0)
        blur = c.truth.error[c.free].max(initial=0)
        if c.kinked or c.saturated or not np.isfinite(blur):
            return None
        slopes = c.truth.slope
        return case.domain.scale * c.free, slopes, slopes, c.allowance.item() + blur

    def __call__(self, scores: Floats | None) -> Measures | None:
        if scores is None or self._terms is None:
            return None
        unit, owed, truth, rounding = self._terms
        scaled = scores * unit
        mean, norm = scaled.mean(axis=0), np.linalg.norm
        whole = max(float(norm(np.nan_to_num(owed))), _SMALLEST_TRUTH)
        cosine = mean @ truth / (norm(mean) * norm(truth) or 1)
        return Measures(
            noise=norm(scaled.std(axis=0, ddof=1)) / whole,
            error=norm((mean.sum() if len(owed) < len(mean) else mean) - owed) / whole,
            size=norm(mean) / whole,
            angle=np.degrees(np.arccos(np.clip(cosine, -1, 1))),
            true_size=norm(truth) / whole,
            floor=rounding / whole + _NEGLIGIBLE,
        )
