"""Cases on ReLU networks whose input lies just beside one or two kinks."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

import faithprop as fp
from faithprop import strategies

DISTANCES = [mantissa * 10.0**power for power in range(-12, -2) for mantissa in (1, 3)] + [1e-2]


def near_kinks(*sides, distances=DISTANCES):
    """A kink on each of `sides` (−1 or +1) of the input, along feature 0, in feature scales."""

    def has_enough_units(model):
        return np.count_nonzero(model.weights[0][0]) >= len(sides)

    models = strategies.mlp_models(activations=["relu"], max_features=2).filter(has_enough_units)
    offsets = st.tuples(*[st.sampled_from([side * d for d in distances]) for side in sides])
    return st.builds(_with_kinks_at, strategies.cases(models), offsets)


def _with_kinks_at(case, offsets):
    model = case.model
    weights, biases = model.weights[0], model.biases[0].copy()
    for unit, offset in zip(np.flatnonzero(weights[0]), offsets, strict=False):
        biases[unit] = -model.standardised(case.x) @ weights[:, unit] - offset * weights[0, unit]
    return fp.Case(replace(model, biases=(biases, *model.biases[1:])), case.x, case.label)
