"""Bugs that look the same whether the scores are slopes or contributions."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from faithprop.diagnosis.evidence import Evidence, all_fit
from faithprop.judging.outcome import Cause


def all_zeros(evidence: Sequence[Evidence]) -> Cause | None:
    if any(each.trial.scores.any() for each in evidence):
        return None
    return Cause(
        "all-zeros",
        "every score is zero. Look for a detached graph, a step that rounds to nothing, or a "
        "result that is never filled in.",
    )


def wrong_class(evidence: Sequence[Evidence]) -> Cause | None:
    """Some rule picks the class: from the label alone, or from the model's prediction."""
    by_label: dict[tuple[int, int], list[set[int]]] = defaultdict(list)
    most_likely = least_likely = True
    for each in evidence:
        chances = each.case.model.outputs(each.case.x[None])[0]
        fitting = {c for c in range(len(chances)) if each.fits(each.truth_with(label=c))}
        if not fitting:
            return None
        by_label[each.case.label, len(chances)].append(fitting)
        most_likely &= any(np.isclose(chances[c], chances.max()) for c in fitting)
        least_likely &= any(np.isclose(chances[c], chances.min()) for c in fitting)
    if most_likely or least_likely or all(set.intersection(*sets) for sets in by_label.values()):
        return Cause("wrong-class", "the scores explain another class. Explain class q.label.")
    return None


def constant_factor(evidence: Sequence[Evidence]) -> Cause | None:
    clearest = max(evidence, key=lambda each: np.abs(each.truth).max())
    if not np.isfinite(clearest.truth).all():
        return None
    factor = float(np.linalg.lstsq(clearest.truth[:, None], clearest.got)[0][0])
    if abs(factor) < 1e-9 or not all_fit(evidence, lambda each: factor * each.truth):
        return None
    suspects = "a lost sign" if factor < 0 else "a wrong step size, or a sum in place of a mean"
    advice = f"every score is {factor:.4g} times what it should be. Look for {suspects}."
    return Cause("constant-factor", advice)


def logit_space(evidence: Sequence[Evidence]) -> Cause | None:
    if evidence[0].case.output == "logit":
        if not all_fit(evidence, lambda each: each.truth_with(output="probability")):
            return None
        advice = (
            "the scores explain the probability, not its log-odds. Check without --output logit."
        )
        return Cause("logit-space", advice)
    if not all_fit(evidence, lambda each: each.truth_with(output="logit")):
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
