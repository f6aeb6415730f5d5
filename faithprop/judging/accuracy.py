"""Figures that are reported beside the verdicts, from a bounded sample, and decide nothing.

A row's error is the least tolerance at which its scores would equal their true values: what is
left of its largest miss after rounding and error bars, as a share of the row's size.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np

from faithprop.arrays import Floats, Ints, strided
from faithprop.errors import FaithpropError, ModelError, Unsupported
from faithprop.judging.agreement import equality
from faithprop.judging.compare import Batch, compare
from faithprop.judging.comparison import SKIPPED
from faithprop.judging.equations import Statement
from faithprop.judging.property import Need, Property
from faithprop.judging.trial import Trial
from faithprop.truth.shapley.coalitions import mean_values

Truth = Literal["slope", "share", "sum"]

# Each sampled score costs what judging a doubtful one does, and right ones have little to show.
_WRONG_SCORES, _RIGHT_SCORES = 2**12, 2**8
_MOST_ROWS = 256  # they place a quantile within a few percent of the rows
_RIGHT_ONE_IN, _FEWEST_ROWS = 16, 4  # so that a small run with a costly truth pays little, too
GROSS = 1e6
"""Errors stop here, since beside a slope of zero any score is infinitely wrong."""
_QUANTILES = {"median": 0.5, "p90": 0.9, "largest": 1.0}
_MOST_CASES = 32  # for the medians, and where each case may have a model of its own
_SAMPLES = 48  # points a case; the median over the cases needs no more
_NEIGHBOURHOOD = 0.1  # feature scales; a smooth model is nearly linear within it
_NEGLIGIBLE = 0.01  # a bar that short would not show in a chart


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


class _Row(NamedTuple):
    scores: Floats
    truths: Floats
    """NaN where a feature has none."""
    excess: Floats
    """Each miss beyond rounding and the error bar."""
    size: float
    resolution: float


def sample_size(rows: int, features: int, *, wrong: bool) -> int:
    """How many of so many rows to compare with the truth again. Of very wide ones, none."""
    if wrong:
        return min(rows, _WRONG_SCORES // features, _MOST_ROWS)
    return min(rows, _RIGHT_SCORES // features, max(rows // _RIGHT_ONE_IN, _FEWEST_ROWS))


def first_of(trials: Sequence[Trial], *, wrong: bool) -> dict[Trial, float]:
    """A sample of a search's trials. Each may have a model of its own, so fewer are taken."""
    features = max((len(trial.unit) for trial in trials), default=1)
    size = min(sample_size(len(trials), features, wrong=wrong), _MOST_CASES)
    return dict.fromkeys(trials[:size], 1.0)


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
        by_feature = dict(zip(trials[0].names, misses.tolist(), strict=True))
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


def _truth_for(props: Sequence[Property]) -> tuple[Truth, Statement] | None:
    stated = {prop.about: prop.statement for prop in props if prop.statement}
    if "attributions" in stated:
        return "share", stated["attributions"]
    if any(Need.SLOPES in prop.needs for prop in props):
        return "slope", equality
    return ("sum", stated["sum"]) if "sum" in stated else None


def _compared(sample: dict[Trial, float], state: Statement) -> Iterator[tuple[Trial, _Row]]:
    """The trials that show anything, each with its own row."""
    groups = defaultdict[object, list[Trial]](list)
    for trial in sample:
        case = trial.case
        groups[case.model, case.domain, case.label, id(case.background)].append(trial)
    for trials in groups.values():
        # A figure decides nothing, so a model that fails on the way costs no verdict.
        with suppress(FaithpropError), np.errstate(invalid="ignore"):
            equation = state(batch := Batch.of(*trials))
            compared, unit = compare(batch, equation), trials[0].unit[: equation.got.shape[1]]
            known = np.broadcast_to(np.isfinite(equation.slack), equation.got.shape)
            scores, truths = equation.got * unit, np.where(known, equation.expected * unit, np.nan)
            excess = np.fmax(compared.misses - compared.forgiven, 0)
            # A slope's tolerance is a share of the steepest, whatever the scores are.
            per_unit = trials[0].claim.suite.per_unit
            sizes = np.fmax.reduce(np.abs(truths), axis=1) if per_unit else compared.size
            resolutions = np.broadcast_to(equation.resolution, len(trials))
            for i in np.flatnonzero((compared.status != SKIPPED) & known.any(axis=1)):
                yield trials[i], _Row(scores[i], truths[i], excess[i], sizes[i], resolutions[i])


def _typical(resolutions: Floats) -> float:
    """Sampling stops at a wrong score, and then reaches none."""
    reached = resolutions[np.isfinite(resolutions)]
    return float(np.median(reached)) if len(reached) else 1.0


@np.errstate(divide="ignore", over="ignore")
def _error(row: _Row) -> float:
    return float(np.fmin(row.excess.max() / row.size, GROSS)) if row.excess.any() else 0.0


@np.errstate(all="ignore")  # scores can be near overflow
def _mean_misses(rows: list[_Row], weights: Floats) -> Floats:
    """Summed before they are divided, so that a saturated row counts as little as it moves."""
    sizes = [np.nanmax(np.abs([row.scores, row.truths])) for row in rows]
    means = weights @ [row.excess for row in rows] / (weights @ sizes)
    return np.asarray(np.nan_to_num(means, posinf=GROSS))


def sparsity(trial: Trial) -> float:
    """The share of features that score under a hundredth of the largest score."""
    sizes = np.abs(trial.scores * trial.unit)
    return float(np.mean(sizes <= _NEGLIGIBLE * sizes.max()))


def local_r2(trial: Trial) -> float:
    """The R² of the linear model that the scores claim: near `x`, or over coalitions."""
    if trial.case.model.large:
        raise Unsupported("it takes more calls than the verdict does")
    draws = np.random.default_rng(0).random((_SAMPLES, trial.case.n_features))
    actual, claimed = (_nearby if trial.claim.suite.per_unit else _over_coalitions)(trial, draws)
    with np.errstate(invalid="ignore", over="ignore"):
        variance = actual.var()
        left = np.mean((actual - claimed) ** 2)
        return float(1 - left / variance) if variance > 1e-18 else np.nan


def _nearby(trial: Trial, draws: Floats) -> tuple[Floats, Floats]:
    case, domain = trial.case, trial.case.domain
    reach = (trial.claim.radius or _NEIGHBOURHOOD) * domain.free_scale
    points = np.clip(case.x + reach * (2 * draws - 1), domain.lower, domain.upper)
    values = case.values(np.vstack([case.x, points]))
    moves = np.where(domain.fixed, 0, points - np.nan_to_num(case.x))
    return values[1:], values[0] + moves @ trial.scores


def _over_coalitions(trial: Trial, draws: Floats) -> tuple[Floats, Floats]:
    case, members = trial.case, draws < 0.5
    if trial.claim.known_game != "background" or len(trial.scores) != case.n_features:
        raise Unsupported("the scores claim nothing of these coalitions")
    rows = strided(case.background, _MOST_CASES)
    return mean_values(case.values, case.x, rows, members), case.value - ~members @ trial.scores


def metrics_of(trials: Iterable[Trial]) -> dict[str, float]:
    """Medians over the first trials, whose scores must be well formed."""
    sparsities, fits = [], []
    for trial in islice(trials, _MOST_CASES):
        sparsities.append(sparsity(trial))
        # A figure decides nothing, so a model that fails at one of its points costs no verdict.
        with suppress(ModelError, Unsupported):
            fits.append(local_r2(trial))
    columns = {"sparsity": sparsities, "local_r2": [fit for fit in fits if np.isfinite(fit)]}
    return {name: float(np.median(values)) for name, values in columns.items() if values}
