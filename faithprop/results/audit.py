"""A report with a verdict for every row."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from faithprop.arrays import Floats, Ints
from faithprop.data.dataset import Dataset
from faithprop.judging.comparison import SKIPPED
from faithprop.judging.outcome import STATUSES
from faithprop.models import Model
from faithprop.results.report import ReportRecord
from faithprop.results.row_verdicts import Verdicts
from faithprop.search.faults import FAULTS

_ROW_VERDICTS = (*STATUSES, "error", "missing", "unchecked")
_WORST_ROWS = 20  # as many as anyone looks up by hand
_WORST_FEATURES = 100


def by_name(names: Sequence[str], shares: Floats, model: Model) -> dict[str, float]:
    """Of a network's many features, only the worst of those that fail at all."""
    if not model.is_network:
        return dict(zip(names, shares.tolist(), strict=True))
    worst = np.argsort(-shares, kind="stable")[:_WORST_FEATURES]
    return {names[at]: float(shares[at]) for at in worst if shares[at]}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AuditRecord(ReportRecord):
    """Rows are counted from 0, in the order of the data and without its header."""

    dataset: Dataset
    verdicts: Verdicts
    row_statuses: Ints

    @property
    def score_names(self) -> Sequence[str]:
        (overview,) = self.overviews.values()
        return overview.claim.players.names(self.dataset.domain.names)

    @property
    def missing_rows(self) -> list[int]:
        return [int(row) for row in self.dataset.missing]

    @property
    def error_rows(self) -> list[int]:
        """The rows on which the explainer raised."""
        failed = [row for row, why in self.verdicts.failures.items() if isinstance(why, FAULTS)]
        return [int(self.dataset.positions[row]) for row in sorted(failed)]

    @cached_property
    def worst_rows(self) -> list[int]:
        """The most severely violating rows, worst first."""
        severity = self.verdicts.severity.max(axis=0)
        violating = np.flatnonzero(severity)
        worst = violating[np.argsort(-severity[violating], kind="stable")[:_WORST_ROWS]]
        return [int(row) for row in self.dataset.positions[worst]]

    @cached_property
    def by_feature(self) -> dict[str, float]:
        """For each feature, the share of the judged rows in which any property fails at it."""
        verdicts = self.verdicts
        counts = verdicts.features_at_fault(np.bitwise_or.reduce(verdicts.wrong, axis=0)).sum(
            axis=0
        )
        judged = max(int((self.row_statuses != SKIPPED).sum()), 1)
        return by_name(self.score_names, counts / judged, self.dataset.model)

    def to_frame(self) -> Any:
        """A DataFrame with one line for each row of the data."""
        import pandas as pd

        verdicts, dataset = self.verdicts, self.dataset
        worst = verdicts.severity.argmax(axis=0)[None]
        features = np.take_along_axis(verdicts.worst_feature, worst, axis=0)[0]
        columns = {
            "verdict": pd.Categorical.from_codes(self.row_statuses, _ROW_VERDICTS),
            "label": pd.array(verdicts.labels, dtype="Int64"),
            "worst_feature": pd.Categorical.from_codes(features, self.score_names),
            "severity": verdicts.severity.max(axis=0),
            "spearman": verdicts.spearman,
        }
        for result, status in zip(self.results, verdicts.status, strict=False):
            columns[result.property] = pd.Categorical.from_codes(status, STATUSES)
        every_row = pd.RangeIndex(len(dataset.rows) + len(dataset.missing), name="row")
        frame = pd.DataFrame(columns, index=dataset.positions[: len(verdicts.labels)]).reindex(
            every_row
        )
        frame["verdict"] = frame["verdict"].fillna("unchecked")
        frame.loc[self.missing_rows, "verdict"] = "missing"
        frame.loc[self.error_rows, "verdict"] = "error"
        return frame

    def _as_dict(self) -> dict[str, Any]:
        return super()._as_dict() | {
            "worst_rows": self.worst_rows,
            "missing_rows": self.missing_rows,
            "error_rows": self.error_rows,
            "by_feature": self.by_feature,
        }
