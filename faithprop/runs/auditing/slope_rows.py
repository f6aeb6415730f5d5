"""Judging many rows by their slopes at once: a cheap screen, then all slopes of the rest."""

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
from faithprop.judging.pairs import centred_ranks
from faithprop.results.row_verdicts import Verdicts
from faithprop.truth.slopes.proposals import slopes_at
from faithprop.truth.slopes.screen import screen
from faithprop.truth.slopes.slants import Slants

_BLOCK_VALUES = 2**17  # rows × features; judging holds a few dozen numbers for each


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
    known = dataset.rows[wanted], verdicts.labels[wanted], values[wanted]
    cleared, saturated = screen(Slants(model, quantity, domain, *known), verdicts.scores[wanted])
    held = rows[cleared & ~saturated]
    verdicts.spearman[held] = 1
    for index in rules:
        verdicts.status[index, held] = HELD
        verdicts.reasons[index]["skipped", SATURATED] += int(saturated.sum())

    rest, step = rows[~cleared], max(1, _BLOCK_VALUES // len(domain.scale))
    for block in (rest[start : start + step] for start in range(0, len(rest), step)):
        inputs, scores = dataset.rows[block], np.asfortranarray(verdicts.scores[block])
        truth = slopes_at(model, inputs, verdicts.labels[block], quantity, domain)
        c = Comparison.of(scores, truth, quantity, domain.at(inputs), tolerance)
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


@np.errstate(all="ignore")
def _spearman(c: Comparison, scale: Floats) -> Floats:
    """Spearman's ρ between each row's scores and slopes, in the features' own units."""
    # Measuring breaks ties at random, so a slope that matches its score is taken to equal it.
    slopes = np.where(c.excess > 0, c.truth.slope, c.scores)
    first, second = (centred_ranks(each / scale, c.free) for each in (c.scores, slopes))
    rho = np.vecdot(first, second) / np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))
    measured = (np.isfinite(c.truth.error) | ~c.free).all(axis=1) & ~c.kinked & ~c.saturated
    return np.where(measured, rho, np.nan)
