"""Each index against its definition, computed from scikit-learn's own arrays."""

from fractions import Fraction
from itertools import combinations, product
from math import comb

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from faithprop.models.trees import tree_model
from faithprop.truth.shapley import exact, screen, tables
from faithprop.truth.shapley.trees import TreeTruth

GAMES = [
    *product(["shapley", "banzhaf", "interactions"], [None, 1, 70]),
    ("saabas", None),
]
SEATS = {"apart": [0, 1, 2, 3, 4, 5], "grouped": [0, 1, 2, 1, 0, 4], "one": [0] * 6}


def mean_below(tree, node, x, present):
    left, right = tree.children_left[node], tree.children_right[node]
    if left < 0:
        return np.full(len(present), tree.value[node].item())
    sides = [mean_below(tree, child, x, present) for child in (left, right)]
    mean = np.average(sides, axis=0, weights=tree.weighted_n_node_samples[[left, right]])
    taken = sides[int(np.float32(x[tree.feature[node]]) > tree.threshold[node])]
    return np.where(present[:, tree.feature[node]], taken, mean)


def worths(forest, x, background, seats):
    """The worth of every coalition, with an axis of length 2 for each player."""
    players = max(seats) + 1
    present = np.array(list(product([False, True], repeat=players)))[:, seats]
    if background is None:
        found = np.mean([mean_below(each.tree_, 0, x, present) for each in forest], axis=0)
    else:
        mixed = np.where(present[:, None], x, background).reshape(-1, len(x))
        found = forest.predict(mixed).reshape(len(present), -1).mean(axis=1)
    return found.reshape((2,) * players)


def over_orders(differences):
    """The mean in which each size of coalition counts alike."""
    others = differences.ndim
    return sum(
        difference / ((others + 1) * comb(others, sum(members)))
        for members, difference in np.ndenumerate(differences)
    )


def difference(worth, *players):
    for player in players:
        worth = np.diff(worth, axis=player)
    return worth.squeeze(players)


def by_definition(index, forest, x, background, seats):
    players = range(max(seats) + 1)
    if index == "saabas":
        values = np.zeros(len(players))
        for each in forest:
            tree, path = each.tree_, each.decision_path(x[None]).indices
            np.add.at(
                values, np.take(seats, tree.feature[path[:-1]]), np.diff(tree.value[path, 0, 0])
            )
        return values / len(forest)
    worth = worths(forest, x, background, seats)
    if index == "banzhaf":
        return np.array([difference(worth, i).mean() for i in players])
    shapley = np.array([over_orders(difference(worth, i)) for i in players])
    if index == "shapley":
        return shapley
    matrix = np.zeros((len(players), len(players)))
    for i, j in combinations(players, 2):
        matrix[i, j] = matrix[j, i] = over_orders(difference(worth, i, j)) / 2
    return matrix + np.diag(shapley - matrix.sum(axis=1))


def read(model):
    return tree_model(model).read({})


@pytest.fixture(scope="module")
def fitted():
    """Some leaves are in tables and some too deep, and most paths ask about a feature twice."""
    random = np.random.default_rng(0)
    rows = random.exponential(size=(1100, 6)).round(1)
    forest = ExtraTreesRegressor(2, random_state=0).fit(rows[:60], random.normal(size=60) ** 3)
    assert max(each.get_depth() for each in forest) > 10
    return forest, read(forest), rows


@pytest.mark.parametrize("summed", [False, True])
@pytest.mark.parametrize("seats", SEATS.values(), ids=SEATS)
@pytest.mark.parametrize(("index", "size"), GAMES)
def test_each_index_equals_its_definition(fitted, index, size, seats, summed):
    forest, trees, rows = fitted
    x, background = rows[500], size and rows[:size]
    expected = by_definition(index, forest, x, background, range(6) if summed else seats)
    if summed:
        adding = np.eye(max(seats) + 1)[seats]
        expected = adding.T @ expected @ adding if index == "interactions" else expected @ adding
    expected = pytest.approx(expected.ravel(), abs=1e-12)
    truth = TreeTruth(trees, background, seats, index=index, summed=summed)
    assert truth.base == pytest.approx(worths(forest, x, background, seats).flat[0])
    assert truth.values(x[None])[0] == expected
    assert truth.values(rows[400:700])[100] == expected
    assert truth.values(rows)[500] == expected
    assert [float(truth.exact(x, column)) for column in range(truth.columns)] == expected


@pytest.mark.parametrize("count", [100, 1100])
@pytest.mark.parametrize(("index", "size"), GAMES)
def test_the_screen_clears_rounding_and_no_small_move(fitted, index, size, count):
    _, trees, rows = fitted
    rows, random = rows[:count], np.random.default_rng(0)
    truth = TreeTruth(trees, size and -rows[:size] + 2, index=index, count=9)
    values = truth.values(rows)
    limit = 1e-3 * np.abs(values).max(axis=1) + 1e-9
    assert (truth.misses(rows, values.astype(np.float32)) < limit / 50).all()
    for row in range(count):
        values[row, random.choice(truth.columns, 2, replace=False)] += [limit[row], -limit[row]]
    values[0, -1] = np.inf
    misses = truth.misses(rows, values)
    assert np.isnan(misses[0])
    assert (misses[1:] >= 0.999 * limit[1:]).all()


@pytest.mark.parametrize("size", [None, 20])
def test_the_leaves_for_whose_tables_there_is_no_room_still_count(fitted, monkeypatch, size):
    _, trees, rows = fitted
    expected = TreeTruth(trees, size and rows[:size]).values(rows[:50])
    for module in (tables, screen):
        monkeypatch.setattr(module, "MOST_BYTES", 2**14)
    truth = TreeTruth(trees, size and rows[:size])
    values = truth.values(rows)
    assert values[:50] == pytest.approx(expected)
    assert truth.misses(rows, values).max() < 1e-10


@pytest.mark.parametrize(("index", "size"), GAMES)
def test_trees_with_no_fork_give_zeros(index, size):
    rows = np.zeros((1100, 2))
    model = RandomForestRegressor(2).fit(rows[:9], np.full(9, 3.0))
    truth = TreeTruth(read(model), size and rows[:size], index=index)
    assert (truth.base, truth.exact(rows[0], 1)) == (3, 0)
    for part in (rows[:0], rows[:1], rows):
        assert not truth.misses(part, values := truth.values(part)).any()
        assert not values.any()


@pytest.mark.parametrize("background", [None, np.zeros((1, 70)), np.eye(70)[::-1][:66]])
def test_a_path_may_ask_about_any_number_of_features(background):
    rows = np.r_[np.zeros((1, 70)), np.eye(70)]
    # The tree gives 1 to the row of zeros, and has to ask about every feature to know it.
    model = DecisionTreeRegressor(random_state=0).fit(rows, ~rows.any(axis=1))
    trees, ones = read(model), np.ones(70)
    assert model.get_depth() == 70
    for index in ("shapley", "banzhaf", "interactions"):
        truth = TreeTruth(trees, background, index=index)
        values = truth.values(np.r_[rows[:4], [ones]])
        for x, found in zip([rows[0], rows[3], ones], values[[0, 3, 4]], strict=True):
            for column in (2, 69):
                assert found[column] == pytest.approx(float(truth.exact(x, column)), abs=1e-12)
        if index != "banzhaf":
            assert truth.base + values.sum(axis=1) == pytest.approx([1, 0, 0, 0, 0], abs=1e-12)


def test_seventy_features_that_are_all_needed_share_equally():
    rows = np.r_[np.zeros((1, 70)), np.eye(70)]
    trees = read(DecisionTreeRegressor(random_state=0).fit(rows, ~rows.any(axis=1)))
    for index, share in [("shapley", Fraction(1, 70)), ("banzhaf", Fraction(1, 2**69))]:
        truth = TreeTruth(trees, np.ones((1, 70)), index=index)
        assert truth.exact(rows[0], 68) == share
        assert truth.values(rows[:1])[0] == pytest.approx([float(share)] * 70, rel=1e-12, abs=0)


def test_a_proof_that_would_take_too_long_is_given_up(fitted, monkeypatch):
    _, trees, rows = fitted
    assert TreeTruth(trees, index="interactions").exact(rows[0], 0) is not None
    monkeypatch.setattr(exact, "_MOST_FACTORS", 1_000)
    assert TreeTruth(trees).exact(rows[0], 0) is not None
    assert TreeTruth(trees, index="interactions").exact(rows[0], 0) is None
    monkeypatch.setattr(exact, "_MOST_FACTORS", 10)
    assert TreeTruth(trees).exact(rows[0], 0) is None


def test_what_makes_no_sense_is_refused(fitted):
    _, trees, rows = fitted
    with pytest.raises(ValueError, match="take no background"):
        TreeTruth(trees, rows, index="saabas")
    with pytest.raises(ValueError, match="not 'owen'"):
        TreeTruth(trees, index="owen")
    with pytest.raises(ValueError, match=r"expected \(1100, 36\) scores"):
        TreeTruth(trees, index="interactions").misses(rows, rows)
    with pytest.raises(ValueError, match="no column 6"):
        TreeTruth(trees).exact(rows[0], 6)
