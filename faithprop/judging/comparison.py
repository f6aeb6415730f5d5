"""Scores beside the true slopes, in the terms that the slope properties are written in.

Everything is in output per feature scale. Arrays end in an axis of features and may start with
one of rows, so that a search judges one case and an audit thousands with the same rule.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from faithprop.arrays import Flags, Floats, Ints
from faithprop.cases.domain import Domain
from faithprop.cases.quantities import Quantity
from faithprop.judging.outcome import FAINT, STATUSES
from faithprop.judging.tolerance import FeatureSizes
from faithprop.truth.slopes.ladder import Slopes
from faithprop.truth.slopes.proofs import ProvedSlope
from faithprop.truth.slopes.tolerance import slope_tolerance

HELD, VIOLATED, UNDECIDED, SKIPPED = range(len(STATUSES))

KINKED = "the model has a kink at the input"
SATURATED = "the model is saturated: all scores and slopes are within rounding of zero"
NOT_FINITE = "the explained output is not finite, so there is no truth to compare with"
BLURRED = "the slope's error bar is too wide"

_FINEST_STEP = 2.0**-10  # scales; no model is asked for slopes finer than its noise over this
_LOPSIDED = 0.05  # what is left of a wrong sign's size where the score or the slope is near zero
_LIVELY = 0.25  # of the output's spread; it moves about that much in one scale, unless saturated
_FEWEST_CLEAR, _CLEAR_SHARE = 8, 0.1  # features beside a kink, on which a row can still pass
_LEAST_WEIGHT = 1e-6  # so that a violation on a flat row still has a severity


def too_few(clear: Flags) -> Flags:
    return np.asarray(clear.sum(axis=-1) < max(_FEWEST_CLEAR, _CLEAR_SHARE * clear.shape[-1]))


@dataclass(frozen=True)
class FeatureVerdicts:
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

    def wherever(self, condition: Flags) -> Self:
        """The claim for those features only."""
        wrong, unsure, unmet = (each & condition for each in (self.wrong, self.unsure, self.unmet))
        return replace(self, wrong=wrong, unsure=unsure, unmet=unmet)

    def unless(self, unmet: Flags, reason: str) -> Self:
        """The claim, which says nothing where a premise is `unmet`."""
        if not unmet.any():
            return self
        wrong = self.wrong & ~unmet
        return replace(self, wrong=wrong, unmet=self.unmet | unmet, unmet_reason=reason)

    def __and__(self, other: Self) -> Self:
        size = self.size
        if other.size is not size:
            size = np.where(other.wrong, other.size, size)
        unmet = self.unmet | other.unmet, self.unmet_reason or other.unmet_reason
        return type(self)(self.wrong | other.wrong, self.unsure | other.unsure, size, *unmet)


@dataclass(frozen=True)
class Comparison:
    scores: Floats
    truth: Slopes
    movable: Flags
    atol: Floats
    """What rounding may cost a correct score."""
    tolerance: float
    visible: Floats
    """A change in the output that a reader would notice."""
    sizes: FeatureSizes | None = None

    @classmethod
    def of(
        cls,
        scores: Floats,
        truth: Slopes,
        quantity: Quantity,
        domain: Domain,
        tolerance: float,
        sizes: FeatureSizes | None = None,
    ) -> Self:
        atol = slope_tolerance(scores, truth, quantity, domain)
        claimed, visible = scores * domain.free_scale, quantity.visible_change(truth.value)
        return cls(claimed, truth, ~domain.fixed, atol, tolerance, visible, sizes)

    @cached_property
    def excess(self) -> Floats:
        """By how much each score misses its slope, beyond the error bar and `atol`."""
        return np.abs(self.scores - self.truth.slope) - self.truth.error - self.atol

    @cached_property
    def steepest(self) -> Floats:
        return np.asarray(np.abs(self.truth.slope).max(axis=-1, keepdims=True))

    @cached_property
    def largest(self) -> Floats:
        return np.asarray(np.fmax(self.steepest, np.abs(self.scores).max(axis=-1, keepdims=True)))

    @cached_property
    def resolution(self) -> Floats:
        """The finest slope that this model's precision can show."""
        return self.atol + np.fmin(self.truth.noise / _FINEST_STEP, self.visible)

    @cached_property
    def against_the_trend(self) -> FeatureVerdicts:
        """The findings for a feature whose trend is not the one that its score claims."""
        known, sizes = ~np.isnan(self.truth.trend), (np.abs(self.scores), np.abs(self.truth.slope))
        return FeatureVerdicts(
            wrong=known & (self.excess > 0),
            unsure=~known & (np.maximum(sizes[0], self.truth.error) > self.resolution),
            size=np.maximum(np.minimum(*sizes), _LOPSIDED * np.maximum(*sizes)),
        )

    @cached_property
    def _kinks(self) -> Flags:
        return np.asarray(self.truth.jump > self.atol)

    @cached_property
    def free(self) -> Flags:
        """The features that have a slope. A kink excuses only its own."""
        return self.movable & ~self._kinks if self._kinks.any() else self.movable

    @cached_property
    def kinked(self) -> Flags:
        """Whether kinks leave too few features for a pass."""
        return np.asarray(self._kinks.any(axis=-1) & too_few(self.free))

    @cached_property
    def saturated(self) -> Flags:
        blurred = (self.truth.error > self.resolution) & self.free
        negligible = (self.largest <= self.resolution)[..., 0] & ~blurred.any(axis=-1)
        return np.asarray(negligible | ~np.isfinite(self.truth.value[..., 0]))

    @np.errstate(all="ignore")
    def severity(self, found: FeatureVerdicts, spread: Floats | float = 0.0) -> Floats:
        """Sizes as shares of the largest score or slope, or of a visible change if that is more.

        A row counts for less where the output barely moves, beside its `spread` over the
        background. That alone never makes a violation faint.
        """
        share = found.size / np.maximum(self.largest, self.visible)
        variance = (self.truth.slope**2).sum(axis=-1, keepdims=True)
        weight = np.fmax(np.fmin(variance / (_LIVELY * spread) ** 2, 1), _LEAST_WEIGHT)
        weighted = weight * share + (1 - weight) * FAINT * (share >= FAINT)
        return np.asarray(np.fmax(weighted, 0) * (found.wrong & self.free))

    def findings(self, rule: Callable[[Self], FeatureVerdicts]) -> FeatureVerdicts:
        """The rule's. A miss that hidden kinks could explain is undecided."""
        found, truth = rule(self), self.truth
        if not (truth.hidden.any() and found.wrong.any()):
            return found
        error = truth.error + truth.hidden
        trend = np.where((truth.hidden > 0) & (np.abs(truth.slope) < error), np.nan, truth.trend)
        sure = rule(replace(self, truth=replace(truth, error=error, trend=trend))).wrong
        return replace(found, wrong=found.wrong & sure, unsure=found.unsure | (found.wrong & ~sure))

    def statuses(self, found: FeatureVerdicts) -> Ints:
        """Each row's status, as an index into `STATUSES`."""
        found = found.wherever(self.free)
        skipped = self.kinked | self.saturated | found.unmet.any(axis=-1)
        conditions = [found.wrong.any(axis=-1), skipped, found.unsure.any(axis=-1)]
        return np.select(conditions, [VIOLATED, SKIPPED, UNDECIDED], HELD)

    def skip_reasons(self, found: FeatureVerdicts) -> NDArray[np.str_]:
        """Why each row would be skipped."""
        conditions = [~np.isfinite(self.truth.value[..., 0]), self.kinked, self.saturated]
        return np.select(conditions, [NOT_FINITE, KINKED, SATURATED], found.unmet_reason)

    def with_proofs(self, proved: Mapping[int, ProvedSlope], *, alone: bool = False) -> Self:
        """A single row with what the prover found, and with `alone`, nothing that it did not."""
        truth = self.truth
        slope, moves, jump = truth.slope.copy(), truth.moves.copy(), truth.jump.copy()
        error = np.full_like(slope, np.inf) if alone else truth.error.copy()
        trend = np.full_like(slope, np.nan) if alone else truth.trend.copy()
        hidden = truth.hidden.copy()
        for feature, proof in proved.items():
            if np.isfinite(proof.error):
                hidden[feature] = 0
                slope[feature], error[feature], jump[feature] = proof.slope, proof.error, proof.jump
            if not np.isnan(proof.trend):
                trend[feature] = proof.trend
            moves[feature] &= not proof.ignored
        known = replace(truth, slope=slope, error=error, trend=trend, moves=moves, jump=jump)
        return replace(self, truth=replace(known, hidden=hidden))
