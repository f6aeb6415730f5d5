"""Judging one row's scores against any model: a first look at all, then more where in doubt.

Doubt is cheap to raise and an accusation is not. A score three standard errors out is only drawn
again, alone and afresh. It is wrong only beyond a bound of Bernstein's form, which also allows
for large marginals too rare to have shown in the variance.
"""

from dataclasses import dataclass

import numpy as np

from faithprop.arrays import Flags, Floats, Ints
from faithprop.truth.shapley.coalitions import AllOrders, MaskedSamples

BUDGET = 2**19
"""Model rows for one row of scores, nearly all of them spent only in doubt."""
_FIRST_LOOK = 2**14
"""Model rows: one order for each of 100 background rows, up to 160 features."""
_WITHOUT_DOUBT = 2 * _FIRST_LOOK
"""What a row may cost though its scores look right: to enumerate, or to approach the aim."""
_AIM = 0.05
"""The resolution sought, as a share of the largest value."""
_MOST_FIRST_ROWS = 128
"""Of the background, where a look at all of it would cost more than `_FIRST_LOOK`."""
_FEWEST_DRAWS = 32
"""Fewer say too little about the variance."""
_DOUBT = 3
"""In standard errors."""
_RESOLVED = _DOUBT + 2
"""An error of this many standard errors raises doubt 49 times in 50."""
_FAINTEST = 0.1
"""Every sample may lack one marginal of this share of the largest seen."""
_FALSE_ALARMS = 1e-3
"""The chance, for all scores of a whole run."""
_GROWTH = 4
"""Each further look halves the standard error."""
_MOST_LOOKS = 10
"""At one score: by then the draws have grown a millionfold."""


@dataclass(frozen=True)
class Estimate:
    values: Floats
    errors: Floats
    """The true values lie within these of `values`, apart from rounding. 0 where enumerated."""
    wrong: Flags
    """Scores shown to be wrong. Sampling stops at the first."""
    resolution: float
    """An error larger than this in any score would have been noticed, in the output's units."""


def estimate(
    masked: MaskedSamples,
    scores: Floats,
    tolerance: float = 1e-3,
    atol: float = 0,
    rows_in_run: int = 1,
    *,
    budget: int = BUDGET,
    seed: int | tuple[int, ...] = 0,
) -> Estimate:
    """A score may miss by `tolerance` times the largest true value, plus `atol`.

    NaN claims nothing. The first look is always taken, even if it costs more than the `budget`.
    """

    def slack(values: Floats) -> float:
        return tolerance * float(np.abs(values).max()) + atol

    def misses(values: Floats) -> Floats:
        return np.where(np.isnan(scores), 0, np.abs(scores - values))

    def enumerated() -> Estimate:
        values = masked.enumerated()
        wrong = ~(misses(values) <= slack(values))
        return Estimate(values, np.zeros(masked.players), wrong, slack(values))

    enumeration = masked.enumeration_cost()
    if enumeration <= min(_WITHOUT_DOUBT, budget) or not len(masked.features):
        return enumerated()
    sample = _Sample(masked, np.random.default_rng(seed), rows_in_run)
    while True:
        excess, noise = misses(sample.values) - slack(sample.values), sample.noise()
        wrong, doubt = ~(excess <= sample.errors()), excess > _DOUBT * noise
        if wrong.any():
            break
        if doubt.any():
            feature = int(np.argmax(np.where(doubt, excess / (sample.errors() + 1e-300), 0)))
            left = budget - masked.spent
            if enumeration <= min(left, _GROWTH * (masked.spent + sample.cost_of_more(feature))):
                return enumerated()
        elif _RESOLVED * noise.max() > _AIM * np.abs(sample.values).max():
            feature, left = int(noise.argmax()), min(budget, _WITHOUT_DOUBT) - masked.spent
        else:
            break
        if sample.cost_of_more(feature) > left:
            break
        sample.draw_more(feature)
    unsettled = np.where(doubt, excess + sample.errors(), _RESOLVED * noise)
    resolution = slack(sample.values) + float(unsettled.max())
    return Estimate(sample.values, sample.errors(), wrong, resolution)


def rough_estimate(masked: MaskedSamples) -> tuple[Floats, Floats]:
    """The values after a first look, and errors that they seldom exceed but are not bound by."""
    if masked.enumeration_cost() <= _WITHOUT_DOUBT:
        return masked.enumerated(), np.zeros(masked.players)
    sample = _Sample(masked, np.random.default_rng(0), rows_in_run=1)
    return sample.values, _RESOLVED * sample.noise()


class _Sample:
    """Each feature's mean marginal so far, with its standard error `spread`."""

    def __init__(
        self, masked: MaskedSamples, random: np.random.Generator, rows_in_run: int
    ) -> None:
        self.masked, self.random = masked, random
        count, features = masked.players, masked.features
        self.values, self.spread = np.zeros((2, count))
        self.draws = np.full(count, np.inf)
        self.surprise = np.log(2 * count * rows_in_run * _MOST_LOOKS / _FALSE_ALARMS)

        # Visiting every background row does more for the variance than opposite orders do.
        orders = _FIRST_LOOK // (len(features) + 1)
        fewest = int(np.clip(len(masked.background), _FEWEST_DRAWS, _MOST_FIRST_ROWS))
        if type(masked.weights) is AllOrders:
            # One order of all the players then gives a marginal of each.
            paired = orders >= 2 * fewest
            rows = self._rows(orders // 2 if paired else fewest)
            ranks = random.permuted(np.tile(np.arange(len(features)), (len(rows), 1)), axis=1)
            both = [ranks, len(features) - 1 - ranks]
            marginals = np.array([masked.along(each, rows) for each in both[: 1 + paired]])
        else:
            rows = self._rows(max(orders // 4, fewest))
            marginals = np.array([masked.of_feature(i, rows, random) for i in features.tolist()]).T
        self.reach = float(np.abs(marginals).max())
        """The largest marginal of any feature, which stands in for the unknown range of each."""
        self._record(features, rows, np.mean(marginals, axis=0))

    def noise(self) -> Floats:
        """The standard error, but never 0: a tree's rarely used feature often shows no variance."""
        return np.asarray(np.maximum(self.spread, _FAINTEST * self.reach / self.draws))

    def errors(self) -> Floats:
        unseen = 2 * self.reach * self.surprise / self.draws
        return np.asarray(np.sqrt(2 * self.surprise) * self.spread + unseen)

    def cost_of_more(self, feature: int) -> int:
        return 4 * _GROWTH * int(self.draws[feature])

    def draw_more(self, feature: int) -> None:
        """The earlier draws are dropped, since they were chosen for being far out."""
        rows = self._rows(_GROWTH * int(self.draws[feature]))
        marginals = self.masked.of_feature(feature, rows, self.random)
        self.reach = max(self.reach, float(np.abs(marginals).max()))
        self._record(np.array([feature]), rows, marginals.mean(axis=1, keepdims=True))

    def _rows(self, wanted: int) -> Ints:
        """Every background row equally often if there is room, and else a sample of them."""
        count = len(self.masked.background)
        if wanted < count:
            return self.random.choice(count, wanted, replace=False)
        return np.arange(count).repeat(wanted // count)

    def _record(self, features: Ints, rows: Ints, marginals: Floats) -> None:
        background = self.masked.sort_keys
        repeats = len(rows) // len(background)
        if repeats > 1:  # what differs between background rows is no error, since all are there
            variance = marginals.reshape(-1, repeats, len(features)).var(axis=1, ddof=1).mean(0)
        elif repeats == 1:  # neighbours in a feature's value stand in for repeats, and err upwards
            order = np.argsort(background[:, features], axis=0)
            steps = np.diff(np.take_along_axis(marginals, order, axis=0), axis=0)
            variance = (steps**2).mean(axis=0) / 2
        else:
            variance = marginals.var(axis=0, ddof=1)
        self.values[features], self.draws[features] = marginals.mean(axis=0), len(rows)
        self.spread[features] = np.sqrt(variance / len(rows))
