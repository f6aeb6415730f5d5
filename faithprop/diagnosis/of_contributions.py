"""Hypotheses about scores that should be contributions.

Correct methods split the output's change in different ways, so the first tests look at the sum.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from faithprop.arrays import Floats
from faithprop.diagnosis import common, of_methods, of_shares, of_tables
from faithprop.diagnosis.evidence import Evidence, the_one, usable
from faithprop.errors import FaithpropError
from faithprop.judging.equations import absolute_tolerance
from faithprop.judging.outcome import Cause
from faithprop.judging.trial import Trial
from faithprop.truth.slopes.ladder import along_axes

_REMOVALS = 8  # background rows that stand in for a feature, to see whether it matters


def diagnose(counterexample: Trial, others: Iterable[Trial]) -> Cause | None:
    others = iter(others)
    evidence = usable(_evidence_of, chain([counterexample], others), _shows_a_bug)
    if not evidence or evidence[0].case.key != counterexample.case.key:
        return None
    of_sums = [[common.wrong_class, common.logit_space], [common.constant_factor], [slopes]]
    cause = the_one(evidence, [common.all_zeros], *of_sums * evidence[0].off)
    with suppress(FaithpropError):
        cause = cause or _by_shares(evidence, others)
    return cause or the_one(evidence, [truncated])


def _by_shares(evidence: list[Evidence], others: Iterable[Trial]) -> Cause | None:
    first, claim = evidence[0], evidence[0].trial.claim
    shares = [of_shares.split(each) for each in evidence]
    if claim.top_k or not (first.off or shares[0].off):
        return None
    backgrounds = [of_shares.background_mean, of_shares.short_background, of_shares.other_game]
    backgrounds *= claim.game == "background"
    of_inputs = [of_shares.gaps_filled, of_shares.columns_fed_in_another_order]
    edits = [of_shares.absolute, of_shares.permuted]
    cause = the_one(shares, edits, [of_shares.rounded], backgrounds, of_inputs * first.off)
    if (
        not (cause or claim.suite.only_shapley or first.case.domain.piecewise_constant)
        and first.off
    ):
        # Integrated Gradients may have the wrong background too.
        paths = [of_shares.split(each, along_paths=True) for each in evidence]
        cause = the_one(paths, backgrounds[:2], [of_methods.few_steps])
    if not (cause or first.off) and claim.game == "background":
        cause = the_one(shares, [of_methods.feature_order])
    if cause or first.case.synthetic:
        return cause
    if not shares[0].blur.any():
        seen = {each.case.key for each in evidence}
        fresh = (replace(each, claim=claim) for each in others if each.case.key not in seen)
        for trial in islice(fresh, max(0, of_tables.ROWS - len(shares))):
            shares.append(of_shares.split(replace(first, trial=trial)))
    if not any(each.off for each in evidence):
        return the_one(shares, [of_tables.other_background], [of_tables.sampling_noise])
    exact = [of_tables.misaligned, of_tables.fewer_trees]
    return the_one(shares, exact, [of_tables.other_background], [of_tables.other_model])


def _evidence_of(trial: Trial) -> Evidence | None:
    def change(of: Trial) -> Floats:
        return np.array([of.case.value - of.base])

    if trial.claim.game is None:  # The one game that needs no background is worth a try.
        trial = replace(trial, claim=replace(trial.claim, game="tree-paths", doubt=""))
    # The sum of large scores that cancel is only as exact as they are.
    rounding = absolute_tolerance(trial) + 1e-5 * np.abs(trial.scores).max()
    each = Evidence(trial, np.array([trial.scores.sum()]), change, rounding)
    return each if np.isfinite(each.truth + rounding).all() else None


def _shows_a_bug(each: Evidence) -> bool:
    return each.off or bool(np.count_nonzero(each.trial.scores) < _mattering(each))


def slopes(evidence: Sequence[Evidence]) -> Cause | None:
    smooth = [each for each in evidence if not each.case.domain.piecewise_constant]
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
