"""Tree models of every library, with objective, options and data drawn from a seed.

The tests use them too, and are skipped where a library is not installed.
"""

import warnings
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, tree

from faithprop.models.trees import tree_model

ROWS = 240
TOWNS = ["Ayr", "Bath", "Cork", "Derby", "Ely", "Fife"]


@dataclass
class Fitted:
    model: object
    frame: pd.DataFrame
    as_array: bool
    options: dict = field(default_factory=dict)

    @property
    def levels(self):
        return {
            position: list(column.cat.categories)
            for position, (_, column) in enumerate(self.frame.items())
            if column.dtype == "category"
        }

    @property
    def rows(self):
        columns = [
            column.cat.codes.where(column.notna()) if column.dtype == "category" else column
            for _, column in self.frame.items()
        ]
        return np.array(columns, dtype=float).T

    @property
    def data(self):
        return self.rows if self.as_array else self.frame

    def own_sums(self, rows):
        return tree_model(self.model).sums(self.table(rows))

    def table(self, rows):
        if self.as_array:
            return rows
        columns = {
            name: pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), dtype=dtype)
            if dtype == "category"
            else values.astype(dtype)
            for (name, dtype), values in zip(self.frame.dtypes.items(), rows.T, strict=True)
        }
        return pd.DataFrame(columns)


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def drawn_data(random, gaps, towns, gaps_in_towns=True):
    """Columns on which libraries slip: ties, zeros, timestamps, float32 and categories."""
    frame = pd.DataFrame(
        {
            "plain": random.normal(size=ROWS),
            "in tenths": random.normal(size=ROWS).round(1),
            "town": random.integers(len(TOWNS), size=ROWS),
            "sparse": random.integers(-1, 3, ROWS) * (random.random(ROWS) < 0.6) * 1.0,
            "seconds": 1_700_000_000 + random.integers(900, size=ROWS),
            "single": random.normal(size=ROWS).astype(np.float32),
        }
    )
    signal = (
        frame["plain"] * frame["sparse"]
        + frame["in tenths"]
        + np.array([0, 2, -2, 1, -1, 2])[frame["town"]]
        + (frame["seconds"] % 1000 > 400)
        + frame["single"].abs()
    ).to_numpy()
    if gaps:
        for name in ("plain", "sparse"):
            holes = random.random(ROWS) < 0.15
            frame[name] = frame[name].mask(holes)
            signal = signal + 2 * holes
    if towns:
        names = pd.Categorical(np.array(TOWNS)[frame["town"]], random.permutation(TOWNS))
        frame["town"] = pd.Series(names).mask(random.random(ROWS) < 0.1 * gaps * gaps_in_towns)
    return frame, signal + random.normal(size=ROWS) / 2


def target(random, signal, task):
    if task == "regression":
        return (signal - signal.min() + 0.1) * pick(random, 1, 1, 1e-3, 1e4)
    shares = [pick(random, 0.5, 0.85)] if task == "binary" else [0.3, 0.7]
    return np.digitize(signal, np.quantile(signal, shares))


def weights(random):
    return pick(random, None, random.uniform(0.2, 3, ROWS))


def xgboost_model(random, task):
    xgboost = pytest.importorskip("xgboost")
    towns = random.random() < 0.5
    frame, signal = drawn_data(random, random.random() < 0.7, towns)
    y = target(random, signal, task)
    objectives = {
        "binary": ["binary:logistic", "binary:logistic", "binary:logitraw", "binary:hinge"],
        "multiclass": ["multi:softprob", "multi:softmax"],
        "regression": [
            "reg:squarederror",
            "reg:absoluteerror",
            "reg:gamma",
            "reg:tweedie",
            "count:poisson",
            "reg:squaredlogerror",
            "reg:logistic",
            "reg:quantileerror",
            "survival:cox",
        ],
    }
    options = {"objective": pick(random, *objectives[task]), "max_depth": pick(random, 1, 3, 5)}
    options |= pick(
        random,
        {},
        {"booster": "dart", "rate_drop": 0.3},
        {"num_parallel_tree": 2, "subsample": 0.7},
        {"early_stopping_rounds": 1, "learning_rate": 0.9},
        {"missing": pick(random, 0.0, -1.0, 0.1)},
        {"base_score": 0.3},
        {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": 20},
        {"tree_method": "approx" if towns else "exact", "gamma": 1},
        {"max_cat_to_onehot": 10},
    )
    if options["objective"] == "reg:logistic":
        y = y / y.max()
    if options["objective"] == "reg:quantileerror":
        options["quantile_alpha"] = 0.7
    fitted = Fitted(None, frame, not towns and random.random() < 0.4, options)
    kind = xgboost.XGBRegressor if task == "regression" else xgboost.XGBClassifier
    model = kind(n_estimators=6, n_jobs=1, enable_categorical=towns, **options)
    unrelated = [(fitted.data[:60], y[60:120])]
    model.fit(fitted.data, y, sample_weight=weights(random), eval_set=unrelated, verbose=False)
    fitted.model = pick(random, model, model, model.get_booster())
    return fitted


def lightgbm_model(random, task):
    lightgbm = pytest.importorskip("lightgbm")
    towns = random.random() < 0.5
    frame, signal = drawn_data(random, random.random() < 0.7, towns)
    y = target(random, signal, task)
    objectives = {
        "binary": ["binary", "binary", "cross_entropy"],
        "multiclass": ["multiclass", "multiclassova"],
        "regression": [
            "l2",
            "l2",
            "l1",
            "huber",
            "fair",
            "poisson",
            "quantile",
            "mape",
            "gamma",
            "tweedie",
        ],
    }
    options = {"objective": pick(random, *objectives[task]), "num_leaves": pick(random, 2, 8, 40)}
    options |= pick(
        random,
        {},
        {"boosting_type": "dart", "drop_rate": 0.5, "skip_drop": 0},
        {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1},
        {"early_stopping_round": 1, "learning_rate": 0.9},
        {"zero_as_missing": True},
        {"use_missing": False},
        {"reg_sqrt": True, "sigmoid": 0.7},
        {"extra_trees": True, "boost_from_average": False},
        {"min_split_gain": 1e30},
    )
    fitted = Fitted(None, frame, not towns and random.random() < 0.5, options)
    kind = lightgbm.LGBMRegressor if task == "regression" else lightgbm.LGBMClassifier
    small = {"min_child_samples": 3, "min_data_per_group": 5, "cat_smooth": 1}
    model = kind(n_estimators=6, n_jobs=1, verbose=-1, **small, **options)
    model.fit(
        fitted.data,
        y,
        sample_weight=weights(random),
        eval_X=fitted.data[:60],
        eval_y=y[60:120],
        categorical_feature="auto" if towns else pick(random, "auto", [2]),
    )
    fitted.model = pick(random, model, model, model.booster_)
    return fitted


def catboost_model(random, task):
    catboost = pytest.importorskip("catboost")
    towns = random.random() < 0.5
    frame, signal = drawn_data(random, random.random() < 0.7, towns, gaps_in_towns=False)
    y = target(random, signal, task)
    losses = {
        "binary": ["Logloss", "CrossEntropy", "MultiClass"],
        "multiclass": ["MultiClass", "MultiClassOneVsAll"],
        "regression": [
            "RMSE",
            "MAE",
            "Quantile:alpha=0.7",
            "Poisson",
            "Tweedie:variance_power=1.5",
        ],
    }
    options = {"loss_function": pick(random, *losses[task]), "depth": pick(random, 1, 3, 6)}
    if options["loss_function"].startswith(("Poisson", "Tweedie")):
        y = y / y.mean()
    options |= pick(random, {}, {"nan_mode": "Max"}, {"boosting_type": "Ordered"})
    if towns:
        options |= pick(random, {"one_hot_max_size": 10}, {"max_ctr_complexity": 1})
    elif "boosting_type" not in options:
        options["grow_policy"] = pick(random, "SymmetricTree", "Depthwise", "Lossguide")
    fitted = Fitted(None, frame, not towns and random.random() < 0.4, options)
    kind = catboost.CatBoostRegressor if task == "regression" else catboost.CatBoostClassifier
    quiet = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
    model = kind(iterations=6, cat_features=[2] if towns else None, **quiet, **options)
    fitted.model = model.fit(fitted.data, y, sample_weight=weights(random))
    if random.random() < 0.3:
        options["scale"] = 0.7
        model.set_scale_and_bias(0.7, np.add(model.get_scale_and_bias()[1], 0.2).tolist())
    return fitted


def scikit_model(random, task):
    family = pick(
        random, "DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees", "GradientBoosting",
        "HistGradientBoosting", "HistGradientBoosting",
    )  # fmt: skip
    towns = family == "HistGradientBoosting" and random.random() < 0.6
    frame, signal = drawn_data(
        random, family != "GradientBoosting" and random.random() < 0.7, towns
    )
    options = {"max_depth": pick(random, 2, 5, None)}
    if family in ("RandomForest", "ExtraTrees"):
        options |= {"n_estimators": 3, "bootstrap": pick(random, True, False)}
    elif family == "GradientBoosting":
        options |= {"n_estimators": 3} | pick(random, {}, {"subsample": 0.6}, {"init": "zero"})
        losses = {"binary": ["log_loss", "exponential"], "regression": ["huber", "quantile"]}
        options["loss"] = pick(random, *losses.get(task, ["log_loss"]))
    elif family == "HistGradientBoosting":
        options |= {"max_iter": 4, "min_samples_leaf": 4}
        options |= {} if towns else pick(random, {}, {"categorical_features": [2]})
        if task == "regression":
            options["loss"] = pick(random, "squared_error", "absolute_error", "poisson", "gamma")
    name = family + ("Regressor" if task == "regression" else "Classifier")
    model = getattr(tree if family.endswith("Tree") else ensemble, name)(random_state=0, **options)
    fitted = Fitted(model, frame, not towns and random.random() < 0.4, options)
    model.fit(fitted.data, target(random, signal, task), sample_weight=weights(random))
    return fitted


LIBRARIES = {
    "xgboost": xgboost_model,
    "lightgbm": lightgbm_model,
    "catboost": catboost_model,
    "scikit-learn": scikit_model,
}
TASKS = ["binary", "multiclass", "regression"]


@cache
def drawn_model(library, seed):
    with warnings.catch_warnings(action="ignore"):
        return LIBRARIES[library](np.random.default_rng(seed), TASKS[seed % len(TASKS)])


def library_contributions(fitted, data):
    """The library's own TreeSHAP, `(n, outputs, features + 1)`, or shap's for scikit-learn."""
    model, package = fitted.model, type(fitted.model).__module__.partition(".")[0]
    if package == "xgboost":
        import xgboost

        native = isinstance(model, xgboost.Booster)
        booster = model if native else model.get_booster()
        rounds = 0 if native else getattr(model, "best_iteration", -1) + 1
        matrix = xgboost.DMatrix(
            data, missing=getattr(model, "missing", None), enable_categorical=True
        )
        values = booster.predict(matrix, pred_contribs=True, iteration_range=(0, rounds))
    elif package == "lightgbm":
        values = model.predict(data, pred_contrib=True)
    elif package == "catboost":
        import catboost

        pool = catboost.Pool(data, cat_features=model.get_cat_feature_indices())
        values = model.get_feature_importance(pool, type="ShapValues", thread_count=1)
    else:
        import shap

        explainer = shap.TreeExplainer(model)
        scores = np.atleast_3d(explainer.shap_values(data, check_additivity=False))
        bases = np.broadcast_to(explainer.expected_value, (len(data), 1, scores.shape[2]))
        values = np.hstack([scores, bases]).swapaxes(1, 2)
    return np.asarray(values, dtype=float).reshape(len(data), -1, data.shape[1] + 1)


def has_right_contributions(fitted):
    """False where `library_contributions` refuses, or does not add up to the model's output."""
    options, name = fitted.options, type(fitted.model).__name__
    if name.startswith("CatBoost"):
        return "scale" not in options and options.get("grow_policy") in (None, "SymmetricTree")
    if name.startswith("GradientBoosting"):
        usual = "init" not in options and options["loss"] != "exponential"
        return usual and len(getattr(fitted.model, "classes_", ())) < 3
    return getattr(fitted.model, "is_categorical_", None) is None
