"""Saabas values: the changes in the node's mean along the row's own path through each tree."""

from functools import partial

from faithprop import strategies
from faithprop.judging.claim import Suite
from faithprop.properties.axioms import COMPLETENESS
from faithprop.suites.shapley import of_the_game

SAABAS = Suite(
    "saabas",
    "Saabas value",
    partial(of_the_game, index="saabas", of_outputs=None),
    [COMPLETENESS],
    games=["tree-paths"],
    cases=strategies.fitted_cases,
)
