"""The cooperative game behind Shapley values, enumerated exactly."""

from collections.abc import Callable
from math import comb

import numpy as np

from faithprop.arrays import Floats, Ints, blocks
from faithprop.errors import Unsupported

MOST_PLAYERS = 16  # 65,536 coalitions, times the background
_BATCH_VALUES = 2**18  # 2 MB of rows a call, which the cache holds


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
    for part in blocks(len(members), _BATCH_VALUES // background.size):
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
    sizes = np.indices((2,) * (count - 1)).sum(axis=0)
    weights = np.array([1 / (count * comb(count - 1, size)) for size in range(count)])[sizes]
    return np.array([np.sum(weights * marginals(game, feature)) for feature in range(count)])
