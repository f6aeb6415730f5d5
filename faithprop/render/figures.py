"""The figures beside the verdicts in words: how wrong the scores are, and where."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from faithprop.judging.accuracy import GROSS, Accuracy
from faithprop.render.accounts import Line
from faithprop.results.report import Overview

_LISTED = 3  # features that fit two lines
_MANY_TIMES = 10  # from here on, a percentage has too many digits to read
_METRICS = {
    "spearman": "Spearman's ρ with the slopes",
    "local_r2": "local R²",
    "sparsity": "sparsity",
}
SIZES = {"slope": "steepest slope", "share": "largest value", "sum": "largest value"}
"""What a row's error is a share of."""


class Suspect(NamedTuple):
    name: str
    error: float | None
    """Its mean error in the rows that miss, if there are true values."""
    violated: float | None
    """In an audit, the share of rows that fail at it."""


def percent(share: float) -> str:
    """To two digits, however small."""
    return np.format_float_positional(100 * share, 2, fractional=False, trim="-") + "%"


def of_rows(share: float) -> str:
    """To a tenth of a percent, unless that would make a few rows look like none."""
    return percent(share) if 0 < share < 1e-3 else f"{share:.1%}"


def multiple(error: float) -> str:
    """As in `3.5%`, `140%` or `31×`."""
    if error >= GROSS:
        return f"over {GROSS:,.0f}×"
    return percent(error) if error < _MANY_TIMES else f"{float(f'{error:.2g}'):,.0f}×"


def suspects_of(accuracy: Accuracy | None, violated: Mapping[str, float]) -> list[Suspect]:
    """The features that are wrong at all, the worst first."""
    errors = accuracy.by_feature if accuracy else {}
    every = (Suspect(name, errors.get(name), violated.get(name)) for name in errors or violated)
    wrong = [each for each in every if each.error or each.violated]
    return sorted(wrong, key=lambda each: (-(each.error or 0), -(each.violated or 0)))


def error_line(overview: Overview, *, violated: bool) -> Line:
    accuracy, unit = overview.accuracy, overview.coverage.unit[:-1]
    if accuracy is None:
        return "errors", ""
    sampled = f"{len(accuracy.errors):,} sampled {unit}{'s' * (len(accuracy.errors) > 1)}"
    if not accuracy.errors.any():
        bars = " and error bars" * bool(accuracy.resolution)
        return "errors", f"none beyond rounding{bars}, in {sampled}"
    median, p90, largest = map(multiple, accuracy.quantiles.values())
    line = f"median {median}, 90th percentile {p90}, largest {largest} (of the {unit}'s "
    line += f"{SIZES[accuracy.truth]}; {sampled})"
    if (
        not violated
        and accuracy.truth != "slope"
        and accuracy.errors.max() > overview.claim.tolerance
    ):
        line += ". These are single runs; the verdict is on the mean over seeds"
    return "errors", line


def feature_line(suspects: list[Suspect]) -> Line:
    listed = ", ".join(map(_suspect, suspects[:_LISTED]))
    return "by feature", listed + (
        f", and {more} more" if (more := len(suspects[_LISTED:])) else ""
    )


def _suspect(suspect: Suspect) -> str:
    name, error, violated = suspect
    facts = (
        f"off by {percent(error)}" if error else "",
        f"fails in {of_rows(violated)} of rows" if violated else "",
    )
    return f"{name} ({', '.join(filter(None, facts))})"


def metric_line(metrics: Mapping[str, float]) -> str:
    # An R² has no lower limit, and how far below −1 it lies tells nobody anything.
    shown = {key: f"{value:.3g}" if value >= -1 else "below −1" for key, value in metrics.items()}
    return ", ".join(f"{label} {shown[key]}" for key, label in _METRICS.items() if key in shown)
