"""Integrated Gradients: (xᵢ − bᵢ) · ∫₀¹ ∂ᵢf(b + t(x − b)) dt, averaged over the background."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import product

import numpy as np

from faithprop import strategies
from faithprop.arrays import Floats
from faithprop.diagnosis.evidence import Evidence, Guess, Guesses
from faithprop.errors import Unsupported
from faithprop.judging.claim import Suite
from faithprop.judging.trial import Trial
from faithprop.properties.axioms import COMPLETENESS
from faithprop.truth.references import Reference, RowByRow
from faithprop.truth.slopes.proposals import gradients_at
from faithprop.truth.slopes.tolerance import FLOOR

_MIDPOINTS = (64, 512, 4096)  # each is tried if the one before leaves too wide an error bar
_MOST_CELLS = 2**23  # points × features for one row of scores
_CELLS_AT_ONCE = 2**19  # bounds the memory, whatever the background's size
_STEPS = (*range(1, 33), 40, 50, 64, 100, 128, 200)  # every small count, then the round ones
_COMMONEST = "Gauss–Legendre", 50  # tried first, since a large input leaves time for few others


class _PathIntegrals(RowByRow):
    """A group's score is the sum of its features'."""

    @np.errstate(invalid="ignore")  # log-odds can be infinite
    def of_row(self, x: Floats, tolerance: float) -> tuple[Floats, Floats]:
        case = self.case
        if case.domain.levels or not np.isfinite(x + case.background).all():
            return np.zeros(count := self.players.count(len(x))), np.full(count, np.inf)
        starts = np.asarray(case.background, dtype=np.float64)
        change = case.values(x[None])[0] - self.base
        for count in _MIDPOINTS:
            parts = np.array_split(
                starts, min(len(starts), 1 + count * starts.size // _CELLS_AT_ONCE)
            )
            values, errors = np.sum([self._sums(x, each, count) for each in parts], 0) / len(starts)
            # A ramp between two midpoints shows in no slope, but does in the output.
            errors += max(abs(values.sum() - change) - errors.sum(), 0)
            sharp = errors.max() <= tolerance * np.abs(values).max() + FLOOR * case.output_size
            if sharp or 8 * count * starts.size > _MOST_CELLS:
                break
        return values, errors

    def _sums(self, x: Floats, starts: Floats, count: int) -> tuple[Floats, Floats]:
        along = (np.arange(count)[:, None, None] + 0.5) / count
        slopes, blur = gradients_at(self.case, (starts + along * (x - starts)).reshape(-1, len(x)))
        by_feature = (slopes.reshape(-1, *starts.shape) * (x - starts)).reshape(-1, len(x))
        integrand = self.players.summed(by_feature).reshape(count, len(starts), -1)
        # Second differences bound the midpoint rule's error, at a kink as well as on a bend.
        bends = np.abs(np.diff(integrand, n=2, axis=0)).sum(axis=(0, 1)) / (2 * count)
        travel = np.abs(x - starts).sum(axis=0)
        blur = self.players.summed(np.where(travel, blur, 0)[None] * travel)[0]
        return integrand.mean(axis=0).sum(axis=0), bends + blur


def _reference(trial: Trial) -> Reference:
    if trial.case.domain.piecewise_constant:
        raise Unsupported("the model is piecewise constant, so it has no slopes to integrate")
    trial.require_autodiff()
    return _PathIntegrals(trial.case, trial.claim.players)


def few_steps(evidence: Sequence[Evidence]) -> Guesses:
    """The rule and the count that come nearest on the first case must predict the others."""
    first = evidence[0]
    unaccounted = abs(first.truth.sum() - first.case.change_from_background)
    if unaccounted > first.blur.sum() + first.rounding + first.miss:
        return  # The output jumps on the way, and no number of steps would add up to that.
    ways = [_COMMONEST, *((rule, steps) for steps, rule in product(_STEPS, _RULES))]
    if first.case.model.large:
        cells = np.cumsum([steps for _, steps in ways]) * first.case.background.size
        ways = ways[: max(1, int(np.searchsorted(cells, _MOST_CELLS)))]
    misses = {}
    for way in ways:
        misses[way] = np.abs(_path_sum(*way, first) - first.got).max()
        if misses[way] <= first.rounding:
            break
    name, steps = min(misses, key=misses.__getitem__)
    advice = (
        f"the path integral is taken in {steps} {'step' if steps == 1 else 'steps'} "
        f"({name}), too few for the model's bends. Take more, until the sum settles, or accept "
        "the error with --tolerance."
    )
    yield Guess("few-steps", advice, partial(_path_sum, name, steps))


def _path_sum(rule: str, steps: int, each: Evidence) -> Floats:
    case, (nodes, weights) = each.case, _RULES[rule](steps)
    travel = case.x - case.background
    points = case.background + nodes[:, None, None] * travel
    model = case.model.original if case.model.large else case.model
    slopes = case.quantity.gradients(model, points.reshape(-1, case.n_features), case.label)
    sums = weights @ (slopes.reshape(points.shape) * travel).mean(axis=1)
    return np.asarray(each.trial.claim.players.summed(sums[None])[0])


def _rectangles(at: float, steps: int) -> tuple[Floats, Floats]:
    return (np.arange(steps) + at) / steps, np.full(steps, 1 / steps)


def _trapezoids(steps: int) -> tuple[Floats, Floats]:
    return np.linspace(0, 1, steps + 1), np.convolve(np.full(steps, 1 / steps), [0.5, 0.5])


@cache
def _gauss(steps: int) -> tuple[Floats, Floats]:
    nodes, weights = np.polynomial.legendre.leggauss(steps)
    return (nodes + 1) / 2, weights / 2


_RULES: dict[str, Callable[[int], tuple[Floats, Floats]]] = {
    "left ends": partial(_rectangles, 0),
    "right ends": partial(_rectangles, 1),
    "midpoints": partial(_rectangles, 0.5),
    "trapezoids": _trapezoids,
    "Gauss–Legendre": _gauss,
    "both ends included": lambda steps: (np.linspace(0, 1, steps), np.full(steps, 1 / steps)),
}
"""From a number of steps to the nodes on [0, 1] and their weights."""

INTEGRATED_GRADIENTS = Suite(
    "integrated-gradients",
    "integrated gradient",
    _reference,
    [COMPLETENESS],
    games=["background"],
    cases=partial(strategies.cases, rows=(1, 2, 3, 8, 20), max_features=8),
    causes=[few_steps],
    calls=lambda _: 2 * _MIDPOINTS[0],
)
