"""Bugs that look the same whether the scores are slopes or contributions."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from faithprop.diagnosis.probes import Cause, Probe, all_fit


def all_zeros(probes: Sequence[Probe]) -> Cause | None:
    if any(probe.trial.scores.any() for probe in probes):
        return None
    return Cause(
        "all-zeros",
        "every score is zero. Look for a detached graph, a step that rounds to nothing, or a "
        "result that is never filled in.",
    )


def wrong_class(probes: Sequence[Probe]) -> Cause | None:
    """Some rule picks the class: from the label alone, or from the model's prediction."""
    by_label: dict[tuple[int, int], list[set[int]]] = defaultdict(list)
    most_likely = least_likely = True
    for probe in probes:
        chances = probe.case.model.predict_proba(probe.case.x[None])[0]
        fitting = {c for c in range(len(chances)) if probe.fits(probe.truth_with(label=c))}
        if not fitting:
            return None
        by_label[probe.case.label, len(chances)].append(fitting)
        most_likely &= any(np.isclose(chances[c], chances.max()) for c in fitting)
        least_likely &= any(np.isclose(chances[c], chances.min()) for c in fitting)
    if most_likely or least_likely or all(set.intersection(*sets) for sets in by_label.values()):
        return Cause("wrong-class", "the scores explain another class. Explain class q.label.")
    return None


def constant_factor(probes: Sequence[Probe]) -> Cause | None:
    clearest = max(probes, key=lambda probe: np.abs(probe.truth).max())
    if not np.isfinite(clearest.truth).all():
        return None
    factor = float(np.linalg.lstsq(clearest.truth[:, None], clearest.got)[0][0])
    if abs(factor) < 1e-9 or not all_fit(probes, lambda probe: factor * probe.truth):
        return None
    suspects = "a lost sign" if factor < 0 else "a wrong step size, or a sum in place of a mean"
    advice = f"every score is {factor:.4g} times what it should be. Look for {suspects}."
    return Cause("constant-factor", advice)


def logit_space(probes: Sequence[Probe]) -> Cause | None:
    if probes[0].case.output == "logit":
        if not all_fit(probes, lambda probe: probe.truth_with(output="probability")):
            return None
        advice = (
            "the scores explain the probability, not its log-odds. Check without --output logit."
        )
        return Cause("logit-space", advice)
    if not all_fit(probes, lambda probe: probe.truth_with(output="logit")):
        return None
    return IN_LOG_ODDS


IN_LOG_ODDS = Cause(
    "logit-space",
    "the scores explain the logit, not the probability. Explain the probability, or if log-odds "
    "are intended, check with --output logit.",
)
ABSOLUTE = Cause("absolute-value", "the scores have lost their signs. Remove the absolute value.")
PERMUTED = Cause(
    "permuted-features",
    "the scores are right but belong to other features. Return them in the order of q.x, not "
    "sorted or in another column order.",
)


def truncation(kept: int) -> Cause:
    return Cause("truncated", f"only {kept} of the features get a score. Ask for all of them.")
