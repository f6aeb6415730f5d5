"""From a slope rule to an outcome: measure first, and ask the prover only where it matters."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from faithprop.arrays import Flags
from faithprop.errors import Unprovable
from faithprop.judging.comparison import BLURRED, Comparison, FeatureVerdicts
from faithprop.judging.outcome import STATUSES, Outcome
from faithprop.judging.trial import Trial
from faithprop.truth.slopes.proofs import ProvedSlope

Rule = Callable[[Comparison], FeatureVerdicts]
Premise = Callable[[Trial], tuple[Flags, str]]

INCONCLUSIVE = "the prover could not decide it"


@dataclass(frozen=True)
class BySlopes:
    """The judge for a rule that compares scores with slopes."""

    rule: Rule
    premise: Premise | None = None
    """The features that fail a further premise, and how."""

    def __call__(self, trial: Trial) -> Outcome:
        case, limits = trial.case, (trial.claim.tolerance, trial.claim.sizes)
        measured = Comparison.of(trial.scores, trial.truth, case.quantity, case.domain, *limits)
        rule = self.rule if self.premise is None else _under(self.rule, *self.premise(trial))
        comparison, proved = measured, dict[int, ProvedSlope]()
        while True:
            outcome, open_features = _outcome(comparison, comparison.findings(rule), trial)
            feature = next((feature for feature in open_features if feature not in proved), None)
            if feature is None:
                break
            try:
                settling = outcome.status != "violated"
                proved[feature] = trial.proofs.slope(case, feature, settling=settling)
            except Unprovable as reason:
                return replace(outcome, unproved=str(reason))
            comparison = measured.with_proofs(proved)
        if outcome.status != "violated" or not trial.thorough:
            return outcome
        if rule(measured.with_proofs(proved, alone=True)).wrong[outcome.features[0]]:
            return replace(outcome, evidence="proved")
        return replace(outcome, unproved=INCONCLUSIVE)


def _under(rule: Rule, unmet: Flags, reason: str) -> Rule:
    return lambda comparison: rule(comparison).unless(unmet, reason)


def _outcome(c: Comparison, found: FeatureVerdicts, trial: Trial) -> tuple[Outcome, list[int]]:
    """The outcome as things stand, and the features on which a proof could change it."""
    status = STATUSES[int(c.statuses(found))]
    if status == "skipped":
        # Measuring cannot tell a kink at the input from one very near it.
        suspect = [int(c.truth.jump.argmax())] if c.kinked else []
        return Outcome.skipped(str(c.skip_reasons(found))), suspect
    if status == "undecided":
        return Outcome.undecided(BLURRED), np.flatnonzero(found.unsure & c.free).tolist()
    if status == "held":
        return Outcome.held(), []
    # A generated model is shrunk, and a flat one is as plain a counterexample as any.
    severity = c.severity(found, 0 if trial.case.generated else trial.case.output_spread)
    worst, *others = sorted(np.flatnonzero(severity).tolist(), key=lambda i: -severity[i])
    witnesses = [worst] if found.rival is None else [worst, int(found.rival[worst])]
    scale = trial.case.domain.scale
    reason = "; ".join(
        f"{trial.case.domain.names[i]} scores {trial.scores[i]:+.4g} "
        f"and has slope {c.truth.slope[i] / scale[i]:+.4g}"
        for i in witnesses
    )
    features = dict.fromkeys([*witnesses, *others])
    outcome = Outcome.violated(reason, *features, severity=severity[worst])
    return outcome, witnesses if trial.thorough else []
