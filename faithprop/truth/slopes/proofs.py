"""Putting the prover's findings in the form of measured ones, within a budget."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.cases.noise import heading
from faithprop.errors import Unprovable, Unsupported
from faithprop.memory import Memory
from faithprop.models.wrappers.stand_in import AGREEMENT
from faithprop.truth.slopes.ladder import Slopes
from faithprop.truth.slopes.probe import Probe
from faithprop.truth.slopes.proposals import slopes_at

if TYPE_CHECKING:
    from faithprop.truth.prover import Prover

_SETTLING_BUDGET = 40_000_000  # operations; some seconds of ball arithmetic
_LEAST_COST = 4_000  # what a pass over the smallest model is worth, for its overhead
_REMEMBERED = 256  # measurements; about what one diagnosis takes, and the next asks for again
_REMEMBERED_SLOPES = 2**22  # 200 MB
# In feature scales: near enough to be the same piece of the model, far enough to show a slope.
_NEARBY = 2.0**-6
_ROUNDINGS = 64  # what a probability may gather on its way through a network


@dataclass(frozen=True)
class ProvedSlope:
    """One feature's entry of `Slopes`, with a rigorous error bar."""

    slope: float
    error: float
    trend: float
    jump: float
    ignored: bool


class Proofs:
    """The prover for one run. It traces a model once, and limits what settling cases may cost."""

    def __init__(self, settling_budget: int = _SETTLING_BUDGET) -> None:
        self._provers, self._read_rightly = Memory(), Memory()
        self._measured = Memory()
        self._slopes: dict[tuple[object, int], ProvedSlope] = {}
        self._operations_left = settling_budget

    def measured(self, case: Case) -> Slopes:
        """The measured slopes, which on a wide black box cost more than all the rest of a run."""
        key = case.model, case.domain, case.x.tobytes(), case.label, case.output
        self._measured.most = min(_REMEMBERED, _REMEMBERED_SLOPES // case.n_features)
        return self._measured(key, lambda: slopes_at(Probe.through(case.x[None], case)).row(0))

    def prover(self, case: Case, *others: Floats) -> Prover:
        """The prover, if it reads the model's own values at the input, near it and at `others`."""
        prover = self._provers((case.model, case.label, case.output), lambda: _traced(case))
        rightly = self._read_rightly(case.key, lambda: _reads_rightly(prover, case, *_near(case)))
        if not (rightly and _reads_rightly(prover, case, *others)):
            raise Unprovable("in exact arithmetic the model has other values than it computes")
        return prover

    def slope(self, case: Case, feature: int, *, settling: bool) -> ProvedSlope:
        """Counterexamples are always attempted. Only `settling` undecided cases uses the budget."""
        if (case.key, feature) in self._slopes:
            return self._slopes[case.key, feature]
        if settling and self._operations_left <= 0:
            raise Unprovable("the prover's budget for undecided cases is spent")
        prover, sides = self.prover(case), open_sides(case, feature)
        if not sides:
            raise Unprovable("the feature's bounds leave it no room to move")
        if settling:
            self._operations_left -= len(sides) * max(prover.cost, _LEAST_COST)
        germs = [prover.germ(case.x, feature, side) for side in sides]
        lows, highs = case.domain.scale[feature] * np.array([(g.low, g.high) for g in germs]).T
        trends, finite = {germ.trend for germ in germs}, np.isfinite([lows, highs]).all()
        self._slopes[case.key, feature] = ProvedSlope(
            slope=(lows.min() + highs.max()) / 2 if finite else 0.0,
            error=(highs.max() - lows.min()) / 2 if finite else np.inf,
            # Rising on one side and not on the other is neither rising nor falling.
            trend=np.nan if None in trends else 0 if len(trends) > 1 else germs[0].trend or 0,
            jump=max(lows.max() - highs.min(), 0) if finite else 0.0,
            ignored=trends == {0},
        )
        return self._slopes[case.key, feature]


def _traced(case: Case) -> Prover:
    from faithprop.truth.prover import Prover  # with JAX, which an audit of trees never needs

    if case.model.large:
        raise Unprovable("the model is too large for the prover")
    try:
        fn, column, logit = case.quantity.traced(case.model, case.label)
        return Prover(fn, case.n_features, column, logit=logit)
    except Unsupported:
        raise Unprovable("the model is a black box to the prover") from None


def _near(case: Case) -> tuple[Floats, Floats]:
    return case.x, case.domain.clipped(case.x + _NEARBY * heading(case.domain, case.x, 1))


def _reads_rightly(prover: Prover, case: Case, *points: Floats) -> bool:
    for point in points:
        own, quantity = case.values(point[None])[0], case.quantity
        low, high = prover.bounds(point)
        rounding = _ROUNDINGS * case.domain.epsilon * quantity.most_rounding(own)
        allowed = AGREEMENT * abs(quantity.headroom(own)) + rounding
        if own < low - allowed or own > high + allowed:
            return False
    return True


def open_sides(case: Case, feature: int) -> list[int]:
    """The directions in which `feature` can move without leaving its bounds."""
    x, domain = case.x[feature], case.domain
    has_room = {-1: x > domain.lower[feature], 1: x < domain.upper[feature]}
    return [side for side in has_room if has_room[side]]
