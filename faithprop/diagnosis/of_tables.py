"""Hypotheses about many rows of one model: fitted on some of the rows, and tried on the others."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from scipy.special import chdtrc

from faithprop.arrays import Floats
from faithprop.diagnosis.evidence import FAR_BETTER, Evidence, Guess, Guesses, predicts
from faithprop.truth.games import OfTrees

ROWS = 64
"""For a statistic of each feature, where their true values are cheap."""
_FEWEST_ROWS, _HELD_OUT = 8, 4  # to fit on some, and to test on the rest
_EQUATIONS = 800  # enough to pick a hundred rows out of the most that are mixed
_PARTNERS = 4  # rows whose output is the one that a row's scores add up to
_MOST_MIXED = 2_000  # rows that a background is looked for among; each costs a row's true values
_RELATED = 0.5  # the correlation of two models' values, which were fitted to the same thing
_CHANCE = 0.05  # that real noise fails any one of all the tests of its signs


def misaligned(evidence: Sequence[Evidence]) -> Guesses:
    """A wrong row's sum says which rows its scores could be of, and the features confirm one."""
    trial, wrong = evidence[0].trial, [each for each in evidence if each.off]
    if trial.dataset is None or len(wrong) < 2:
        return
    rows = trial.dataset.rows
    outputs: dict[int, Floats] = {}

    def of_a_partner(each: Evidence) -> Floats:
        case = each.case
        if case.label not in outputs:
            outputs[case.label] = case.values(rows)
        misses = np.abs(outputs[case.label] - each.trial.base - each.got.sum())
        nearest = np.argsort(misses, kind="stable")[:_PARTNERS]
        near = nearest[misses[nearest] <= each.room]
        return each.nearest([each.truth, *(each.truth_with(x=rows[row]) for row in near)])

    # Among a million rows, another may by chance have the sum more exactly than the partner.
    if predicts(wrong[:_FEWEST_ROWS], of_a_partner, share=3 / 4):
        yield Guess(
            "rows-misaligned",
            "the scores are right, but for other rows of the data. Look for a sort, a shuffle, a "
            "join or a dropped row between explaining and checking.",
        )


def fewer_trees(evidence: Sequence[Evidence]) -> Guesses:
    if not isinstance(reference := evidence[0].trial.reference(), OfTrees):
        return
    trees = reference.trees
    # The sums grow tree by tree, but their base does too, which the difference of two rows hides.
    few = _of_one_class(evidence)[:_FEWEST_ROWS]
    rows, counts = trees.encoded(np.array([e.case.x for e in few])), len(trees.ensemble.roots)
    apart = replace(trees.ensemble, first_output=np.arange(counts), offset=np.zeros(counts))
    sums = np.cumsum(apart(rows).T, axis=0)
    count = int(np.ptp(sums - [each.got.sum() for each in few], axis=1).argmin()) + 1
    shorter = replace(reference, trees=trees.first(count))
    if len(few) >= 3 and predicts(few, lambda each: shorter.rough_estimate(each.case.x)[0]):
        yield Guess(
            "other-model",
            f"the scores are of the model's first {count} trees, and it predicts with {counts}. "
            "Look for early stopping, or a limit on the trees that only the explainer has.",
        )


def other_background(evidence: Sequence[Evidence]) -> Guesses:
    """All sums are off by one constant, and one background predicts every score."""
    alike = _of_one_class(evidence)
    if sum(each.off for each in alike) < 2:  # A background is that of every row.
        return
    if len(alike) < _FEWEST_ROWS or np.ptp(_implied_bases(alike)) > 2 * max(e.room for e in alike):
        return
    reference = alike[0].trial.reference()
    mixable = isinstance(reference, OfTrees) and reference.index == "shapley"
    if not (_mixed(alike, cast(OfTrees, reference)) if mixable else _shifted(alike)):
        return
    yield Guess(
        "other-background",
        "the scores are right for another background, which may be a sample of this one. Make the "
        "explainer keep every row, or check against the rows that it really uses.",
    )


def _mixed(evidence: Sequence[Evidence], reference: OfTrees) -> bool:
    """Whether weights for the known rows, fitted on most cases, give the others' scores exactly.

    Nothing less will do, since so many weights come near to any shift of the features.
    """
    from scipy.optimize import nnls

    trial = evidence[0].trial
    pool = trial.case.background[:_MOST_MIXED]
    if trial.dataset and (room := _MOST_MIXED - len(pool)):
        pool = np.vstack([pool, trial.dataset.rows[:: -(-len(trial.dataset.rows) // room)]])
    pool = np.vstack([pool, np.zeros(trial.case.n_features)])
    fitted = evidence[_HELD_OUT:][: _EQUATIONS // trial.case.n_features + 1]

    def against_each(each: Evidence) -> Floats:
        """The values of x against b are minus those of b against x, so one pass serves all."""
        return -reference.against(each.case.x[None]).values(pool).T

    got = np.concatenate([each.got for each in fitted])
    scale = np.abs(got).max()
    terms = np.vstack([*(against_each(each) / scale for each in fitted), np.ones(len(pool))])
    try:
        weights = nnls(terms, np.append(got / scale, 1))[0]
    except RuntimeError:  # It gave up, so no mixture is near.
        return False
    return all(
        each.within(against_each(each) @ weights, each.precision * np.abs(each.got).max())
        for each in evidence[:_HELD_OUT]
    )


def _shifted(evidence: Sequence[Evidence]) -> bool:
    """Sampled values are too dear to mix, but on a smooth model a background shifts each feature.

    A shift of one feature alone, or the same of all, is likelier a misplaced base value.
    """
    shift = np.mean([each.got - each.truth for each in evidence[_HELD_OUT:]], axis=0)
    plainest = max(np.max(shift**2), len(shift) * shift.mean() ** 2)
    uneven = plainest < (1 - FAR_BETTER) * np.sum(shift**2)
    return bool(uneven) and predicts(evidence[:_HELD_OUT], lambda each: each.truth + shift)


def other_model(evidence: Sequence[Evidence]) -> Guesses:
    """A base value of their own, sums that follow another output, and each feature its own values.

    Whatever spoils scores after they were computed leaves the base value as it was.
    """
    alike = _of_one_class(evidence)
    bases = np.array([each.trial.answer.base for each in alike])
    rounding = evidence[0].rounding
    own_base = np.ptp(bases) <= rounding < abs(bases[0] - evidence[0].trial.base)
    if len(alike) < 2 * _FEWEST_ROWS or not own_base:
        return
    got, truth = np.array([(each.got, each.truth) for each in alike]).swapaxes(0, 1)
    offsets = _implied_bases(alike)
    limits = rounding + evidence[0].precision * np.abs(got).max(axis=1)
    got, truth = got - got.mean(axis=0), truth - truth.mean(axis=0)
    weighty = np.sum(truth**2, axis=0) > FAR_BETTER * np.sum(truth**2, axis=0).max()
    follows = np.sum(got * truth, 0) > _RELATED * np.sqrt(np.sum(got**2, 0) * np.sum(truth**2, 0))
    if np.mean(np.abs(offsets - np.median(offsets)) > limits) < 0.5 or not follows[weighty].all():
        return
    yield Guess(
        "other-model",
        "the scores have another base value and add up to other outputs, though they resemble this "
        "model's. They are of another version of it, or the explainer misread it.",
    )


def sampling_noise(evidence: Sequence[Evidence]) -> Guesses:
    """Errors on most features of every row, which neither the row nor its true values predict.

    Another way of dividing has the right sums too, but its errors are a function of the row.
    """
    if len(evidence) < ROWS // 2 or np.mean([each.off for each in evidence]) < 0.5:
        return
    errors = np.array([each.got - each.truth for each in evidence])
    truth = np.array([each.truth for each in evidence])
    rows = np.array([each.case.x for each in evidence])
    errors /= np.linalg.norm(errors, axis=1, keepdims=True) + evidence[0].rounding
    noisy = np.mean(np.abs(errors) > 1e-4, axis=0) > 0.75
    if noisy.sum() < max(3, np.sum(np.abs(truth).max(axis=0) > evidence[0].rounding) / 2):
        return
    # Under noise an error's sign is a coin's, whatever is known of the row or of rows like it.
    signs, centred = np.sign(errors), np.nan_to_num(rows - np.nanmedian(rows, axis=0))
    distances = np.linalg.norm(truth[:, None] - truth, axis=2)
    np.fill_diagonal(distances, np.inf)
    alike = [_of_the_next(signs, truth), _of_the_next(signs, centred), signs[distances.argmin(1)]]
    hints = [np.ones_like(truth), truth, centred, truth * truth.sum(axis=1, keepdims=True)]
    hints += [np.sum(alike, axis=0)]
    for guesses in np.sign(hints)[:, :, noisy]:
        hits = np.sum(signs[:, noisy] * guesses, axis=0)
        counts = np.fmax(np.abs(guesses).sum(axis=0), 1)
        each, together = hits**2 / counts, hits.sum() ** 2 / counts.sum()
        if min(chdtrc(len(each), each.sum()), chdtrc(1, together)) < _CHANCE / (2 * len(hints)):
            return
    yield Guess(
        "sampling-noise",
        "the scores scatter around the true values, with no bias. Draw more samples, or widen "
        "--tolerance.",
    )


def _of_the_next(signs: Floats, keys: Floats) -> Floats:
    """In each column, the sign in the row that has the next larger key."""
    order, found = np.argsort(keys, axis=0), np.zeros_like(signs)
    np.put_along_axis(found, order[:-1], np.take_along_axis(signs, order[1:], axis=0), axis=0)
    return found


def _of_one_class(evidence: Sequence[Evidence]) -> list[Evidence]:
    return [each for each in evidence if each.case.label == evidence[0].case.label]


def _implied_bases(evidence: Sequence[Evidence]) -> Floats:
    rows, got = np.array([(each.case.x, each.got) for each in evidence]).swapaxes(0, 1)
    return np.asarray(evidence[0].case.values(rows) - got.sum(axis=1))
