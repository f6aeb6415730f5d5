"""The figures that decide nothing, in words: how wrong the scores are, and where."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from faithprop.judging.accuracy import GROSS, Accuracy
from faithprop.results.report import Overview
from faithprop.words import counted

_LISTED = 3  # features that fit two lines
_MANY_TIMES = 10  # from here on, a percentage has too many digits to read
_METRICS = {
    "spearman": "Spearman's ρ with the slopes",
    "local_r2": "local R²",
    "sparsity": "sparsity",
}
SIZES = {"slope": "steepest slope", "share": "largest value", "sum": "largest value"}
"""What a row's error is a share of."""


class FeatureError(NamedTuple):
    name: str
    error: float | None
    """Its mean error in the rows that miss, if there are true values."""
    violated: float | None
    """In an audit, the share of rows that fail at it."""

    def __str__(self) -> str:
        facts = [f"off by {percent(self.error)}"] if self.error else []
        if self.violated:
            facts.append(f"fails in {share_of_rows(self.violated)} of rows")
        return f"{self.name} ({', '.join(facts)})"


def percent(share: float) -> str:
    """To two digits, however small."""
    return np.format_float_positional(100 * share, 2, fractional=False, trim="-") + "%"


def share_of_rows(share: float) -> str:
    """To a tenth of a percent, unless that would make a few rows look like none."""
    return percent(share) if 0 < share < 1e-3 else f"{share:.1%}"


def _multiple(error: float) -> str:
    """As in `3.5%`, `140%` or `31×`."""
    if error >= GROSS:
        return f"over {GROSS:,.0f}×"
    return percent(error) if error < _MANY_TIMES else f"{float(f'{error:.2g}'):,.0f}×"


def wrong_features(accuracy: Accuracy | None, violated: Mapping[str, float]) -> list[FeatureError]:
    """The features that are wrong at all, the worst first."""
    errors = accuracy.by_feature if accuracy else {}
    every = (FeatureError(n, errors.get(n), violated.get(n)) for n in errors or violated)
    wrong = [each for each in every if each.error or each.violated]
    return sorted(wrong, key=lambda each: (-(each.error or 0), -(each.violated or 0)))


def error_line(overview: Overview, *, violated: bool) -> str:
    if (accuracy := overview.accuracy) is None:
        return ""
    sampled = counted(len(accuracy.errors), f"sampled {overview.coverage.unit}")
    if not accuracy.errors.any():
        bars = " and error bars" if accuracy.resolution else ""
        return f"none beyond rounding{bars}, in {sampled}"
    median, p90, largest = map(_multiple, accuracy.quantiles.values())
    line = f"median {median}, 90th percentile {p90}, largest {largest} "
    line += f"(of the {SIZES[accuracy.truth]}; {sampled})"
    noisy = accuracy.truth != "slope" and accuracy.errors.max() > overview.claim.tolerance
    if noisy and not (violated or overview.claim.open):
        line += ". These are single runs; the verdict is on the mean over seeds"
    return line


def feature_line(features: list[FeatureError]) -> str:
    listed, more = ", ".join(map(str, features[:_LISTED])), len(features) - _LISTED
    return f"{listed}, and {more} more" if more > 0 else listed


def metric_line(metrics: Mapping[str, float]) -> str:
    # An R² has no lower limit, and how far below −1 it lies is of no use.
    shown = {key: f"{value:.3g}" if value >= -1 else "below −1" for key, value in metrics.items()}
    return ", ".join(f"{label} {shown[key]}" for key, label in _METRICS.items() if key in shown)
