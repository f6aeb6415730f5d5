"""Banzhaf values: a feature's marginal contribution, averaged over all coalitions alike."""

import numpy as np

from faithprop.arrays import Flags, Floats
from faithprop.judging.claim import GAMES, Suite
from faithprop.judging.trial import Trial
from faithprop.suites.shapley import of_the_game, weighted
from faithprop.truth.references import Reference
from faithprop.truth.shapley.coalitions import AllOrders


class _AllCoalitions(AllOrders):
    def chances(self, members: Flags, player: int) -> Floats:
        return np.full(len(members), 0.5 ** (members.shape[1] - 1))

    def drawn(self, random: np.random.Generator, shape: tuple[int, int], player: int) -> Flags:
        return random.random(shape, np.float32) < 0.5


def _reference(trial: Trial) -> Reference:
    return of_the_game(trial, "banzhaf", weighted(trial, _AllCoalitions()))


BANZHAF = Suite("banzhaf", "Banzhaf value", _reference, games=tuple(GAMES))
