"""The few rows that a report looks at again. Of data in batches, no others are kept.

Each choice is the first so many in an order that no batch changes, so it comes out the same
whether it is made from all rows, or from those that each batch has kept.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from faithprop.arrays import Ints
from faithprop.data.dataset import Dataset
from faithprop.judging.comparison import HELD, UNDECIDED, VIOLATED
from faithprop.results.row_verdicts import Verdicts

_CONFIRMATIONS = 20
"""If so many of the worst rows are all refuted, the milder ones are not worth the prover's time."""
_SCATTERED = 512  # more than any sample that a report takes
_UNSETTLED = 4096  # for the prover, whose budget seldom reaches further
_GOLDEN = (5**0.5 - 1) / 2  # Its multiples' fractions spread evenly over any stretch of rows.


def scattered(rows: Ints, positions: Ints, count: int) -> Ints:
    """So many of the rows, from all over the data."""
    order = (positions[rows] + 1) * _GOLDEN
    return rows[_least(order - np.floor(order), count)]


def worst_first(verdicts: Verdicts, index: int) -> Ints:
    violating = np.flatnonzero(verdicts.status[index] == VIOLATED)
    return violating[_least(-verdicts.severity[index, violating], _CONFIRMATIONS)]


def unsettled(verdicts: Verdicts, index: int) -> Ints:
    return np.flatnonzero((verdicts.status[index] == UNDECIDED) | verdicts.kinked)


def thinned(dataset: Dataset, verdicts: Verdicts) -> tuple[Dataset, Verdicts]:
    statuses, valid = verdicts.row_statuses(), verdicts.scored
    kinds = [valid, *(valid & (statuses == status) for status in (HELD, VIOLATED, UNDECIDED))]
    chosen = [scattered(np.flatnonzero(kind), dataset.positions, _SCATTERED) for kind in kinds]
    for index in range(len(verdicts.status)):
        chosen += [worst_first(verdicts, index), unsettled(verdicts, index)[:_UNSETTLED]]
    rows = np.union1d(np.concatenate(chosen), verdicts.error_rows[:1]).astype(np.int64)
    dataset = replace(dataset, rows=dataset.rows[rows], positions=dataset.positions[rows])
    return replace(dataset, offset=None), verdicts.of_rows(rows)


def _least(keys: NDArray[np.floating], count: int) -> Ints:
    """Of equal keys, the earlier."""
    near = np.arange(len(keys))
    if len(keys) > count:
        near = np.flatnonzero(keys <= np.partition(keys, count)[count])
    return near[np.argsort(keys[near], kind="stable")[:count]]
