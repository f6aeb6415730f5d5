"""Hypotheses about scores that should be slopes. All arrays are in output per feature scale."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.diagnosis import common
from faithprop.diagnosis.evidence import Evidence, all_fit, the_one, usable
from faithprop.diagnosis.warped import Warped
from faithprop.errors import Unsupported
from faithprop.judging.comparison import Comparison
from faithprop.judging.outcome import Cause
from faithprop.judging.trial import Trial

_ZOOM = 2.0**-9  # Sixteen scales then span a thirtieth of one, over which a model is linear.
_ZOOMED_PRECISION = 0.02  # what the curvature that is left may cost
_NOISE_SEEDS, _NOISE_CASES = 16, 6  # Sixteen seeds cut the noise of a mean to a quarter.

_CONTRIBUTION = Cause(
    "contribution",
    "the scores are contributions (slope × distance from the background), not slopes. If that is "
    "intended, check with --suite contribution.",
)


def diagnose(counterexample: Trial, others: Iterable[Trial]) -> Cause | None:
    evidence = usable(_evidence_of, chain([counterexample], others))
    if not evidence or evidence[0].trial.case.key != counterexample.case.key or not evidence[0].off:
        return None
    exact = model_derivative(evidence) or the_one(
        evidence, [common.all_zeros], *_ARITHMETIC, [float32_input], [complete], [sampling_noise]
    )
    if exact or not _looks_beyond_the_input(evidence[0]):
        return exact
    # On a model that is linear throughout, a non-local method is exact and only its bugs remain.
    zoomed = usable(partial(_evidence_of, precision=_ZOOMED_PRECISION), map(_zoomed, evidence))
    if zoomed and np.mean([not each.off for each in zoomed]) >= 0.75 and not zoomed[0].off:
        return Cause(
            "non-local",
            "the scores describe the model far from the input, and are right only on a linear "
            "model. Sample closer to the input, or accept that and use `faithprop gate`.",
        )
    return the_one(zoomed, *_ARITHMETIC) if zoomed and zoomed[0].off else None


def _evidence_of(trial: Trial, precision: float = 1e-3) -> Evidence | None:
    case = trial.case
    c = Comparison.of(trial.scores, trial.truth, case.quantity, case.domain, 0)
    error = c.truth.error[c.free].max(initial=0)
    blurred = error > (c.resolution + precision * c.steepest).item()
    if case.domain.piecewise_constant or c.kinked or c.saturated or blurred:
        return None
    return Evidence(trial, c.scores, lambda t: t.truth.slope, c.atol.item() + error, precision)


def _zoomed(each: Evidence) -> Trial:
    """The background is moved near the input too, as a surrogate is weak far from its rows."""
    case = each.case
    distance = case.x - case.background.mean(axis=0)
    shift = (
        distance - distance.clip(-case.domain.scale / 2, case.domain.scale / 2)
    ) * ~case.domain.fixed
    zoomed = replace(case, model=Warped(case, gain=_ZOOM), background=case.background + shift)
    return each.trial.on(zoomed)


def _looks_beyond_the_input(each: Evidence) -> bool:
    flattened = each.trial.on(replace(each.case, model=Warped(each.case, reach=_ZOOM)))
    change = (flattened.scores - each.trial.scores) * each.case.domain.scale
    return bool(np.abs(change).max() > each.rounding + 0.01 * np.abs(each.got).max())


def model_derivative(evidence: Sequence[Evidence]) -> Cause | None:
    def autodiff(each: Evidence) -> Floats:
        case = each.case
        gradient = case.quantity.gradients(case.model, case.x[None], case.label)[0]
        return np.asarray(gradient * case.domain.scale * ~case.domain.fixed)

    first = evidence[0].case
    # Away from kinks autodiff is right on generated models, and asking it would cost a compile.
    if first.generated and first.generated.kink_distance(first.x) > 1e-9:
        return None
    try:
        fits = all_fit(evidence, autodiff) and not replace(
            evidence[0], got=autodiff(evidence[0])
        ).fits(evidence[0].truth)
    except Unsupported:
        return None
    advice = (
        "the scores are what autodiff gives, and autodiff disagrees with the model's own values. "
        "Look in the model for a custom derivative, a stop_gradient, or kinks that cancel."
    )
    return Cause("model-derivative", advice) if fits else None


def absolute_value(evidence: Sequence[Evidence]) -> Cause | None:
    return common.ABSOLUTE if all_fit(evidence, lambda each: np.abs(each.truth)) else None


def log_probability(evidence: Sequence[Evidence]) -> Cause | None:
    if evidence[0].case.quantity.bounded and all_fit(evidence, lambda p: p.truth / p.case.value):
        return Cause(
            "logit-space", "the scores explain the log of the probability. Remove the log."
        )
    return None


def standardised_units(evidence: Sequence[Evidence]) -> Cause | None:
    def rescaled(each: Evidence, unit: Callable[[Case], Floats], power: int) -> Floats:
        units = unit(each.case)
        return np.asarray(each.truth * np.where(units > 0, units, 1.0) ** power)

    units: list[Callable[[Case], Floats]] = [
        lambda case: case.domain.scale,
        lambda case: case.background.std(axis=0),
        lambda case: case.background.std(axis=0, ddof=min(len(case.background) - 1, 1)),
        lambda case: np.ptp(case.background, axis=0),
    ]
    for power, remedy in ((1, "Divide each by"), (-1, "They are divided once too often by")):
        if all_fit(evidence, *(partial(rescaled, unit=unit, power=power) for unit in units)):
            advice = f"the scores are not per unit of the feature. {remedy} the feature's scale."
            return Cause("standardised-units", advice)
    return None


def times_input(evidence: Sequence[Evidence]) -> Cause | None:
    advice = "the scores are the slopes multiplied by the input. Leave out the multiplication."
    fits = all_fit(evidence, lambda each: each.truth * each.case.x)
    return Cause("times-input", advice) if fits else None


def times_distance(evidence: Sequence[Evidence]) -> Cause | None:
    fits = all_fit(evidence, lambda p: p.truth * (p.case.x - p.case.background.mean(axis=0)))
    return _CONTRIBUTION if fits else None


def complete(evidence: Sequence[Evidence]) -> Cause | None:
    """Scores that sum exactly to the output's change are contributions, however they split it."""
    sums = np.array([(p.trial.scores.sum(), p.case.change_from_background) for p in evidence])
    sizes = np.array([each.case.output_size for each in evidence])
    exact = np.isclose(sums[:, 0], sums[:, 1], rtol=1e-3, atol=1e-9 * sizes)
    informative = exact & (np.abs(sums[:, 1]) > 1e-3 * sizes)
    return _CONTRIBUTION if exact[0] and informative.mean() > 0.5 else None


def permuted_features(evidence: Sequence[Evidence]) -> Cause | None:
    def reordered(each: Evidence) -> Floats:
        scale = each.case.domain.scale
        ranks = np.argsort(np.argsort(each.got / scale))
        return np.asarray(np.sort(each.truth / scale)[ranks] * scale)

    def fits(each: Evidence) -> bool:
        # A slope that moves to a feature with a larger scale takes its rounding error along.
        spread = each.case.domain.scale.max() / each.case.domain.scale.min()
        return replace(each, rounding=each.rounding * spread).fits(reordered(each))

    return (
        common.PERMUTED
        if evidence[0].fits(reordered(evidence[0])) and all(map(fits, evidence))
        else None
    )


def truncated(evidence: Sequence[Evidence]) -> Cause | None:
    """A fixed number of features keep their slopes: the largest, or the first."""
    kept = int(np.count_nonzero(evidence[0].got))
    if not kept or any(np.count_nonzero(each.got) > kept for each in evidence):
        return None

    def largest(each: Evidence, unit: Floats | float) -> Floats:
        sizes = np.abs(each.truth / unit)
        # Among equal slopes, the explainer may drop whichever it likes.
        dropped = (each.got == 0) & (sizes <= np.sort(sizes)[-kept:][0] * (1 + 1e-3))
        return np.where(dropped & (np.count_nonzero(each.got) == kept), 0, each.truth)

    def first(each: Evidence) -> Floats:
        return np.where(np.arange(len(each.got)) < kept, each.truth, 0)

    by_size = (lambda p: largest(p, p.case.domain.scale)), (lambda p: largest(p, 1.0))
    return common.truncation(kept) if all_fit(evidence, *by_size, first) else None


def float32_input(evidence: Sequence[Evidence]) -> Cause | None:
    if not all_fit(evidence, lambda each: each.truth_with(x=each.case.x.astype(np.float32))):
        return None
    return Cause(
        "float32-input",
        "the input is rounded to float32, which moves a feature with a large offset. Keep it in "
        "float64, or if float32 is intended, return float32 scores.",
    )


def sampling_noise(evidence: Sequence[Evidence]) -> Cause | None:
    """The scores scatter from seed to seed, and their mean closes in on the slopes."""
    informative = 0
    for each in evidence[:_NOISE_CASES]:
        scale, runs = each.case.domain.scale * ~each.case.domain.fixed, [each.got]
        # A few seeds are enough to rule out most explainers.
        for seeds, errors in ((4, 40), (_NOISE_SEEDS, 5)):
            runs += [each.trial.reseeded(i).scores * scale for i in range(len(runs), seeds)]
            doubt = errors * np.std(runs, axis=0, ddof=1) / np.sqrt(seeds)
            bias = np.abs(np.mean(runs, axis=0) - each.truth)
            if (bias > doubt + each.rounding + 1e-3 * np.abs(each.truth).max()).any():
                return None
        informative += int((np.abs(each.truth) > doubt + each.rounding).sum())
    advice = "the scores are right on average but noisy. Take more samples, or widen --tolerance."
    return Cause("sampling-noise", advice) if informative >= 2 else None


_ARITHMETIC = (
    [
        common.wrong_class,
        common.logit_space,
        absolute_value,
        standardised_units,
        times_input,
        times_distance,
        truncated,
    ],
    [log_probability, common.constant_factor],
    [permuted_features],
)
