"""Hypotheses about scores that should be contributions.

Correct methods split the output's change in different ways, so most tests look only at the sum.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from faithprop.arrays import Floats
from faithprop.diagnosis import common
from faithprop.diagnosis.probes import Cause, Probe, all_fit, the_one, usable
from faithprop.properties import Trial
from faithprop.properties.claims import rounding_allowance
from faithprop.properties.premises import change_from_background
from faithprop.truth.coalitions import MOST_PLAYERS, coalition_values, shapley_values
from faithprop.truth.ladder import along_axes

_REMOVALS = 8  # background rows that stand in for a feature, to see whether it matters


def diagnose(counterexample: Trial, others: Iterable[Trial]) -> Cause | None:
    probes = usable(_probe, chain([counterexample], others), _shows_a_bug)
    if not probes or probes[0].case.key != counterexample.case.key:
        return None
    of_sums = [common.wrong_class, common.logit_space, background_mean, short_background]
    tiers = [of_sums, [common.constant_factor], [slopes]] if probes[0].off else []
    return the_one(probes, [common.all_zeros], *tiers, [truncated], [misplaced_shapley_values])


def _probe(trial: Trial) -> Probe | None:
    def change(of: Trial) -> Floats:
        return np.array([change_from_background(of.case)])

    # The sum of large scores that cancel is only as exact as they are.
    rounding = rounding_allowance(trial) + 1e-5 * np.abs(trial.scores).max()
    probe = Probe(trial, np.array([trial.scores.sum()]), change, rounding)
    return probe if np.isfinite(probe.truth + rounding).all() else None


def _shows_a_bug(probe: Probe) -> bool:
    return probe.off or bool(np.count_nonzero(probe.trial.scores) < _mattering(probe))


def background_mean(probes: Sequence[Probe]) -> Cause | None:
    fits = all_fit(probes, lambda p: p.truth_with(background=p.case.background.mean(axis=0)[None]))
    advice = "the baseline is the background's mean. Average the model over the background's rows."
    return Cause("background-mean", advice) if fits else None


def short_background(probes: Sequence[Probe]) -> Cause | None:
    for count in range(1, min(len(probes[0].case.background), 1001)):
        if all(p.fits(p.truth_with(background=p.case.background[:count])) for p in probes):
            advice = f"only the first {count} of the background's rows are used. Use all of them."
            return Cause("short-background", advice)
    return None


def slopes(probes: Sequence[Probe]) -> Cause | None:
    smooth = [probe for probe in probes if not probe.case.domain.stepwise]
    as_slopes = [
        replace(p, got=p.trial.scores * p.case.domain.scale, truth_on=lambda t: t.truth.slope)
        for p in smooth
    ]
    if probes[0] not in smooth or any(probe.off for probe in as_slopes):
        return None
    return Cause("slopes", "the scores are slopes, not contributions. Check with --suite slope.")


def truncated(probes: Sequence[Probe]) -> Cause | None:
    """The number of nonzero scores stops at a ceiling, though more features matter."""
    scored = np.array([np.count_nonzero(probe.trial.scores) for probe in probes])
    mattering = np.array([_mattering(probe) for probe in probes])
    ceiling = int(scored.max())
    at_ceiling = (scored == ceiling) & (mattering > ceiling)
    explains_the_first = scored[0] == ceiling < probes[0].case.n_features
    return common.truncation(ceiling) if explains_the_first and at_ceiling.sum() >= 2 else None


def _mattering(probe: Probe) -> int:
    case = probe.case
    targets = case.background[:_REMOVALS].T[None].astype(np.float64)
    removed = along_axes(case.model, case.x[None], np.array([case.label]), case.output, targets)[0]
    return int((np.abs(removed - case.value) > probe.rounding).any(axis=1).sum())


def misplaced_shapley_values(probes: Sequence[Probe]) -> Cause | None:
    def exact(trial: Trial) -> Floats:
        case = trial.case
        return shapley_values(coalition_values(case.values, case.x, case.background))

    if probes[0].case.n_features > MOST_PLAYERS:
        return None
    split = [replace(probe, got=probe.trial.scores, truth_on=exact) for probe in probes]
    if not split[0].off:
        return None
    if all_fit(split, lambda probe: np.abs(probe.truth)):
        return common.ABSOLUTE
    permuted = all_fit(split, lambda p: np.sort(p.truth)[np.argsort(np.argsort(p.got))])
    return common.PERMUTED if permuted else None
