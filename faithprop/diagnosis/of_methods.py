"""Hypotheses about a sound method that is cut short: one ordering, or a few steps on a path."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import product

import numpy as np

from faithprop.arrays import Floats
from faithprop.diagnosis.of_shares import Split, predicts
from faithprop.errors import Unsupported
from faithprop.judging.outcome import Cause
from faithprop.properties.premises import recast
from faithprop.truth.shapley.coalitions import mean_values

_STEPS = (*range(1, 33), 40, 50, 64, 100, 128, 200)  # every small count, then the round ones
_REORDERED_CASES = 3  # The first may depend on the order by coincidence.

Rule = Callable[[int], tuple[Floats, Floats]]
"""From a number of steps to the nodes on [0, 1] and their weights."""


def feature_order(evidence: Sequence[Split]) -> Cause | None:
    for direction, words in ((1, "first to last"), (-1, "last to first")):
        if predicts(evidence, partial(_one_at_a_time, direction)):
            advice = f"features are added in one order, {words}. Average over all orders."
            return Cause("feature-order", advice)
    if not (evidence[0].case.generated and all(map(_sums_up, evidence))):
        return None
    moved = [_moves_with_the_order(each) for each in evidence]
    if not moved[0] or sum(moved) < _REORDERED_CASES:
        return None
    advice = (
        "the sum is right, but its division changes with the order of the columns. Look for a "
        "fixed ordering or sample, or a remainder that goes to one feature."
    )
    return Cause("feature-order", advice)


def _one_at_a_time(direction: int, each: Split) -> Floats:
    case = each.case
    added = np.tri(case.n_features + 1, case.n_features, -1, dtype=bool)[:, ::direction]
    return np.diff(mean_values(case.values, case.x, case.background, added))[::direction]


def _sums_up(each: Split) -> bool:
    return bool(abs(each.got.sum() - each.truth.sum()) <= each.rounding + each.blur.sum())


def _moves_with_the_order(each: Split) -> bool:
    """Whether it does so under any seed, and by about as much as the scores miss."""
    case, trial = each.case, each.trial
    if not (case.generated and each.off and np.array_equal(trial.reseeded(1).scores, each.got)):
        return False
    order = np.arange(case.n_features)[::-1]
    mirrored = recast(
        case, case.generated.permuted(order), case.x[order], case.background[:, order]
    )
    return bool(np.abs(trial.on(mirrored).scores[order] - each.got).max() > each.miss / 2)


def few_steps(evidence: Sequence[Split]) -> Cause | None:
    """The rule and the count that come nearest on the first case must predict the others."""
    first = evidence[0]
    with suppress(Unsupported):
        name, steps = min(
            product(_RULES, _STEPS),
            key=lambda way: np.abs(_path_sum(way[0], way[1], first) - first.got).max(),
        )
        if predicts(evidence, partial(_path_sum, name, steps)):
            advice = (
                f"the path integral is taken in {steps} {'step' if steps == 1 else 'steps'} "
                f"({name}), too few for the model's bends. Take more, until the sum settles."
            )
            return Cause("few-steps", advice)
    return None


def _path_sum(rule: str, steps: int, each: Split) -> Floats:
    case, (nodes, weights) = each.case, _RULES[rule](steps)
    travel = case.x - case.background
    points = case.background + nodes[:, None, None] * travel
    slopes = case.quantity.gradients(case.model, points.reshape(-1, case.n_features), case.label)
    return np.asarray(weights @ (slopes.reshape(points.shape) * travel).mean(axis=1))


def _rectangles(at: float, steps: int) -> tuple[Floats, Floats]:
    return (np.arange(steps) + at) / steps, np.full(steps, 1 / steps)


def _trapezoids(steps: int) -> tuple[Floats, Floats]:
    return np.linspace(0, 1, steps + 1), np.convolve(np.full(steps, 1 / steps), [0.5, 0.5])


def _gauss(steps: int) -> tuple[Floats, Floats]:
    nodes, weights = np.polynomial.legendre.leggauss(steps)
    return (nodes + 1) / 2, weights / 2


_RULES: dict[str, Rule] = {
    "left ends": partial(_rectangles, 0),
    "right ends": partial(_rectangles, 1),
    "midpoints": partial(_rectangles, 0.5),
    "trapezoids": _trapezoids,
    "Gauss–Legendre": _gauss,
    "both ends included": lambda steps: (np.linspace(0, 1, steps), np.full(steps, 1 / steps)),
}
