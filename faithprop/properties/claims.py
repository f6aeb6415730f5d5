"""Judging an equation between scores, allowing for rounding and for a sampler's own noise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from faithprop.arrays import Floats
from faithprop.models.outputs import rounding_gain
from faithprop.properties.outcome import Outcome
from faithprop.properties.trial import Trial
from faithprop.truth.allowance import FLOOR

_FEWEST_SEEDS, _MOST_SEEDS = 4, 20
_DEVIATIONS = 3  # of a single run; over 20 seeds that is 13 standard errors of their mean
_VISIBLE = 0.05  # a smaller change of the output makes a violation less convincing


@dataclass(frozen=True)
class Claim:
    """`got` should equal `expected`. Both have an entry for each feature, or one for the case."""

    got: Floats
    expected: Floats
    wording: str
    """Says what went wrong, with the fields `name`, `got` and `expected`."""
    direction: Floats | None = None
    """Where given, +1 asks only for at least `expected`, −1 for at most, and 0 for nothing."""
    slack: float = 0.0
    """A miss that is forgiven, because `expected` is not known more exactly."""
    about_signs: bool = False
    """If so, the user's tolerance does not apply."""

    def misses(self, got: Floats, expected: Floats) -> Floats:
        if self.direction is None:
            return np.abs(got - expected)
        return self.direction * (expected - got)


@dataclass(frozen=True)
class ByClaim:
    """The judge for a function that states a claim, or raises `Unsupported` without its premise."""

    state: Callable[[Trial], Claim]

    def __call__(self, trial: Trial) -> Outcome:
        claim = self.state(trial)
        size = max(np.abs(trial.scores).max(), np.abs(claim.expected).max())
        allowance = rounding_allowance(trial)
        if not size > allowance:
            return Outcome.skipped("the model is saturated: nothing exceeds rounding")
        relative = 0 if claim.about_signs else trial.standard.tolerance
        margin = allowance + claim.slack + relative * size
        if claim.misses(claim.got, claim.expected).max() <= margin:
            return Outcome.held()

        claims, noise = [claim], np.zeros_like(claim.got)
        seeds = _MOST_SEEDS if trial.thorough else _FEWEST_SEEDS
        got, expected = claim.got, claim.expected
        while "seed" in trial.subject.read and len(claims) < seeds:
            claims.append(self.state(trial.reseeded(len(claims))))
            got, expected = np.mean([(each.got, each.expected) for each in claims], axis=0)
            noise = _DEVIATIONS * np.std([c.got - c.expected for c in claims], axis=0, ddof=1)
            if not trial.thorough and noise.max() <= allowance:
                break
            if (
                len(claims) >= _FEWEST_SEEDS
                and (claim.misses(got, expected) <= margin + noise).all()
            ):
                if noise.max() > size:
                    return Outcome.undecided("the scores vary too much from seed to seed")
                return Outcome.held()

        misses = claim.misses(got, expected)
        wrong = np.flatnonzero(misses > margin + noise)
        if not len(wrong):
            return Outcome.held()
        wrong = wrong[np.argsort(-misses[wrong], kind="stable")]
        worst, per_feature = wrong[0], "{name}" in claim.wording
        name = trial.case.domain.names[worst]
        reason = claim.wording.format(name=name, got=got[worst], expected=expected[worst])
        if noise[worst] > allowance:
            reason += f" (the mean of {len(claims)} seeds)"
        severity = misses[worst] / max(size, _VISIBLE)
        return Outcome.violated(reason, *(wrong if per_feature else ()), severity=severity)


def rounding_allowance(trial: Trial) -> float:
    """What rounding in the scores or in the model may cost a correct contribution."""
    case = trial.case
    rows = np.vstack([case.x, case.background])
    values = case.values(rows) if case.output == "logit" else np.array([case.value])
    in_model = 4 * case.domain.epsilon * rounding_gain(values, case.output).max()
    return float(FLOOR * (1 + np.abs(values).max()) + in_model)
