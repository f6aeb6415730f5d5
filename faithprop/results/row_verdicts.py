"""Every row's status under every property, with its scores and what is wrong with them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from faithprop.arrays import Flags, Floats, Ints
from faithprop.errors import FaithpropError
from faithprop.judging.comparison import HELD, SKIPPED, UNDECIDED, VIOLATED
from faithprop.judging.outcome import STATUSES, Outcome, Status
from faithprop.judging.property import Property
from faithprop.search.faults import FAULTS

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
    informative: list[bool]
    """Of each property, whether it can make a row held."""
    ranks: Ints | None = None
    """If the scores came as reason codes."""
    failures: dict[int, FaithpropError] = field(default_factory=dict)
    """What the explainer gave instead of scores, by row."""
    read: set[str] = field(default_factory=set)
    interrupted: str = ""
    """Why not all rows were reached."""

    @classmethod
    def blank(cls, scores: Floats, labels: Ints, props: Sequence[Property]) -> Self:
        shape = len(props), len(scores)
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
            reasons=[Counter() for _ in props],
            informative=[prop.faithfulness for prop in props],
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The first part may be blank, and so lack the ranks that the others have."""
        arrays: dict[str, Any] = {}
        for name in parts[-1]._arrays:
            pieces = [part._arrays[name] for part in parts if name in part._arrays]
            arrays[name] = np.concatenate(pieces, axis=int(name in _BY_PROPERTY))
        failures, start = dict[int, FaithpropError](), 0
        for part in parts:
            failures |= {start + row: failure for row, failure in part.failures.items()}
            start += len(part.labels)
        by_property = zip(*(part.reasons for part in parts), strict=True)
        reasons = [sum(each, Counter[Any]()) for each in by_property]
        read = set().union(*(part.read for part in parts))
        return replace(parts[-1], **arrays, reasons=reasons, failures=failures, read=read)

    @property
    def _arrays(self) -> dict[str, Any]:
        return {name: each for name, each in vars(self).items() if isinstance(each, np.ndarray)}

    @property
    def scored(self) -> Flags:
        """The rows with valid scores."""
        valid = np.ones(len(self.labels), dtype=bool)
        valid[list(self.failures)] = False
        return valid

    @property
    def error_rows(self) -> list[int]:
        """Those on which the explainer or the model raised."""
        return sorted(row for row, why in self.failures.items() if isinstance(why, FAULTS))

    def of_rows(self, rows: Ints) -> Self:
        """The reasons stay those of all rows."""
        taken: dict[str, Any] = {
            name: mine[:, rows] if name in _BY_PROPERTY else mine[rows]
            for name, mine in self._arrays.items()
        }
        known = enumerate(rows.tolist()) if self.failures else ()
        failures = {at: self.failures[row] for at, row in known if row in self.failures}
        return replace(self, **taken, failures=failures)

    def ranks_of(self, rows: int | Ints) -> Ints | None:
        return None if self.ranks is None else self.ranks[rows]

    def worse_of(self, other: Self) -> Self:
        """For each row, the verdicts of the graver of two classes: violated, open, held."""
        if other.interrupted:
            return other
        gravity = np.argsort([SKIPPED, HELD, UNDECIDED, VIOLATED])
        own, theirs = (
            gravity[v.row_statuses()] + np.tanh(v.severity.max(axis=0)) / 2 for v in (self, other)
        )
        taken = theirs > own
        chosen: dict[str, Any] = {}
        for name, mine in self._arrays.items():
            rows = taken[:, None] if name in ("scores", "wrong") else taken
            chosen[name] = np.where(rows, getattr(other, name), mine)
        failures = {row: why for row, why in self.failures.items() if not taken[row]}
        failures |= {row: why for row, why in other.failures.items() if taken[row]}
        reasons = [one | another for one, another in zip(self.reasons, other.reasons, strict=True)]
        return replace(self, **chosen, failures=failures, reasons=reasons)

    def record(self, prop: int, row: int, outcome: Outcome) -> None:
        self.status[prop, row] = STATUSES.index(outcome.status)
        self.severity[prop, row] = outcome.severity
        self.wrong[prop, row] = np.packbits(np.isin(range(self.scores.shape[1]), outcome.features))
        self.worst_feature[prop, row] = outcome.features[0] if outcome.features else -1
        if outcome.status in ("skipped", "undecided"):
            self.reasons[prop][outcome.status, outcome.reason] += 1

    def row_statuses(self) -> Ints:
        """Each row's status under all properties. Only `informative` ones can make it held."""
        status = self.status[self.informative]
        found = [self.status == VIOLATED, status == UNDECIDED, status == HELD]
        return np.select([each.any(axis=0) for each in found], [VIOLATED, UNDECIDED, HELD], SKIPPED)

    def features_at_fault(self, packed: NDArray[np.uint8]) -> Flags:
        return np.unpackbits(packed, axis=-1, count=self.scores.shape[1]).view(bool)
