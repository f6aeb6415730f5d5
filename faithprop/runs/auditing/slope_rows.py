"""Judging many rows by their slopes at once: a cheap screen, then the ladder for the rest."""

from collections.abc import Iterator

import numpy as np

from faithprop.arrays import Floats, Ints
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
from faithprop.results.row_verdicts import Verdicts
from faithprop.truth.slopes.ladder import measure
from faithprop.truth.slopes.screen import screen

_LADDER_VALUES = 2**14  # rows × features; the ladder holds a few hundred numbers for each


def judge_slopes(
    rules: dict[int, Rule],
    dataset: Dataset,
    verdicts: Verdicts,
    rows: Ints,
    values: Floats,
    tolerance: float,
) -> None:
    model, domain, quantity = dataset.model, dataset.domain, dataset.quantity
    wanted = rows if len(rows) < len(dataset.rows) else slice(None)
    inputs = dataset.rows[wanted], verdicts.labels[wanted], values[wanted], verdicts.scores[wanted]
    cleared, saturated = screen(model, *inputs, quantity, domain)
    held = rows[cleared & ~saturated]
    verdicts.spearman[held] = 1
    for index in rules:
        verdicts.status[index, held] = HELD
        verdicts.reasons[index]["skipped", SATURATED] += int(saturated.sum())

    for block in _blocks(dataset, rows[~cleared]):
        domain = dataset.domain.at(dataset.rows[block[0]])
        truth = measure(model, dataset.rows[block], verdicts.labels[block], quantity, domain)
        c = Comparison.of(verdicts.scores[block], truth, quantity, domain, tolerance)
        verdicts.spearman[block] = _spearman(c, domain.scale)
        verdicts.kinked[block] = c.kinked
        spreads = _spreads(dataset, verdicts.labels[block])
        for index, rule in rules.items():
            found = rule(c)
            status = c.statuses(found)
            severity = c.severity(found, spreads) * (status == VIOLATED)[:, None]
            verdicts.status[index, block] = status
            verdicts.severity[index, block] = severity.max(axis=1)
            verdicts.wrong[index, block] = np.packbits(severity > 0, axis=1)
            verdicts.worst_feature[index, block] = np.where(
                status == VIOLATED, severity.argmax(axis=1), -1
            )
            skips = c.skip_reasons(found)[status == SKIPPED]
            verdicts.reasons[index].update(("skipped", str(reason)) for reason in skips)
            verdicts.reasons[index]["undecided", BLURRED] += int((status == UNDECIDED).sum())


def _spreads(dataset: Dataset, labels: Ints) -> Floats:
    """Of the output that each row explains, over the background. Of shape `(n, 1)`."""
    classes, index = np.unique(labels, return_inverse=True)
    return np.array([[dataset.case_at(0, label=each).output_spread] for each in classes])[index]


def _blocks(dataset: Dataset, rows: Ints) -> Iterator[Ints]:
    """Rows that lack the same features, and so have the same ones to judge."""
    step, patterns = max(1, _LADDER_VALUES // len(dataset.domain.scale)), np.zeros_like(rows)
    if dataset.domain.gaps:
        patterns = np.unique(np.isnan(dataset.rows[rows]), axis=0, return_inverse=True)[1]
    for alike in (rows[patterns == pattern] for pattern in np.unique(patterns)):
        yield from (alike[start : start + step] for start in range(0, len(alike), step))


@np.errstate(all="ignore")
def _spearman(c: Comparison, scale: Floats) -> Floats:
    """Spearman's ρ between each row's scores and slopes, in the features' own units."""
    from scipy.stats import rankdata

    # Measuring breaks ties at random, so a slope that matches its score is taken to equal it.
    slopes = np.where(c.excess > 0, c.truth.slope, c.scores)
    first, second = (rankdata((each / scale)[:, c.free], axis=1) for each in (c.scores, slopes))
    first, second = (ranks - (c.free.sum() + 1) / 2 for ranks in (first, second))
    rho = (first * second).sum(axis=1) / np.sqrt((first**2).sum(axis=1) * (second**2).sum(axis=1))
    measured = np.isfinite(c.truth.error[:, c.free]).all(axis=1) & ~c.kinked & ~c.saturated
    return np.where(measured, rho, np.nan)
