"""What a few ranked features say about the values of all of them."""

import numpy as np

from faithprop.arrays import Floats, Ints

RANKINGS = {"size": "largest", "positive": "highest", "negative": "lowest"}
"""What `rank_by=` takes, with the word for the scores that come first."""


def strength(values: Floats, rank_by: str) -> Floats:
    """The strongest reason comes first."""
    return np.abs(values) if rank_by == "size" else values if rank_by == "positive" else -values


def strongest_only(scores: Floats, top_k: int | None, rank_by: str) -> Floats:
    """Reason codes leave the other features blank or zero. A full table is cut down to them."""
    if top_k is None:
        return scores
    known = np.where(np.isnan(scores), 0, scores)
    ranks = np.argsort(np.argsort(-strength(known, rank_by), axis=-1, kind="stable"), axis=-1)
    is_cut = np.count_nonzero(known, axis=-1, keepdims=True) <= top_k
    return np.where(is_cut | (ranks < top_k), known, 0)


def ceilings(strengths: Floats, ranks: Ints, top_k: int | None) -> Floats:
    """For each feature, the strength of the weakest reason before it. Rank 0 comes after all.

    A list that is shorter than `top_k` must have every feature that is stronger than 0.
    """
    ahead = np.full((len(ranks), ranks.max() + 1), np.inf)
    rows, features = np.nonzero(ranks)
    np.minimum.at(ahead, (rows, ranks[rows, features]), strengths[rows, features])
    ahead = np.minimum.accumulate(ahead, axis=1)
    short = np.count_nonzero(ranks, axis=1) < (top_k or 0)
    last = np.where(short, np.fmin(ahead[:, -1], 0), ahead[:, -1])
    return np.where(ranks > 0, np.take_along_axis(ahead, ranks - 1, axis=1), last[:, None])


def with_strength(strengths: Floats, values: Floats, rank_by: str) -> Floats:
    """The numbers that have these strengths, and where that leaves a choice, the values' signs."""
    return np.copysign(strengths, values) if rank_by == "size" else strength(strengths, rank_by)
