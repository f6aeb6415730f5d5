"""From scores to the claim that they make. Only each feature's own value confirms a claim."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from faithprop.errors import Unsupported
from faithprop.judging.agreement import completeness, equality
from faithprop.judging.compare import Batch, compare
from faithprop.judging.comparison import HELD, SKIPPED, VIOLATED
from faithprop.truth.slopes.tolerance import CLEARANCE

R = TypeVar("R")

_CLEAR_SHARE = 0.2  # of the rows; a claim that is not the scores' own meets few by chance


@dataclass(frozen=True)
class Fit(Generic[R]):
    """How well one rival accounts for a sample. Counts are of rows whose scores say anything."""

    rival: R
    rows: int
    equal: int
    summed: int
    miss: float
    """The median error, as a share of the largest score. Of the sum, if that is already wrong."""
    obstacle: str
    """Why its true values could not be had, if they could not."""

    @property
    def confirmed(self) -> bool:
        return self.equal >= max(_CLEAR_SHARE * self.rows, min(self.rows, 2), 1)

    @property
    def perfect(self) -> bool:
        return self.equal >= max(self.rows, 1)

    @property
    def rank(self) -> tuple[float, float, bool, float]:
        equal, summed = (count / max(self.rows, 1) for count in (self.equal, self.summed))
        return equal, summed if summed >= _CLEAR_SHARE else 0, not self.obstacle, -self.miss


def infer(
    rivals: Sequence[R], sample: Callable[[R, int], Iterable[Batch]], sizes: Sequence[int]
) -> Fit[R]:
    """The rival that fits best; of equals, the first.

    The smallest sample settles it if one rival alone fits all of it. Else the second is looked at,
    and the larger ones only for as long as rivals tie.
    """
    for stage, size in enumerate(sizes):
        fits = [_fit(rival, sample(rival, size)) for rival in rivals]
        best = max(fits, key=lambda fit: fit.rank)
        if stage or best.perfect:
            tied = [fit for fit in fits if fit.equal and fit.rank[0] == best.rank[0]]
            if len(tied) < 2:
                break
            rivals, best = [fit.rival for fit in tied], tied[0]
    return best


@np.errstate(all="ignore")  # A saturated model has infinite log-odds, which fit nothing.
def _fit(rival: R, batches: Iterable[Batch]) -> Fit[R]:
    rows = equal = summed = 0
    misses, offsets, obstacle = list[float](), list[float](), ""
    for batch in batches:
        largest, claim = np.abs(batch.scores).max(axis=1), batch.trial.claim
        kept = (largest > CLEARANCE * np.nan_to_num(batch.atols, posinf=0)) | claim.names_only
        rows += int(kept.sum())
        try:
            batch.trial.reference()
        except Unsupported as reason:
            obstacle = str(reason)
        # Sums are cheap, and rule out most rivals. Base values play no part, being no evidence.
        if claim.definition.adds_up and not claim.top_k:
            implied = batch.values - batch.scores.sum(axis=1)
            offsets += (np.abs(implied - np.median(implied)) / largest)[kept].tolist()
            try:
                sums = completeness(replace(batch, bases=np.full(len(largest), np.nan)))
            except Unsupported:
                continue
            kept &= compare(batch, sums).status == HELD
            summed += int(kept.sum())
        with suppress(Unsupported):
            if kept.any():
                compared = compare(batch := batch.only(kept), equality(batch))
                equal += int((compared.status == HELD).sum())
                misses += compared.severity[np.isin(compared.status, (HELD, VIOLATED))].tolist()
                rows -= int((compared.status == SKIPPED).sum())
    typical = misses if len(misses) >= _CLEAR_SHARE * rows else offsets
    miss = float(np.nan_to_num(np.median(typical or [np.inf]), nan=np.inf, posinf=np.inf))
    return Fit(rival, rows, equal, summed, miss, obstacle)
