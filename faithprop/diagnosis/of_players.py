"""Hypotheses that right values were put together wrongly for groups, or for pairs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases.players import Players
from faithprop.diagnosis.evidence import Evidence, predicts
from faithprop.judging.outcome import Cause

_PAIRS = {
    "half of each pair's index on both sides": (1, 1),
    "each pair's whole index on both sides": (2, 2),
    "each pair's whole index above the diagonal": (2, 0),
}
"""What the entries above and below the diagonal are multiplied by."""
_DIAGONALS = {"the main effects": (1, 0), "the Shapley values": (0, 1), "zeros": (0, 0)}
"""The weights of the right diagonal, and of each row's sum."""


def summed_groups(evidence: Sequence[Evidence]) -> Cause | None:
    def summed(each: Evidence) -> Floats:
        claim = each.trial.claim
        single = replace(each.trial, claim=replace(claim, players=Players()))
        return np.ravel(
            claim.players.summed(single.reference().rough_estimate(each.case.x)[0][None])
        )

    players = evidence[0].trial.claim.players
    if players.groups is None or players.pairs or not predicts(evidence, summed):
        return None
    advice = (
        "each group has the sum of its features' own values. Remove a group's features together, "
        "or check the features' scores without groups=."
    )
    return Cause("summed-groups", advice)


def pair_layout(evidence: Sequence[Evidence]) -> Cause | None:
    def laid_out(pairs: str, diagonal: str, each: Evidence) -> Floats:
        right = each.truth.reshape(each.trial.claim.players.side(each.case.n_features), -1)
        (above, below), (own, whole) = _PAIRS[pairs], _DIAGONALS[diagonal]
        middle = np.diag(own * right.diagonal() + whole * right.sum(axis=1))
        return np.ravel(above * np.triu(right, 1) + below * np.tril(right, -1) + middle)

    for pairs, diagonal in (
        product(_PAIRS, _DIAGONALS) if evidence[0].trial.claim.players.pairs else ()
    ):
        if predicts(evidence, partial(laid_out, pairs, diagonal)):
            advice = (
                f"the matrix has {pairs}, and {diagonal} on the diagonal. Put half of the index on "
                "each side, and on the diagonal what is left of the Shapley value."
            )
            return Cause("pair-layout", advice)
    return None
