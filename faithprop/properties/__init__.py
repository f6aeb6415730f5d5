"""The properties, and the suites that they make up."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from hypothesis.strategies import SearchStrategy

from faithprop import strategies
from faithprop.cases import Case
from faithprop.errors import UsageError, unknown
from faithprop.properties import basic, contribution, desiderata, premises, slope, sweeps
from faithprop.properties.base import Judge, Property
from faithprop.properties.claims import ByClaim, Claim
from faithprop.properties.deciding import BySlopes
from faithprop.properties.outcome import Outcome
from faithprop.properties.trial import Standard, Suite, Trial

__all__ = [
    "DEFAULT_CASES",
    "FINITE",
    "PROPERTIES",
    "SUITES",
    "Choice",
    "Outcome",
    "Property",
    "Standard",
    "Trial",
    "select",
]


def _claim(
    state: Callable[[Trial], Claim],
    prepare: Callable[[Case], Case] | None = None,
    cases: Callable[[], SearchStrategy[Case]] = strategies.contribution_cases,
) -> Property:
    name = state.__name__.replace("_", "-")
    return Property(name, ByClaim(state), cases=cases, prepare=prepare, across_seeds=True)


_SLOPE = [
    Property(
        "qualitative",
        BySlopes(slope.qualitative),
        "qualitative faithfulness (Definition 1)",
        strategies.cases,
    ),
    Property(
        "strong-qualitative",
        BySlopes(slope.strong_qualitative),
        "strong qualitative faithfulness (Definition 2)",
        strategies.cases,
    ),
    Property(
        "quantitative",
        BySlopes(slope.quantitative),
        "quantitative faithfulness (Definition 4)",
        strategies.cases,
    ),
    Property(
        "ranking", BySlopes(slope.ranking), "the ranking of features (§6.4)", strategies.cases
    ),
    Property(
        "global-qualitative",
        BySlopes(slope.qualitative, sweeps.monotonic),
        "global qualitative faithfulness (Definition 1)",
        strategies.monotonic_cases,
    ),
    Property(
        "global-strong-qualitative",
        BySlopes(slope.strong_qualitative, sweeps.strictly_monotonic),
        "global strong qualitative faithfulness (Definition 2)",
        strategies.monotonic_cases,
    ),
]
_CONTRIBUTION = [
    _claim(contribution.completeness),
    _claim(contribution.dummy),
    _claim(contribution.missingness, premises.with_absent_feature),
    _claim(contribution.sensitivity, premises.with_one_difference),
    _claim(contribution.symmetry, premises.symmetrised),
    _claim(contribution.linearity, premises.mixed_with_rotation),
    _claim(contribution.order_invariance),
    _claim(contribution.unit_invariance),
]
FINITE = Property("finite", basic.finite, "finiteness", faithfulness=False, across_seeds=True)
_ALWAYS = [
    FINITE,
    Property(
        "repeatable",
        basic.repeatable,
        "repeatability",
        faithfulness=False,
        across_seeds=True,
        every=4,
    ),
]
_SELECTABLE = [
    replace(_claim(contribution.shapley), title="equality with the exact Shapley values"),
    _claim(contribution.consistency, premises.mixed_with_one_feature),
    _claim(contribution.demand_monotonicity, cases=strategies.monotonic_contribution_cases),
    Property("necessity", desiderata.necessity),
    Property("sufficiency", desiderata.sufficiency),
    Property("stability", desiderata.stability, across_seeds=True),
]

PROPERTIES = {prop.name: prop for prop in [*_SLOPE, *_CONTRIBUTION, *_ALWAYS, *_SELECTABLE]}
SUITES: dict[Suite, list[Property]] = {
    "slope": [*_SLOPE, *_ALWAYS],
    "contribution": [*_CONTRIBUTION, *_ALWAYS],
}
DEFAULT_CASES: dict[Suite, Callable[[], SearchStrategy[Case]]] = {
    "slope": strategies.cases,
    "contribution": strategies.contribution_cases,
}

Choice = str | Property | Judge


def select(chosen: Choice | Iterable[Choice] | None, standard: Standard) -> list[Property]:
    """The properties that a user named or wrote; by default, those of the suite."""
    if chosen is None:
        chosen = SUITES[standard.suite]
    elif isinstance(chosen, str) or callable(chosen):
        chosen = [chosen]
    selected: dict[str, Property] = {}
    for prop in map(_resolve, chosen):
        if selected.setdefault(prop.name, prop) != prop:
            raise UsageError(f"two different properties are named {prop.name!r}")
    if not selected:
        raise UsageError("no property is selected; leave `properties` out for the whole suite")
    if standard.radius is not None and selected.get("qualitative") is PROPERTIES["qualitative"]:
        selected["qualitative"] = replace(
            PROPERTIES["qualitative"],
            judge=sweeps.qualitative_within_radius,
            title=f"qualitative faithfulness within radius {standard.radius:g}",
        )
    return list(selected.values())


def _resolve(choice: Choice) -> Property:
    if isinstance(choice, Property):
        return choice
    if callable(choice):
        return Property(getattr(choice, "__name__", "custom").replace("_", "-"), choice)
    if choice not in PROPERTIES:
        raise unknown("property", choice, PROPERTIES)
    return PROPERTIES[choice]
