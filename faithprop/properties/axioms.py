"""What Shapley values and Integrated Gradients promise: the scores divide the output's change.

Each function states an equation, or raises `Unsupported` where the case does not meet its premise.
`premises.py` builds cases that do.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from faithprop import strategies
from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.errors import ExplainerError, Unsupported
from faithprop.judging import agreement
from faithprop.judging.compare import Equation, absolute_tolerance
from faithprop.judging.comparison import NOT_FINITE
from faithprop.judging.equations import ByEquation
from faithprop.judging.property import Need, Property, summary_of
from faithprop.judging.trial import Trial
from faithprop.models import Architecture, Mixture, Network
from faithprop.properties import premises
from faithprop.truth.shapley.coalitions import coalition_values, marginals


def dummy(trial: Trial) -> Equation:
    """A feature that the model ignores scores zero."""
    if trial.case.model.ignored is None and trial.claim.known_game != "background":
        raise Unsupported("it needs a known background")
    ignored, doubt = premises.ignored_features(trial.case)
    if not ignored.any():
        raise Unsupported("the model ignores no feature")
    wording = "the model ignores {name}, which scores {got:+.6g}"
    zeros = np.zeros(len(ignored))
    return Equation(trial.scores * ignored, zeros, wording, slack=doubt, rests_on=())


def missingness(trial: Trial) -> Equation:
    """A feature that has the input's value in every background row scores zero."""
    absent = premises.absent_features(trial.case)
    if not absent.any():
        raise Unsupported("every feature differs from the background")
    wording = "{name} is the same in the input and in every background row, yet scores {got:+.6g}"
    return Equation(trial.scores * absent, np.zeros(len(absent)), wording)


def sensitivity(trial: Trial) -> Equation:
    """If one feature alone changes the output, its score is nonzero and has the change's sign."""
    differs = ~premises.absent_features(trial.case)
    change = trial.case.change_from_background
    if differs.sum() != 1 or not premises.is_material(change, trial.case):
        raise Unsupported("no single feature accounts for a material change of the output")
    return Equation(
        trial.scores * differs,
        np.where(differs, change, 0.0),
        "{name} alone changes the output by {expected:+.6g}, yet scores {got:+.6g}",
        direction=np.sign(change) * differs,
        slack=max(abs(change) - 2 * absolute_tolerance(trial), 0),
        about_signs=True,
    )


def symmetry(trial: Trial) -> Equation:
    """Two features score the same if swapping them changes neither model, input nor background."""
    if not premises.is_symmetric(trial.case):
        raise Unsupported("the case is not symmetric in its first two features")
    wording = "{name} scores {got:+.6g}, and the feature interchangeable with it {expected:+.6g}"
    return Equation(trial.scores, trial.scores[premises.swap(trial.case)], wording)


def linearity(trial: Trial) -> Equation:
    """The scores of a mean of models are the mean of their scores."""
    case = trial.case
    parts = [trial.on(replace(case, model=part)).scores for part in _mixture(trial).parts]
    wording = "{name} scores {got:+.6g}, but {expected:+.6g} on average in the separate models"
    return Equation(trial.scores, np.mean(parts, axis=0), wording)


def order_invariance(trial: Trial) -> Equation:
    """Reordering the features reorders the scores, and changes none."""
    if trial.case.n_features < 2:
        raise Unsupported("one feature has only one order")
    order = np.roll(np.arange(trial.case.n_features), -1)
    moved = premises.reordered(trial.case, order)
    wording = "{name} scores {got:+.6g}, but {expected:+.6g} once the first feature is moved last"
    return Equation(trial.scores, _scores_on(trial, moved)[np.argsort(order)], wording)


def unit_invariance(trial: Trial) -> Equation:
    """Measuring the features in other units changes no score."""
    case, model = trial.case, premises.generated(trial.case)
    # Powers of two, so that the conversion itself rounds nothing.
    factors = np.resize([4.0, 0.125], case.n_features)
    converted = case.recast(
        model.in_units(np.zeros(case.n_features), model.scale * factors),
        (case.x - model.offset) * factors,
        (case.background - model.offset) * factors,
    )
    wording = "{name} scores {got:+.6g}, but {expected:+.6g} in other units with no offsets"
    return Equation(trial.scores, _scores_on(trial, converted), wording)


def consistency(trial: Trial) -> Equation:
    """A feature that adds at least as much to every coalition in one model scores no less there."""
    case, mixture = trial.case, _mixture(trial)
    rival = replace(case, model=Mixture.of(*mixture.parts[:-1], premises.linear_like(mixture, [])))
    gain = np.subtract(*(coalition_values(c.values, c.x, c.background) for c in (case, rival)))
    rounding = premises.exact_within(case)
    direction = np.array(
        [_common_sign(marginals(gain, i), rounding) for i in range(case.n_features)]
    )
    if not direction.any():
        raise Unsupported("no feature adds more to every coalition in one of the two models")
    wording = (
        "{name} scores {got:+.6g}, and {expected:+.6g} once the last model is made constant, "
        "although what it adds to every coalition changes the other way"
    )
    return Equation(trial.scores, trial.on(rival).scores, wording, direction)


def demand_monotonicity(trial: Trial) -> Equation:
    """If raising a feature raises the output of every coalition, it does not lower its score."""
    case, feature = trial.case, premises.chosen_features(trial.case)[0]
    x = case.x.copy()
    if not case.domain.fixed[feature]:
        x[feature] = min(x[feature] + case.domain.scale[feature] / 2, case.domain.upper[feature])
    gain = np.subtract(*(coalition_values(case.values, at, case.background) for at in (x, case.x)))
    raised = np.arange(case.n_features) == feature
    direction = raised * _common_sign(gain, premises.exact_within(case))
    if not direction.any():
        raise Unsupported("the model is not monotonic in the feature that was raised")
    wording = (
        "raising {name} by half a scale takes its score from {expected:+.6g} to {got:+.6g}, "
        "although the output moves the other way in every coalition"
    )
    return Equation(trial.on(replace(case, x=x)).scores, trial.scores, wording, direction)


def _scores_on(trial: Trial, case: Case) -> Floats:
    if trial.claim.pinned(case) is not case:
        raise Unsupported("it needs a changed background, and this one is fixed")
    return trial.on(case).scores


def _common_sign(values: np.ndarray, rounding: float) -> float:
    if not np.isfinite(values).all():
        raise Unsupported(NOT_FINITE)
    return float((values > rounding).any()) - float((values < -rounding).any())


def _mixture(trial: Trial) -> Mixture:
    model = trial.case.model
    if not trial.case.quantity.linear:
        raise Unsupported("the log-odds of a mixture are not the mixture of the log-odds")
    if not isinstance(model, Mixture):
        raise Unsupported("the model is not a mixture")
    try:
        trial.explainer.explain(trial.case)
    except ExplainerError as error:
        if not isinstance(model.parts[0], Network | Architecture):
            raise
        # A mean of networks is a class of its own, which one that reads layers need not know.
        for part in model.parts:
            trial.explainer.explain(replace(trial.case, model=part))
        raise Unsupported(f"it needs a mean of models, on which {error}") from error
    return model


def _axiom(state: Callable[[Trial], Equation], needs: Need, **declared: Any) -> Property:
    name, needs = state.__name__.replace("_", "-"), needs | Need.FEATURES
    declared.setdefault("cases", strategies.contribution_cases)
    declared.setdefault("meaning", summary_of(state))
    return Property(name, ByEquation(state), across_seeds=True, needs=needs, **declared)


_WHOLE = Need.BACKGROUND | Need.ALL_SCORES
_REBUILT = Need.NEW_MODEL | Need.ALL_SCORES

COMPLETENESS = Property.of_batches(
    "completeness", agreement.completeness, needs=Need.ALL_SCORES, about="sum"
)
AXIOMS = (
    COMPLETENESS,
    _axiom(dummy, Need.NOTHING),
    _axiom(missingness, Need.BACKGROUND, prepare=premises.with_absent_feature),
    _axiom(sensitivity, _WHOLE, prepare=premises.with_one_difference),
    _axiom(symmetry, _REBUILT | _WHOLE, prepare=premises.symmetrised),
    _axiom(linearity, _REBUILT, prepare=premises.mixed_with_rotation),
    _axiom(order_invariance, _REBUILT),
    _axiom(unit_invariance, _REBUILT),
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
    _axiom(consistency, _REBUILT | _WHOLE, prepare=premises.mixed_with_one_feature),
    _axiom(demand_monotonicity, _WHOLE, cases=strategies.monotonic_contribution_cases),
)
