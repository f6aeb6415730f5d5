"""Shapley values: a feature's marginal contribution, averaged over all orders of the features."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from faithprop.arrays import Floats
from faithprop.diagnosis.evidence import Evidence, Guess, Guesses
from faithprop.errors import Unsupported
from faithprop.judging.claim import GAMES, Suite
from faithprop.judging.trial import Trial
from faithprop.properties.axioms import AXIOMS
from faithprop.properties.premises import reordered
from faithprop.truth.games import AsRead, OfLinear, OfMembers, OfOutputs, OfTrees
from faithprop.truth.references import Reference
from faithprop.truth.shapley.coalitions import AllOrders, mean_values
from faithprop.truth.shapley.games import Index
from faithprop.truth.shapley.linear import asked_about

_REORDERED_CASES = 3  # The first may depend on the order by coincidence.


def of_the_game(trial: Trial, index: Index, of_outputs: Reference | None) -> Reference:
    """From the trees or the weights, if they can be read. A generated model is enumerated."""
    case, claim = trial.case, trial.claim
    if claim.game != "background" or claim.variant:
        of_outputs = None
    if of_outputs and case.generated:
        return of_outputs
    try:
        trees = trial.references.trees(case)
    except Unsupported:
        if of_outputs is None:
            raise
        with suppress(Unsupported):
            return OfLinear(case, trial.references.linear(case), claim.players, of_outputs)
        return _of_members(trial, index, of_outputs) or of_outputs
    if of_outputs and trees.ensemble.combinations:
        return of_outputs  # They are no trees over the features, except by a convention.
    return OfTrees(case, trees, claim.game, claim.variant, index, claim.players, of_outputs)


def _of_members(trial: Trial, index: Index, of_outputs: Reference) -> Reference | None:
    """If each member's values are exact, and the members add up to the model."""
    case, members = trial.case, []
    for weight, model in case.model.members:
        member = of_the_game(trial.on(replace(case, model=model)), index, of_outputs)
        if not isinstance(member, AsRead):
            return None
        members.append((weight, member))
    if not members:
        return None
    summed, sample = OfMembers(case, members, of_outputs), trial.references.sample_for(case)
    return summed if summed.add_up(asked_about(case, sample)).all() else None


def weighted(trial: Trial, weights: AllOrders) -> Reference:
    return OfOutputs(trial.case, trial.claim.players, weights, trial.references.rows_in_run)


def _reference(trial: Trial) -> Reference:
    return of_the_game(trial, "shapley", weighted(trial, AllOrders()))


def feature_order(evidence: Sequence[Evidence]) -> Guesses:
    claim = evidence[0].trial.claim
    if claim.game != "background" or not claim.players.are_features:
        return
    for direction, words in ((1, "first to last"), (-1, "last to first")):
        advice = f"features are added in one order, {words}. Average over all orders."
        yield Guess("feature-order", advice, partial(_one_at_a_time, direction))
    if not (evidence[0].case.generated and all(each.adds_up for each in evidence)):
        return
    moved = [_moves_with_the_order(each) for each in evidence]
    if moved[0] and sum(moved) >= _REORDERED_CASES:
        yield Guess(
            "feature-order",
            "the sum is right, but the scores change with the order of the columns. Look for a "
            "fixed ordering or sample, or a remainder that goes to one feature.",
        )


def _one_at_a_time(direction: int, each: Evidence) -> Floats:
    case = each.case
    added = np.tri(case.n_features + 1, case.n_features, -1, dtype=bool)[:, ::direction]
    return np.diff(mean_values(case.values, case.x, case.background, added))[::direction]


def _moves_with_the_order(each: Evidence) -> bool:
    """Whether it does so under any seed, and by about as much as the scores miss."""
    case, trial = each.case, each.trial
    if not (case.generated and each.off and np.array_equal(trial.reseeded(1).scores, each.got)):
        return False
    order = np.arange(case.n_features)[::-1]
    mirrored = trial.on(reordered(case, order)).scores[order]
    return bool(np.abs(mirrored - each.got).max() > each.miss / 2)


SHAPLEY = Suite(
    "shapley", "Shapley value", _reference, AXIOMS, games=tuple(GAMES), causes=[feature_order]
)
