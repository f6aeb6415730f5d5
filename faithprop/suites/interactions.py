"""Shapley interaction values, in shap's layout.

Off the diagonal is half of each pair's interaction index, and each row sums to a Shapley value.
"""

from functools import partial

import numpy as np

from faithprop import strategies
from faithprop.arrays import Floats
from faithprop.judging.claim import GAMES, Suite
from faithprop.judging.trial import Trial
from faithprop.properties.axioms import COMPLETENESS
from faithprop.suites.shapley import of_the_game
from faithprop.truth.references import Reference, RowByRow
from faithprop.truth.shapley.coalitions import coalition_values, marginals, shapley_values


class _Enumerated(RowByRow):
    def of_row(self, x: Floats, tolerance: float) -> tuple[Floats, Floats]:
        game = coalition_values(
            self.case.values, x, self.case.background, self.players.seats(len(x))
        )
        matrix = np.zeros((game.ndim, game.ndim))
        for player, value in enumerate(shapley_values(game)):
            # A pair's index is the one's Shapley value in the game of what the other adds.
            halves = shapley_values(marginals(game, player)) / 2 if game.ndim > 1 else np.zeros(0)
            matrix[player] = np.insert(halves, player, value - halves.sum())
        return matrix.ravel(), np.zeros(matrix.size)


def _reference(trial: Trial) -> Reference:
    return of_the_game(trial, "interactions", _Enumerated(trial.case, trial.claim.players))


INTERACTIONS = Suite(
    "interactions",
    "interaction value",
    _reference,
    [COMPLETENESS],
    games=tuple(GAMES),
    cases=partial(strategies.contribution_cases, max_features=6),
    pairs=True,
)
