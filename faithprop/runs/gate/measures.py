"""Measuring one case's scores against the truth, so that two runs can be compared."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from faithprop.arrays import Floats
from faithprop.errors import Unsupported
from faithprop.judging.compare import absolute_tolerance
from faithprop.judging.reasons import ceilings, strength
from faithprop.judging.trial import Trial
from faithprop.models.base import LARGE

POOLS = 61  # a prime, so that each pool has elements from all over the input
_NEGLIGIBLE = 1e-3  # the default tolerance: no smaller change of the scores is a finding


class Measures(NamedTuple):
    """Of one case, or as arrays, of many. All but `angle` are fractions of the truth's size."""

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

    @classmethod
    def stacked(cls, cases: Iterable["Measures"]) -> "Measures":
        return cls(*np.reshape([*cases], (-1, len(cls._fields))).T)

    @property
    def shown(self) -> dict[str, Floats]:
        """As reported. The size is a share of the truth's: NaN if that is unknown, or too small."""
        size = self.size / np.where(self.true_size > self.floor, self.true_size, np.nan)
        return {"error": self.error, "size": size, "angle": self.angle, "noise": self.noise}

    @property
    def medians(self) -> dict[str, float | None]:
        """As a baseline stores them."""
        return {name: _median(each[np.isfinite(each)]) for name, each in self.shown.items()}


def _median(values: Floats) -> float | None:
    return round(float(np.median(values)), 4) if len(values) else None


def medians_in_words(name: str, old: float, new: float) -> str:
    return f"median {old:.1f}° → {new:.1f}°" if name == "angle" else f"median {old:.2%} → {new:.2%}"


def pooled(trial: Trial, values: Floats) -> Floats:
    """A large input's scores would fill a baseline, and show its outline. Sums of them do not."""
    if not trial.case.model.large or values.shape[-1] <= LARGE:
        return values
    pools = np.arange(values.shape[-1]) % POOLS
    return np.apply_along_axis(partial(np.bincount, pools), -1, values)


def measured(trial: Trial, scores: Floats | None) -> Measures | None:
    """Of one case's scores under several seeds. None if they or the model show nothing."""
    case, suite, norm = trial.case, trial.claim.suite, np.linalg.norm
    if scores is None:
        return None
    truth, blur = np.full((2, scores.shape[1]), np.nan)
    with suppress(Unsupported):
        values, errors = np.array(trial.reference().rough_estimate(case.x)) * trial.unit
        truth, blur = pooled(trial, values), errors[: scores.shape[1]]
    unit = trial.unit[: scores.shape[1]]
    if suite.per_unit:
        free = ~case.domain.fixed[: len(unit)]
        unit, rounding = unit * free, np.nan_to_num(blur[free], posinf=np.inf).max(initial=0)
        if not np.isfinite(rounding) or np.abs(truth).max() <= rounding:
            return None
    else:
        rounding = absolute_tolerance(trial)
    scaled = scores * unit
    mean = scaled.mean(axis=0)
    got, expected = mean, truth
    if top_k := trial.claim.top_k:
        # The truth is that of the features that are given, and of those that should have been.
        strengths = strength(truth, trial.claim.rank_by)
        weakest = ceilings(strengths[None], (mean != 0).astype(np.int64)[None], top_k)[0]
        expected = truth = np.where((mean == 0) & (strengths <= weakest + rounding), 0, truth)
    elif suite.adds_up:  # The error is that of the sum, and the angle shows the rest.
        got, expected = mean.sum(), case.value - trial.base
    # Fractions of a truth that is too small to see would be all noise.
    visible = float(case.quantity.visible_change(case.value))
    whole = max(float(norm(np.nan_to_num(expected))), visible)
    cosine = mean @ truth / (norm(mean) * norm(truth) or 1)
    return Measures(
        noise=norm(scaled.std(axis=0, ddof=1)) / whole,
        error=norm(got - expected) / whole,
        size=norm(mean) / whole,
        angle=np.degrees(np.arccos(np.clip(cosine, -1, 1))),
        true_size=norm(truth) / whole,
        floor=rounding / whole + _NEGLIGIBLE,
    )
