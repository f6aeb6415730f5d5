"""The tree truth against the definition of a Shapley value, and against the libraries' own."""

import pickle
from fractions import Fraction
from itertools import combinations, product
from math import comb

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.tree import DecisionTreeRegressor

from benchmarks.drawn_trees import (
    LIBRARIES,
    drawn_model,
    has_right_contributions,
    library_contributions,
)
from faithprop.models.trees import tree_model
from faithprop.models.trees.thresholds import goes_right
from faithprop.truth.shapley import screen
from faithprop.truth.shapley.trees import TreeTruth


def by_definition(worth, players):
    """`worth` gives the value of each coalition in a mask `(coalitions, players)`."""
    members = np.array(list(product([False, True], repeat=players)))
    worths, values = worth(members), []
    for player in members.T:
        weights = [1 / (players * comb(players - 1, size)) for size in members[~player].sum(axis=1)]
        values.append((worths[player] - worths[~player]) @ weights)
    return np.array(values), worths[0]


def over_background(model, x, background, seats):
    def worth(members):
        mixed = np.where(members[:, None, seats], x, background).reshape(-1, len(x))
        return model(mixed).reshape(len(members), -1).mean(axis=1)

    return by_definition(worth, max(seats) + 1)


def over_paths(trees, x, seats):
    feature, start, thresholds, missing_right = trees.splits

    def below(node, members):
        if trees.children[node, 0] < 0:
            return np.full(len(members), trees.value[node, 0])
        sides = np.array([below(child, members) for child in trees.children[node]])
        weights = trees.weight[trees.children[node]]
        mean = weights @ sides / trees.weight[node] if trees.weight[node] else sides.mean(axis=0)
        right = goes_right(
            thresholds[start[node] : start[node + 1]], missing_right[node], x[feature[node]]
        )
        return np.where(members[:, seats[feature[node]]], sides[int(right)], mean)

    def worth(members):
        return trees.offset[0] + sum(below(root, members) for root in trees.roots)

    return by_definition(worth, max(seats) + 1)


def at_thresholds(trees, rows, random):
    """The rows, with their first column moved onto a threshold of the trees or just below one."""
    feature, start, thresholds, _ = trees.splits
    own = thresholds[start[:-1][(feature == 0) & (trees.children[:, 0] >= 0)]]
    edges = np.r_[own, np.nextafter(own, -np.inf), rows[:, 0]]
    return np.c_[random.choice(edges[np.abs(edges) < 1e9], len(rows)), rows[:, 1:]]


@pytest.mark.parametrize("library", LIBRARIES)
def test_both_games_equal_enumeration(library, run_seed):
    for seed in range(9 * run_seed, 9 * run_seed + 9):
        fitted, random = drawn_model(library, seed), np.random.default_rng(seed)
        whole = tree_model(fitted.model).read(fitted.levels)
        output = random.integers(whole.outputs)
        trees = whole.of_output(output)
        rows = np.r_[at_thresholds(trees, fitted.rows[:20], random), fitted.rows[20:]]
        background = rows[10 : random.choice([11, 30, 100])]
        seats = np.array([0, 1, 2, 1, 0, 3] if seed % 4 == 3 else range(6))
        close = {"abs": 20 * trees.epsilon * (np.abs(trees(rows)).max() + abs(trees.offset[0]))}

        def model(rows, fitted=fitted, output=output):
            return fitted.own_sums(rows)[:, output]

        paths, mixing = TreeTruth(trees, None, seats), TreeTruth(trees, background, seats)
        for index in (0, 200):
            x, player = rows[index], random.integers(max(seats) + 1)
            for truth, (values, base) in [
                (paths, over_paths(trees, x, seats)),
                (mixing, over_background(model, x, background, seats)),
            ]:
                assert truth.base == pytest.approx(base, **close)
                assert truth.values(x[None])[0] == pytest.approx(values, **close)
                assert truth.values(rows)[index] == pytest.approx(values, **close)
                assert float(truth.exact(x, player)) == pytest.approx(values[player], **close)


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_training_weights_are_those_of_the_librarys_own_shap(library, run_seed):
    models = [drawn_model(library, seed) for seed in range(18 * run_seed, 18 * run_seed + 18)]
    usable = list(filter(has_right_contributions, models))
    assert len(usable) > 3
    for fitted in usable:
        trees = tree_model(fitted.model).read(fitted.levels)
        theirs = library_contributions(fitted, fitted.data[:20])
        for output in range(trees.outputs):
            truth = TreeTruth(trees.of_output(output))
            ours = np.c_[truth.values(fitted.rows[:20]), np.full(20, truth.base)]
            size = np.abs(ours).max() + np.abs(trees.offset).max()
            assert ours == pytest.approx(theirs[:, output], abs=1e-5 * size)


def test_an_exact_value_by_hand():
    # x0 AND x1, on the four corners and one more (0, 0): the two features are alike, and share 4/5.
    corners = np.array([[0, 0], [0, 0], [0, 1], [1, 0], [1, 1]], dtype=float)
    trees = tree_model(DecisionTreeRegressor().fit(corners, corners.prod(axis=1))).read({})
    assert TreeTruth(trees, corners).exact(corners[-1], 0) == Fraction(2, 5)
    paths = TreeTruth(trees)
    assert paths.exact(corners[-1], 0) + paths.exact(corners[-1], 1) == Fraction(4, 5)


@pytest.fixture(scope="module")
def forest():
    """Leaves of every depth: some in the screen's tables, and some too deep for any table."""
    random = np.random.default_rng(0)
    rows = (random.random((1100, 12)) < 0.15) * random.random((1100, 12)).round(1)
    model = ExtraTreesRegressor(2, random_state=0).fit(rows[:300], random.exponential(size=300))
    return tree_model(model).read({}), rows


def test_deep_leaves_equal_enumeration(forest):
    trees, rows = forest
    seats = np.arange(12)
    assert trees.descent()[1].max() > 20
    assert TreeTruth(trees).values(rows)[3] == pytest.approx(over_paths(trees, rows[3], seats)[0])
    enumerated, _ = over_background(trees, rows[3], rows[:70], seats)
    assert TreeTruth(trees, rows[:70]).values(rows)[3] == pytest.approx(enumerated)


@pytest.mark.parametrize("size", [None, 40, 1100])
def test_the_screen_clears_rounding_and_catches_a_move_between_any_two_features(forest, size):
    trees, rows = forest
    truth = TreeTruth(trees, size and rows[:size])
    values = truth.values(rows)
    limit = 1e-3 * np.abs(values).max(axis=1)
    assert (truth.misses(rows, values.astype(np.float32)) < limit / 100).all()
    scores = values.copy()
    pairs = list(combinations(range(12), 2))
    for row, pair in enumerate(pairs):
        scores[row, pair] += np.array([1.01, -1.01]) * limit[row]
    scores[-1, 0] = np.inf
    cleared = truth.misses(rows, scores) <= limit
    assert np.flatnonzero(~cleared).tolist() == [*range(len(pairs)), len(rows) - 1]


@pytest.mark.parametrize("players", [1, 2, 30, 64, 65, 400])
def test_no_two_errors_hide_each_other(players):
    weights, gain = screen.weights(players, seed=players)
    # However wrong a second score is, it cancels only the part of a weight parallel to its own.
    across = np.abs((weights[:, :, None] * weights[:, None].conj()).imag) / np.abs(weights[:, None])
    np.fill_diagonal(least := across.max(axis=0), 1)
    assert least.min() >= gain > 0.049


def test_a_truth_can_be_sent_to_a_worker(forest):
    trees, rows = forest
    truth = TreeTruth(trees, rows[:9])
    misses = truth.misses(rows, rows)
    assert np.array_equal(pickle.loads(pickle.dumps(truth)).misses(rows, rows), misses)
