"""Each method's suite on generated cases: a right explainer must pass, and two slips be caught.

python -m benchmarks.methods [CASES] [SUITE]
"""

import sys
from dataclasses import replace
from functools import partial

import numpy as np

import faithprop as fp
from benchmarks import definitions
from benchmarks.planted import eight_steps
from faithprop.explainers import gradient, integrated_gradients, shapley
from faithprop.strategies import contribution_cases, fitted_cases

NOISE, HIERARCHY = 0.3, [[0, 2], [1, 3]]


def defined(definition, **options):
    return lambda q: definition(q.predict, q.x, q.background, **options)


def smoothed(q, deviation=NOISE, samples=400):
    points = np.random.default_rng(q.seed).normal(q.x, deviation, (samples, len(q.x)))
    return q.quantity.gradients(q.model, points, q.label).mean(axis=0)


def saabas(q, x=None):
    trees = getattr(q.estimator, "estimators_", [q.estimator])
    return definitions.saabas(trees, (q.x if x is None else x)[None])


def one_baseline(explainer):
    return lambda q: explainer(replace(q, background=q.background.mean(axis=0)[None]))


def whole_pairs(q):
    matrix = defined(definitions.interactions)(q)
    return 2 * matrix - np.diag(matrix.diagonal())


def _numeric_trees():
    drawn = fitted_cases(
        estimators=["DecisionTreeRegressor", "RandomForestRegressor"], max_features=4
    )
    return drawn.filter(lambda case: not case.domain.levels)


def _narrow(features):
    return {"cases": partial(contribution_cases, max_features=features)}


occlusion, banzhaf = defined(definitions.occlusion), defined(definitions.banzhaf)
METHODS = {
    "input-x-gradient": (
        {},
        lambda q: q.x * gradient(q),
        {"no input": gradient, "input's size": lambda q: np.abs(q.x) * gradient(q)},
    ),
    "integrated-gradients": (
        {},
        integrated_gradients,
        {"eight steps": eight_steps, "one baseline": one_baseline(integrated_gradients)},
    ),
    "smoothgrad": (
        {"suite": fp.suites.smoothgrad(noise=NOISE)},
        smoothed,
        {"no noise": gradient, "variance for deviation": partial(smoothed, deviation=NOISE**0.5)},
    ),
    "occlusion": (
        {},
        occlusion,
        {"one baseline": one_baseline(occlusion), "sign": lambda q: -occlusion(q)},
    ),
    "banzhaf": (
        _narrow(5),
        banzhaf,
        {"Shapley's weights": shapley, "halved": lambda q: banzhaf(q) / 2},
    ),
    "owen": (
        {"suite": fp.suites.owen(HIERARCHY)},
        defined(definitions.owen, hierarchy=HIERARCHY),
        {
            "no groups": shapley,
            "other groups": defined(definitions.owen, hierarchy=[[0, 1], [2, 3]]),
        },
    ),
    "saabas": (
        {"cases": _numeric_trees},
        saabas,
        {
            "zero for missing": lambda q: saabas(q, np.nan_to_num(q.x)),
            "rolled": lambda q: np.roll(saabas(q), 1),
        },
    ),
    "interactions": (
        _narrow(4),
        defined(definitions.interactions),
        {"pairs not halved": whole_pairs, "no pairs": lambda q: np.diag(shapley(q))},
    ),
}
"""For each suite: its options, a right explainer that shares no code with it, and two slips."""


def checked(name, explainer, **options):
    return fp.check(explainer, **{"suite": name, "properties": name} | METHODS[name][0] | options)[
        name
    ]


def main(cases=2_000, only=""):
    for name, (_, right, slips) in METHODS.items():
        if only in name:
            print(f"{name}: {dict(checked(name, right, examples=int(cases)).counts)}", flush=True)
            for slip, explainer in slips.items():
                example = checked(name, explainer).counterexample
                found = f"{len(example.x)} features, cause {example.cause}" if example else "MISSED"
                print(f"  {slip}: {found}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
