"""Bar charts as rows of a table, in which names of any length and script stay text."""

from dataclasses import dataclass

import numpy as np

from faithprop.render.figures import Suspect, of_rows, percent
from faithprop.results.counterexample import Counterexample

_MOST = 10  # bars that a glance takes in
_MEAN_ERROR = "Errors are means over the rows that miss, as shares of those rows' largest values."


@dataclass(frozen=True)
class Bar:
    start: float
    length: float
    """Like `start`, a percentage of the chart's width."""


@dataclass(frozen=True)
class Row:
    name: str
    figures: list[str]
    bars: list[Bar]
    """For the first of the figures, or the first two."""
    at_fault: bool = False


@dataclass(frozen=True)
class Bars:
    title: str
    columns: list[str]
    rows: list[Row]
    left_out: int
    zero: float = 0.0
    note: str = ""


def feature_bars(suspects: list[Suspect]) -> Bars | None:
    """Each feature's error, and in an audit how often it fails. The first has the bars."""
    if not suspects:
        return None
    columns = {
        "mean error": ([each.error for each in suspects], percent),
        "rows violated": ([each.violated for each in suspects], of_rows),
    }
    known = {name: column for name, column in columns.items() if column[0][0] is not None}
    lengths = np.array(next(iter(known.values()))[0])
    rows = [
        Row(
            suspect.name,
            [written(values[i] or 0) for values, written in known.values()],
            [Bar(0, 100 * lengths[i] / (lengths.max() or 1))],
        )
        for i, suspect in enumerate(suspects[:_MOST])
    ]
    note = _MEAN_ERROR * ("mean error" in known)
    return Bars("Where to look", list(known), rows, len(suspects[_MOST:]), note=note)


def score_bars(example: Counterexample) -> Bars | None:
    """Scores, beside true shares where there are any. Those at fault, then the largest."""
    if example.scores is None:
        return None
    known = {"score": example.scores, "true value": example.shares}
    columns = {name: values for name, values in known.items() if values is not None}
    table = np.nan_to_num(np.column_stack(list(columns.values())), posinf=0, neginf=0)
    if table.size < 2 or not table.any():
        return None
    largest = np.argsort(-np.abs(table).max(axis=1), kind="stable").tolist()
    shown = list(dict.fromkeys([*example.features, *largest]))[:_MOST]
    shares = table / np.abs(table).max()
    low, high = min(shares.min(), 0), max(shares.max(), 0)
    widths, zero = 100 * shares / (high - low), 100 * abs(low) / (high - low)
    rows = [
        Row(
            example.case.domain.names[i],
            [f"{values[i] + 0:+.4g}" for values in columns.values()],
            [Bar(zero + min(width, 0), abs(width)) for width in widths[i]],
            i in example.features,
        )
        for i in shown
    ]
    title = "Scores" if example.shares is None else "Scores beside their true values"
    return Bars(title, list(columns), rows, len(table) - len(shown), zero)
