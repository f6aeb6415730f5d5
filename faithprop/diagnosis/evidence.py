"""Evidence for a diagnosis: cases on which the scores can be compared with a prediction."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.errors import FaithpropError
from faithprop.judging.compare import absolute_tolerance
from faithprop.judging.outcome import Cause
from faithprop.judging.tolerance import margins
from faithprop.judging.trial import Trial

FAR_BETTER = 0.1
"""A cause leaves at most this share of the squared errors that the true values leave."""
_EXACT, _ROUGH = 1e-3, 2e-2  # the default tolerance, and what a sampler of thousands reaches
_CASES, _SHOWING = 16, 5  # A rival that fits half of all cases survives once in 2¹⁶.
_FEWEST_CASES = 3
"""One score is always some multiple of its slope: a formula has to predict further cases."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """One case's scores beside their true values, in units that all features share."""

    trial: Trial
    got: Floats
    truth: Floats
    blur: Floats
    """A truth that is measured or sampled is known only within this."""
    rounding: float
    precision: float = _EXACT

    @classmethod
    def of(cls, trial: Trial, precision: float = _EXACT) -> "Evidence | None":
        """None where the case could show nothing."""
        truth, blur = (part * trial.unit for part in trial.reference().rough_estimate(trial.case.x))
        # A feature that has no true value, such as a category's slope, is left out.
        got, truth, blur = np.where(np.isfinite(blur), [trial.scores * trial.unit, truth, blur], 0)
        rounding = absolute_tolerance(trial, roughly=True)
        if trial.claim.suite.local:  # A slope's error bars are rounding, and no sample's.
            rounding, blur = blur.max(), 0 * blur
        if not np.abs([got, truth]).max() > rounding:
            return None
        return cls(trial, got, truth, blur, rounding, precision)

    @property
    def case(self) -> Case:
        return self.trial.case

    def truth_with(self, **changes: Any) -> Floats:
        """The truth for a case that differs in the given fields."""
        return _truth(replace(self.trial, case=replace(self.case, **changes)))

    def truth_as(self, **changes: Any) -> Floats:
        """The truth under a claim that differs in the given parts."""
        return _truth(replace(self.trial, claim=replace(self.trial.claim, **changes)))

    def nearest(self, predictions: Iterable[Floats]) -> Floats:
        return min(predictions, key=lambda predicted: np.abs(predicted - self.got).max())

    @property
    def room(self) -> float:
        """By how much a sum of right scores may miss."""
        return float(self.rounding + self.precision * np.abs(self.got).max())

    @cached_property
    def miss(self) -> float:
        return float(np.abs(self.got - self.truth).max())

    @cached_property
    def off(self) -> bool:
        room = margins(self.precision, np.abs(self.truth).max(), self.got, self.trial.claim.sizes)
        # A feature that the model ignores is zero in every sample, so no blur excuses a zero.
        neglected = (self.got == 0) & (np.abs(self.truth) > self.rounding + room)
        return bool(neglected.any()) or not self.within(self.truth, room)

    @cached_property
    def adds_up(self) -> bool:
        """Whether the scores sum to the output's change from the baseline."""
        scores, change = self.trial.scores, self.case.value - self.trial.base
        room = absolute_tolerance(self.trial, roughly=True) + self.precision * np.abs(scores).max()
        return bool(abs(scores.sum() - change) <= room)

    def squared_error(self, predicted: Floats) -> float:
        """Each case counts on its own scale, and none for what is only rounding."""
        excess = np.fmax(np.abs(self.got - predicted) - self.rounding, 0)
        return float(np.sum((excess / np.abs([self.got, self.truth]).max()) ** 2))

    def fits(self, predicted: Floats) -> bool:
        """Whether the prediction is as good as exact, or accounts for nine tenths of the miss."""
        size = np.abs(predicted).max()
        slack = max(2 * self.precision * size, min(_ROUGH * size, self.miss / 10))
        return bool(np.isfinite(size)) and self.within(predicted, slack)

    def within(self, predicted: Floats, slack: Floats | float) -> bool:
        return bool((np.abs(self.got - predicted) <= self.rounding + slack + self.blur).all())


def _truth(trial: Trial) -> Floats:
    return trial.reference().rough_estimate(trial.case.x)[0] * trial.unit


Prediction = Callable[[Evidence], Floats]


class Guess(NamedTuple):
    """A cause, which is named if its prediction holds on all the evidence."""

    name: str
    advice: str
    prediction: Prediction | None = None
    """None if it has passed a test of its own."""


Guesses = Iterator[Guess]
Hypothesis = Callable[[Sequence[Evidence]], Guesses]


def foresee(trials: Sequence[Trial]) -> None:
    """Work out at once what each trial would ask for alone, since a call costs more than a row."""
    groups = defaultdict[object, list[Trial]](list)
    for trial in trials:
        case = trial.case
        groups[case.model, case.output, case.label, id(case.background)].append(trial)
    for first, *others in groups.values():
        with suppress(FaithpropError):
            if (reference := first.reference()).in_bulk:
                cases = [trial.case for trial in (first, *others)]
                reference.foresee(np.array([case.x for case in cases]))
                Case.evaluate(cases)


def gathered(
    trials: Iterable[Trial], most: int = _CASES, precision: float = _EXACT
) -> list[Evidence]:
    """Evidence from distinct cases. For a bug that is rare, it goes on until several show it."""
    evidence, seen = list[Evidence](), set()
    for trial in trials:
        with suppress(FaithpropError):
            if trial.case.key not in seen and (each := Evidence.of(trial, precision)):
                evidence.append(each)
        seen.add(trial.case.key)
        showing = [each.off for each in evidence]
        if showing[:1] != [True] or (len(evidence) >= most and sum(showing) >= _SHOWING):
            break
    return evidence


def predicts(evidence: Sequence[Evidence], prediction: Prediction, share: float = 1.0) -> bool:
    """Whether it fits this share of the cases, and does far better there than the truth."""
    left = before = 0.0
    misfits = 0
    with suppress(FaithpropError), np.errstate(all="ignore"):
        for each in evidence:
            if each.fits(predicted := prediction(each)):
                left += each.squared_error(predicted)
                before += each.squared_error(each.truth)
            elif (misfits := misfits + 1) > (1 - share) * len(evidence):
                return False
        return left < FAR_BETTER * before
    return False


def confirmed(hypothesis: Hypothesis, evidence: Sequence[Evidence]) -> Cause | None:
    """Its first guess that holds."""
    with suppress(FaithpropError):
        for name, advice, prediction in hypothesis(evidence):
            if prediction is None or predicts(evidence, prediction):
                return Cause(name, advice)
    return None


def the_one(evidence: Sequence[Evidence], *tiers: Sequence[Hypothesis]) -> Cause | None:
    """The cause from the first tier in which any fits. A later tier holds the vaguer hypotheses."""
    for tier in tiers if len(evidence) >= _FEWEST_CASES else ():
        if causes := [cause for each in tier if (cause := confirmed(each, evidence))]:
            return causes[0] if len(causes) == 1 else None
    return None
