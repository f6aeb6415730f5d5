"""A game over a background, from a model's outputs alone: every coalition, or a sample."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import comb

import numpy as np

from faithprop.arrays import Flags, Floats, Ints, blocks, same
from faithprop.errors import Unsupported

MOST_PLAYERS = 16  # 65,536 coalitions, times the background
_BATCH_CELLS = 2**18
"""2 MB of rows a call: the model's overhead is repaid, and the rows are still in the cache."""


def coalition_values(
    values: Callable[[Floats], Floats], x: Floats, background: Floats, seats: Ints | None = None
) -> Floats:
    """The mean output when a coalition takes its features from `x`, the rest from the background.

    The result has shape `(2,) * k`: index 1 on an axis means that the feature is in the coalition.
    With `seats`, each feature's group, the axes are those of the groups.
    """
    seats = np.arange(len(x)) if seats is None else seats
    count = int(seats.max()) + 1
    if count > MOST_PLAYERS:
        raise Unsupported(f"enumerating coalitions is limited to {MOST_PLAYERS} features")
    members = np.indices((2,) * count, dtype=bool).reshape(count, -1).T
    return mean_values(values, x, background, members[:, seats]).reshape((2,) * count)


@np.errstate(invalid="ignore")  # log-odds can be infinite
def mean_values(
    values: Callable[[Floats], Floats], x: Floats, background: Floats, members: np.ndarray
) -> Floats:
    """The value of each coalition in `members`, a mask of shape `(coalitions, k)`."""
    means = []
    for part in blocks(len(members), _BATCH_CELLS // background.size):
        hybrids = np.where(members[part, None], x, background)
        means.append(values(hybrids.reshape(-1, len(x))).reshape(len(hybrids), -1).mean(axis=1))
    return np.concatenate(means)


@np.errstate(invalid="ignore")  # log-odds can be infinite
def marginals(game: Floats, feature: int) -> Floats:
    """What `feature` adds to each coalition of the other features."""
    return np.asarray(game.take(1, axis=feature) - game.take(0, axis=feature))


@np.errstate(invalid="ignore")
def shapley_values(game: Floats) -> Floats:
    count = game.ndim
    weights = _chances_by_size(count)[np.indices((2,) * (count - 1)).sum(axis=0)]
    return np.array([np.sum(weights * marginals(game, feature)) for feature in range(count)])


def _chances_by_size(count: int) -> Floats:
    """That in a random order of `count` players, a given coalition comes before one of them."""
    return np.array([1 / (count * comb(count - 1, size)) for size in range(count)])


@dataclass(frozen=True)
class AllOrders:
    """Shapley's chance that a player joins each coalition. Other values have other chances."""

    symmetric = True
    """Whether all players are alike, so that those who change nothing can be left out."""

    def chances(self, members: Flags, player: int) -> Floats:
        """For each coalition `(coalitions, players)`, whether or not it has `player` already."""
        sizes = members.sum(axis=1) - members[:, player]
        return np.asarray(_chances_by_size(members.shape[1])[sizes])

    def drawn(self, random: np.random.Generator, shape: tuple[int, int], player: int) -> Flags:
        """Coalitions by those chances. The complement of each is as likely."""
        times = random.random(shape, np.float32)
        return np.asarray(times < times[:, [player]])


class MaskedSamples:
    """The rows between `x` and each background row. It counts those that the model is given."""

    def __init__(
        self,
        model: Callable[[Floats], Floats],
        x: Floats,
        background: Floats,
        seats: Ints | None = None,
        weights: AllOrders | None = None,
    ) -> None:
        """`seats` gives each feature's player, where features play in groups."""
        self._model, self.x, self.background = model, x, background
        self.seats, self.weights = seats, weights or AllOrders()
        self.differs = ~same(background, x) | (not self.weights.symmetric)
        self.sort_keys = background
        if seats is not None:
            self.differs = np.array([np.bincount(seats, row) > 0 for row in self.differs])
            self.sort_keys = background[:, np.unique(seats, return_index=True)[1]]
        self.players = self.differs.shape[1]
        self.features = np.flatnonzero(self.differs.any(axis=0))
        """The players that differ anywhere. The value of any other is 0."""
        self.spent = 0

    def enumeration_cost(self) -> float:
        counts = self.differs.sum(axis=1)
        if counts.max() > MOST_PLAYERS:
            return np.inf
        return float(np.sum(2 ** counts[self._distinct()[0]]))

    def enumerated(self) -> Floats:
        """Exactly. Each background row has a game of its own, among the features that differ."""
        values = np.zeros(self.players)
        rows, repeats = self._distinct()
        counts = self.differs[rows].sum(axis=1)
        for count in np.unique(counts[counts > 0]).tolist():
            members, worth = _coalitions(self.weights, count)
            alike = np.flatnonzero(counts == count)
            for part in self._parts(len(alike), len(members)):
                differs = self.differs[rows[alike[part]]]
                present = members[:, np.maximum(differs.cumsum(axis=1) - 1, 0)].swapaxes(0, 1)
                outputs = self._outputs(present, rows[alike[part]])
                gains = (outputs - outputs[:, :1]) @ worth * repeats[alike[part], None]
                np.add.at(values, np.nonzero(differs)[1], gains.ravel())
        return values / len(self.background)

    def along(self, ranks: Ints, rows: Ints) -> Floats:
        """What each feature adds when they arrive in the order of `ranks`, one order a row."""
        count = len(self.features)
        # A feature that never differs may come at any time.
        times = np.zeros((len(rows), self.players), np.int32)
        times[:, self.features] = ranks
        steps = np.arange(count + 1, dtype=np.int32)[:, None]
        gains = [
            np.diff(self._outputs(times[part, None] < steps, rows[part]))
            for part in self._parts(len(rows), count + 1)
        ]
        added = np.take_along_axis(np.concatenate(gains), ranks, axis=1)
        return np.where(self.differs[rows][:, self.features], added, 0)

    def of_feature(self, feature: int, rows: Ints, random: np.random.Generator) -> Floats:
        """`(rows, 2)`: what one player adds to a random coalition, and to its complement."""
        gains = []
        for part in self._parts(len(rows), 4):
            before = self.weights.drawn(random, (len(rows[part]), self.players), feature)
            present = np.stack([before, before, ~before, ~before], axis=1)
            present[:, :, feature] = False, True, False, True
            outputs = self._outputs(present, rows[part])
            gains.append(outputs[:, 1::2] - outputs[:, ::2])
        return np.where(self.differs[rows, feature, None], np.concatenate(gains), 0)

    def _outputs(self, present: Flags, rows: Ints) -> Floats:
        """`(rows, masks)`, for a mask `(rows, masks, features)` of what is taken from x."""
        outputs = []
        for part in self._parts(present.shape[1], len(rows)):
            mask = present[:, part] if self.seats is None else present[:, part][..., self.seats]
            mixed = np.where(mask, self.x, self.background[rows, None])
            flat = np.asarray(self._model(mixed.reshape(-1, len(self.x))), dtype=np.float64)
            outputs.append(flat.reshape(len(rows), -1))
            self.spent += flat.size
            if not np.isfinite(flat).all():
                raise Unsupported("the output is not finite between the row and the background")
        return np.hstack(outputs)

    def _parts(self, count: int, masks: int) -> list[slice]:
        return blocks(count, _BATCH_CELLS // (masks * len(self.x)))

    def _distinct(self) -> tuple[Ints, Ints]:
        """One of each kind of background row, and how many there are of it."""
        # By their bits, so that NaN equals NaN.
        bits = np.ascontiguousarray(self.background, np.float64).view(f"V{8 * len(self.x)}")
        _, rows, repeats = np.unique(bits.ravel(), return_index=True, return_counts=True)
        return rows, repeats


@lru_cache(maxsize=MOST_PLAYERS)
def _coalitions(weights: AllOrders, count: int) -> tuple[Flags, Floats]:
    """Who is in each coalition, and the weight of its output in each player's value."""
    members = np.arange(2**count)[:, None] >> np.arange(count) & 1 == 1
    chances = np.column_stack([weights.chances(members, player) for player in range(count)])
    return members, np.where(members, chances, -chances)
