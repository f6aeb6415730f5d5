"""Bar charts as rows of a table, in which names of any length and script stay text."""

from dataclasses import dataclass

import numpy as np

from faithprop.results.audit import AuditRecord
from faithprop.results.report import Counterexample

_MOST = 10  # bars that a glance takes in


@dataclass(frozen=True)
class Bar:
    name: str
    figure: str
    start: float
    length: float
    """Like `start`, a percentage of the chart's width."""
    at_fault: bool = False


@dataclass(frozen=True)
class Bars:
    rows: list[Bar]
    left_out: int
    zero: float = 0.0


def violation_bars(report: AuditRecord) -> Bars | None:
    """The features that fail most often, as shares of all judged rows."""
    shares = sorted(report.by_feature.items(), key=lambda item: -item[1])
    rows = [Bar(name, f"{share:.1%}", 0, 100 * share) for name, share in shares if share]
    return Bars(rows[:_MOST], len(rows[_MOST:])) if rows else None


def score_bars(example: Counterexample) -> Bars | None:
    """The features at fault, then those with the largest scores."""
    scores, names = example.scores, example.case.domain.names
    if scores is None or len(scores) < 2 or not scores.any():
        return None
    largest = np.argsort(-np.abs(scores), kind="stable").tolist()
    shown = list(dict.fromkeys([*example.features, *largest]))[:_MOST]
    shares = scores / np.abs(scores).max()
    low, high = min(shares.min(), 0), max(shares.max(), 0)
    widths, zero = 100 * shares / (high - low), 100 * abs(low) / (high - low)
    rows = [
        Bar(
            names[i],
            f"{scores[i] + 0:+.4g}",
            zero + min(widths[i], 0),
            abs(widths[i]),
            i in example.features,
        )
        for i in shown
    ]
    return Bars(rows, len(scores) - len(shown), zero)
