"""The axioms as properties: each with what it needs, and how a case is made to meet its premise."""

from collections.abc import Callable
from typing import Any

from faithprop import strategies
from faithprop.judging import agreement
from faithprop.judging.compare import Equation
from faithprop.judging.equations import ByEquation
from faithprop.judging.property import Need, Property, summary_of
from faithprop.judging.trial import Trial
from faithprop.properties import contribution, premises


def _axiom(state: Callable[[Trial], Equation], needs: Need, **declared: Any) -> Property:
    name, judge = state.__name__.replace("_", "-"), ByEquation(state)
    declared.setdefault("cases", strategies.contribution_cases)
    return Property(
        name,
        judge,
        across_seeds=True,
        needs=needs | Need.FEATURES,
        meaning=summary_of(state),
        **declared,
    )


_WHOLE = Need.BACKGROUND | Need.ALL_SCORES
_REBUILT = Need.NEW_MODEL | Need.ALL_SCORES

COMPLETENESS = Property.of_batches(
    "completeness", agreement.completeness, needs=Need.ALL_SCORES, about="sum"
)
AXIOMS = (
    COMPLETENESS,
    _axiom(contribution.dummy, Need.NOTHING),
    _axiom(contribution.missingness, Need.BACKGROUND, prepare=premises.with_absent_feature),
    _axiom(contribution.sensitivity, _WHOLE, prepare=premises.with_one_difference),
    _axiom(contribution.symmetry, _REBUILT | _WHOLE, prepare=premises.symmetrised),
    _axiom(contribution.linearity, _REBUILT, prepare=premises.mixed_with_rotation),
    _axiom(contribution.order_invariance, _REBUILT),
    _axiom(contribution.unit_invariance, _REBUILT),
)
KNOWN_DIVISION = Property.of_batches(
    "known-division",
    agreement.equality,
    title="equality with a known method",
    about="attributions",
    meaning="The scores are Shapley values, of either game, or Integrated Gradients.",
)
BASE_VALUE = Property.of_batches("base-value", agreement.base_value, faithfulness=False)
REASON_ORDER = Property.of_batches("reason-order", agreement.reason_order, faithfulness=False)
SELECTABLE = (
    KNOWN_DIVISION,
    BASE_VALUE,
    REASON_ORDER,
    _axiom(contribution.consistency, _REBUILT | _WHOLE, prepare=premises.mixed_with_one_feature),
    _axiom(contribution.demand_monotonicity, _WHOLE, cases=strategies.monotonic_contribution_cases),
)
