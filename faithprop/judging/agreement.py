"""The statements that are made of whole batches: the scores, their sum and their base are right."""

from dataclasses import replace

import numpy as np

from faithprop.arrays import Flags, Floats, Ints
from faithprop.errors import Unsupported
from faithprop.judging.claim import Suite
from faithprop.judging.compare import Batch, Equation
from faithprop.judging.reasons import ceilings, strength, with_strength
from faithprop.judging.tolerance import margins
from faithprop.truth.references import Expected, Reference


def equality(batch: Batch, method: Suite | None = None) -> Equation:
    """Each score equals the reference: that of `method`, or else of the claim."""
    trial, claim, scores = batch.trial, batch.trial.claim, batch.scores
    noun = (method or claim.definition).noun
    wording = f"{{name}} scores {{got:+.6g}}, but its {noun} is "
    if claim.names_only:
        wording = f"{{name}} is ranked as no stronger than {{got:+.6g}}, but its {noun} is "
    rests_on = ["output", "class", "game", "approximation", *([] if method else ["method"])]
    try:
        reference = trial.reference(method)
        whole = _of_reasons(batch, reference) if claim.top_k else _of_all(batch, reference)
    except Unsupported as reason:
        if trial.case.synthetic:
            raise
        # Skipping would let the scores pass on their sum alone.
        return Equation(scores, scores, wording, resolution=np.inf, doubt=str(reason))
    resolution = np.zeros(len(scores))
    if (blurred := whole.resolution > batch.atols).any():
        with np.errstate(divide="ignore", invalid="ignore"):
            largest = np.abs(whole.values * trial.unit).max(axis=1)
            resolution = np.where(blurred, whole.resolution / largest, 0)
    equation = Equation(
        scores,
        whole.values,
        wording + ("about {expected:+.6g}" if resolution.any() else "{expected:+.6g}"),
        slack=whole.errors,
        rests_on=rests_on,
        resolution=resolution,
        exact=reference.exact,
    )
    return _among_the_strongest(batch, equation, whole) if claim.top_k else equation


def _of_all(batch: Batch, reference: Reference) -> Expected:
    claim, scores = batch.trial.claim, batch.scores
    room = margins(claim.tolerance, batch.largest[:, None], scores, claim.sizes)
    room += batch.atols[:, None]
    if not (rest := ~reference.screen(batch.rows, scores, room)).any():
        return Expected(scores, np.zeros((len(scores), 1)), np.zeros(len(scores)))
    whole = Expected.exactly(scores.copy())
    for everywhere, part in zip(whole, _asked(batch, reference, scores, rest), strict=True):
        everywhere[rest] = part
    return whole


def _of_reasons(batch: Batch, reference: Reference) -> Expected:
    """A sampled truth looks again at a feature that seems stronger than a reason before it."""
    claim, ranks = batch.trial.claim, _ranks(batch)
    given = np.where((ranks > 0) & (not claim.names_only), batch.scores, np.nan)
    whole = _asked(batch, reference, given, np.ones(len(given), dtype=bool))
    if not whole.errors.any():
        return whole
    strengths = strength(np.where(np.isnan(given), whole.values, given), claim.rank_by)
    most = ceilings(strengths, ranks, claim.top_k)
    excess = np.where(np.isnan(given) & (whole.errors > 0), strengths - most, 0)
    for row in np.flatnonzero(excess.max(axis=1) > whole.resolution / 2):
        pair = [excess[row].argmax()]
        line = most[row, pair[0]]
        if claim.names_only and line:  # Both are estimates, so each is held to the middle.
            pair.append(np.flatnonzero(strengths[row] == line)[0])
            line = strengths[row, pair].mean()
        for at in pair:
            tested = np.full_like(given, np.nan)
            tested[row, at] = with_strength(line, whole.values[row, at], claim.rank_by)
            values, errors, resolution = _asked(batch, reference, tested, np.array([row]))
            whole.values[row, at], whole.errors[row, at] = values[0, at], errors[0, at]
            whole.resolution[row] = max(whole.resolution[row], resolution[0])
    return whole


def _asked(batch: Batch, reference: Reference, given: Floats, rows: Flags | Ints) -> Expected:
    atol = float(batch.atols[rows].min()) + batch.stored_to
    return reference.expected(batch.rows[rows], given[rows], batch.trial.claim.tolerance, atol)


def _ranks(batch: Batch) -> Ints:
    """Scores that came in no order share the first rank."""
    return (batch.scores != 0).astype(np.int64) if batch.ranks is None else batch.ranks


def _among_the_strongest(batch: Batch, equation: Equation, expected: Expected) -> Equation:
    """A feature may go without a score if no reason before it is weaker."""
    claim, ranks, (values, errors, _) = batch.trial.claim, _ranks(batch), expected
    strengths = strength(values, claim.rank_by)
    if claim.names_only:
        allowed = np.fmin(strengths, ceilings(strengths + errors, ranks, claim.top_k))
        return replace(equation, got=with_strength(allowed, values, claim.rank_by))
    # A score that its error bar does not refute is the better estimate.
    reasons = np.where(errors > 0, strength(batch.scores, claim.rank_by), strengths)
    room = claim.tolerance * np.abs(values).max(axis=1, keepdims=True) + batch.atols[:, None]
    weaker = strengths - errors <= ceilings(reasons, ranks, claim.top_k) + room
    return replace(equation, got=np.where((ranks == 0) & weaker, values, batch.scores))


def reason_order(batch: Batch) -> Equation:
    """No reason has a stronger score than one that is ranked before it."""
    claim, ranks = batch.trial.claim, batch.ranks
    if ranks is None or claim.names_only:
        raise Unsupported("it needs reason codes with their scores")
    got = strength(batch.scores, claim.rank_by)
    wording = (
        f"{{name}} is ranked after a weaker reason: with rank_by={claim.rank_by!r} it counts "
        "{got:.6g}, and that one {expected:.6g}"
    )
    allowed = np.where(ranks > 0, np.fmin(got, ceilings(got, ranks, None)), 0)
    return Equation(got, allowed, wording, rests_on=())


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
