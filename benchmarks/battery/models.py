"""Models as users have them, with their outputs as users compute them."""

from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn import base
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import (
    BaggingClassifier,
    BaggingRegressor,
    IsolationForest,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import PoissonRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import faithprop as fp

NAMES = ["pay", "age", "debt"]
_QUIET = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
_STUMPY = {"max_depth": 2, "random_state": 0}
_LIGHT = {"n_estimators": 6, "num_leaves": 6, "min_child_samples": 5, "verbose": -1, "n_jobs": 1}
_ESTIMATORS = {
    "sklearn.tree.DecisionTreeRegressor": {"max_leaf_nodes": 9, "random_state": 0},
    "sklearn.ensemble.RandomForestRegressor": {
        "n_estimators": 3,
        "max_depth": 4,
        "random_state": 0,
    },
    "sklearn.ensemble.RandomForestClassifier": {
        "n_estimators": 3,
        "max_depth": 4,
        "random_state": 0,
    },
    "sklearn.ensemble.GradientBoostingRegressor": {"n_estimators": 6, "random_state": 0},
    "sklearn.ensemble.GradientBoostingClassifier": {"n_estimators": 6, "random_state": 0},
    "sklearn.linear_model.Ridge": {},
    "sklearn.linear_model.LogisticRegression": {"C": 0.3},
    "sklearn.neural_network.MLPClassifier": {
        "hidden_layer_sizes": (5,),
        "activation": "tanh",
        "max_iter": 30,
        "learning_rate_init": 0.03,
        "random_state": 0,
    },
    "sklearn.svm.SVR": {},
    "sklearn.linear_model.TweedieRegressor": {"link": "identity"},
    "xgboost.XGBRegressor": {"n_estimators": 6, "max_depth": 3, "n_jobs": 1},
    "xgboost.XGBClassifier": {"n_estimators": 6, "max_depth": 3, "n_jobs": 1},
    "lightgbm.LGBMRegressor": _LIGHT,
    "lightgbm.LGBMClassifier": _LIGHT,
    "catboost.CatBoostRegressor": {"iterations": 6, "depth": 3, **_QUIET},
    "sklearn.linear_model.PoissonRegressor": {},
    "sklearn.ensemble.IsolationForest": {"n_estimators": 3, "max_samples": 32, "random_state": 0},
    "benchmarks.battery.models.ConvolutionalClassifier": {},
}
ESTIMATORS = [name for name in _ESTIMATORS if find_spec(name.partition(".")[0])]
SMOOTH = [*ESTIMATORS[5:10], ESTIMATORS[-3], ESTIMATORS[-1]]
OFFSET = np.linspace(-1, 1, 12)
_LEVELS = ["pay", "debt"]


class ConvolutionalClassifier:
    """Untrained, on sequences of three steps and one channel."""

    def fit(self, rows, target):
        self.head = np.random.default_rng(0).normal(size=(4, target.max() + 1))
        return self

    def logits(self, x, xp=jnp):
        windows = xp.stack([x[..., :2, 0], x[..., 1:, 0]], axis=-2)
        hidden = xp.tanh(windows @ np.array([[0.6, -0.3], [0.4, 0.5]]))
        return hidden.reshape(*x.shape[:-2], 4) @ self.head

    def predict_proba(self, table):
        return softmax(self.logits(np.asarray(table)[..., None], np), axis=1)


class OwnPipeline(Pipeline):
    """As other libraries derive theirs."""


WRAPPERS = {
    "bare": lambda estimator: estimator,
    "scaled": lambda estimator: make_pipeline(StandardScaler(), estimator),
    "subclass": lambda estimator: OwnPipeline([("scale", StandardScaler()), ("last", estimator)]),
    "reordered": lambda estimator: make_pipeline(
        ColumnTransformer([("scale", StandardScaler(), ["debt"])], remainder="passthrough"),
        estimator,
    ),
    "searched": lambda estimator: GridSearchCV(estimator, {}, cv=2),
    "calibrated": lambda estimator: CalibratedClassifierCV(estimator, cv=2, ensemble=False),
    "voting": lambda estimator: (
        VotingClassifier([("a", estimator), ("b", estimator)], voting="soft", weights=[1, 2])
        if base.is_classifier(estimator)
        else VotingRegressor([("a", estimator), ("b", DecisionTreeRegressor(**_STUMPY))])
    ),
    "bagged": lambda estimator: (
        BaggingClassifier if base.is_classifier(estimator) else BaggingRegressor
    )(estimator, 2, max_features=2, random_state=0),
    "frozen": lambda estimator: estimator,
    "black box": lambda estimator: estimator,
    "several targets": MultiOutputRegressor,
    "offset": lambda estimator: estimator,
    "categories": lambda estimator: estimator.set_params(cat_features=_LEVELS, iterations=20),
}


def wrappers_of(estimator):
    if estimator.endswith(("IsolationForest", "ConvolutionalClassifier")):
        return ["bare"]
    allowed = {
        "calibrated": is_classifier(estimator),
        "several targets": not is_classifier(estimator),
        "offset": estimator.endswith(("Ridge", "PoissonRegressor", "LGBMRegressor")),
    }
    own = ["categories"] * 5 if estimator.startswith("catboost") else []
    return own + [each for each in list(WRAPPERS)[:-1] if allowed.get(each, True)]


def is_classifier(estimator):
    return estimator.endswith(("Classifier", "LogisticRegression"))


def frame(rows):
    return pd.DataFrame(np.asarray(rows, dtype=float), columns=NAMES)


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Any
    """What faithprop is given."""
    whole: Any
    data: pd.DataFrame
    background: pd.DataFrame
    classes: int

    def table(self, rows):
        table = frame(rows)
        return table if table.dtypes.equals(self.data.dtypes) else table.astype(self.data.dtypes)

    def shaped(self, table):
        """The rows as faithprop is given them."""
        network = isinstance(self.whole, ConvolutionalClassifier)
        return table.to_numpy()[..., None] if network else table

    @property
    def last_step(self):
        inner = getattr(self.whole, "best_estimator_", self.whole)
        return inner[-1] if isinstance(inner, Pipeline) else inner

    @property
    def order(self):
        """Where the last step has each of the data's columns."""
        reordered = isinstance(self.whole, Pipeline) and hasattr(self.whole[0], "transformers")
        return [1, 2, 0] if reordered else [0, 1, 2]

    def inside(self, table):
        """The rows as the last step gets them."""
        return self.whole[:-1].transform(table) if isinstance(self.whole, Pipeline) else table

    @lru_cache(maxsize=4)  # noqa: B019 (fitted models are kept anyway)
    def output(self, name, label):
        """A function of rows. The definitions ask for the same ones many times."""

        @cache
        def of_bytes(content):
            table = self.table(np.frombuffer(content).reshape(-1, len(NAMES)))
            if isinstance(self.whole, IsolationForest):
                return self.whole.decision_function(table)
            if not self.classes:
                values = np.asarray(self.whole.predict(table), dtype=float)
                if name == "margin" and isinstance(self.last_step, PoissonRegressor):
                    return np.log(values)
                return values[:, label] if values.ndim == 2 else values
            chances = self.whole.predict_proba(table)[:, label].astype(float)
            return chances if name == "probability" else np.log(chances / (1 - chances))

        return lambda rows: of_bytes(np.ascontiguousarray(rows, dtype=float).tobytes())


@cache
def fitted(estimator, wrapper, classes, seed):
    random = np.random.default_rng(seed)
    plain = random.normal(size=(150, 3))
    target = plain @ [1.0, -0.7, 0.5] + plain.prod(axis=1) + plain[:, 0] * plain[:, 1]
    if classes:
        target = np.searchsorted(np.quantile(target, np.arange(1, classes) / classes), target)
    rows = frame((plain * [1, 2, 0.5] + [0, 1, -1]).round(3))
    if wrapper == "categories":
        rows[_LEVELS] = (plain[:, [0, 2]] * 1.5).round().astype(int)
    module, _, name = estimator.rpartition(".")
    if name == "PoissonRegressor":
        target = np.exp(target / 4)
    if wrapper == "several targets":
        target = np.c_[target[::-1], target]
    bare = getattr(import_module(module), name)(**_ESTIMATORS[estimator])
    model = whole = WRAPPERS[wrapper](bare).fit(rows, target)
    if wrapper == "frozen":
        model = FrozenEstimator(whole)
    if wrapper == "black box":
        predict = whole.predict_proba if classes else whole.predict
        model = fp.Model.from_predict(lambda at: predict(frame(at)), feature_names=NAMES)
    if isinstance(whole, ConvolutionalClassifier):
        model = fp.Model.from_jax(whole.logits, logits=True)
    return Fitted(model, whole, rows[:12], rows[-4:].reset_index(drop=True), classes)
