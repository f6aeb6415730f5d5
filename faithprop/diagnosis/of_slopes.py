"""Hypotheses about scores that should be slopes. All arrays are in output per feature scale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.diagnosis.evidence import (
    Evidence,
    Guess,
    Guesses,
    Hypothesis,
    confirmed,
    gathered,
    the_one,
)
from faithprop.judging.trial import Trial
from faithprop.models import Model

_ZOOM = 2.0**-9  # Sixteen scales then span a thirtieth of one, over which a model is linear.
_ZOOMED_PRECISION = 0.02  # what the curvature that is left may cost
_NOISE_SEEDS, _NOISE_CASES = 16, 6  # Sixteen seeds cut the noise of a mean to a quarter.


@dataclass(frozen=True, eq=False)
class Warped(Model):
    """`model(x + clip(gain · (row − x), ±reach))`, which exposes a non-local method.

    A small gain zooms in until the model is linear over the whole background. A short reach,
    in feature scales, leaves it as it is near `x`, and flat elsewhere.
    """

    case: Case
    gain: float = 1.0
    reach: float = np.inf

    def _moved(self, rows: Any) -> Any:
        x, domain = self.case.x, self.case.domain
        gains, reach = np.where(domain.fixed, 0, self.gain), self.reach * domain.scale
        return x + ((rows - x) * gains).clip(-reach, reach)

    def outputs(self, rows: ArrayLike) -> Floats:
        return self.case.model.outputs(self._moved(np.asarray(rows, dtype=np.float64)))

    def logits(self, rows: ArrayLike) -> Floats:
        return self.case.model.logits(self._moved(np.asarray(rows, dtype=np.float64)))

    @cached_property
    def raw(self) -> Model:
        return replace(self, case=replace(self.case, model=self.case.model.raw))

    def pullback(self, rows: Floats, weights: Floats) -> Floats:
        inside = np.abs(rows - self.case.x) * self.gain < self.reach * self.case.domain.scale
        return self.case.model.pullback(self._moved(rows), weights) * self.gain * inside

    @property
    def fn(self) -> Callable[[Any], Any]:
        inner = self.case.model.fn
        return lambda x: inner(self._moved(x))

    def describe(self, label: int, names: Sequence[str]) -> list[str]:
        return self.case.model.describe(label, names)


def non_local(tiers: Sequence[Sequence[Hypothesis]], evidence: Sequence[Evidence]) -> Guesses:
    """On a model that is linear throughout, a non-local method is exact but for its other bugs."""
    if not _looks_beyond_the_input(evidence[0]):
        return
    zoomed = [
        found for each in evidence for found in gathered([_zoomed(each)], 1, _ZOOMED_PRECISION)
    ]
    if zoomed and zoomed[0].off and (cause := the_one(zoomed, *tiers)):
        yield Guess(cause.name, cause.advice)
    if zoomed and not zoomed[0].off and np.mean([not each.off for each in zoomed]) >= 0.75:
        yield Guess(
            "non-local",
            "the scores describe the model far from the input, and are right only on a linear "
            "model. Sample closer to the input, or accept that and use `faithprop gate`.",
        )


def _zoomed(each: Evidence) -> Trial:
    """The background is moved near the input too, as a surrogate is weak far from its rows."""
    case, near = each.case, each.case.domain.scale / 2
    distance = case.x - case.background.mean(axis=0)
    shift = (distance - distance.clip(-near, near)) * ~case.domain.fixed
    zoomed = replace(case, model=Warped(case, gain=_ZOOM), background=case.background + shift)
    return replace(each.trial, case=zoomed, dataset=None)


def _looks_beyond_the_input(each: Evidence) -> bool:
    flattened = each.trial.on(replace(each.case, model=Warped(each.case, reach=_ZOOM)))
    change = (flattened.scores - each.trial.scores) * each.case.domain.scale
    return bool(np.abs(change).max() > each.rounding + 0.01 * np.abs(each.got).max())


def model_derivative(evidence: Sequence[Evidence]) -> Guesses:
    def autodiff(each: Evidence) -> Floats:
        case = each.case
        gradient = case.quantity.gradients(case.model, case.x[None], case.label)[0]
        return np.asarray(gradient * case.domain.free_scale)

    first = evidence[0].case
    # Away from kinks autodiff is right on generated models, and asking it would cost a compile.
    if first.generated and first.generated.kink_distance(first.x) > 1e-9:
        return
    advice = (
        "the scores are what autodiff gives, and autodiff disagrees with the model's own values. "
        "Look in the model for a custom derivative, a stop_gradient, or kinks that cancel."
    )
    yield Guess("model-derivative", advice, autodiff)


def log_probability(evidence: Sequence[Evidence]) -> Guesses:
    advice = "the scores explain the log of the probability. Remove the log."
    if evidence[0].case.quantity.bounded:
        yield Guess("logit-space", advice, lambda each: each.truth / each.case.value)


def standardised_units(evidence: Sequence[Evidence]) -> Guesses:
    def rescaled(each: Evidence, unit: Callable[[Case], Floats], power: int) -> Floats:
        units = unit(each.case)
        return np.asarray(each.truth * np.where(units > 0, units, 1.0) ** power)

    units: list[Callable[[Case], Floats]] = [
        lambda case: case.background.std(axis=0),
        lambda case: case.background.std(axis=0, ddof=min(len(case.background) - 1, 1)),
        lambda case: np.ptp(case.background, axis=0),
    ]
    if evidence[0].case.generated or not evidence[0].case.domain.shape:
        # An image's one scale is a power of two, which would pass for any such factor.
        units.append(lambda case: case.domain.scale)
    for power, remedy in ((1, "Divide each by"), (-1, "They are divided once too often by")):
        advice = f"the scores are not per unit of the feature. {remedy} the feature's scale."
        for unit in units:
            yield Guess("standardised-units", advice, partial(rescaled, unit=unit, power=power))


def times_distance(evidence: Sequence[Evidence]) -> Guesses:
    yield Guess(
        "contribution",
        "the scores are contributions (slope × distance from the background), not slopes. If that "
        "is intended, check with --suite contribution.",
        lambda each: each.truth * (each.case.x - each.case.background.mean(axis=0)),
    )


def float32_input(evidence: Sequence[Evidence]) -> Guesses:
    yield Guess(
        "float32-input",
        "the input is rounded to float32, which moves a feature with a large offset. Keep it in "
        "float64, or if float32 is intended, return float32 scores.",
        lambda each: each.truth_with(x=each.case.x.astype(np.float32)),
    )


def some_contribution(other_method: Hypothesis, evidence: Sequence[Evidence]) -> Guesses:
    """A sampler may be exact only on narrow cases. There many methods agree, so none is named."""
    middle = np.median([len(each.got) for each in evidence])
    narrower = [each for each in evidence if len(each.got) <= middle]
    found = confirmed(other_method, narrower) if narrower[0] is evidence[0] else None
    advice = (
        "these are not slopes: they are contributions to the change from the background. If that "
        "is intended, check with --suite contribution."
    )
    if found and found.name == "contribution":
        yield Guess(found.name, advice)


def sampling_noise(evidence: Sequence[Evidence]) -> Guesses:
    """The scores scatter from seed to seed, and their mean closes in on the slopes."""
    informative = 0
    for each in evidence[:_NOISE_CASES]:
        scale, runs = each.case.domain.free_scale, [each.got]
        # A few seeds are enough to rule out most explainers.
        for seeds, errors in ((4, 40), (_NOISE_SEEDS, 5)):
            runs += [each.trial.reseeded(i).scores * scale for i in range(len(runs), seeds)]
            doubt = errors * np.std(runs, axis=0, ddof=1) / np.sqrt(seeds)
            bias = np.abs(np.mean(runs, axis=0) - each.truth)
            if (bias > doubt + each.rounding + 1e-3 * np.abs(each.truth).max()).any():
                return
        informative += int((np.abs(each.truth) > doubt + each.rounding).sum())
    advice = "the scores are right on average but noisy. Take more samples, or widen --tolerance."
    if informative >= 2:
        yield Guess("sampling-noise", advice)
