"""Scores beside true shares, for one row or for many, so that a check and an audit agree."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from faithprop.arrays import Flags, Floats
from faithprop.truth.shapley.divisions import Division

COARSE = "sampling could not pin the true values down to half the largest"
_COARSEST = 0.5  # Of the largest value. Beyond, even two swapped scores could go unseen.


@dataclass(frozen=True)
class Owed:
    """What each score should be, of shape `(n, k)`."""

    values: Floats
    errors: Floats
    resolution: Floats
    """For each row, as a share of its largest value."""

    @classmethod
    def of(
        cls,
        division: Division,
        rows: Floats,
        scores: Floats,
        top_k: int | None,
        tolerance: float,
        atol: float,
    ) -> Self:
        """With `top_k`, a feature may go without a score if none that has one is smaller."""
        given = scores != 0 if top_k else np.ones(scores.shape, dtype=bool)
        shares = division.shares(rows, np.where(given, scores, np.nan), tolerance, atol)
        values, largest = shares.values, np.abs(shares.values).max(axis=1, keepdims=True)
        if top_k:
            least = np.where(given, np.abs(values) + shares.errors, np.inf).min(
                axis=1, keepdims=True
            )
            cut = np.where(given.sum(axis=1, keepdims=True) >= top_k, least, 0)
            minor = np.abs(values) - shares.errors <= cut + tolerance * largest + atol
            values = np.where(~given & minor, 0, values)
        with np.errstate(divide="ignore", invalid="ignore"):
            resolution = np.nan_to_num(shares.resolution / largest[:, 0], nan=0, posinf=np.inf)
        return cls(values, shares.errors, resolution)

    @property
    def coarse(self) -> Flags:
        return self.resolution > _COARSEST


def largest_only(scores: Floats, top_k: int | None) -> Floats:
    """Reason codes leave the other features blank or zero. A full table is cut down to them."""
    if top_k is None:
        return scores
    known = np.where(np.isnan(scores), 0, scores)
    ranks = np.argsort(np.argsort(-np.abs(known), axis=-1, kind="stable"), axis=-1)
    return np.where(ranks < top_k, known, 0)
