"""Hypotheses that the scores are right for other rows than the model was given.

Any two backgrounds differ in the sum by a constant, so a sum that fits is no evidence for one.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from faithprop.arrays import Floats
from faithprop.diagnosis.evidence import Evidence, Guess, Guesses, predicts
from faithprop.judging.trial import Trial

_NEAREST = 3  # values of a parameter that fit the first sum, and are then tried on the features
_TRIED_FIRST = 6  # wrong rows, of which a filler that fits two thirds misses all once in 729
_STAND_INS = (0, -1, -999, -9999)


def background_mean(evidence: Sequence[Evidence]) -> Guesses:
    def against_the_mean(each: Evidence) -> Floats:
        return each.truth_with(background=_of_columns(np.mean, each.case.background)[None])

    advice = "the baseline is the background's mean. Average the model over the background's rows."
    yield Guess("background-mean", advice, against_the_mean)


def zero_baseline(evidence: Sequence[Evidence]) -> Guesses:
    def against_zero(each: Evidence) -> Floats:
        return each.truth_with(background=np.zeros((1, each.case.n_features)))

    advice = (
        "the baseline is all zeros, and the background is not used. Give the explainer the "
        "background, or if zeros are intended, check with --background 0."
    )
    yield Guess("zero-baseline", advice, against_zero)


def short_background(evidence: Sequence[Evidence]) -> Guesses:
    def against_the_first(count: int, each: Evidence) -> Floats:
        return each.truth_with(background=each.case.background[:count])

    first = evidence[0]
    means = np.cumsum(values := first.case.background_values) / np.arange(1, len(values) + 1)
    misses = np.abs(first.case.value - means - first.got.sum())[:-1]
    for count in (np.argsort(misses, kind="stable")[:_NEAREST] + 1).tolist():
        advice = f"only the first {count} of the background's rows are used. Use all of them."
        yield Guess("short-background", advice, partial(against_the_first, count))


def paired_background(evidence: Sequence[Evidence]) -> Guesses:
    def against_its_own(each: Evidence) -> Floats:
        assert each.case.origin
        return each.truth_with(background=each.case.background[[each.case.origin.row]])

    dataset = evidence[0].trial.dataset
    paired = dataset and 1 < len(dataset.background) == len(dataset.rows) + len(dataset.missing)
    advice = (
        "each row is measured from the background's row at its own position, but background= is "
        "averaged over. If each row has its own baseline, audit the rows one at a time."
    )
    if paired and all(each.case.origin for each in evidence):
        yield Guess("paired-background", advice, against_its_own)


def other_game(evidence: Sequence[Evidence]) -> Guesses:
    advice = (
        "the scores are right for the trees' own training weights, and use no background. Give "
        "the explainer the background, or check with --game tree-paths."
    )
    yield Guess("other-background", advice, partial(Evidence.truth_as, game="tree-paths"))


def missing_values_filled(evidence: Sequence[Evidence]) -> Guesses:
    """A mean or a median was taken over other rows than ours, so it may miss a few thresholds."""
    width = evidence[0].case.n_features
    incomplete = [p for p in evidence if np.isnan(p.case.x).any() and p.case.n_features == width]
    if not incomplete or not incomplete[0].off:
        return
    wrong = [each for each in incomplete if each.off][:_TRIED_FIRST]
    # Complete rows can be wrong only through a filled background.
    backgrounds = [] if any(each.off for each in evidence if each not in incomplete) else [False]
    if evidence[0].trial.claim.game == "background":
        backgrounds.append(True)
    for (name, filler, share), background_too in product(_fillers(evidence[0].trial), backgrounds):
        predict = partial(_filled, filler, background_too)
        # Where few rows are wrong, trying them first spares the true values of the rest.
        if any(each.fits(predict(each)) for each in wrong) and predicts(incomplete, predict, share):
            yield Guess(
                "missing-values-filled",
                f"the scores are of rows whose missing values were filled with {name}, but the "
                "model gets them unfilled. Explain the very rows that it predicts on.",
            )


def _fillers(trial: Trial) -> Iterator[tuple[str, Floats, float]]:
    rows = trial.dataset.rows if trial.dataset else trial.case.background
    for number in _STAND_INS:
        yield str(number), np.full(rows.shape[1], float(number)), 1
    yield "the columns' means", _of_columns(np.mean, rows), 2 / 3
    yield "the columns' medians", _of_columns(np.median, rows), 2 / 3


def _of_columns(statistic: Callable[[Floats], Any], rows: Floats) -> Floats:
    known = (column[~np.isnan(column)] for column in rows.T)
    return np.array([statistic(column) if len(column) else np.nan for column in known])


def _filled(filler: Floats, background_too: bool, each: Evidence) -> Floats:
    x, background = each.case.x, each.case.background
    if background_too:
        background = np.where(np.isnan(background), filler, background)
    return each.truth_with(x=np.where(np.isnan(x), filler, x), background=background)


def columns_fed_in_another_order(evidence: Sequence[Evidence]) -> Guesses:
    def fed(order: Any, restored: bool, each: Evidence) -> Floats:
        values = each.truth_with(x=each.case.x[order], background=each.case.background[:, order])
        return values[np.argsort(order)] if restored else values

    domain = evidence[0].case.domain
    if len({each.case.model for each in evidence}) > 1 or domain.levels:
        return
    orders = {
        "alphabetical": np.argsort(domain.names),
        "reverse": np.arange(len(domain.names))[::-1],
    }
    for name, restored in product(orders, (False, True)):
        advice = f"the explainer was given the columns in {name} order. Give it the model's."
        yield Guess("permuted-features", advice, partial(fed, orders[name], restored))
