"""Questions about all pairs of features, answered by sorting and not by a table of the pairs."""

import numpy as np

from faithprop.arrays import Flags, Floats, Ints


class Outscored:
    """For each feature, the free features whose scores lie more than `gap` below its own.

    In the order of their scores these are a prefix, so a running maximum speaks for all of them.
    """

    def __init__(self, scores: Floats, gap: Floats, free: Flags) -> None:
        self._scores = scores
        ranked = np.where(free, scores, np.inf)
        self._order = np.argsort(ranked, axis=-1, kind="stable")
        self._sorted = _at(ranked, self._order)
        self.count = _count_below(self._sorted, scores - gap)

    def largest(self, values: Floats) -> Floats:
        """The largest of `values` among them, or −∞ if there are none."""
        running = np.maximum.accumulate(_at(values, self._order), axis=-1)
        return np.where(self.count > 0, _at(running, np.maximum(self.count - 1, 0)), -np.inf)

    @np.errstate(invalid="ignore")
    def clearest_rival(self, low: Floats, high: Floats, margin: Floats) -> Ints:
        """Of those whose `low` exceeds its `high` by `margin`, the one most apart in both senses.

        Along the order the gap in scores shrinks and the best gap in slopes grows, so the lesser
        of the two peaks where they cross. Where there is no such rival, the result is arbitrary.
        """
        lows = _at(low, self._order)
        running = np.maximum.accumulate(lows, axis=-1)
        leader = np.maximum.accumulate(np.where(lows == running, np.arange(lows.shape[-1]), 0), -1)
        first, last = _count_below(running, np.nextafter(high + margin, np.inf)), self.count - 1
        crossing = _count_below(self._sorted + running, self._scores + high)
        before, after = (np.maximum(np.clip(crossing + i, first, last), 0) for i in (-1, 0))

        def apart(place: Ints) -> Floats:
            return np.minimum(self._scores - _at(self._sorted, place), _at(running, place) - high)

        place = np.where(apart(before) >= apart(after), before, after)
        return np.take_along_axis(self._order, np.take_along_axis(leader, place, -1), -1)


def _at(values: Floats, places: Ints) -> Floats:
    return np.take_along_axis(values, places, axis=-1)


def _count_below(values: Floats, limits: Floats) -> Ints:
    """For each limit, how many of its row's `values` are smaller: `searchsorted`, row by row."""
    count = limits.shape[-1]
    order = np.argsort(np.concatenate([limits, values], axis=-1), axis=-1, kind="stable")
    counts = np.empty_like(order)
    np.put_along_axis(counts, order, np.cumsum(order >= count, axis=-1), axis=-1)
    return counts[..., :count]
