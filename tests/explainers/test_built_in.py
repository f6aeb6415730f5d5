"""The headline: the gradient is faithful, and LIME, SHAP and SILO are not.

Their counterexamples are expected, and appear in the summary. A test fails if one is not found.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import faithprop as fp
from faithprop.models import Network, Polynomial
from tests.helpers import drawn


@fp.parametrize(["gradient"])
def test_the_gradient_is_faithful(check):
    assert check().held > 0


@fp.parametrize(
    ["lime", "shap", "silo"],
    properties=["qualitative"],
    known_failures={
        "lime-qualitative": "LIME averages the slope over a wide neighbourhood",
        "shap-qualitative": "Shapley values are contributions, not slopes",
        "silo-qualitative": "SILO fits its line to whole leaves of a forest",
    },
)
def test_popular_explainers_are_not(check):
    check()


@pytest.mark.parametrize(
    ("name", "cause"), [("lime", "non-local"), ("shap", "contribution"), ("silo", "non-local")]
)
def test_counterexamples_are_small_material_and_proved(name, cause, run_seed):
    explainer = getattr(fp.explainers, name)
    example = (
        fp.check(explainer, properties=["qualitative"], seed=run_seed + 1).results[0].counterexample
    )
    case, feature = example.case, example.feature
    assert (example.evidence, example.cause) == ("proved", cause)
    assert len(example.x) <= 2
    largest = np.abs([example.scores, example.slopes] * case.domain.scale).max()
    assert abs(example.scores[feature]) * case.domain.scale[feature] >= 0.1 * largest
    for seed in range(1000, 1003):
        again = explainer(fp.Query.of(replace(case, seed=seed)))
        assert again[feature] * example.slopes[feature] < 0


def query(model, x, background, **changes):
    return fp.Query.of(fp.Case(model, x, background=background, **changes))


@pytest.mark.parametrize("name", ["lime", "silo"])
@pytest.mark.parametrize("label", [0, 1])
def test_surrogates_give_slopes_in_the_features_own_units(name, label):
    model = Network.linear([0.02, -0.01]).in_units([5e5, 0], [100, 1e-4])
    background = model.offset + model.scale * np.random.default_rng(0).standard_normal((200, 2))
    scores = getattr(fp.explainers, name)(query(model, model.offset, background, label=label))
    slopes = np.array([0.02 / 100, -0.01 / 1e-4]) / 4 * (1 if label else -1)
    np.testing.assert_allclose(scores, slopes, rtol=0.01)


def test_lime_passes_options_to_the_library():
    background = np.random.default_rng(0).standard_normal((500, 1))
    q = query(Polynomial.of(1, {(0, 0): 0.01}), [2.0], background)
    slope = fp.explainers.gradient(q)[0]
    assert fp.explainers.lime(q)[0] < 0.7 * slope
    assert fp.explainers.lime(q, sample_around_instance=True)[0] == pytest.approx(slope, rel=0.05)


def test_maple_selection_keeps_the_feature_that_splits_the_roots():
    background = np.random.default_rng(0).standard_normal((200, 3))
    q = query(Network.linear([0.1, 2, 0.1]), [0, 0, 0], background)
    assert np.flatnonzero(fp.explainers.silo(q, top_features=1)).tolist() == [1]


@pytest.mark.parametrize(
    "algorithm", ["kernel", "permutation", pytest.param("exact", marks=pytest.mark.thorough)]
)
def test_shap_uses_the_whole_background_and_leaves_the_global_generator_alone(algorithm):
    background = np.random.default_rng(0).standard_normal((150, 2))
    q = query(Polynomial.of(2, {(0, 1): 1, (0,): 1}), [1, -2], background)
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    scores = fp.explainers.shap(q, algorithm=algorithm)
    np.testing.assert_allclose(scores, fp.explainers.shapley(q), atol=1e-9)
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


def test_permutation_shap_follows_the_querys_seed():
    model = Polynomial.of(4, {(0, 1, 2): 1, (1, 2, 3): -2})
    first, again, other = (
        fp.explainers.shap(
            query(model, [1, 2, 1, 1], np.zeros((1, 4)), seed=seed), algorithm="permutation"
        ).tolist()
        for seed in (1, 1, 2)
    )
    assert first == again != other


def test_shap_keeps_more_than_ten_features():
    q = query(Network.linear(np.full(11, 0.1)), np.ones(11), np.zeros((1, 11)))
    assert np.count_nonzero(fp.explainers.shap(q)) == 11


def test_tree_shap_equals_enumeration_on_generated_forests():
    for case in drawn(fp.strategies.forest_cases(max_features=5), 12):
        q = fp.Query.of(case)
        tree_shap = partial(fp.explainers.shap, algorithm="tree")
        np.testing.assert_allclose(tree_shap(q), fp.explainers.shapley(q), atol=1e-6)


def test_shapley_values_by_hand():
    sigmoid = lambda z: 1 / (1 + np.exp(-z))  # noqa: E731
    scores = fp.explainers.shapley(query(Network.linear([1, 2]), [1, 1], [[0, 0]]))
    first = (sigmoid(1) - sigmoid(0) + sigmoid(3) - sigmoid(2)) / 2
    np.testing.assert_allclose(scores, [first, sigmoid(3) - 0.5 - first])


def test_integrated_gradients_meet_their_tolerance_across_kinks():
    for case in drawn(
        fp.strategies.cases(fp.strategies.mlp_models(activations=["relu"]), rows=[3]), 15
    ):
        change = case.value - case.values(case.background).mean()
        total = fp.explainers.integrated_gradients(fp.Query.of(case)).sum()
        assert total == pytest.approx(change, abs=2e-7)


def test_integrated_gradients_are_not_rescaled_to_fit():
    q = query(Polynomial.of(1, {(0, 0, 0): 1}), [9.0], [[-7.0]])
    assert abs(fp.explainers.integrated_gradients(q, tolerance=10)[0] - 1) > 1e-3


def test_integrated_gradients_find_a_ramp_between_their_nodes():
    ramp = Network(
        weights=([[100, 100]], [[1], [-1]]),
        biases=([-51, -52], [0]),
        activation="relu",
        offset=[0],
        scale=[1],
    )
    case = fp.Case(ramp, [1.0])
    scores = fp.explainers.integrated_gradients(fp.Query.of(case))
    assert scores[0] == pytest.approx(case.change_from_background, rel=1e-4)
