"""Turning any case into one that meets a contribution property's premise.

With several background rows, exact Shapley values fail the obvious readings of these axioms:
σ(x²) at the mean of {−1, 1} scores −0.231. So the premise has to hold row by row.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Flags, Ints, same
from faithprop.cases import Case
from faithprop.errors import FaithpropError, Unsupported
from faithprop.judging.trial import SEED_STRIDE, Trial
from faithprop.models import Architecture, Generated, Mixture, Network
from faithprop.models.generated.layers import MAX_POOLS
from faithprop.truth.slopes.ladder import along_axes

_MATERIAL, _ROUNDING = 1e-3, 1e-12  # shares of the output's size
_PROBES, _FIRST_PROBES = 2048, 8  # They bound what was missed at 1% of the range.


def generated(case: Case) -> Generated:
    assert case.generated, "only for a property that declares Need.NEW_MODEL"
    return case.generated


def reordered(case: Case, order: Ints) -> Case:
    return case.recast(generated(case).of_features(order), case.x[order], case.background[:, order])


def absent_features(case: Case) -> Flags:
    """Those that have the input's value in every background row."""
    return np.asarray(same(case.background, case.x).all(axis=0))


def is_material(change: float, case: Case) -> bool:
    """Whether a change of the output is finite, and large enough to ask who caused it."""
    return bool(0 < _MATERIAL * case.output_size <= abs(change) < np.inf)


def exact_within(case: Case) -> float:
    """Outputs closer than this count as equal where a premise compares them."""
    return _ROUNDING * case.output_size


def chosen_features(case: Case) -> Ints:
    """All features, starting from one that varies from case to case."""
    # A generated case draws its seed, so the choice stays put while the rest shrinks.
    start = case.seed % SEED_STRIDE if case.synthetic else crc32(case.x.tobytes())
    return np.roll(np.arange(case.n_features), -(start % case.n_features))


@np.errstate(invalid="ignore")
def ignored_features(case: Case) -> tuple[Flags, float]:
    """The features that the model ignores, and how much one could matter if that is a guess."""
    if case.model.ignored is not None:
        return case.model.ignored, 0.0
    random = np.random.default_rng(0)
    rows = case.background[random.integers(len(case.background), size=_PROBES)]
    # Coalitions come as often as they weigh in a Shapley value.
    members = random.random(rows.shape) < random.random((_PROBES, 1))
    points = np.where(members, case.x, rows)

    # A few probes rule out most features.
    first = slice(_FIRST_PROBES)
    sides = np.stack(np.broadcast_arrays(case.x, rows[first]), axis=-1)
    labels = np.full(_FIRST_PROBES, case.label)
    outputs = along_axes(case.model, points[first], labels, case.quantity, sides)
    # A feature that never differs from the input shows nothing of what the model does with it.
    ignored = (outputs[..., 0] == outputs[..., 1]).all(axis=0) & ~same(rows, case.x).all(axis=0)
    unchanged = case.values(points) if ignored.any() else None
    for feature in np.flatnonzero(ignored):
        own = points[:, feature].copy()
        points[:, feature] = np.where(members[:, feature], rows[:, feature], case.x[feature])
        ignored[feature] = (case.values(points) == unchanged).all()
        points[:, feature] = own
    # What never showed in n draws has a chance below 16/n, except once in ten million.
    return ignored, 16 / _PROBES * float(np.ptp(case.values(np.vstack([rows, case.x]))))


def ignore_the_background(trials: Iterable[Trial]) -> bool:
    """Whether the explainer has a background of its own, going by its first nonzero scores."""
    for trial in trials:
        with suppress(FaithpropError):
            if trial.scores.any():
                return _same_on_another_background(trial)
    return False


def _same_on_another_background(trial: Trial) -> bool:
    case, rows = trial.case, trial.case.background
    other = np.broadcast_to(case.x if same(rows, rows[0]).all() else rows[0], rows.shape)
    return np.array_equal(trial.scores, trial.on(replace(case, background=other)).scores)


def with_absent_feature(trial: Trial) -> Case:
    case = trial.case
    if absent_features(case).any():
        return case
    return _agreeing(trial, np.arange(case.n_features) == chosen_features(case)[0])


def _agreeing(trial: Trial, features: Flags) -> Case:
    """With input and background equal in these features. A fixed background stays as it is."""
    case = trial.case
    if trial.claim.background:
        return replace(case, x=np.where(features, case.background[0], case.x))
    if not case.synthetic and _same_on_another_background(trial):
        raise Unsupported("it needs a changed background, and the explainer has its own")
    return replace(case, background=np.where(features, case.x, case.background))


def with_one_difference(trial: Trial) -> Case:
    """Features that score zero go first, since no other axiom would see them neglected."""
    case = trial.case
    if (~absent_features(case)).sum() == 1:
        return case
    for feature in sorted(chosen_features(case), key=lambda each: trial.scores[each] != 0):
        narrowed = _agreeing(trial, np.arange(case.n_features) != feature)
        if is_material(narrowed.change_from_background, narrowed):
            return narrowed
    return case


def swap(case: Case) -> Ints:
    return np.array([1, 0, *range(2, case.n_features)])


def is_symmetric(case: Case) -> bool:
    if case.n_features < 2 or case.x[0] != case.x[1]:
        return False
    rows = case.background
    swapped = rows[:, swap(case)]
    return sorted(rows.tolist()) == sorted(swapped.tolist()) and _model_is_symmetric(case)


def _model_is_symmetric(case: Case) -> bool:
    random = np.random.default_rng(0)
    rows = case.background[random.integers(len(case.background), size=256)]
    points = np.where(random.random(rows.shape) < 0.5, case.x, rows)
    points += case.domain.scale * random.standard_normal(rows.shape)
    return np.allclose(
        case.values(points), case.values(points[:, swap(case)]), rtol=0, atol=exact_within(case)
    )


def symmetrised(trial: Trial) -> Case:
    case, model = trial.case, generated(trial.case)
    # No file could refer to a user's row once it is rewritten, and none may hold its values.
    if case.n_features < 2 or case.origin:
        return case
    order, twin = swap(case), np.array([0, 0, *range(2, case.n_features)])
    rows = np.array(case.background, dtype=np.float64)
    rows[:, 1] = model.offset[0] + model.scale[0] * model.standardised(rows)[:, 1]
    rows = np.unique(np.vstack([rows, rows[:, order]]), axis=0)
    model = model.in_units(model.offset[twin], model.scale[twin])
    if isinstance(model, Network):
        # Tied weights keep its form, which an explainer that reads its layers may depend on.
        first, *rest = model.weights
        model = replace(model, weights=(first[twin if first[0].any() else order[twin]], *rest))
    twinned = case.recast(model, case.x[twin], rows)
    # A max-pool is symmetric, but autodiff gives a tie to the first feature alone.
    pools = isinstance(model, Architecture) and any(each.name in MAX_POOLS for each in model.layers)
    if not pools and _model_is_symmetric(twinned):
        return twinned
    return replace(twinned, model=Mixture.of(model, model.of_features(order)))


def mixed_with_rotation(trial: Trial) -> Case:
    """The partner has the same weights on other features, so it has the same form."""
    case, model = trial.case, generated(trial.case)
    if isinstance(model, Mixture) or case.n_features < 2:
        return case
    rotated = model.of_features(np.roll(np.arange(case.n_features), 1))
    return replace(case, model=Mixture.of(model, rotated))


def mixed_with_one_feature(trial: Trial) -> Case:
    """The partner depends on one feature, and so adds the same to each of its coalitions."""
    case, model = trial.case, generated(trial.case)
    partner = linear_like(model, chosen_features(case)[:1])
    return replace(case, model=Mixture.of(model, partner))


def linear_like(model: Generated, features: ArrayLike) -> Generated:
    """A model of the same outputs that rises with these features, and ignores all others."""
    weights = np.zeros((model.n_features, max(model.n_classes - 1, 1)))
    weights[:, 0] = np.isin(np.arange(model.n_features), features)
    return replace(Network.linear(weights), regression=model.regression)
