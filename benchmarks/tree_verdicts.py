"""Audits of drawn tree models: right values must pass, and one spoilt row must be the one listed.

python -m benchmarks.tree_verdicts [MODELS_PER_LIBRARY]
"""

import sys
from collections import Counter
from itertools import product
from math import comb

import numpy as np

import faithprop as fp
from benchmarks.drawn_trees import (
    LIBRARIES,
    drawn_model,
    has_right_contributions,
    library_contributions,
)
from faithprop.models.trees import tree_model
from faithprop.truth.shapley.trees import TreeTruth

MOVED = 0.05
BACKGROUND_ROWS = 5
REPEATS = 5
"""Every other model's rows are repeated, to be enough for the weighted-sum screen."""


def over_paths(fitted):
    """The library's own values where it has right ones, and else faithprop's."""
    if has_right_contributions(fitted):
        return library_contributions(fitted, fitted.data)
    trees = tree_model(fitted.model).read(fitted.levels)
    truths = [TreeTruth(trees.of_output(output)) for output in range(trees.outputs)]
    ones = np.ones(len(fitted.rows))
    return np.stack([np.c_[truth.values(fitted.rows), truth.base * ones] for truth in truths], 1)


def over_background(fitted):
    """By the definition, from the library's predictions alone."""
    rows, width = fitted.rows, fitted.rows.shape[1]
    members = np.array(list(product([False, True], repeat=width)))
    mixed = np.where(members[:, None, None], rows[:, None], rows[:BACKGROUND_ROWS])
    worth = fitted.own_sums(mixed.reshape(-1, width)).reshape(*mixed.shape[:3], -1).mean(axis=2)
    values = []
    for player in members.T:
        weights = [1 / (width * comb(width - 1, size)) for size in members[~player].sum(axis=1)]
        values.append(np.tensordot(weights, worth[player] - worth[~player], 1))
    return np.stack([*values, worth[0]], axis=-1)


def accused(report):
    return sorted({int(row) for result in report.results if result.violated for row in result.rows})


def outcomes(library, seed):
    """For each game: `right`, `all zero` if too many rows are for a pass, or what went wrong."""
    fitted, random = drawn_model(library, seed), np.random.default_rng(seed)
    order = np.tile(np.arange(len(fitted.rows)), REPEATS if seed % 2 else 1)
    data, background = fitted.table(fitted.rows[order]), fitted.data[:BACKGROUND_ROWS]
    for game, values, stated in [
        ("tree-paths", over_paths(fitted), {}),
        ("background", over_background(fitted), {"background": background}),
    ]:
        scores = values[order]
        report = fp.audit(scores, fitted.model, data, suite="shapley", **stated)
        largest = np.abs(scores[:, -1, :-1]).max(axis=1)
        if accused(report):
            yield game, "false alarm"
        elif np.mean(largest <= 1e-6 * np.abs(scores).max()) > 0.2:
            yield game, "all zero"
        elif not report.ok:
            yield game, "not checked"
        else:
            row = int(random.choice(np.flatnonzero(largest > 1e-6 * np.abs(scores).max())))
            pair = random.choice(data.shape[1], 2, replace=False)
            scores[row, -1, pair] += np.array([MOVED, -MOVED]) * largest[row]
            report = fp.audit(scores, fitted.model, data, suite="shapley", **stated)
            yield game, "right" if accused(report) == [row] else "missed"


def main(models=84):
    counts = Counter()
    for library, seed in product(LIBRARIES, range(models)):
        for game, outcome in outcomes(library, seed):
            counts[library, game, outcome] += 1
            if outcome not in ("right", "all zero"):
                print(f"{outcome}: {library} {seed}, {game}, {drawn_model(library, seed).options}")
    for (library, game, outcome), count in sorted(counts.items()):
        print(f"{library:14}{game:12}{outcome:14}{count}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
