"""Measuring one case's scores against the truth, so that two runs can be compared."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from faithprop.arrays import Floats
from faithprop.judging.trial import Reference, Trial

_NEGLIGIBLE = 1e-3  # the default tolerance: no smaller change of the scores is a finding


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

    @classmethod
    def stacked(cls, cases: Iterable["Measures"]) -> "Measures":
        return cls(*np.reshape([*cases], (-1, len(cls._fields))).T)


STYLES = {"error": "{:.2%}", "size": "{:.2%}", "angle": "{:.1f}°", "noise": "{:.2%}"}


def median(values: Floats) -> float | None:
    finite = values[np.isfinite(values)]
    return round(float(np.median(finite)), 4) if len(finite) else None


def relative_size(measures: Measures) -> Floats:
    """NaN where the truth is unknown, or too small to see."""
    visible = measures.true_size > measures.floor
    return np.asarray(measures.size / np.where(visible, measures.true_size, np.nan))


@dataclass(frozen=True)
class Metrics:
    trial: Trial

    @cached_property
    def _terms(self) -> Reference | None:
        return self.trial.claim.suite.reference(self.trial)

    def __call__(self, scores: Floats | None) -> Measures | None:
        if scores is None or self._terms is None:
            return None
        unit, owed, truth, rounding = self._terms
        scaled = scores * unit
        mean, norm = scaled.mean(axis=0), np.linalg.norm
        case = self.trial.case  # Shares of a truth too small to see would be all noise.
        whole = max(
            float(norm(np.nan_to_num(owed))), float(case.quantity.visible_change(case.value))
        )
        cosine = mean @ truth / (norm(mean) * norm(truth) or 1)
        return Measures(
            noise=norm(scaled.std(axis=0, ddof=1)) / whole,
            error=norm((mean.sum() if len(owed) < len(mean) else mean) - owed) / whole,
            size=norm(mean) / whole,
            angle=np.degrees(np.arccos(np.clip(cosine, -1, 1))),
            true_size=norm(truth) / whole,
            floor=rounding / whole + _NEGLIGIBLE,
        )
