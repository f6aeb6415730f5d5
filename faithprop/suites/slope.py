"""The slope suite: a score is the feature's effect near the input."""

from dataclasses import replace

import numpy as np

from faithprop import strategies
from faithprop.arrays import Floats
from faithprop.errors import Unsupported
from faithprop.judging.by_slopes import BySlopes, Premise, Rule
from faithprop.judging.claim import Suite
from faithprop.judging.comparison import Comparison
from faithprop.judging.property import About, Need, Property
from faithprop.judging.trial import Trial
from faithprop.properties import slope, sweeps
from faithprop.truth.references import Expected, Reference
from faithprop.truth.slopes.probe import Probe
from faithprop.truth.slopes.proposals import slopes_at

_ROUGHLY = 0.01  # of the largest; a deep ReLU network's float32 gradient is surer than that


def _local(rule: Rule, title: str, about: About, meaning: str) -> Property:
    name, judge = rule.__name__.replace("_", "-"), BySlopes(rule)
    needs, cases = Need.SLOPES, strategies.cases
    return Property(name, judge, title, cases, needs=needs, about=about, rule=rule, meaning=meaning)


def _global(rule: Rule, title: str, premise: Premise, meaning: str) -> Property:
    name, judge = f"global-{rule.__name__.replace('_', '-')}", BySlopes(rule, premise)
    needs, cases = Need.SLOPES | Need.WHOLE_DOMAIN, strategies.monotonic_cases
    return Property(
        name, judge, f"global {title}", cases, needs=needs, about="signs", meaning=meaning
    )


_DEFINITION_1 = "qualitative faithfulness (Definition 1)"
_DEFINITION_2 = "strong qualitative faithfulness (Definition 2)"


_DEFINITIONS = (
    _local(
        slope.qualitative,
        _DEFINITION_1,
        "signs",
        "Raising a feature a little moves the output the way that its score's sign says.",
    ),
    _local(
        slope.strong_qualitative,
        _DEFINITION_2,
        "signs",
        "The signs are right, and only a feature that the model ignores scores zero.",
    ),
    _local(
        slope.quantitative,
        "quantitative faithfulness (Definition 4)",
        "sizes",
        "Each score equals the slope of the output along its feature, within the tolerance.",
    ),
    _local(
        slope.ranking,
        "the ranking of features (§6.4)",
        "order",
        "No feature outscores one whose slope is clearly larger.",
    ),
    _global(
        slope.qualitative,
        _DEFINITION_1,
        sweeps.monotonic,
        "On a monotonic model, a score's sign is right over its feature's whole range.",
    ),
    _global(
        slope.strong_qualitative,
        _DEFINITION_2,
        sweeps.strictly_monotonic,
        "On a strictly monotonic model, signs and zeros are right over the whole range.",
    ),
)


class MeasuredSlopes(Reference):
    """Definition 3. The error bars include what rounding may cost a right score."""

    def __init__(self, trial: Trial) -> None:
        super().__init__(trial.case)
        self.domain = trial.dataset.domain if trial.dataset else trial.case.domain
        if self.domain.piecewise_constant:
            raise Unsupported("the model is piecewise constant, so it has no slopes")
        self.by_autodiff = trial.case.model.large and trial.autodiff_holds

    def autodiff(self, rows: Floats) -> Floats:
        case = self.case
        return case.quantity.gradients(case.model.original, rows, case.label)

    def rough_estimate(self, x: Floats) -> tuple[Floats, Floats]:
        if not self.by_autodiff:
            return super().rough_estimate(x)
        values = self.autodiff(x[None])[0]
        return values, np.full_like(values, _ROUGHLY * np.abs(values).max())

    def expected(self, rows: Floats, scores: Floats, tolerance: float, atol: float) -> Expected:
        case, domain = self.case, self.domain
        truth = slopes_at(replace(Probe.through(rows, case), domain=domain))
        slopes = truth.slope / domain.scale
        scores = np.where(np.isnan(scores), slopes, scores)
        c = Comparison.of(scores, truth, case.quantity, domain.at(rows), 0)
        errors = np.where(c.free, truth.error + c.atol, np.inf)
        resolution = np.where(c.kinked, np.inf, np.where(c.free, truth.error, 0).max(axis=1))
        return Expected(slopes, errors / domain.scale, resolution)


GRADIENT = Suite("slope", "slope", MeasuredSlopes, per_unit=True, calls=lambda _: 0)
SLOPE = Suite(
    "slope", "slope", axioms=_DEFINITIONS, methods=[GRADIENT], per_unit=True, cases=strategies.cases
)
