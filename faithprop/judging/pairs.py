"""Questions about all pairs of features, answered by sorting and not by a table of the pairs."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from faithprop.arrays import Flags, Floats, Ints

Number = TypeVar("Number", np.float64, np.int64)


class Outscored:
    """For each feature, the free features whose scores lie more than `gap` below its own.

    In the order of their scores these are a prefix, so a running maximum speaks for all of them.
    """

    def __init__(self, scores: Floats, gap: Floats, free: Flags) -> None:
        self._scores = scores
        self._order, self._sorted, _ = _in_order(scores, free)
        self.count = _count_below(self._sorted, scores - gap)

    def largest(self, values: Floats) -> Floats:
        """The largest of `values` among them, or −∞ if there are none."""
        running = _running_maximum(taken(values, self._order))
        return np.where(self.count > 0, taken(running, np.maximum(self.count - 1, 0)), -np.inf)

    @np.errstate(invalid="ignore")
    def clearest_rival(self, low: Floats, high: Floats, margin: Floats) -> Ints:
        """Of those whose `low` exceeds its `high` by `margin`, the one most apart in both senses.

        Along the order the gap in scores shrinks and the best gap in slopes grows, so the lesser
        of the two peaks where they cross. Where there is no such rival, the result is arbitrary.
        """
        lows = taken(low, self._order)
        running = _running_maximum(lows)
        leader = _running_maximum((lows == running) * np.arange(lows.shape[-1]))
        first, last = _count_below(running, high + margin, np.less_equal), self.count - 1
        crossing = _count_below(self._sorted + running, self._scores + high)
        before, after = (
            np.maximum(np.minimum(np.maximum(crossing + i, first), last), 0) for i in (-1, 0)
        )

        def apart(place: Ints) -> Floats:
            lead, lag = self._scores - taken(self._sorted, place), taken(running, place) - high
            return np.asarray(np.minimum(lead, lag))

        place = after + (before - after) * (apart(before) >= apart(after))
        return taken(self._order, taken(leader, place))


def centred_ranks(values: Floats, free: Flags) -> Floats:
    """For each free feature, how many free ones it exceeds less how many exceed it. Else zero."""
    order, ordered, tied = _in_order(values, free)
    if tied:
        ranks = _count_below(ordered, values) + _count_below(ordered, values, np.less_equal)
    else:
        ranks = np.empty_like(order)
        np.put_along_axis(ranks, order, 2 * np.arange(values.shape[-1]) + 1, axis=-1)
    return np.asarray((ranks - free.sum(axis=-1, keepdims=True, dtype=float)) * free)


def _in_order(values: Floats, free: Flags) -> tuple[Ints, Floats, bool]:
    """The order, with fixed features last; the values in it; and whether any free ones tie."""
    values = values if free.all() else np.where(free, values, np.inf)
    order = np.asfortranarray(np.argsort(values, axis=-1))
    ordered = taken(values, order)
    if tied := bool(((ordered[..., 1:] == ordered[..., :-1]) & (ordered[..., 1:] < np.inf)).any()):
        # The quick sort leaves ties in an order that depends on the processor.
        order = np.asfortranarray(np.argsort(values, axis=-1, kind="stable"))
    return order, ordered, tied


def taken(values: NDArray[Number], places: Ints) -> NDArray[Number]:
    """`take_along_axis` over the features, by flat indices, which is several times faster."""
    rows = values.size // values.shape[-1]
    flat = places.T * rows
    flat += np.arange(rows)
    return np.asarray(values.ravel("F").take(flat).T)


def _running_maximum(values: NDArray[Number]) -> NDArray[Number]:
    """By doubling, since `maximum.accumulate` goes number by number."""
    running, reach = values.copy(order="F"), 1
    while reach < values.shape[-1]:
        running[..., reach:] = np.maximum(running[..., reach:], running[..., :-reach])
        reach *= 2
    return running


def _count_below(ordered: Floats, limits: Floats, below: np.ufunc = np.less) -> Ints:
    """For each limit, how many of its row's rising values are `below` it: a binary search."""
    left, rows = ordered.shape[-1], ordered.size // ordered.shape[-1]
    values, limits = ordered.ravel("F"), np.ascontiguousarray(limits.T)
    flat = np.zeros(limits.shape, dtype=np.int64) + np.arange(rows)
    while left > 1:
        stride = left // 2 * rows
        flat += below(values[stride:].take(flat), limits) * stride
        left -= left // 2
    return np.asarray(flat // rows + below(values.take(flat), limits)).T
