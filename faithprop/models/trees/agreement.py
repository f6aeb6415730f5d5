"""Trees as read stand in for a model only after they have been compared with it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from faithprop.arrays import Flags, Floats, Ints
from faithprop.errors import Unsupported
from faithprop.models.trees.ensemble import Ensemble

_MOST_ROWS = 2048
"""Of each kind of probe. A way of misreading shows at many nodes, so a sample of them finds it."""
_MOST_CELLS = 2**19
"""Fewer rows where they are wide, but never fewer than `_FEWEST_ROWS`."""
_FEWEST_ROWS = 256
_HEADROOM = 4
"""The worst rounding of millions of rows is a few times the worst of thousands."""


def agreement(
    trees: Ensemble,
    model: Callable[[Floats], Floats],
    rows: Floats,
    background: Floats | None = None,
) -> Floats:
    """The model's rounding, for each output. Raises `Unsupported` if the trees are not the model.

    `model` gives the library's own sums, `(n, outputs)`, for rows like these. It is asked only
    about values that the rows' columns can hold: within their range, whole numbers where they
    have whole numbers, and NaN where they have it.
    """
    random = np.random.default_rng(0)
    count = int(np.clip(_MOST_CELLS // trees.features, _FEWEST_ROWS, _MOST_ROWS))
    sources = [rows] if background is None else [rows, background]
    these = rows[random.permutation(len(rows))[:count]]
    miss = partial(_miss, trees, model, _largest_terms(trees))
    # A few rows show that the trees add up to another output, before thousands are predicted.
    if len(these) > _FEWEST_ROWS:
        miss(these[:_FEWEST_ROWS], "the rows")
    misses = [miss(these, "the rows")]
    mixtures = mixed(rows, sources[-1], count, random)
    missing = np.any([np.isnan(table.sum(axis=0)) for table in sources], axis=0)
    probe = _Probe(trees, sources, np.r_[these, mixtures], random)
    misses += [
        miss(mixtures, "mixtures of rows"),
        miss(probe.at_thresholds(mixtures), "each side of a split"),
    ]
    if missing.any():
        misses.append(miss(probe.at_missing(mixtures, missing), "missing values"))
    return np.asarray(_HEADROOM * np.max(misses, axis=0))


def mixed(rows: Floats, others: Floats, count: int, random: np.random.Generator) -> Floats:
    """Rows that take each feature from one of `rows` or from one of `others`."""
    these, those = (table[random.choice(len(table), count)] for table in (rows, others))
    return np.where(random.random(these.shape) < random.random((count, 1)), these, those)


def _largest_terms(trees: Ensemble) -> Floats:
    """For each output, the size of its offset and of its largest leaf."""
    leaves = np.where(trees.children[:, :1] < 0, np.abs(trees.value), 0)
    largest, outputs = np.zeros(trees.outputs), np.arange(leaves.shape[1])
    of_trees = np.maximum.reduceat(leaves, trees.roots)
    np.maximum.at(largest, trees.first_output[:, None] + outputs, of_trees)
    return largest + np.abs(trees.offset)


def _miss(
    trees: Ensemble, model: Callable[[Floats], Floats], terms: Floats, rows: Floats, where: str
) -> Floats:
    """The largest difference for each output, which must be no more than rounding can make."""
    own, read = model(rows), trees(rows)
    if own.shape != read.shape:
        raise Unsupported(f"the model gives {own.shape[1:]} outputs, its trees {read.shape[1:]}")
    size = np.abs(read).max(axis=0) + terms
    # Each addition may be off by half a unit in the last place of a sum of about this size.
    additions = np.bincount(trees.first_output).max() + 2
    miss = np.abs(own - read).max(axis=0)
    if not (miss <= additions * trees.epsilon * size / 2).all():
        raise Unsupported(f"the trees as read differ from the model by {miss.max():.3g} on {where}")
    return np.asarray(np.maximum(miss, trees.epsilon * size))


class _Probe:
    """Makes rows that reach chosen forks, and there meet the edge of a test or a missing value."""

    def __init__(
        self, trees: Ensemble, sources: list[Floats], sample: Floats, random: np.random.Generator
    ) -> None:
        self.trees, self.random = trees, random
        self.parent, depth = trees.descent()
        self.steerable = trees.splits.feature < trees.features  # which no combination is
        self.forks = np.flatnonzero((depth >= 0) & (trees.children[:, 0] >= 0) & self.steerable)
        self.low = np.fmin.reduce([np.fmin.reduce(table) for table in sources])
        self.high = np.fmax.reduce([np.fmax.reduce(table) for table in sources])
        sample = np.nan_to_num(sample, posinf=0, neginf=0)
        self.whole = (sample == np.rint(sample)).all(axis=0)
        with np.errstate(over="ignore"):
            self.single = (sample == sample.astype(np.float32)).all(axis=0)

    def at_thresholds(self, rows: Floats) -> Floats:
        forks = self.random.permutation(self.forks)[: len(rows)]
        if not len(forks):
            return rows
        at = np.arange(len(forks)), self.trees.splits.feature[forks]
        below = self._reaching(forks, rows)
        above = below.copy()
        below[at], above[at] = self._neighbours(forks, below[at])[:2]
        return np.vstack([below, above])

    def at_missing(self, rows: Floats, columns: Flags) -> Floats:
        feature = self.trees.splits.feature
        forks = self.random.permutation(self.forks[columns[feature[self.forks]]])[: len(rows)]
        if not len(forks):
            return np.where(columns, np.nan, rows[:1])
        holed = self._reaching(forks, rows)
        holed[np.arange(len(forks)), feature[forks]] = np.nan
        return holed

    def _reaching(self, forks: Ints, rows: Floats) -> Floats:
        """A feature's last test on the way decides its value, since it is the narrowest."""
        rows = rows[: len(forks)].copy()
        settled = np.zeros(rows.shape, dtype=bool)
        row, node = np.arange(len(forks)), forks
        while (climbing := self.parent[node] >= 0).any():
            row, child = row[climbing], node[climbing]
            node = self.parent[child]
            steered = self.steerable[node]
            fork, child = node[steered], child[steered]
            at = row[steered], self.trees.splits.feature[fork]
            below, above, above_goes = self._neighbours(fork, rows[at])
            wanted = np.where(self.trees.children[fork, above_goes] == child, above, below)
            rows[at] = np.where(settled[at], rows[at], wanted)
            settled[at] = True
        return rows

    @np.errstate(over="ignore")
    def _neighbours(self, forks: Ints, otherwise: Floats) -> tuple[Floats, Floats, Ints]:
        """The nearest values on each side of a fork's threshold, and which way the upper goes."""
        feature, start, thresholds, _ = self.trees.splits
        column, index = feature[forks], self.random.integers(start[forks + 1] - start[forks])
        threshold = thresholds[start[forks] + index]
        above = np.where(self.whole[column], np.ceil(threshold), threshold)
        below = np.where(self.whole[column], above - 1, threshold)
        below = np.minimum(below, np.nextafter(threshold, -np.inf))
        single = self.single[column]
        above = np.where(single, _single_towards(above, np.inf), above)
        below = np.where(single, _single_towards(below, -np.inf), below)
        sides = np.clip([below, above], self.low[column], self.high[column])
        below, above = np.where(np.isfinite(sides), sides, otherwise)
        return below, above, 1 - index % 2


def _single_towards(values: Floats, end: float) -> Floats:
    """The nearest float32 in the direction of `end`."""
    nearest = values.astype(np.float32)
    short = nearest < values if end > 0 else nearest > values
    return np.where(short, np.nextafter(nearest, np.float32(end)), nearest).astype(np.float64)
