"""Scores beside the true slopes, in the terms that the slope properties are written in.

Everything is in output per feature scale. Arrays end in an axis of features and may start with
one of rows, so that a search judges one case and an audit thousands with the same rule.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from faithprop.arrays import Flags, Floats, Ints
from faithprop.domain import Domain
from faithprop.models.outputs import Output, visible_change
from faithprop.properties.outcome import STATUSES
from faithprop.truth.allowance import slope_allowance
from faithprop.truth.ladder import Slopes
from faithprop.truth.proofs import ProvedSlope

HELD, VIOLATED, UNDECIDED, SKIPPED = range(len(STATUSES))

KINKED = "the model has a kink at the input"
SATURATED = "the model is saturated: all scores and slopes are within rounding of zero"
NOT_FINITE = "the explained output is not finite, so there is no truth to compare with"
BLURRED = "the slope's error bar is too wide"

_FINEST_STEP = 2.0**-10  # scales; no model is asked for slopes finer than its noise over this


@dataclass(frozen=True)
class Judgement:
    """A rule's findings, feature by feature."""

    wrong: Flags
    unsure: Flags
    size: Floats
    """How far wrong, where `wrong`."""
    unmet: Flags | np.bool_ = np.False_
    """Where the rule's own premise fails."""
    unmet_reason: str = ""
    rival: Ints | None = None
    """For a rule about pairs, the other feature."""


@dataclass(frozen=True)
class Comparison:
    scores: Floats
    truth: Slopes
    free: Flags
    allowance: Floats
    """What rounding may cost a correct score."""
    tolerance: float
    visible: Floats
    """A change in the output that a reader would notice."""

    @classmethod
    def of(
        cls, scores: Floats, truth: Slopes, output: Output, domain: Domain, tolerance: float
    ) -> Self:
        allowance = slope_allowance(scores, truth, output, domain)
        # A categorical feature has no slope, so its score claims nothing here.
        claimed, visible = (
            scores * domain.scale * ~domain.fixed,
            visible_change(truth.value[..., :1], output),
        )
        return cls(claimed, truth, ~domain.fixed, allowance, tolerance, visible)

    @cached_property
    def excess(self) -> Floats:
        """By how much each score misses its slope, beyond the error bar and the allowance."""
        return np.abs(self.scores - self.truth.slope) - self.truth.error - self.allowance

    @cached_property
    def steepest(self) -> Floats:
        return np.asarray(np.abs(self.truth.slope).max(axis=-1, keepdims=True))

    @cached_property
    def largest(self) -> Floats:
        return np.asarray(np.fmax(self.steepest, np.abs(self.scores).max(axis=-1, keepdims=True)))

    @cached_property
    def resolution(self) -> Floats:
        """The finest slope that this model's precision can show."""
        return self.allowance + np.fmin(self.truth.noise[..., :1] / _FINEST_STEP, self.visible)

    @property
    def kinked(self) -> Flags:
        return np.asarray((self.truth.jump > self.allowance).any(axis=-1))

    @property
    def saturated(self) -> Flags:
        blurred = (self.truth.error > self.resolution) & self.free
        negligible = (self.largest <= self.resolution)[..., 0] & ~blurred.any(axis=-1)
        return np.asarray(negligible | ~np.isfinite(self.truth.value[..., 0]))

    def severity(self, judgement: Judgement) -> Floats:
        """Sizes as shares of the largest score or slope, or of a visible change if that is more."""
        share = judgement.size / np.maximum(self.largest, self.visible)
        return np.where(judgement.wrong & self.free, share, 0)

    def statuses(self, judgement: Judgement) -> Ints:
        """Each row's status, as an index into `STATUSES`."""
        wrong, unsure, unmet = (
            (flags & self.free).any(axis=-1)
            for flags in (judgement.wrong, judgement.unsure, judgement.unmet)
        )
        return np.select(
            [self.kinked, wrong, self.saturated | unmet, unsure],
            [SKIPPED, VIOLATED, SKIPPED, UNDECIDED],
            HELD,
        )

    def skip_reasons(self, judgement: Judgement) -> NDArray[np.str_]:
        """Why each row would be skipped."""
        infinite = ~np.isfinite(self.truth.value[..., 0])
        return np.select(
            [infinite, self.kinked, self.saturated],
            [NOT_FINITE, KINKED, SATURATED],
            judgement.unmet_reason,
        )

    def with_proofs(self, proved: Mapping[int, ProvedSlope], *, alone: bool = False) -> Self:
        """A single row with what the prover found, and with `alone`, nothing that it did not."""
        truth = self.truth
        slope, moves, jump = truth.slope.copy(), truth.moves.copy(), truth.jump.copy()
        error = np.full_like(slope, np.inf) if alone else truth.error.copy()
        trend = np.full_like(slope, np.nan) if alone else truth.trend.copy()
        for feature, proof in proved.items():
            if np.isfinite(proof.error):
                slope[feature], error[feature], jump[feature] = proof.slope, proof.error, proof.jump
            if not np.isnan(proof.trend):
                trend[feature] = proof.trend
            moves[feature] &= not proof.ignored
        known = replace(truth, slope=slope, error=error, trend=trend, moves=moves, jump=jump)
        return replace(self, truth=known)
