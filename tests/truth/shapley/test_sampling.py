"""Any model's Shapley values, from its outputs alone."""

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingRegressor

from faithprop.errors import Unsupported
from faithprop.models.trees import tree_model
from faithprop.truth.shapley import sampling
from faithprop.truth.shapley.coalitions import MaskedSamples
from faithprop.truth.shapley.trees import TreeTruth


def estimate(model, x, background, scores, **options):
    return sampling.estimate(MaskedSamples(model, x, background), scores, **options)


def boosted(width, seed):
    """Trees with a rare, large interaction, whose exact values are known."""
    rows = np.random.default_rng(seed).normal(size=(600, width))
    target = rows @ np.linspace(1, 0, width) + 8 * (rows[:, :4] > 0.3).all(axis=1)
    model = GradientBoostingRegressor(n_estimators=8, max_depth=5, max_features=6, random_state=0)
    return tree_model(model.fit(rows, target)).read({}), rows


def test_few_differences_are_enumerated_at_any_width():
    trees, rows = boosted(36, 0)
    x = np.r_[rows[0, :30], np.full(6, np.nan)]
    background = np.where(np.random.default_rng(0).random((9, 36)) < 0.15, rows[1:10], x)
    background = np.r_[background, background[:3], x[None]]
    values = TreeTruth(trees, background).values(x[None])[0]
    scores = values + 0.002 * np.abs(values).max() * (np.arange(36) == 7)
    masked = MaskedSamples(lambda rows: trees(rows)[:, 0], x, background)
    found = sampling.estimate(masked, scores)
    assert found.values == pytest.approx(values)
    assert np.flatnonzero(found.wrong).tolist() == [7]
    assert not found.errors.any()
    differing = (background[:9] != x) & ~np.isnan(background[:9])
    assert masked.spent == np.sum(2 ** differing.sum(axis=1))


@pytest.mark.parametrize(("width", "size"), [(16, 100), (36, 1), (36, 100), (36, 500)])
def test_right_scores_pass_and_two_swapped_are_flagged(width, size, run_seed):
    trees, rows = boosted(width, run_seed)
    background, flagged = rows[-size:], 0
    for index, values in enumerate(TreeTruth(trees, background).values(rows[:8])):
        arguments = (lambda rows: trees(rows)[:, 0]), rows[index], background
        masked = MaskedSamples(*arguments)
        found = sampling.estimate(masked, values, atol=1e-12, rows_in_run=8, seed=index)
        assert not found.wrong.any()
        assert (np.abs(found.values - values) <= found.errors + 1e-12).all()
        assert masked.spent < 100_000
        pair = [values.argmax(), values.argmin()]
        values[pair] = values[pair[::-1]]
        flagged += estimate(*arguments, values, rows_in_run=8, seed=index).wrong.any()
    assert flagged == 8


def test_a_marginal_that_no_draw_showed_is_no_accusation():
    # Only an order with the first four features before the next four sees the bump: 1 in 70.
    def model(rows):
        return rows[:, 8:].sum(axis=1) + 40 * (rows[:, :4].all(axis=1) & ~rows[:, 4:8].any(axis=1))

    x, background = np.ones(400), np.zeros((1, 400))
    scores = np.r_[np.full(4, 10 / 70), np.full(4, -10 / 70), np.ones(392)]
    for seed in range(8):
        assert not estimate(model, x, background, scores, seed=seed, budget=30_000).wrong.any()


def test_an_error_as_large_as_the_resolution_is_noticed():
    trees, rows = boosted(36, 0)
    arguments = (lambda rows: trees(rows)[:, 0]), rows[0], rows[-100:]
    values = TreeTruth(trees, rows[-100:]).values(rows[:1])[0]
    resolution = estimate(*arguments, values).resolution
    assert resolution < 0.2 * np.abs(values).max()
    for feature in range(5):
        scores = values + resolution * (np.arange(36) == feature)
        assert np.flatnonzero(estimate(*arguments, scores, seed=feature).wrong).tolist() == [
            feature
        ]


def test_the_budget_holds_and_doubt_left_over_widens_the_resolution():
    rows = np.random.default_rng(0).normal(size=(101, 40))
    scores = rows[0] - rows[1:].mean(axis=0)
    scores[3] += 0.1
    masked = MaskedSamples(lambda rows: rows.sum(axis=1), rows[0], rows[1:])
    found = sampling.estimate(masked, scores, budget=10_000)
    assert masked.spent <= 10_000
    assert not found.wrong.any()
    assert found.resolution > 0.1


def test_an_infinite_output_is_not_judged():
    with pytest.raises(Unsupported, match="not finite"):
        estimate(
            lambda rows: np.where(rows[:, 0], np.inf, 0), np.ones(2), np.zeros((1, 2)), np.ones(2)
        )
