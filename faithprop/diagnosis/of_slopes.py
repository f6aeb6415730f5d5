"""Hypotheses about scores that should be slopes. All arrays are in output per feature scale."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.diagnosis import common
from faithprop.diagnosis.probes import Cause, Probe, all_fit, the_one, usable
from faithprop.diagnosis.warped import Warped
from faithprop.errors import Unsupported
from faithprop.models import Generated
from faithprop.models.outputs import autodiff_gradients
from faithprop.properties import Trial
from faithprop.properties.comparison import Comparison
from faithprop.properties.premises import change_from_background, output_size

_ZOOM = 2.0**-9
_ZOOMED_PRECISION = 0.02
_NOISE_SEEDS, _NOISE_PROBES = 16, 6

_CONTRIBUTION = Cause(
    "contribution",
    "the scores are contributions (slope × distance from the background), not slopes. If that is "
    "intended, check with --suite contribution.",
)


def diagnose(counterexample: Trial, others: Iterable[Trial]) -> Cause | None:
    probes = usable(_probe, chain([counterexample], others))
    if not probes or probes[0].trial.case.key != counterexample.case.key or not probes[0].off:
        return None
    exact = model_derivative(probes) or the_one(
        probes, [common.all_zeros], *_ARITHMETIC, [float32_input], [complete], [sampling_noise]
    )
    if exact or not _looks_beyond_the_input(probes[0]):
        return exact
    # On a model that is linear throughout, a non-local method is exact and only its bugs remain.
    zoomed = usable(partial(_probe, precision=_ZOOMED_PRECISION), map(_zoomed, probes))
    if zoomed and np.mean([not probe.off for probe in zoomed]) >= 0.75 and not zoomed[0].off:
        return Cause(
            "non-local",
            "the scores describe the model far from the input, and are right only on a linear "
            "model. Sample closer to the input, or accept that and use `faithprop gate`.",
        )
    return the_one(zoomed, *_ARITHMETIC) if zoomed and zoomed[0].off else None


def _probe(trial: Trial, precision: float = 1e-3) -> Probe | None:
    case = trial.case
    c = Comparison.of(trial.scores, trial.truth, case.output, case.domain, 0)
    error = c.truth.error[c.free].max(initial=0)
    blurred = error > (c.resolution + precision * c.steepest).item()
    if case.domain.stepwise or c.kinked or c.saturated or blurred:
        return None
    return Probe(trial, c.scores, lambda t: t.truth.slope, c.allowance.item() + error, precision)


def _zoomed(probe: Probe) -> Trial:
    """The background is moved near the input too, as a surrogate is weak far from its rows."""
    case = probe.case
    distance = case.x - case.background.mean(axis=0)
    shift = (
        distance - distance.clip(-case.domain.scale / 2, case.domain.scale / 2)
    ) * ~case.domain.fixed
    zoomed = replace(case, model=Warped(case, gain=_ZOOM), background=case.background + shift)
    return probe.trial.on(zoomed)


def _looks_beyond_the_input(probe: Probe) -> bool:
    flattened = probe.trial.on(replace(probe.case, model=Warped(probe.case, reach=_ZOOM)))
    change = (flattened.scores - probe.trial.scores) * probe.case.domain.scale
    return bool(np.abs(change).max() > probe.rounding + 0.01 * np.abs(probe.got).max())


def model_derivative(probes: Sequence[Probe]) -> Cause | None:
    def autodiff(probe: Probe) -> Floats:
        case = probe.case
        gradient = autodiff_gradients(case.model, case.x[None], case.label, case.output)[0]
        return np.asarray(gradient * case.domain.scale * ~case.domain.fixed)

    first = probes[0].case
    # Away from kinks autodiff is right on generated models, and asking it would cost a compile.
    if isinstance(first.model, Generated) and first.model.kink_distance(first.x) > 1e-9:
        return None
    try:
        fits = all_fit(probes, autodiff) and not replace(probes[0], got=autodiff(probes[0])).fits(
            probes[0].truth
        )
    except Unsupported:
        return None
    advice = (
        "the scores are what autodiff gives, and autodiff disagrees with the model's own values. "
        "Look in the model for a custom derivative, a stop_gradient, or kinks that cancel."
    )
    return Cause("model-derivative", advice) if fits else None


def absolute_value(probes: Sequence[Probe]) -> Cause | None:
    return common.ABSOLUTE if all_fit(probes, lambda probe: np.abs(probe.truth)) else None


def log_probability(probes: Sequence[Probe]) -> Cause | None:
    if probes[0].case.output == "probability" and all_fit(probes, lambda p: p.truth / p.case.value):
        return Cause(
            "logit-space", "the scores explain the log of the probability. Remove the log."
        )
    return None


def standardised_units(probes: Sequence[Probe]) -> Cause | None:
    def rescaled(probe: Probe, unit: Callable[[Case], Floats], power: int) -> Floats:
        units = unit(probe.case)
        return np.asarray(probe.truth * np.where(units > 0, units, 1.0) ** power)

    units: list[Callable[[Case], Floats]] = [
        lambda case: case.domain.scale,
        lambda case: case.background.std(axis=0),
        lambda case: case.background.std(axis=0, ddof=min(len(case.background) - 1, 1)),
        lambda case: np.ptp(case.background, axis=0),
    ]
    for power, remedy in ((1, "Divide each by"), (-1, "They are divided once too often by")):
        if all_fit(probes, *(partial(rescaled, unit=unit, power=power) for unit in units)):
            advice = f"the scores are not per unit of the feature. {remedy} the feature's scale."
            return Cause("standardised-units", advice)
    return None


def times_input(probes: Sequence[Probe]) -> Cause | None:
    advice = "the scores are the slopes multiplied by the input. Leave out the multiplication."
    fits = all_fit(probes, lambda probe: probe.truth * probe.case.x)
    return Cause("times-input", advice) if fits else None


def times_distance(probes: Sequence[Probe]) -> Cause | None:
    fits = all_fit(probes, lambda p: p.truth * (p.case.x - p.case.background.mean(axis=0)))
    return _CONTRIBUTION if fits else None


def complete(probes: Sequence[Probe]) -> Cause | None:
    """Scores that sum exactly to the output's change are contributions, however they split it."""
    sums = np.array([(p.trial.scores.sum(), change_from_background(p.case)) for p in probes])
    sizes = np.array([output_size(probe.case) for probe in probes])
    exact = np.isclose(sums[:, 0], sums[:, 1], rtol=1e-3, atol=1e-9 * sizes)
    telling = exact & (np.abs(sums[:, 1]) > 1e-3 * sizes)
    return _CONTRIBUTION if exact[0] and telling.mean() > 0.5 else None


def permuted_features(probes: Sequence[Probe]) -> Cause | None:
    def reordered(probe: Probe) -> Floats:
        scale = probe.case.domain.scale
        ranks = np.argsort(np.argsort(probe.got / scale))
        return np.asarray(np.sort(probe.truth / scale)[ranks] * scale)

    def fits(probe: Probe) -> bool:
        # A slope that moves to a feature with a larger scale takes its rounding error along.
        spread = probe.case.domain.scale.max() / probe.case.domain.scale.min()
        return replace(probe, rounding=probe.rounding * spread).fits(reordered(probe))

    return (
        common.PERMUTED if probes[0].fits(reordered(probes[0])) and all(map(fits, probes)) else None
    )


def truncated(probes: Sequence[Probe]) -> Cause | None:
    """A fixed number of features keep their slopes: the largest, or the first."""
    kept = int(np.count_nonzero(probes[0].got))
    if not kept or any(np.count_nonzero(probe.got) > kept for probe in probes):
        return None

    def largest(probe: Probe, unit: Floats | float) -> Floats:
        sizes = np.abs(probe.truth / unit)
        # Among equal slopes, the explainer may drop whichever it likes.
        dropped = (probe.got == 0) & (sizes <= np.sort(sizes)[-kept:][0] * (1 + 1e-3))
        return np.where(dropped & (np.count_nonzero(probe.got) == kept), 0, probe.truth)

    def first(probe: Probe) -> Floats:
        return np.where(np.arange(len(probe.got)) < kept, probe.truth, 0)

    by_size = (lambda p: largest(p, p.case.domain.scale)), (lambda p: largest(p, 1.0))
    return common.truncation(kept) if all_fit(probes, *by_size, first) else None


def float32_input(probes: Sequence[Probe]) -> Cause | None:
    if not all_fit(probes, lambda probe: probe.truth_with(x=probe.case.x.astype(np.float32))):
        return None
    return Cause(
        "float32-input",
        "the input is rounded to float32, which moves a feature with a large offset. Keep it in "
        "float64, or if float32 is intended, check with --cases mild.",
    )


def sampling_noise(probes: Sequence[Probe]) -> Cause | None:
    """The scores scatter from seed to seed, and their mean closes in on the slopes."""
    telling = 0
    for probe in probes[:_NOISE_PROBES]:
        scale, runs = probe.case.domain.scale * ~probe.case.domain.fixed, [probe.got]
        # A few seeds are enough to rule out most explainers.
        for seeds, errors in ((4, 40), (_NOISE_SEEDS, 5)):
            runs += [probe.trial.reseeded(i).scores * scale for i in range(len(runs), seeds)]
            doubt = errors * np.std(runs, axis=0, ddof=1) / np.sqrt(seeds)
            bias = np.abs(np.mean(runs, axis=0) - probe.truth)
            if (bias > doubt + probe.rounding + 1e-3 * np.abs(probe.truth).max()).any():
                return None
        telling += int((np.abs(probe.truth) > doubt + probe.rounding).sum())
    advice = "the scores are right on average but noisy. Take more samples, or widen --tolerance."
    return Cause("sampling-noise", advice) if telling >= 2 else None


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
