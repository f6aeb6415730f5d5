"""Each cause is named for its own mistake, and none for a mistake that is not on the list."""

import numpy as np
import pandas as pd
import pytest
import shap

import faithprop as fp

lightgbm = pytest.importorskip("lightgbm")

RANDOM = np.random.default_rng(0)
NAMES = ["pay", "age", "debt", "term", "kids", "cars", "rent", "loans"]
FULL = pd.DataFrame(RANDOM.normal(1, 1, (600, 8)).round(2), columns=NAMES)
TARGET = FULL @ np.linspace(1, 0.2, 8) + FULL["pay"] * FULL["age"] + FULL["debt"] * FULL["term"]
DATA = FULL.mask(RANDOM.random(FULL.shape) < 0.05)
ROWS, BACKGROUND = DATA[:100], DATA[200:]


def fitted(seed):
    options = {"subsample": 0.6, "subsample_freq": 1, "min_child_samples": 5, "num_leaves": 12}
    model = lightgbm.LGBMRegressor(
        n_estimators=20, random_state=seed, verbose=-1, n_jobs=1, **options
    )
    return model.fit(DATA, TARGET + seed * RANDOM.normal(size=600))


MODEL = fitted(0)


def contributions(rows=ROWS, model=MODEL, **options):
    return model.predict(np.asarray(rows), pred_contrib=True, **options)


def against(background):
    masker = shap.maskers.Independent(background, max_samples=len(background))
    return shap.TreeExplainer(MODEL, masker).shap_values(ROWS, check_additivity=False)


def edited(edit):
    values = contributions()
    return np.c_[edit(values[:, :-1].copy()), values[:, -1]]


def causes(scores, model=MODEL, rows=ROWS, **options):
    report = fp.audit(scores, model, rows, suite="shapley", **options)
    found = {result.counterexample.cause for result in report.results if result.violated}
    assert found, report
    return found


def noise(size):
    drawn = np.random.default_rng(1).normal(0, size, (100, 8))
    return drawn - drawn.mean(axis=1, keepdims=True)


def with_two_rows_swapped():
    return contributions()[np.r_[7, 1:7, 0, 8:100]]


OVER_PATHS = {
    "shifted": (lambda: np.roll(contributions(), 1, axis=0), "rows-misaligned"),
    "two rows swapped": (with_two_rows_swapped, "rows-misaligned"),
    "retrained": (lambda: contributions(model=fitted(1)), "other-model"),
    "stopped early": (lambda: contributions(num_iteration=12), "other-model"),
    "zeros": (lambda: contributions(ROWS.fillna(0)), "missing-values-filled"),
    "medians": (lambda: contributions(ROWS.fillna(ROWS.median())), "missing-values-filled"),
    "reversed": (lambda: edited(lambda values: values[:, ::-1]), "permuted-features"),
    "fed sorted": (lambda: contributions(ROWS[sorted(NAMES)]), "permuted-features"),
    "noisy": (lambda: edited(lambda values: values + noise(0.03)), "sampling-noise"),
    "two decimals": (lambda: contributions().round(2), "rounded"),
    "clipped": (lambda: edited(lambda values: values.clip(-0.5, 0.5)), None),
    "one biased": (lambda: edited(lambda values: values + 0.1 * np.eye(8)[2]), None),
    "all biased": (lambda: edited(lambda values: values + 0.1), None),
    "one doubled": (lambda: edited(lambda values: values * (1 + np.eye(8)[0])), None),
    "moved": (lambda: edited(lambda values: values + 0.1 * (np.eye(8)[0] - np.eye(8)[1])), None),
    "blurred": (lambda: edited(lambda v: 0.8 * v + 0.2 * v.mean(axis=1, keepdims=True)), None),
    "other inputs": (lambda: contributions(ROWS * 1.1), None),
}
OVER_A_BACKGROUND = {
    "first rows": (lambda: against(BACKGROUND[:30]), "short-background"),
    "mean": (lambda: against(BACKGROUND.mean().to_frame().T), "background-mean"),
    "sample": (lambda: against(BACKGROUND.sample(40, random_state=0)), "other-background"),
    "the data": (lambda: against(ROWS), "other-background"),
    "none": (contributions, "other-background"),
    "shifted": (lambda: np.roll(against(BACKGROUND), 1, axis=0), "rows-misaligned"),
    "one biased": (lambda: against(BACKGROUND) + 0.05 * np.eye(8)[2], None),
    "all biased": (lambda: against(BACKGROUND) + 0.02, None),
}


# Each of these has a close relative that always runs.
RELATIVES = {
    "shifted", "medians", "reversed", "all biased", "one doubled", "blurred", "other inputs",
    "the data",
}  # fmt: skip


def names(mistakes):
    thorough = pytest.mark.thorough
    return [pytest.param(name, marks=thorough) if name in RELATIVES else name for name in mistakes]


@pytest.mark.parametrize("name", names(OVER_PATHS))
def test_over_the_trees_paths(name):
    scores, cause = OVER_PATHS[name]
    assert causes(scores(), game="tree-paths") == {cause}


@pytest.mark.parametrize("name", names(OVER_A_BACKGROUND))
def test_over_a_background(name):
    scores, cause = OVER_A_BACKGROUND[name]
    assert causes(scores(), background=BACKGROUND) == {cause}


def test_another_way_of_dividing_is_not_noise():
    xgboost = pytest.importorskip("xgboost")
    booster = (
        xgboost.XGBRegressor(n_estimators=20, max_depth=4, n_jobs=1).fit(DATA, TARGET).get_booster()
    )
    saabas = booster.predict(xgboost.DMatrix(ROWS), pred_contribs=True, approx_contribs=True)
    assert causes(saabas, booster, game="tree-paths") == {"other-method"}


WIDE = RANDOM.normal(size=(72, 24))
WEIGHTS = np.linspace(1, 0.3, 24)


@pytest.mark.parametrize(
    ("background", "edit", "cause"),
    [
        (WIDE[12:], lambda scores: scores[:, ::-1], "permuted-features"),
        (WIDE[12:], lambda scores: scores[::-1], "rows-misaligned"),
        (WIDE[12:20], lambda scores: scores, "short-background"),
        (WIDE[:12], lambda scores: scores, "other-background"),
        (WIDE[12:], lambda scores: scores + 0.3, None),
    ],
)
def test_on_a_black_box_too_wide_to_enumerate(background, edit, cause):
    model = fp.Model.from_predict(lambda rows: rows @ WEIGHTS)
    scores = edit((WIDE[:12] - background.mean(axis=0)) * WEIGHTS)
    assert causes(scores, model, WIDE[:12], background=WIDE[12:]) == {cause}
