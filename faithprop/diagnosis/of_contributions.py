"""Hypotheses about scores that should be contributions.

Correct methods split the output's change in different ways, so most tests look only at the sum.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from faithprop.arrays import Floats
from faithprop.diagnosis import common
from faithprop.diagnosis.evidence import Evidence, all_fit, the_one, usable
from faithprop.judging.claims import rounding_allowance
from faithprop.judging.outcome import Cause
from faithprop.judging.trial import Trial
from faithprop.truth.shapley.coalitions import MOST_PLAYERS, coalition_values, shapley_values
from faithprop.truth.slopes.ladder import along_axes

_REMOVALS = 8  # background rows that stand in for a feature, to see whether it matters


def diagnose(counterexample: Trial, others: Iterable[Trial]) -> Cause | None:
    evidence = usable(_evidence_of, chain([counterexample], others), _shows_a_bug)
    if not evidence or evidence[0].case.key != counterexample.case.key:
        return None
    of_sums = [common.wrong_class, common.logit_space, background_mean, short_background]
    tiers = [of_sums, [common.constant_factor], [slopes]] if evidence[0].off else []
    return the_one(evidence, [common.all_zeros], *tiers, [truncated], [misplaced_shapley_values])


def _evidence_of(trial: Trial) -> Evidence | None:
    def change(of: Trial) -> Floats:
        return np.array([of.case.change_from_background])

    # The sum of large scores that cancel is only as exact as they are.
    rounding = rounding_allowance(trial) + 1e-5 * np.abs(trial.scores).max()
    each = Evidence(trial, np.array([trial.scores.sum()]), change, rounding)
    return each if np.isfinite(each.truth + rounding).all() else None


def _shows_a_bug(each: Evidence) -> bool:
    return each.off or bool(np.count_nonzero(each.trial.scores) < _mattering(each))


def background_mean(evidence: Sequence[Evidence]) -> Cause | None:
    fits = all_fit(
        evidence, lambda p: p.truth_with(background=p.case.background.mean(axis=0)[None])
    )
    advice = "the baseline is the background's mean. Average the model over the background's rows."
    return Cause("background-mean", advice) if fits else None


def short_background(evidence: Sequence[Evidence]) -> Cause | None:
    for count in range(1, min(len(evidence[0].case.background), 1001)):
        if all(p.fits(p.truth_with(background=p.case.background[:count])) for p in evidence):
            advice = f"only the first {count} of the background's rows are used. Use all of them."
            return Cause("short-background", advice)
    return None


def slopes(evidence: Sequence[Evidence]) -> Cause | None:
    smooth = [each for each in evidence if not each.case.domain.stepwise]
    as_slopes = [
        replace(p, got=p.trial.scores * p.case.domain.scale, truth_on=lambda t: t.truth.slope)
        for p in smooth
    ]
    if evidence[0] not in smooth or any(each.off for each in as_slopes):
        return None
    return Cause("slopes", "the scores are slopes, not contributions. Check with --suite slope.")


def truncated(evidence: Sequence[Evidence]) -> Cause | None:
    """The number of nonzero scores stops at a ceiling, though more features matter."""
    scored = np.array([np.count_nonzero(each.trial.scores) for each in evidence])
    mattering = np.array([_mattering(each) for each in evidence])
    ceiling = int(scored.max())
    at_ceiling = (scored == ceiling) & (mattering > ceiling)
    explains_the_first = scored[0] == ceiling < evidence[0].case.n_features
    return common.truncation(ceiling) if explains_the_first and at_ceiling.sum() >= 2 else None


def _mattering(each: Evidence) -> int:
    case = each.case
    targets = case.background[:_REMOVALS].T[None].astype(np.float64)
    removed = along_axes(case.model, case.x[None], np.array([case.label]), case.quantity, targets)[
        0
    ]
    return int((np.abs(removed - case.value) > each.rounding).any(axis=1).sum())


def misplaced_shapley_values(evidence: Sequence[Evidence]) -> Cause | None:
    def exact(trial: Trial) -> Floats:
        case = trial.case
        return shapley_values(coalition_values(case.values, case.x, case.background))

    if evidence[0].case.n_features > MOST_PLAYERS:
        return None
    split = [replace(each, got=each.trial.scores, truth_on=exact) for each in evidence]
    if not split[0].off:
        return None
    if all_fit(split, lambda each: np.abs(each.truth)):
        return common.ABSOLUTE
    permuted = all_fit(split, lambda p: np.sort(p.truth)[np.argsort(np.argsort(p.got))])
    return common.PERMUTED if permuted else None
