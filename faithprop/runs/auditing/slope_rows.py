"""Judging many rows by their slopes at once: a cheap screen, then all slopes of the rest."""

from functools import partial

import numpy as np

from faithprop.arrays import Flags, Floats, Ints
from faithprop.data.dataset import Dataset
from faithprop.judging.by_slopes import Rule
from faithprop.judging.comparison import (
    BLURRED,
    HELD,
    SATURATED,
    SKIPPED,
    UNDECIDED,
    VIOLATED,
    Comparison,
)
from faithprop.judging.pairs import centred_ranks
from faithprop.judging.trial import Trial
from faithprop.results.row_verdicts import Verdicts
from faithprop.truth.slopes.directional import DirectionalDerivatives
from faithprop.truth.slopes.networks import screened
from faithprop.truth.slopes.proposals import slopes_at
from faithprop.truth.slopes.screen import screen

# Rows × features. A model wants large batches, and the rules' many arrays should stay in the cache.
_MEASURED_AT_ONCE, _JUDGED_AT_ONCE = 2**17, 2**16


def judge_slopes(
    rules: dict[int, Rule],
    dataset: Dataset,
    verdicts: Verdicts,
    rows: Ints,
    values: Floats,
    trial: Trial,
) -> None:
    """`trial` is that of any of the rows."""
    model, domain, quantity, claim = dataset.model, dataset.domain, dataset.quantity, trial.claim
    wanted = rows if len(rows) < len(dataset.rows) else slice(None)
    known = dataset.rows[wanted], verdicts.labels[wanted], values[wanted]
    cleared, saturated = (partial(_by_autodiff, trial) if model.large else screen)(
        DirectionalDerivatives(model, quantity, domain, *known), verdicts.scores[wanted]
    )
    held = rows[cleared & ~saturated]
    verdicts.spearman[held] = 1
    for index in rules:
        verdicts.status[index, held] = HELD
        verdicts.reasons[index]["skipped", SATURATED] += int(saturated.sum())

    rest = rows[~cleared]
    for measured in _blocks(rest, _MEASURED_AT_ONCE // len(domain.scale)):
        block = rest[measured]
        inputs, labels = dataset.rows[block], verdicts.labels[block]
        truth, spreads = (
            slopes_at(model, inputs, labels, quantity, domain),
            _spreads(dataset, labels),
        )
        for part in _blocks(block, _JUDGED_AT_ONCE // len(domain.scale)):
            scores = np.asfortranarray(verdicts.scores[block[part]])
            c = Comparison.of(
                scores,
                truth.row(part),
                quantity,
                domain.at(inputs[part]),
                claim.tolerance,
                claim.sizes,
            )
            verdicts.spearman[block[part]] = _spearman(c, domain.scale)
            _record(rules, c, spreads[part], verdicts, block[part])


def _by_autodiff(trial: Trial, at: DirectionalDerivatives, scores: Floats) -> tuple[Flags, Flags]:
    found, rows = np.zeros((2, len(scores)), dtype=bool), np.arange(len(scores))
    for part in _blocks(rows, _MEASURED_AT_ONCE // scores.shape[1]) if trial.autodiff_holds else ():
        found[:, part] = screened(at.of(np.isin(rows, rows[part])), scores[part])
    return found[0], found[1]


def _blocks(rows: Ints, size: int) -> list[slice]:
    size = max(size, 1)
    return [slice(start, start + size) for start in range(0, len(rows), size)]


def _record(
    rules: dict[int, Rule], c: Comparison, spreads: Floats, verdicts: Verdicts, rows: Ints
) -> None:
    verdicts.kinked[rows] = c.kinked
    if c.truth.rounding.any():
        hidden = np.where(c.free, c.truth.rounding + c.truth.error, 0).max(axis=1)
        verdicts.resolution[rows] = hidden / np.fmax(c.steepest, c.atol)[:, 0]
    for index, rule in rules.items():
        found = rule(c)
        status = c.statuses(found)
        severity = c.severity(found, spreads) * (status == VIOLATED)[:, None]
        worst = severity.max(axis=1)
        verdicts.status[index, rows] = status
        verdicts.severity[index, rows] = worst
        verdicts.wrong[index, rows] = np.packbits(np.ascontiguousarray(severity > 0), axis=1)
        verdicts.worst_feature[index, rows] = np.where(
            status == VIOLATED, (severity == worst[:, None]).argmax(axis=1), -1
        )
        if (skipped := status == SKIPPED).any():
            skips = c.skip_reasons(found)[skipped].tolist()
            verdicts.reasons[index].update(("skipped", reason) for reason in skips)
        verdicts.reasons[index]["undecided", BLURRED] += int((status == UNDECIDED).sum())


def _spreads(dataset: Dataset, labels: Ints) -> Floats:
    """Of the output that each row explains, over the background. Of shape `(n, 1)`."""
    classes, index = np.unique(labels, return_inverse=True)
    return np.array([[dataset.case_at(0, label=each).output_spread] for each in classes])[index]


@np.errstate(all="ignore")
def _spearman(c: Comparison, scale: Floats) -> Floats:
    """Spearman's ρ between each row's scores and slopes, in the features' own units."""
    # Measuring breaks ties at random, so a slope that matches its score is taken to equal it.
    slopes = np.where(c.excess > 0, c.truth.slope, c.scores)
    first, second = (centred_ranks(each / scale, c.free) for each in (c.scores, slopes))
    rho = np.vecdot(first, second) / np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))
    measured = (np.isfinite(c.truth.error) | ~c.free).all(axis=1) & ~c.kinked & ~c.saturated
    return np.where(measured, rho, np.nan)
