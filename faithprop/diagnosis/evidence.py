"""Evidence for a diagnosis: cases on which the scores can be compared with a prediction."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.errors import FaithpropError
from faithprop.judging.outcome import Cause
from faithprop.judging.trial import Trial

_EXACT, _ROUGH = 1e-3, 2e-2  # the default tolerance, and what a sampler of thousands reaches
_CASES, _SHOWING = 16, 5  # A rival that fits half of all cases survives once in 2¹⁶.
_FEWEST_CASES = 3
"""One score is always some multiple of its slope: a formula has to predict further cases."""


@dataclass(frozen=True, eq=False)
class Evidence:
    trial: Trial
    got: Floats
    """What the explainer gave."""
    truth_on: Callable[[Trial], Floats]
    """What a correct explainer would give, in the same terms."""
    rounding: float
    precision: float = _EXACT

    @property
    def case(self) -> Case:
        return self.trial.case

    @cached_property
    def truth(self) -> Floats:
        return self.truth_on(self.trial)

    def truth_with(self, **changes: object) -> Floats:
        """The truth for a case that differs in the given fields."""
        return self.truth_on(self.trial.on(replace(self.case, **changes)))  # type: ignore[arg-type]

    @cached_property
    def miss(self) -> float:
        return float(np.abs(self.got - self.truth).max())

    @property
    def off(self) -> bool:
        return bool(self.miss > self.rounding + self.precision * np.abs(self.truth).max())

    def fits(self, predicted: Floats) -> bool:
        """Whether the prediction is as good as exact, or accounts for nine tenths of the miss."""
        size = np.abs(predicted).max()
        if not np.isfinite(size):
            return False
        slack = max(2 * self.precision * size, min(_ROUGH * size, self.miss / 10))
        return bool(np.abs(self.got - predicted).max() <= self.rounding + slack)


Kind = TypeVar("Kind", bound=Evidence)
Hypothesis = Callable[[Sequence[Evidence]], Cause | None]


def usable(
    evidence_of: Callable[[Trial], Evidence | None],
    trials: Iterable[Trial],
    shows: Callable[[Evidence], bool] = lambda each: each.off,
) -> list[Evidence]:
    """Evidence from distinct cases. For a bug that is rare, it goes on until several show it."""
    evidence: list[Evidence] = []
    seen, showing = set(), list[bool]()
    for trial in trials:
        with suppress(FaithpropError):
            if trial.case.key not in seen and (each := evidence_of(trial)):
                showing.append(shows(each))
                evidence.append(each)
        seen.add(trial.case.key)
        if len(evidence) >= _CASES and (not showing[0] or sum(showing) >= _SHOWING):
            break
    return evidence


def all_fit(evidence: Sequence[Evidence], *predictions: Callable[[Evidence], Floats]) -> bool:
    """Whether any one of the predictions fits every case."""
    return any(all(each.fits(predict(each)) for each in evidence) for predict in predictions)


def the_one(
    evidence: Sequence[Kind], *tiers: Sequence[Callable[[Sequence[Kind]], Cause | None]]
) -> Cause | None:
    """The cause from the first tier in which any fits. A later tier holds the vaguer hypotheses."""
    if len(evidence) < _FEWEST_CASES:
        return None
    for tier in tiers:
        if causes := [cause for hypothesis in tier if (cause := hypothesis(evidence))]:
            return causes[0] if len(causes) == 1 else None
    return None
