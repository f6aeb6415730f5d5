"""All that an audit keeps of every row, which is 5 to 20 bytes.

Zeros take no memory until they are written, so what only a wrong row has is written only for it.
"""

import numpy as np

from faithprop.arrays import Ints
from faithprop.judging.comparison import HELD, VIOLATED
from faithprop.judging.outcome import STATUSES
from faithprop.results.row_verdicts import Verdicts

ROW_VERDICTS = (*STATUSES, "error", "missing", "unchecked", "unscored")
ERROR, MISSING, UNCHECKED, UNSCORED = range(len(STATUSES), len(ROW_VERDICTS))


class Ledger:
    """Its arrays end in an axis of the rows of the data."""

    def __init__(self, rows: int, properties: int, scores: int) -> None:
        self.verdict = np.full(rows, UNCHECKED, dtype=np.int8)
        self.status = np.full((properties, rows), -1, dtype=np.int8)
        """Under each property, as an index into `STATUSES`. -1 for a row that was not judged."""
        self.label: Ints = np.zeros(rows, dtype=np.uint8)
        self.worst_feature = np.zeros(rows, dtype=np.int32)
        self.severity = np.zeros(rows, dtype=np.float32)
        self.spearman = np.broadcast_to(np.float32("nan"), rows)
        self.at_fault = np.zeros((properties + 1, scores), dtype=np.int64)
        """For each property, and then for any, the number of rows in which each score fails."""
        self.resolutions = [np.empty(0, dtype=np.float32)]
        """Of the rows that held against a sampled truth."""

    def enter(self, verdicts: Verdicts, positions: Ints, before: Verdicts | None = None) -> None:
        """`before` is what was entered for these rows until now."""
        at, statuses = positions[: len(verdicts.labels)], verdicts.row_statuses()
        self.verdict[at], self.verdict[at[verdicts.error_rows]] = statuses, ERROR
        if verdicts.labels.max(initial=0) > np.iinfo(self.label.dtype).max:
            self.label = self.label.astype(np.int32)
        self.status[:, at], self.label[at] = verdicts.status, verdicts.labels
        severity = verdicts.severity.max(axis=0)
        changed = severity != self.severity[at]
        self.severity[at[changed]] = severity[changed]
        if not np.isnan(verdicts.spearman).all():
            self.spearman = np.require(self.spearman, requirements="W")
            self.spearman[at] = verdicts.spearman
        wrong = np.flatnonzero(statuses == VIOLATED)
        self.worst_feature[at[wrong]] = verdicts.worst_feature[
            verdicts.severity[:, wrong].argmax(axis=0), wrong
        ]
        self.at_fault += _at_fault(verdicts) - (_at_fault(before) if before else 0)
        self.resolutions.append(verdicts.resolution[(verdicts.resolution > 0) & (statuses == HELD)])

    @property
    def judged(self) -> int:
        return int(np.count_nonzero(self.status[0] >= 0))

    def rows_with(self, verdict: int) -> Ints:
        return np.flatnonzero(self.verdict == verdict)

    def count(self, *verdicts: int) -> int:
        return sum(int(np.count_nonzero(self.verdict == verdict)) for verdict in verdicts)


def _at_fault(verdicts: Verdicts) -> Ints:
    violated = verdicts.status == VIOLATED
    rows = violated.any(axis=0)
    each = verdicts.wrong[:, rows] * violated[:, rows, None]
    packed = [*each, np.bitwise_or.reduce(each, axis=0)]
    return np.array([verdicts.features_at_fault(bits).sum(axis=0) for bits in packed])
