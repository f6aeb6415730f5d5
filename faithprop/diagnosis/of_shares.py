"""Hypotheses that predict every single score: the true shares of a question slightly changed.

Any two backgrounds differ in the sum by a constant, so a sum that fits is no evidence for one.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from faithprop.arrays import Floats
from faithprop.diagnosis import common
from faithprop.diagnosis.evidence import Evidence
from faithprop.errors import FaithpropError
from faithprop.judging.outcome import Cause
from faithprop.judging.trial import Trial

FAR_BETTER = 0.1
"""A cause leaves at most this share of the squared errors that the true shares leave."""
_NEAREST = 3  # values of a parameter that fit the first sum, and are then tried on the features
_STAND_INS = (0, -1, -999, -9999)


@dataclass(frozen=True, eq=False)
class Split(Evidence):
    """Evidence about each feature. A sampled truth is known only within `blur`."""

    @cached_property
    def blur(self) -> Floats:
        return _shares(self.trial)[1]

    @property
    def off(self) -> bool:
        return not self.within(self.truth, self.precision * np.abs(self.truth).max())

    def fits(self, predicted: Floats) -> bool:
        return super().fits(predicted) or (bool(self.blur.any()) and self.within(predicted, 0))

    def within(self, predicted: Floats, slack: float) -> bool:
        return bool((np.abs(self.got - predicted) <= self.rounding + slack + self.blur).all())


def split(each: Evidence, **claim: Any) -> Split:
    trial = replace(each.trial, claim=replace(each.trial.claim, **claim))
    return Split(trial, trial.scores, lambda of: _shares(of)[0], each.rounding)


def _shares(trial: Trial) -> tuple[Floats, Floats]:
    return trial.division(any_kind=True).rough_estimate(trial.case.x)


def predicts(
    evidence: Sequence[Split], prediction: Callable[[Split], Floats], share: float = 1.0
) -> bool:
    """Whether it fits this share of the cases, and does far better there than the truth."""
    left = before = 0.0
    misfits = 0
    with suppress(FaithpropError):
        for each in evidence:
            if each.fits(predicted := prediction(each)):
                left += np.sum((each.got - predicted) ** 2)
                before += np.sum((each.got - each.truth) ** 2)
            elif (misfits := misfits + 1) > (1 - share) * len(evidence):
                return False
        return left < FAR_BETTER * before
    return False


def background_mean(evidence: Sequence[Split]) -> Cause | None:
    def against_the_mean(each: Split) -> Floats:
        return each.truth_with(background=_of_columns(np.mean, each.case.background)[None])

    advice = "the baseline is the background's mean. Average the model over the background's rows."
    return Cause("background-mean", advice) if predicts(evidence, against_the_mean) else None


def short_background(evidence: Sequence[Split]) -> Cause | None:
    def against_the_first(count: int, each: Split) -> Floats:
        return each.truth_with(background=each.case.background[:count])

    first = evidence[0]
    means = np.cumsum(values := first.case.background_values) / np.arange(1, len(values) + 1)
    misses = np.abs(first.case.value - means - first.got.sum())[:-1]
    for count in (np.argsort(misses, kind="stable")[:_NEAREST] + 1).tolist():
        if predicts(evidence, partial(against_the_first, count)):
            advice = f"only the first {count} of the background's rows are used. Use all of them."
            return Cause("short-background", advice)
    return None


def other_game(evidence: Sequence[Split]) -> Cause | None:
    if not predicts(evidence, lambda each: split(each, game="tree-paths").truth):
        return None
    return Cause(
        "other-background",
        "the scores are right for the trees' own training weights, and use no background. Give "
        "the explainer the background, or check with --game tree-paths.",
    )


def gaps_filled(evidence: Sequence[Split]) -> Cause | None:
    """A mean or a median was taken over other rows than ours, so it may miss a few thresholds."""
    width = evidence[0].case.n_features
    gappy = [p for p in evidence if np.isnan(p.case.x).any() and p.case.n_features == width]
    if not gappy or not gappy[0].off:
        return None
    for name, filler, share in _fillers(evidence[0].trial):
        for both in (False, True)[: 1 + (evidence[0].trial.claim.game == "background")]:
            predict = partial(_filled, filler, both)
            if predicts(gappy, predict, share) and (
                both or not any(each.off for each in evidence if each not in gappy)
            ):
                return Cause(
                    "missing-values-filled",
                    f"the scores are of rows whose missing values were filled with {name}, but "
                    "the model is given the gaps. Explain the very rows that it predicts on.",
                )
    return None


def _fillers(trial: Trial) -> Iterator[tuple[str, Floats, float]]:
    rows = trial.case.background if trial.peers is None else trial.peers
    for number in _STAND_INS:
        yield str(number), np.full(rows.shape[1], float(number)), 1
    yield "the columns' means", _of_columns(np.mean, rows), 2 / 3
    yield "the columns' medians", _of_columns(np.median, rows), 2 / 3


def _of_columns(statistic: Callable[[Floats], Any], rows: Floats) -> Floats:
    known = (column[~np.isnan(column)] for column in rows.T)
    return np.array([statistic(column) if len(column) else np.nan for column in known])


def _filled(filler: Floats, background_too: bool, each: Split) -> Floats:
    case = each.case
    names = ("x", "background") if background_too else ("x",)
    given = {name: getattr(case, name) for name in names}
    return each.truth_with(**{n: np.where(np.isnan(at), filler, at) for n, at in given.items()})


def absolute(evidence: Sequence[Split]) -> Cause | None:
    return common.ABSOLUTE if predicts(evidence, lambda each: np.abs(each.truth)) else None


def rounded(evidence: Sequence[Split]) -> Cause | None:
    """Half a unit in the last place is all that rounding can cost."""
    for digits in range(7):
        if all(np.allclose(each.got, each.got.round(digits), 1e-6, 0) for each in evidence):
            if not all(each.within(each.truth, 0.5 / 10**digits) for each in evidence):
                return None
            advice = (
                f"the scores were rounded to {digits} decimals. Keep more, or widen --tolerance."
            )
            return Cause("rounded", advice)
    return None


def permuted(evidence: Sequence[Split]) -> Cause | None:
    """The scores in one order for all rows, found on half of them, or in an order for each row."""
    from scipy.optimize import linear_sum_assignment

    if len({each.case.model for each in evidence}) == 1:
        got, truth = np.array([(each.got, each.truth) for each in evidence[::2]]).swapaxes(0, 1)
        order = linear_sum_assignment(got.T @ truth, maximize=True)[1]
        if predicts(evidence[1::2], lambda each: each.truth[order]):
            return common.PERMUTED
    # Within wide error bars, any scores are some order of the values.
    exact = [each for each in evidence if not each.blur.any()]
    ranked = predicts(exact, lambda each: np.sort(each.truth)[np.argsort(np.argsort(each.got))])
    return common.PERMUTED if ranked and len(exact) > len(evidence) / 2 else None


def columns_fed_in_another_order(evidence: Sequence[Split]) -> Cause | None:
    def fed(order: Any, restored: bool, each: Split) -> Floats:
        values = each.truth_with(x=each.case.x[order], background=each.case.background[:, order])
        return values[np.argsort(order)] if restored else values

    domain = evidence[0].case.domain
    if len({each.case.model for each in evidence}) > 1 or domain.levels:
        return None
    orders = {
        "alphabetical": np.argsort(domain.names),
        "reverse": np.arange(len(domain.names))[::-1],
    }
    for name, order in orders.items():
        if any(predicts(evidence, partial(fed, order, restored)) for restored in (False, True)):
            advice = f"the explainer was given the columns in {name} order. Give it the model's."
            return Cause(common.PERMUTED.name, advice)
    return None
