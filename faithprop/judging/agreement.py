"""The statements that are made of whole batches: the scores, their sum and their base are right."""

import numpy as np

from faithprop.arrays import Floats
from faithprop.errors import Unsupported
from faithprop.judging.claim import Suite
from faithprop.judging.compare import Batch, Equation
from faithprop.judging.tolerance import margins
from faithprop.truth.references import Expected


def equality(batch: Batch, method: Suite | None = None) -> Equation:
    """Each score equals the reference: that of `method`, or else of the claim."""
    trial, claim, scores = batch.trial, batch.trial.claim, batch.scores
    wording = f"{{name}} scores {{got:+.6g}}, but its {(method or claim.definition).noun} is "
    rests_on = ["output", "class", "game", "approximation", *([] if method else ["method"])]
    try:
        reference = trial.reference(method)
        whole, rest = Expected.exactly(scores.copy()), np.ones(len(scores), dtype=bool)
        if not claim.top_k:
            largest = np.abs(scores).max(axis=1, keepdims=True)
            room = batch.atols[:, None] + margins(claim.tolerance, largest, scores, claim.sizes)
            rest = ~reference.screen(batch.rows, scores, room)
        if rest.any():
            given = np.where(scores == 0, np.nan, scores) if claim.top_k else scores
            atol = float(batch.atols[rest].min()) + batch.stored_to
            found = reference.expected(batch.rows[rest], given[rest], claim.tolerance, atol)
            for everywhere, part in zip(whole, found, strict=True):
                everywhere[rest] = part
    except Unsupported as reason:
        if trial.case.synthetic:
            raise
        # Skipping would let the scores pass on their sum alone.
        return Equation(scores, scores, wording, resolution=np.inf, doubt=str(reason))
    with np.errstate(divide="ignore", invalid="ignore"):
        largest = np.abs(whole.values * trial.unit).max(axis=1)
        resolution = np.where(whole.resolution > batch.atols, whole.resolution / largest, 0)
    return Equation(
        scores,
        _of_the_largest(batch, whole, claim.top_k) if claim.top_k else whole.values,
        wording + ("about {expected:+.6g}" if resolution.any() else "{expected:+.6g}"),
        slack=whole.errors,
        rests_on=rests_on,
        resolution=resolution,
        exact=reference.exact,
    )


def _of_the_largest(batch: Batch, expected: Expected, top_k: int) -> Floats:
    """A feature may go without a score if none that has one is smaller."""
    given, sizes = batch.scores != 0, np.abs(expected.values)
    least = np.where(given, sizes + expected.errors, np.inf).min(axis=1, keepdims=True)
    cutoff = np.where(given.sum(axis=1, keepdims=True) >= top_k, least, 0)
    room = batch.trial.claim.tolerance * sizes.max(axis=1, keepdims=True) + batch.atols[:, None]
    return np.where(~given & (sizes - expected.errors <= cutoff + room), 0, expected.values)


@np.errstate(invalid="ignore")  # log-odds can be infinite
def completeness(batch: Batch) -> Equation:
    """The scores sum to the output's change from the baseline, and from their own base value."""
    claim, totals, rests_on = batch.trial.claim, batch.scores.sum(axis=1), ["output", "class"]
    bases = batch.bases
    if np.isnan(bases).all() or "game" not in claim.open:
        rests_on.append("game")
        # Both baselines count, so the one that a sum misses by more is shown.
        ours, implied = batch.trial.base, batch.values - totals
        bases = np.where(np.isnan(ours) | (abs(implied - bases) > abs(implied - ours)), bases, ours)
        if np.isnan(bases).all():
            raise Unsupported("the scores' baseline is not known")
    baseline = "background mean" if claim.game == "background" else "training mean"
    baseline = "given base value" if (bases == batch.bases).all() else baseline
    wording = f"the scores sum to {{got:+.6g}}, but the output less the {baseline} is "
    changes = (batch.values - bases)[:, None]
    return Equation(totals[:, None], changes, wording + "{expected:+.6g}", rests_on=rests_on)


def base_value(batch: Batch) -> Equation:
    """The base value that comes with the scores is the output with every feature absent."""
    wording = "the base value is {got:+.6g}, but with no feature the output is {expected:+.6g}"
    bases = batch.bases[:, None]
    if np.isnan(bases).all():
        raise Unsupported("the scores have no base value")
    return Equation(bases, np.full_like(bases, batch.trial.base), wording)
