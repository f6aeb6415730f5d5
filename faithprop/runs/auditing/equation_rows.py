"""Judging many rows by equations at once, one class at a time."""

from collections.abc import Callable

import numpy as np

from faithprop.arrays import Floats, Ints
from faithprop.errors import Unsupported
from faithprop.judging.compare import Batch, compare
from faithprop.judging.comparison import HELD, VIOLATED
from faithprop.judging.equations import Statement
from faithprop.judging.outcome import STATUSES
from faithprop.judging.trial import Trial
from faithprop.results.row_verdicts import Verdicts


def judge_equations(
    statements: dict[int, Statement],
    inputs: Floats,
    verdicts: Verdicts,
    rows: Ints,
    trial_of: Callable[[int], Trial],
) -> None:
    for label in np.unique(verdicts.labels[rows]):
        own = rows[verdicts.labels[rows] == label]
        # By column, since NumPy is slow to find each short row's largest otherwise.
        scores = np.asfortranarray(verdicts.scores[own])
        bases, ranks = verdicts.bases[own], verdicts.ranks_of(own)
        batch = Batch(trial_of(int(own[0])), inputs[own], scores, bases, ranks=ranks)
        for index, state in statements.items():
            try:
                equation = state(batch)
            except Unsupported as reason:
                verdicts.reasons[index]["skipped", str(reason)] += len(own)
                continue
            compared = compare(batch, equation)
            verdicts.status[index, own] = compared.status
            verdicts.severity[index, own] = compared.severity
            for (status, why), flags in compared.reasons.items():
                verdicts.reasons[index][STATUSES[status], why] += int(flags.sum())
            if equation.per_score:
                failed = compared.status == VIOLATED
                wrong, misses = compared.wrong[failed], compared.misses[failed]
                verdicts.wrong[index, own[failed]] = np.packbits(wrong, axis=1)
                verdicts.worst_feature[index, own[failed]] = (misses * wrong).argmax(axis=1)
                verdicts.resolution[own] = np.where(compared.status == HELD, equation.resolution, 0)
