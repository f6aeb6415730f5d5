"""The contribution suite: the axioms that every fair attribution method promises."""

from faithprop.judging.claim import GAMES, Suite
from faithprop.properties.axioms import AXIOMS
from faithprop.suites.integrated_gradients import INTEGRATED_GRADIENTS
from faithprop.suites.shapley import SHAPLEY

CONTRIBUTION = Suite(
    "contribution",
    "contribution",
    axioms=AXIOMS,
    methods=(SHAPLEY, INTEGRATED_GRADIENTS),
    games=tuple(GAMES),
)
