"""Every row's status under every property, with its scores and what is wrong with them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from faithprop.arrays import Flags, Floats, Ints
from faithprop.errors import FaithpropError
from faithprop.judging.comparison import HELD, SKIPPED, UNDECIDED, VIOLATED
from faithprop.judging.outcome import STATUSES, Outcome, Status

_BY_PROPERTY = ("status", "severity", "wrong", "worst_feature")


@dataclass
class Verdicts:
    scores: Floats
    labels: Ints
    bases: Floats
    """The base value that came with each row's scores, or NaN."""
    resolution: NDArray[np.float32]
    """Where the true values were sampled, the least error that would show, over the largest."""
    status: NDArray[np.int8]
    """Indices into `STATUSES`, of shape `(properties, rows)`."""
    severity: NDArray[np.float32]
    wrong: NDArray[np.uint8]
    """The features at fault, of shape `(properties, rows, k / 8)`, packed into bits."""
    worst_feature: NDArray[np.int32]
    spearman: NDArray[np.float32]
    kinked: Flags
    """The rows that were skipped for what measured as a kink."""
    reasons: list[Counter[tuple[Status, str]]]
    ranks: Ints | None = None
    """If the scores came as reason codes."""
    failures: dict[int, FaithpropError] = field(default_factory=dict)
    """What the explainer gave instead of scores, by row."""
    read: set[str] = field(default_factory=set)
    interrupted: str = ""
    """Why not all rows were reached."""

    @classmethod
    def blank(cls, scores: Floats, labels: Ints, n_properties: int) -> Self:
        shape = n_properties, len(scores)
        return cls(
            scores,
            labels,
            bases=np.full(len(scores), np.nan),
            resolution=np.zeros(len(scores), dtype=np.float32),
            status=np.full(shape, SKIPPED, dtype=np.int8),
            severity=np.zeros(shape, dtype=np.float32),
            wrong=np.zeros((*shape, -(-scores.shape[1] // 8)), dtype=np.uint8),
            worst_feature=np.full(shape, -1, dtype=np.int32),
            spearman=np.full(len(scores), np.nan, dtype=np.float32),
            kinked=np.zeros(len(scores), dtype=bool),
            reasons=[Counter() for _ in range(n_properties)],
        )

    @classmethod
    def joined(cls, parts: Sequence[Self], scores: Floats | None) -> Self:
        """`scores`, where they were given, spares a second copy of them."""
        starts = np.cumsum([0, *(len(part.labels) for part in parts)])
        ranks = [part.ranks for part in parts if part.ranks is not None]
        return cls(
            np.concatenate([p.scores for p in parts]) if scores is None else scores[: starts[-1]],
            np.concatenate([part.labels for part in parts]),
            bases=np.concatenate([part.bases for part in parts]),
            resolution=np.concatenate([part.resolution for part in parts]),
            status=np.hstack([part.status for part in parts]),
            severity=np.hstack([part.severity for part in parts]),
            wrong=np.hstack([part.wrong for part in parts]),
            worst_feature=np.hstack([part.worst_feature for part in parts]),
            spearman=np.concatenate([part.spearman for part in parts]),
            kinked=np.concatenate([part.kinked for part in parts]),
            ranks=np.concatenate(ranks) if ranks else None,
            reasons=[
                sum(each, Counter()) for each in zip(*(p.reasons for p in parts), strict=True)
            ],
            failures={
                int(start) + row: failure
                for start, part in zip(starts, parts, strict=False)
                for row, failure in part.failures.items()
            },
            read=set().union(*(part.read for part in parts)),
        )

    def of_rows(self, rows: Ints) -> Self:
        """The reasons stay those of all rows."""
        taken = {
            name: mine[:, rows] if name in _BY_PROPERTY else mine[rows]
            for name, mine in vars(self).items()
            if isinstance(mine, np.ndarray)
        }
        known = enumerate(rows.tolist()) if self.failures else ()
        failures = {at: self.failures[row] for at, row in known if row in self.failures}
        return replace(self, **taken, failures=failures)  # type: ignore[arg-type]

    def ranks_of(self, rows: int | Ints) -> Ints | None:
        return None if self.ranks is None else self.ranks[rows]

    def worse_of(self, other: Self, informative: Sequence[bool]) -> Self:
        """For each row, the verdicts of the graver of two classes: violated, open, held."""
        if other.interrupted:
            return other
        gravity = np.argsort([SKIPPED, HELD, UNDECIDED, VIOLATED])
        own, theirs = (
            gravity[v.row_statuses(informative)] + np.tanh(v.severity.max(axis=0)) / 2
            for v in (self, other)
        )
        taken = theirs > own
        chosen = {
            name: np.where(
                taken[:, None] if name in ("scores", "wrong") else taken, getattr(other, name), mine
            )
            for name, mine in vars(self).items()
            if isinstance(mine, np.ndarray)
        }
        failures = {row: why for row, why in self.failures.items() if not taken[row]}
        failures |= {row: why for row, why in other.failures.items() if taken[row]}
        reasons = [
            first | second for first, second in zip(self.reasons, other.reasons, strict=True)
        ]
        return replace(self, **chosen, failures=failures, reasons=reasons)  # type: ignore[arg-type]

    def record(self, prop: int, row: int, outcome: Outcome) -> None:
        self.status[prop, row] = STATUSES.index(outcome.status)
        self.severity[prop, row] = outcome.severity
        self.wrong[prop, row] = np.packbits(np.isin(range(self.scores.shape[1]), outcome.features))
        self.worst_feature[prop, row] = outcome.features[0] if outcome.features else -1
        if outcome.status in ("skipped", "undecided"):
            self.reasons[prop][outcome.status, outcome.reason] += 1

    def row_statuses(self, informative: Sequence[bool]) -> Ints:
        """Each row's status under all properties. Only `informative` ones can make it held."""
        status = self.status[list(informative)]
        found = [self.status == VIOLATED, status == UNDECIDED, status == HELD]
        return np.select([each.any(axis=0) for each in found], [VIOLATED, UNDECIDED, HELD], SKIPPED)

    def features_at_fault(self, packed: NDArray[np.uint8]) -> Flags:
        return np.unpackbits(packed, axis=-1, count=self.scores.shape[1]).view(bool)
