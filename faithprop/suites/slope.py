"""The slope suite: a score is the feature's effect near the input."""

import numpy as np

from faithprop import strategies
from faithprop.arrays import Floats
from faithprop.diagnosis import of_slopes
from faithprop.judging.by_slopes import BySlopes, Premise, Rule
from faithprop.judging.comparison import Comparison
from faithprop.judging.property import About, Need, Property
from faithprop.judging.trial import Reference, Suite, Trial
from faithprop.properties import slope, sweeps
from faithprop.properties.basic import FINITE, REPEATABLE
from faithprop.properties.history import STATELESS

_NEIGHBOURHOOD = 0.1  # feature scales; a smooth model is nearly linear within it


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


class Slope(Suite):
    name = "slope"
    properties = (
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
        FINITE,
        REPEATABLE,
        STATELESS,
    )
    cases = staticmethod(strategies.cases)
    diagnose = staticmethod(of_slopes.diagnose)

    def unit(self, trial: Trial) -> Floats:
        return trial.case.domain.scale

    def contributions(self, trial: Trial) -> Floats:
        return np.asarray(
            trial.scores * np.nan_to_num(trial.case.x - trial.case.background.mean(axis=0))
        )

    def linear_model(self, trial: Trial, draws: Floats) -> tuple[Floats, Floats]:
        case, domain = trial.case, trial.case.domain
        reach = (trial.claim.radius or _NEIGHBOURHOOD) * domain.scale * ~domain.fixed
        points = np.clip(case.x + reach * (2 * draws - 1), domain.lower, domain.upper)
        values = case.values(np.vstack([case.x, points]))
        return values[1:], values[0] + np.nan_to_num(points - case.x) @ trial.scores

    def reference(self, trial: Trial) -> Reference | None:
        case, domain = trial.case, trial.case.domain
        if domain.piecewise_constant:
            unknown = np.full(case.n_features, np.nan)
            return Reference(domain.scale * ~domain.fixed, unknown, unknown, 0)
        c = Comparison.of(trial.truth.slope / domain.scale, trial.truth, case.quantity, domain, 0)
        blur = c.truth.error[c.free].max(initial=0)
        if c.kinked or c.saturated or not np.isfinite(blur):
            return None
        return Reference(domain.scale * c.free, c.truth.slope, c.truth.slope, c.atol.item() + blur)
