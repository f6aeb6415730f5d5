"""A report with a verdict for every row."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from faithprop.arrays import Floats
from faithprop.data.dataset import Dataset
from faithprop.data.ids import Ids
from faithprop.judging.comparison import HELD, UNDECIDED, VIOLATED
from faithprop.judging.outcome import STATUSES
from faithprop.models import Model
from faithprop.results.ledger import ERROR, MISSING, ROW_VERDICTS, UNSCORED, Ledger
from faithprop.results.report import ReportRecord
from faithprop.results.row_verdicts import Verdicts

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

    ledger: Ledger
    dataset: Dataset
    verdicts: Verdicts
    """Of the dataset's rows. Of data that was read in batches, those are only a few."""
    ids: Ids | None = None

    @property
    def score_names(self) -> Sequence[str]:
        (overview,) = self.overviews.values()
        return overview.claim.players.names(self.dataset.domain.names)

    @property
    def missing_rows(self) -> list[int]:
        return [int(row) for row in self.ledger.rows_with(MISSING)]

    @property
    def error_rows(self) -> list[int]:
        """The rows on which the explainer raised."""
        return [int(row) for row in self.ledger.rows_with(ERROR)]

    @cached_property
    def worst_rows(self) -> list[int]:
        """The most severely violating rows, worst first."""
        severity = self.ledger.severity
        violating = np.flatnonzero(severity)
        worst = violating[np.argsort(-severity[violating], kind="stable")[:_WORST_ROWS]]
        return [int(row) for row in worst]

    @cached_property
    def by_feature(self) -> dict[str, float]:
        """For each feature, the share of the judged rows in which any property fails at it."""
        shares = self.ledger.at_fault[-1] / max(self.ledger.count(HELD, VIOLATED, UNDECIDED), 1)
        return by_name(self.score_names, shares, self.dataset.model)

    def to_frame(self) -> Any:
        """A DataFrame with one line for each row of the data."""
        import pandas as pd

        ledger = self.ledger
        unjudged, violated = ledger.status[0] < 0, (ledger.status == VIOLATED).any(axis=0)
        features = np.where(violated, ledger.worst_feature, -1)
        columns = {
            "verdict": pd.Categorical.from_codes(ledger.verdict, ROW_VERDICTS),
            "label": pd.arrays.IntegerArray(ledger.label.astype(np.int64), unjudged),
            "worst_feature": pd.Categorical.from_codes(features, self.score_names),
            "severity": np.where(unjudged, np.nan, ledger.severity),
            "spearman": np.where(unjudged, np.nan, ledger.spearman),
        }
        for result, status in zip(self.results, ledger.status, strict=False):
            columns[result.property] = pd.Categorical.from_codes(status, STATUSES)
        if self.ids:
            is_taken = self.ids.name in ("row", *columns)
            columns = {"id" if is_taken else self.ids.name: self.ids.column.array, **columns}
        return pd.DataFrame(columns).rename_axis("row")

    def _as_dict(self) -> dict[str, Any]:
        named = [*self.missing_rows, *self.error_rows]
        named += [row for each in self.results if each.rows is not None for row in each.rows]
        rows = np.unique(np.array(named, dtype=np.int64))
        return super()._as_dict() | {
            "worst_rows": self.worst_rows,
            "missing_rows": self.missing_rows,
            "error_rows": self.error_rows,
            "unscored": self.ledger.count(UNSCORED),
            "by_feature": self.by_feature,
            "id": self.ids and self.ids.name,
            "ids": self.ids and dict(zip(map(str, rows), self.ids.at(rows), strict=True)),
        }
