"""How wrong the scores are, from a bounded sample of rows. It decides nothing.

A row's error is the least tolerance at which its scores would equal their true values: what is
left of its largest miss after rounding and error bars, as a share of the row's size.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from faithprop.arrays import Floats, Ints
from faithprop.errors import FaithpropError
from faithprop.judging import beside_truth
from faithprop.judging.beside_truth import Beside
from faithprop.judging.metrics import CASES
from faithprop.judging.property import Need, Property
from faithprop.judging.trial import Trial

Truth = Literal["slope", "share", "sum"]
Compare = Callable[[Sequence[Trial]], Beside]

# Each sampled score costs what judging a doubtful one does, and right ones have little to show.
_WRONG_SCORES, _RIGHT_SCORES = 2**12, 2**8
_MOST_ROWS = 256  # they place a quantile within a few percent of the rows
_RIGHT_ONE_IN, _FEWEST_ROWS = 16, 4  # so that a small run with a costly truth pays little, too
GROSS = 1e6
"""Errors stop here, since beside a slope of zero any score is infinitely wrong."""
_QUANTILES = {"median": 0.5, "p90": 0.9, "largest": 1.0}


@dataclass(frozen=True, eq=False)
class Accuracy:
    truth: Truth
    errors: Floats
    """One for each sampled row."""
    weights: Floats
    """The share of all rows that each of those stands for."""
    quantiles: dict[str, float]
    by_feature: dict[str, float]
    """In the rows that miss, the mean miss over the mean size. Empty if the models differ."""
    resolution: float
    """Where the truth is estimated, the least error that would show in a typical row; else 0."""
    scores: Floats
    truths: Floats
    features: Ints
    """The last three have an entry for each sampled score."""

    def to_dict(self) -> dict[str, Any]:
        """Without the single scores, from which the user's rows might be worked out."""
        figures = {"truth": self.truth, "sampled": len(self.errors), **self.quantiles}
        return figures | {"by_feature": self.by_feature}


def sample_size(rows: int, features: int, *, wrong: bool) -> int:
    """How many of so many rows to compare with the truth again. Of very wide ones, none."""
    if wrong:
        return min(rows, _WRONG_SCORES // features, _MOST_ROWS)
    return min(rows, _RIGHT_SCORES // features, max(rows // _RIGHT_ONE_IN, _FEWEST_ROWS))


def first_of(trials: Sequence[Trial], *, wrong: bool) -> dict[Trial, float]:
    """A sample of a search's trials. Each may have a model of its own, so fewer are taken."""
    features = max((trial.case.n_features for trial in trials), default=1)
    return dict.fromkeys(trials[: sample_size(len(trials), features, wrong=wrong)][:CASES], 1.0)


def accuracy_of(props: Sequence[Property], sample: dict[Trial, float]) -> Accuracy | None:
    """`sample` says how many rows each trial stands for. `props` are those that came to a verdict.

    None if they hold scores to no true values.
    """
    if not (chosen := _truth_for(props)) or not (found := dict(_compared(sample, chosen[1]))):
        return None
    trials, rows = list(found), list(found.values())
    weights = np.array([sample[trial] for trial in trials]) / sum(map(sample.__getitem__, trials))
    errors = np.array([_error(row) for row in rows])
    quantiles = np.quantile(errors, [*_QUANTILES.values()], weights=weights, method="inverted_cdf")
    by_feature = {}
    if chosen[0] != "sum" and len({trial.case.model for trial in sample}) == 1:
        missing = errors > trials[0].claim.tolerance
        misses = _mean_misses(rows, weights * missing if missing.any() else weights)
        by_feature = dict(zip(trials[0].case.domain.names, misses.tolist(), strict=True))
    points = np.hstack([(row.scores, row.truths, np.arange(len(row.scores))) for row in rows])
    scores, truths, features = points[:, np.isfinite(points).all(axis=0)]
    return Accuracy(
        chosen[0],
        errors,
        weights,
        dict(zip(_QUANTILES, quantiles.tolist(), strict=True)),
        by_feature,
        _typical(np.array([row.resolution for row in rows])),
        scores,
        truths,
        features.astype(np.int64),
    )


def _truth_for(props: Sequence[Property]) -> tuple[Truth, Compare] | None:
    for prop in props:
        if prop.about == "shares":
            return "share", partial(beside_truth.shares, any_kind=prop.any_division)
    if any(Need.SLOPES in prop.needs for prop in props):
        return "slope", beside_truth.slopes
    return ("sum", beside_truth.sums) if any(prop.about == "sum" for prop in props) else None


def _compared(sample: dict[Trial, float], compare: Compare) -> Iterator[tuple[Trial, Beside]]:
    """The trials that show anything, each with its own row."""
    groups = defaultdict[object, list[Trial]](list)
    for trial in sample:
        case = trial.case
        groups[case.model, case.domain, case.label, id(case.background)].append(trial)
    for trials in groups.values():
        # A figure decides nothing, so a model that fails on the way costs no verdict.
        with suppress(FaithpropError):
            rows = map(Beside._make, zip(*compare(trials), strict=True))
            yield from (
                (t, row) for t, row in zip(trials, rows, strict=True) if np.isfinite(row.size)
            )


def _typical(resolutions: Floats) -> float:
    """Sampling stops at a wrong score, and then reaches none."""
    reached = resolutions[np.isfinite(resolutions)]
    return float(np.median(reached)) if len(reached) else 1.0


@np.errstate(divide="ignore", over="ignore")
def _error(row: Beside) -> float:
    return float(np.fmin(row.excess.max() / row.size, GROSS)) if row.excess.any() else 0.0


@np.errstate(all="ignore")  # scores can be near overflow
def _mean_misses(rows: list[Beside], weights: Floats) -> Floats:
    """Summed before they are divided, so that a saturated row counts as little as it moves."""
    sizes = [np.nanmax(np.abs([row.scores, row.truths])) for row in rows]
    means = weights @ [row.excess for row in rows] / (weights @ sizes)
    return np.asarray(np.nan_to_num(means, posinf=GROSS))
