"""An estimator gets its columns by name, and a conversion never overrules it."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import faithprop as fp
from faithprop.errors import ModelError
from tests.helpers import ROWS, loaded

FRAME = pd.DataFrame(ROWS, columns=["age", "net pay", "debt"])
LABELS = ROWS @ [1, -2, 3] > 0


class Doubling(TransformerMixin, BaseEstimator):
    """Keeps no names."""

    def fit(self, rows, labels):
        return self

    def transform(self, rows):
        return 2 * rows


def hidden():
    return make_pipeline("passthrough", StandardScaler(), LogisticRegression())


def lightgbm():
    library = pytest.importorskip("lightgbm")
    return library.LGBMClassifier(n_estimators=3, min_child_samples=2, verbose=-1, n_jobs=1)


def catboost():
    library = pytest.importorskip("catboost")
    return library.CatBoostClassifier(3, verbose=0, allow_writing_files=False, thread_count=1)


ESTIMATORS = {
    "passthrough": hidden,
    "nested": lambda: make_pipeline(make_pipeline(None, StandardScaler()), LogisticRegression()),
    "union": lambda: make_pipeline(make_union("passthrough", StandardScaler()), hidden()),
    "search": lambda: GridSearchCV(hidden(), {"logisticregression__C": [1]}, cv=2),
    "calibrated": lambda: CalibratedClassifierCV(hidden(), cv=2),
    "voting": lambda: VotingClassifier([("only", hidden())], voting="soft"),
    "threshold": lambda: FixedThresholdClassifier(hidden()),
    "frozen": lambda: FrozenEstimator(hidden().fit(FRAME, LABELS)),
    "nameless step": lambda: make_pipeline(Doubling(), LogisticRegression()),
    "lightgbm": lightgbm,
    "catboost": catboost,
    "catboost in a pipeline": lambda: make_pipeline(catboost()),
}


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_columns_are_matched_by_name(kind):
    estimator = ESTIMATORS[kind]().fit(FRAME, LABELS)
    dataset = loaded(estimator, FRAME.iloc[:, ::-1])
    assert dataset.domain.names == ("age", "net pay", "debt")
    np.testing.assert_allclose(
        dataset.model.predict_proba(dataset.rows), estimator.predict_proba(FRAME), atol=1e-12
    )


@pytest.mark.parametrize("build", [lightgbm, catboost, hidden])
def test_an_estimator_fitted_on_an_array_takes_any_names(build):
    assert loaded(build().fit(ROWS, LABELS), FRAME).domain.names == tuple(FRAME)


def test_a_conversion_is_compared_on_the_users_rows():
    estimator = LogisticRegression().fit(ROWS, LABELS)
    plain = estimator.predict_proba
    estimator.predict_proba = lambda rows: plain(np.clip(rows, -20, 20))
    assert loaded(estimator, ROWS).model.fn is not None
    model = loaded(estimator, 30 * ROWS).model
    np.testing.assert_array_equal(
        model.predict_proba(30 * ROWS), estimator.predict_proba(30 * ROWS)
    )


class Sampler(BaseEstimator):
    def fit_resample(self, rows, labels):
        return rows, labels


class Resampling(Pipeline):
    """Skips its first step once fitted, as a pipeline with a sampler does."""

    offset = 0

    def predict(self, rows):
        return Pipeline(self.steps[1:]).predict(rows) + self.offset


def test_a_subclass_of_pipeline_is_one_if_its_steps_give_its_outputs():
    fitted = make_pipeline(StandardScaler(), GradientBoostingRegressor(n_estimators=3))
    estimator = Resampling([("sampler", Sampler()), *fitted.fit(FRAME, ROWS[:, 0]).steps])
    model = loaded(estimator, FRAME).model
    assert (model.is_pipeline, model.has_trees) == (True, True)
    np.testing.assert_array_equal(model.transformed(ROWS), fitted[0].transform(FRAME))
    estimator.offset = 1
    model = loaded(estimator, FRAME).model
    assert (model.is_pipeline, model.has_trees) == (False, False)
    np.testing.assert_array_equal(model.outputs(ROWS)[:, 0], fitted.predict(FRAME) + 1)


def test_a_column_is_not_ignored_for_being_constant_in_the_data():
    class Shifted(Pipeline):
        def predict(self, rows):
            return super().predict(rows) + rows[:, 2]

    trees = GradientBoostingRegressor(n_estimators=3).fit(ROWS * [1, 1, 0], ROWS @ [1, 1, 0])
    rows = ROWS * [1, 0, 0]
    assert loaded(trees, rows).model.ignored.tolist() == [False, False, True]
    assert loaded(Shifted([("trees", trees)]), rows).model.ignored is None


def test_an_estimator_that_exits_is_an_error():
    estimator = LogisticRegression().fit(ROWS, LABELS)
    estimator.predict_proba = lambda rows: sys.exit(0)
    with pytest.raises(ModelError, match=r"sys.exit\(0\)"):
        fp.audit(ROWS, estimator, ROWS)


def test_the_wrapper_imports_no_library_until_a_model_needs_it():
    code = "import sys, faithprop.cases, faithprop.models.wrappers.scikit; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"jax", "pandas", "scipy.sparse", "scipy.special", "sklearn"} & {*imported}


@pytest.mark.parametrize("step", [PCA(2), PolynomialFeatures(2)])
def test_a_step_between_a_scaler_and_a_linear_model_may_change_the_width(step):
    model = make_pipeline(StandardScaler(), step, Ridge()).fit(ROWS, LABELS)
    slopes = [(model.predict(ROWS + h) - model.predict(ROWS - h)) / 2 for h in np.eye(3)]
    assert fp.audit(np.transpose(slopes), model, ROWS).ok


@pytest.mark.parametrize("second", [ROWS[:, 0] > 0, np.arange(len(ROWS)) % 3])
@pytest.mark.parametrize(
    "model", [RandomForestClassifier(2), MultiOutputClassifier(LogisticRegression())]
)
def test_a_classifier_of_several_targets_is_refused(model, second):
    with pytest.raises(fp.FaithpropError, match="classes for each of several targets"):
        fp.audit(ROWS, model.fit(ROWS, np.c_[LABELS, second]), ROWS)
