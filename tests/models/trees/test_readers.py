"""The trees as read are the library's model, and where they are not, that is noticed."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.drawn_trees import LIBRARIES, TASKS, TOWNS, Fitted, drawn_data, drawn_model
from faithprop.errors import ModelError, Unsupported
from faithprop.models.trees import agreement, thresholds, tree_model
from faithprop.words import loosely

FLOATS = np.array([True, True, False, True, False, True])
QUIET = {"verbose": False, "allow_writing_files": False, "thread_count": 1}


def sample(gaps=False, towns=False):
    return drawn_data(np.random.default_rng(0), gaps, towns, gaps_in_towns=False)


def drawn(library, wanted):
    return next(filter(wanted, (drawn_model(library, seed) for seed in range(99))))


def with_holes(fitted):
    """Its rows and one with every float missing, if the model takes that."""
    rows = np.r_[fitted.rows, np.where(FLOATS, np.nan, fitted.rows[:1])]
    try:
        fitted.own_sums(rows)
    except ValueError:
        return fitted.rows
    return rows


@pytest.mark.parametrize("library", LIBRARIES)
def test_drawn_models_are_read_as_they_predict(library, run_seed):
    for seed in range(18 * run_seed, 18 * run_seed + 18):
        fitted = drawn_model(library, seed)
        model = tree_model(fitted.model)
        trees, predictions = model.read(fitted.levels), model.predictions(fitted.data)
        rounding = agreement(trees, fitted.own_sums, fitted.rows, with_holes(fitted))
        sums = trees(fitted.rows)
        assert model.task == TASKS[seed % 3]
        assert rounding.max() <= 1e-5 * (np.abs(sums).max() + np.abs(trees.offset).max())
        assert predictions.shape[1:] == {"binary": (2,), "multiclass": (3,)}.get(model.task, ())
        if trees.adds_up_to != "margin":
            assert np.abs(sums.reshape(predictions.shape) - predictions).max() <= rounding.max()
        elif model.task == "regression":
            assert not np.array_equal(predictions, model.margins(fitted.data)[:, 0])


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_users_levels_may_be_in_another_order_and_unseen(library):
    fitted = drawn(library, lambda fitted: fitted.levels)
    towns = ["York", *TOWNS] if library != "xgboost" else TOWNS[::-1]  # XGBoost refuses a new one
    frame = fitted.frame.assign(town=pd.Categorical(np.resize(towns, len(fitted.frame)), towns))
    moved = Fitted(fitted.model, frame, as_array=False)
    trees = tree_model(fitted.model).read(moved.levels)
    assert np.allclose(trees(moved.rows), moved.own_sums(moved.rows), rtol=1e-5, atol=1e-6)


def test_thresholds_lie_where_float32_rounding_changes_the_answer():
    singles = np.float32([0, 1, -1, 0.1, 1.7e9, 1.7e9 + 128, -2.5e-20, 1e-45])
    for bounds in (singles.astype(float), singles * np.float64(1 + 1e-8)):
        threshold = thresholds.rounding_above(bounds)
        assert (threshold.astype(np.float32) > bounds).all()
        assert (np.nextafter(threshold, -np.inf).astype(np.float32) <= bounds).all()


def misreadings(trees):
    splits = trees.splits
    yield replace(trees, splits=splits._replace(thresholds=np.nextafter(splits.thresholds, np.inf)))
    yield replace(
        trees, splits=splits._replace(thresholds=np.nextafter(splits.thresholds, -np.inf))
    )
    yield replace(trees, splits=splits._replace(missing_right=np.zeros_like(splits.missing_right)))
    yield replace(trees, roots=trees.roots[:-1], first_output=trees.first_output[:-1])
    yield replace(trees, value=trees.value * 1.001)
    yield replace(trees, offset=trees.offset + 1e-3)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_a_misread_model_is_noticed(library):
    frame, signal = sample(gaps=True)
    module = pytest.importorskip(library)
    quiet = {"verbosity": 0} if library == "xgboost" else {"verbose": -1}
    kind = module.XGBRegressor if library == "xgboost" else module.LGBMRegressor
    fitted = Fitted(kind(n_estimators=8, n_jobs=1, **quiet).fit(frame, signal), frame, False)
    for trees in misreadings(tree_model(fitted.model).read({})):
        with pytest.raises(Unsupported, match="differ from the model"):
            agreement(trees, fitted.own_sums, fitted.rows)


def test_a_subclass_that_changes_the_predictions_is_noticed():
    class Capped(DecisionTreeRegressor):
        def predict(self, rows):
            return np.minimum(super().predict(rows), 3)

    frame, signal = sample()
    fitted = Fitted(Capped().fit(frame, signal), frame, False)
    with pytest.raises(Unsupported, match="on the rows"):
        agreement(tree_model(fitted.model).read({}), fitted.own_sums, fitted.rows)


@pytest.mark.parametrize(
    ("library", "name"),
    [("xgboost", "m.json"), ("xgboost", "m.ubj"), ("lightgbm", "m.txt"), ("catboost", "m.cbm")],
)
def test_a_librarys_own_file_gives_the_same_model(library, name, tmp_path):
    for seed in range(6):
        fitted = drawn_model(library, seed)
        if "missing" in fitted.options:  # no file keeps it
            continue
        getattr(fitted.model, "booster_", fitted.model).save_model(str(tmp_path / name))
        before = tree_model(fitted.model)
        after = tree_model(type(before).load(tmp_path / name))
        assert (after.task, after.feature_names) == (before.task, before.feature_names)
        assert np.allclose(after.predictions(fitted.data), before.predictions(fitted.data))
        assert np.allclose(
            after.read(fitted.levels)(fitted.rows), before.sums(fitted.data), 1e-5, 1e-6
        )


def test_names_classes_and_levels():
    lightgbm = pytest.importorskip("lightgbm")
    frame, signal = sample(towns=True)
    labels = np.where(signal > 1, "yes", "no")
    model = tree_model(lightgbm.LGBMClassifier(n_estimators=1, verbose=-1).fit(frame, labels))
    assert model.classes == ("no", "yes")
    assert [*map(loosely, model.feature_names)] == [*map(loosely, frame.columns)]
    assert model.categories == {2: tuple(frame["town"].cat.categories)}


def test_xgboost_trees_with_a_vector_in_each_leaf():
    xgboost = pytest.importorskip("xgboost")
    frame, signal = sample()
    model = xgboost.XGBClassifier(n_estimators=3, multi_strategy="multi_output_tree", n_jobs=1)
    fitted = Fitted(model.fit(frame, np.digitize(signal, [0, 2])), frame, False)
    assert agreement(tree_model(model).read({}), fitted.own_sums, fitted.rows).max() < 1e-5


def test_what_cannot_be_read_says_why():
    lightgbm, catboost = pytest.importorskip("lightgbm"), pytest.importorskip("catboost")
    frame, signal = sample()
    linear = lightgbm.LGBMRegressor(n_estimators=2, linear_tree=True, verbose=-1)
    started = GradientBoostingRegressor(n_estimators=2, init=LinearRegression())
    lopsided = catboost.CatBoostRegressor(5, cat_features=[2], grow_policy="Depthwise", **QUIET)
    for model, reason in [
        (linear, "linear"),
        (started, "LinearRegression"),
        (lopsided, "symmetric"),
    ]:
        with pytest.raises(Unsupported, match=reason):
            tree_model(model.fit(frame, signal)).read({})
    with pytest.raises(Unsupported, match="2 outputs"):
        tree_model(DecisionTreeClassifier().fit(frame, np.c_[signal, signal] > 0))
    with pytest.raises(ModelError, match="not fitted"):
        tree_model(RandomForestClassifier())
    assert tree_model(LinearRegression()) is None


@pytest.mark.thorough
def test_no_library_is_imported_to_recognise_a_model():
    code = (
        "import sys; from faithprop.models.trees import tree_model; tree_model(object());"
        "assert not {'xgboost', 'lightgbm', 'catboost'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
