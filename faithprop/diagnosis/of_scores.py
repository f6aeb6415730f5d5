"""Hypotheses that the scores answer another question, or were changed after they were computed."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import permutations, product

import numpy as np

from faithprop.arrays import Flags, Floats, Ints
from faithprop.cases.players import Players
from faithprop.cases.quantities import QUANTITIES
from faithprop.diagnosis.evidence import Evidence, Guess, Guesses, predicts
from faithprop.judging.claim import Suite
from faithprop.judging.tolerance import last_digit

_MOST_CLASSES = 20  # the likeliest; each costs a truth for each case
_OF_A_LARGE_ONE = 5
_COLOURS = 3
_MOSTLY = 0.75  # of the cases; a method that samples is exact only on the narrower ones
_PAIRS = {
    "half of each pair's index on both sides": (1, 1),
    "each pair's whole index on both sides": (2, 2),
    "each pair's whole index above the diagonal": (2, 0),
}
"""What the entries above and below the diagonal are multiplied by."""
_DIAGONALS = {"the main effects": (1, 0), "the Shapley values": (0, 1), "zeros": (0, 0)}
"""The weights of the right diagonal, and of each row's sum."""


def all_zeros(evidence: Sequence[Evidence]) -> Guesses:
    if not any(each.trial.scores.any() for each in evidence):
        yield Guess(
            "all-zeros",
            "every score is zero. Look for a detached graph, a step that rounds to nothing, or a "
            "result that is never filled in.",
        )


def wrong_class(evidence: Sequence[Evidence]) -> Guesses:
    """Some rule picks the class: from the label alone, or from the model's prediction."""
    by_label: dict[tuple[int, int], list[set[int]]] = defaultdict(list)
    most_likely = least_likely = True

    def of_the_nearest_class(each: Evidence) -> Floats:
        nonlocal most_likely, least_likely
        chances = each.case.model.outputs(each.case.x[None])[0]
        most = _OF_A_LARGE_ONE if each.case.model.large else _MOST_CLASSES
        classes = dict.fromkeys([*np.argsort(-chances)[:most].tolist(), each.case.label])
        truths = {label: each.truth_with(label=label) for label in classes}
        fitting = {label for label, truth in truths.items() if each.fits(truth)}
        by_label[each.case.label, len(chances)].append(fitting)
        most_likely &= any(np.isclose(chances[c], chances.max()) for c in fitting)
        least_likely &= any(np.isclose(chances[c], chances.min()) for c in fitting)
        return each.nearest(truths.values())

    if predicts(evidence, of_the_nearest_class) and (
        most_likely or least_likely or all(set.intersection(*sets) for sets in by_label.values())
    ):
        yield Guess("wrong-class", "the scores explain another class. Explain class q.label.")


def other_output(evidence: Sequence[Evidence]) -> Guesses:
    """A binary model's margin is often its logit, which then names the cause."""
    own, classes = evidence[0].case.output, evidence[0].case.quantity.classes
    for output in dict.fromkeys(["logit", *QUANTITIES]):
        if output != own and QUANTITIES[output].of_classifiers in (None, classes):
            advice = (
                f"the scores explain the {output}, not the {own}. Explain the {own}, or if the "
                f"{output} is intended, check with --output {output}."
            )
            name = "logit-space" if {own, output} == {"logit", "probability"} else "other-output"
            yield Guess(name, advice, partial(Evidence.truth_with, output=output))


def other_method(suites: Sequence[Suite], evidence: Sequence[Evidence]) -> Guesses:
    """They are right for another suite. Where several fit, the first is named."""
    first, claim = evidence[0], evidence[0].trial.claim
    for method in dict.fromkeys(suite.definition for suite in suites):
        if method in (claim.suite, *claim.suite.methods):
            continue
        if method.pairs != claim.players.pairs or (method.per_unit and claim.players.groups):
            continue
        game = claim.game if claim.game in method.games or not method.games else method.games[0]
        if method.adds_up and game == claim.game and not first.adds_up:
            continue
        predict = partial(Evidence.truth_as, method=method, game=game)
        if predicts([first], predict) and predicts(evidence, predict, _MOSTLY):
            instead = ", in place of your own definition" if claim.suite.seeded else ""
            advice = (
                f"these are not {claim.suite.noun}s: they are {method.noun}s. If that is intended, "
                f"check with --suite {method.name}{instead}."
            )
            yield Guess(_name_of_the_mix_up(claim.suite, method), advice)


def _name_of_the_mix_up(claimed: Suite, found: Suite) -> str:
    if found.per_unit and not claimed.per_unit:
        return "slopes"
    if claimed.local:
        return "contribution" if found.games else "times-input"
    return "other-method"


def absolute_value(evidence: Sequence[Evidence]) -> Guesses:
    advice = "the scores have lost their signs. Remove the absolute value."
    yield Guess("absolute-value", advice, lambda each: np.abs(each.truth))


def constant_factor(evidence: Sequence[Evidence]) -> Guesses:
    clearest = max(evidence, key=lambda each: np.abs(each.truth).max())
    factor = float(np.linalg.lstsq(clearest.truth[:, None], clearest.got)[0][0])
    suspects = "a lost sign" if factor < 0 else "a wrong step size, or a sum in place of a mean"
    advice = f"every score is {factor:.4g} times what it should be. Look for {suspects}."
    if abs(factor) >= 1e-9:
        yield Guess("constant-factor", advice, lambda each: factor * each.truth)


def normalised(evidence: Sequence[Evidence]) -> Guesses:
    """Each row is divided by a norm of its own, as it is for display."""
    for order, words in ((1, "sum of sizes"), (2, "Euclidean norm"), (np.inf, "largest size")):
        advice = f"each row's scores are divided by their {words}. Give them undivided."
        yield Guess("normalised", advice, partial(_of_norm_one, order))


def _of_norm_one(order: float, each: Evidence) -> Floats:
    return np.asarray(each.truth / np.linalg.norm(each.truth / each.trial.unit, order))


def rounded(evidence: Sequence[Evidence]) -> Guesses:
    """Half a unit in the last place is all that rounding can cost."""
    half = last_digit(np.concatenate([each.trial.scores for each in evidence]))
    if half and all(each.within(each.truth, half * each.trial.unit) for each in evidence):
        decimals = round(-np.log10(2 * half))
        advice = f"the scores were rounded to {decimals} decimals. Keep more, or widen --tolerance."
        yield Guess("rounded", advice)


def permuted(evidence: Sequence[Evidence]) -> Guesses:
    """The scores in one order for all rows, found on half of them, or in an order for each row."""
    from scipy.optimize import linear_sum_assignment

    advice = (
        "the scores are right but belong to other features. Return them in the order of q.x, not "
        "sorted or in another column order."
    )
    if len({each.case.model for each in evidence}) == 1:
        unit = evidence[0].trial.unit
        got, truth = np.array([(each.got, each.truth) for each in evidence[::2]]).swapaxes(0, 1)
        order = linear_sum_assignment((got / unit).T @ (truth / unit), maximize=True)[1]
        if predicts(evidence[1::2], lambda each: (each.truth / unit)[order] * unit):
            yield Guess("permuted-features", advice)

    def in_the_scores_order(each: Evidence) -> Floats:
        unit = each.trial.unit
        values = np.sort(each.truth / unit)[np.argsort(np.argsort(each.got / unit))] * unit
        # A slope that moves to a feature with a larger scale takes its rounding error along.
        carried = 0 if each is evidence[0] else each.rounding * (unit.max() / unit.min() - 1)
        return np.asarray(values + np.clip(each.got - values, -carried, carried))

    # Within wide error bars, any scores are some order of the values.
    exact = [each for each in evidence if not each.blur.any()]
    if len(exact) > len(evidence) / 2 and predicts(exact, in_the_scores_order):
        yield Guess("permuted-features", advice)


def axes_mixed_up(evidence: Sequence[Evidence]) -> Guesses:
    """As where colours are taken for BGR, or channels are put last."""
    first = evidence[0]
    if not (first.case.model.is_network and first.trial.claim.players.are_features):
        return
    places = np.arange(len(first.got)).reshape(first.case.domain.shape or ())
    axes = range(places.ndim)
    slips = {f"reversed along axis {axis}": np.flip(places, axis) for axis in axes}
    slips |= {
        f"with their axes in the order {to}": places.transpose(to) for to in permutations(axes)
    }
    for axis, to in product(axes, permutations(range(_COLOURS))):
        if places.shape[axis] == _COLOURS:
            slips[f"in the order {to} along axis {axis}"] = places.take(to, axis)
    for words, moved in slips.items():
        advice = f"the scores are right, but {words}. Keep q.x's layout."
        yield Guess("permuted-features", advice, partial(_taken, moved.ravel()))


def _taken(places: Ints, each: Evidence) -> Floats:
    return each.truth[places]


def truncated(evidence: Sequence[Evidence]) -> Guesses:
    """Only so many features get a score, the largest or the first, though more of them matter."""
    kept = int(np.count_nonzero(evidence[0].got))
    lacking = [each for each in evidence if _left_out(each).any()]
    if not kept or evidence[0] not in lacking or len(lacking) < 2:
        return
    at_the_ceiling = np.mean([np.count_nonzero(each.got) == kept for each in lacking])
    if at_the_ceiling < _MOSTLY or any(np.count_nonzero(each.got) > kept for each in evidence):
        return
    # One feature that is always left out is neglected, and not cut off.
    if len({len(each.got) for each in lacking}) == 1:
        scored = np.any([each.got for each in lacking], axis=0)
        if not any((_left_out(each) & scored).any() for each in lacking):
            return
    # A regression on the chosen features spreads the others' part over them.
    if all(each.adds_up or each.fits(each.truth * (each.got != 0)) for each in evidence):
        yield Guess("truncated", f"only {kept} of the features get a score. Ask for all of them.")


def _left_out(evidence: Evidence) -> Flags:
    return np.asarray((evidence.got == 0) & (np.abs(evidence.truth) > evidence.rounding))


def summed_groups(evidence: Sequence[Evidence]) -> Guesses:
    def summed(each: Evidence) -> Floats:
        return np.ravel(players.summed(each.truth_as(players=Players())[None]))

    players = evidence[0].trial.claim.players
    advice = (
        "each group has the sum of its features' own values. Remove a group's features together, "
        "or check the features' scores without groups=."
    )
    if players.groups and not players.pairs:
        yield Guess("summed-groups", advice, summed)


def pair_layout(evidence: Sequence[Evidence]) -> Guesses:
    def laid_out(pairs: str, diagonal: str, each: Evidence) -> Floats:
        right = each.truth.reshape(players.side(each.case.n_features), -1)
        (above, below), (own, whole) = _PAIRS[pairs], _DIAGONALS[diagonal]
        middle = np.diag(own * right.diagonal() + whole * right.sum(axis=1))
        return np.ravel(above * np.triu(right, 1) + below * np.tril(right, -1) + middle)

    players = evidence[0].trial.claim.players
    for pairs, diagonal in product(_PAIRS, _DIAGONALS) if players.pairs else ():
        advice = (
            f"the matrix has {pairs}, and {diagonal} on the diagonal. Put half of the index on "
            "each side, and on the diagonal what is left of the Shapley value."
        )
        yield Guess("pair-layout", advice, partial(laid_out, pairs, diagonal))
