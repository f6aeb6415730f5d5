"""Each method by brute force, straight from its definition. Nothing here comes from faithprop."""

from itertools import combinations, pairwise, permutations, product
from math import factorial

import numpy as np


def worth(f, x, background, members):
    rows = np.array(background, dtype=float)
    rows[:, list(members)] = x[list(members)]
    return f(rows).mean()


def over_orders(f, x, background, orders):
    values = np.zeros(len(x))
    for order in (orders := list(orders)):
        for place, feature in enumerate(order):
            before, after = (worth(f, x, background, order[: place + step]) for step in (0, 1))
            values[feature] += (after - before) / len(orders)
    return values


def shapley(f, x, background):
    return over_orders(f, x, background, permutations(range(len(x))))


def orders_within(hierarchy):
    if isinstance(hierarchy, int):
        yield (hierarchy,)
        return
    for branches in permutations(hierarchy):
        for parts in product(*map(orders_within, branches)):
            yield sum(parts, ())


def owen(f, x, background, hierarchy):
    return over_orders(f, x, background, orders_within(hierarchy))


def subsets(features):
    return [each for size in range(len(features) + 1) for each in combinations(features, size)]


def banzhaf(f, x, background):
    def gain(feature, members):
        return worth(f, x, background, (*members, feature)) - worth(f, x, background, members)

    every = range(len(x))
    return np.array([np.mean([gain(i, s) for s in subsets({*every} - {i})]) for i in every])


def interactions(f, x, background):
    k, matrix = len(x), np.zeros((len(x), len(x)))
    for i, j in permutations(range(k), 2):
        for members in subsets({*range(k)} - {i, j}):
            both, first, second, neither = (
                worth(f, x, background, (*members, *added)) for added in ((i, j), (i,), (j,), ())
            )
            weight = factorial(len(members)) * factorial(k - len(members) - 2) / factorial(k - 1)
            matrix[i, j] += weight * (both - first - second + neither) / 2
    return matrix + np.diag(shapley(f, x, background) - matrix.sum(axis=1))


def occlusion(f, x, background):
    every = {*range(len(x))}
    return np.array([f(x[None])[0] - worth(f, x, background, every - {i}) for i in sorted(every)])


def slopes(f, points, step=1e-5):
    moves = step * np.eye(points.shape[1])
    return np.column_stack([(f(points + move) - f(points - move)) / (2 * step) for move in moves])


def input_x_gradient(f, x, background):
    return x * slopes(f, x[None])[0]


def integrated_gradients(f, x, background):
    along = (np.arange(2_000)[:, None] + 0.5) / 2_000
    return np.mean([(x - b) * slopes(f, b + along * (x - b)).mean(axis=0) for b in background], 0)


def smoothgrad(f, x, background, noise):
    nodes, weights = np.polynomial.hermite_e.hermegauss(12)
    grid = np.array(list(product(range(len(nodes)), repeat=len(x))))
    return (weights / weights.sum())[grid].prod(axis=1) @ slopes(f, x + noise * nodes[grid])


def saabas(trees, table):
    """Of the mean of scikit-learn's regression trees, for the one row of `table`."""

    def mean(tree, node):
        children = tree.children_left[node], tree.children_right[node]
        if children[0] < 0:
            return tree.value[node, 0, 0]
        weights = tree.weighted_n_node_samples[list(children)]
        return np.average([mean(tree, child) for child in children], weights=weights)

    values = np.zeros(np.shape(table)[1])
    for each in trees:
        for node, child in pairwise(each.decision_path(np.asarray(table)).indices):
            values[each.tree_.feature[node]] += mean(each.tree_, child) - mean(each.tree_, node)
    return values / len(trees)
