"""Bar charts as rows of a table, in which names of any length and script stay text."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from faithprop.arrays import Floats
from faithprop.render.figures import FeatureError, percent, share_of_rows
from faithprop.results.counterexample import Counterexample

_MOST_BARS = 10


class Bars(NamedTuple):
    title: str
    names: Sequence[str]
    columns: Mapping[str, Sequence[str]]
    spans: Floats
    """Each bar's start and length, `(rows, bars, 2)`, in percent of the width."""
    zero: float
    left_out: int


def feature_bars(features: list[FeatureError]) -> Bars | None:
    """Each feature's error, and in an audit how often it fails. The first has the bars."""
    if not features:
        return None
    names, errors, violated = zip(*features[:_MOST_BARS], strict=True)
    known = {"mean error": (errors, percent), "rows violated": (violated, share_of_rows)}
    known = {name: column for name, column in known.items() if column[0][0] is not None}
    columns = {name: [shown(v or 0) for v in values] for name, (values, shown) in known.items()}
    lengths = np.array([violated if errors[0] is None else errors]).T
    return Bars("Where to look", names, columns, *_spans(lengths), len(features) - len(names))


def score_bars(example: Counterexample) -> Bars | None:
    """Scores, beside true values where there are any. Those at fault, then the largest."""
    if example.scores is None:
        return None
    both = {"score": example.scores, "true value": example.shares}
    known = {name: values for name, values in both.items() if values is not None}
    table = np.nan_to_num(np.column_stack(list(known.values())), posinf=0, neginf=0)
    if table.size < 2 or not table.any():
        return None
    largest = np.argsort(-np.abs(table).max(axis=1), kind="stable").tolist()
    shown = list(dict.fromkeys([*example.features, *largest]))[:_MOST_BARS]
    every = example.names
    names = [f"{every[i]} (at fault)" if i in example.features else every[i] for i in shown]
    columns = {name: [f"{values[i] + 0:+.4g}" for i in shown] for name, values in known.items()}
    return Bars("Scores", names, columns, *_spans(table[shown]), len(table) - len(shown))


def _spans(table: Floats) -> tuple[Floats, float]:
    table = table / (np.abs(table).max() or 1)
    low, high = min(table.min(), 0), max(table.max(), 0)
    widths, zero = (100 * each / (high - low or 1) for each in (table, abs(low)))
    return np.stack([zero + np.minimum(widths, 0), np.abs(widths)], axis=-1), float(zero)
