"""Checks for explanations that are not scores, each with a reference method that passes it."""

from faithprop.beyond.counterfactual import check_counterfactual, nearest_counterfactual
from faithprop.beyond.judgement import Judgement
from faithprop.beyond.neuron import check_maximising_input, maximising_input
from faithprop.beyond.probe import check_probe, linear_probe

__all__ = [
    "Judgement",
    "check_counterfactual",
    "check_maximising_input",
    "check_probe",
    "linear_probe",
    "maximising_input",
    "nearest_counterfactual",
]
