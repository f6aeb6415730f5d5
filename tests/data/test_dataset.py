"""Columns, bounds, categories and missing values."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import faithprop as fp
from benchmarks.planted import central_differences
from faithprop.cases.case import Origin
from faithprop.errors import UsageError
from faithprop.explainers import gradient
from faithprop.models import Network
from tests.helpers import ROWS, words

FRAME = pd.DataFrame(ROWS, columns=["age", "income", "debt"])
MODEL = LogisticRegression().fit(FRAME, np.where(ROWS @ [1, -2, 3] > 0, "yes", "no"))
SCORES = pd.DataFrame(
    MODEL.predict_proba(FRAME).prod(axis=1)[:, None] * MODEL.coef_, columns=FRAME.columns
)


def test_columns_match_by_name_and_unknown_ones_are_noted():
    data = FRAME.assign(id="row", outcome=1)[["outcome", "debt", "id", "age", "income"]]
    report = fp.audit(SCORES[["income", "debt", "age"]], MODEL, data)
    assert report.ok
    assert "the model does not know them: outcome, id" in words(report)


def test_names_match_in_any_letter_case():
    shuffled = np.random.default_rng(0).permutation(40)
    data = FRAME.assign(id=range(40), note="").rename(columns=str.upper).iloc[:, ::-1]
    scores = SCORES.assign(id=range(40)).rename(columns=str.title).iloc[shuffled]
    options = {"drop": ["Note"], "bounds": {"aGe": (-9, 9)}, "background": data[:5]}
    assert fp.audit(scores.reset_index(drop=True), MODEL, data, **options).ok
    nameless = Network.linear(MODEL.coef_[0, ::-1], MODEL.intercept_)
    assert fp.audit(SCORES, nameless, data).ok


def test_a_name_in_another_case_must_fit_one_column_only():
    assert fp.audit(SCORES, MODEL, FRAME.assign(AGE=0.0)).ok
    with pytest.raises(UsageError, match="'age', 'Age', 'AGE' differ only in case"):
        fp.audit(SCORES, MODEL, FRAME.rename(columns={"age": "Age"}).assign(AGE=0.0))


def test_polars_frames_are_matched_by_name():
    polars = pytest.importorskip("polars")
    data = polars.from_pandas(FRAME.assign(id="row").iloc[:, ::-1])
    assert fp.audit(polars.from_pandas(SCORES.iloc[:, ::-1]), MODEL, data, background=data).ok


def test_the_scores_name_the_features_of_a_model_that_cannot():
    nameless = Network.linear(MODEL.coef_[0], MODEL.intercept_)
    report = fp.audit(SCORES[["income", "debt", "age"]], nameless, FRAME.assign(outcome=1))
    assert report.ok
    assert "no scores: outcome" in words(report)


def test_rows_match_by_index_or_id_where_there_is_one():
    shuffled = np.random.default_rng(0).permutation(40)
    assert fp.audit(SCORES.iloc[shuffled], MODEL, FRAME).ok
    ids = {"id": [f"p{row}" for row in range(40)]}
    assert fp.audit(
        SCORES.assign(**ids).iloc[shuffled].reset_index(drop=True), MODEL, FRAME.assign(**ids)
    ).ok
    assert fp.audit(SCORES.iloc[shuffled].reset_index(drop=True), MODEL, FRAME.iloc[shuffled]).ok


def test_rows_with_missing_values_are_counted_and_listed():
    data, scores = FRAME.copy(), SCORES.copy()
    data.iloc[[3, 17], 1] = np.nan
    scores.iloc[20] *= -1
    report = fp.audit(scores, MODEL, data)
    assert report.missing_rows == [3, 17]
    assert report["qualitative"].rows.tolist() == [20]
    assert report["qualitative"].counts.total() == 40
    assert report.to_frame()["verdict"][[3, 17, 20, 21]].tolist() == [
        "missing",
        "missing",
        "violated",
        "held",
    ]
    assert "missing values: 2 rows (3, 17)" in words(report)


def test_a_missing_score_is_a_violation():
    scores = SCORES.copy()
    scores.iloc[5, 0] = np.nan
    assert fp.audit(scores, MODEL, FRAME)["finite"].rows.tolist() == [5]


def test_a_class_can_be_named():
    assert fp.audit(-SCORES, MODEL, FRAME, label="no").ok


@pytest.mark.parametrize(
    "bounds",
    [(0, 1), [(0, 1)] * 3, ([0, 0, 0], [1, 1, 1]), {"x0": (0, 1), "x1": (0, 1), 2: (0, 1)}],
)
@pytest.mark.parametrize("radius", [None, 3.0])
def test_declared_bounds_are_never_crossed(bounds, radius):
    network, seen = Network.linear([1, -2, 3]), []

    def predict(rows):
        seen.extend([rows.min(), rows.max()])
        return network.predict_proba(rows)

    def explain(q):
        return network.pullback(q.x[None], np.array([[0, 1.0]]))[0]

    rows, model = ROWS.clip(0, 1), fp.Model.from_predict(predict)
    options = {"bounds": bounds, "radius": radius}
    assert fp.audit(explain, model, rows, **options)["quantitative"].held == 40
    assert not fp.check(
        lambda q: -explain(q), model=model, data=rows, examples=15, shrink_budget=5, **options
    )
    assert (min(seen), max(seen)) == (0, 1)


def test_categorical_columns_are_held_fixed_even_as_text():
    data = FRAME.assign(city=np.resize(["Oslo", "Lima", "Pune"], 40), owner=np.resize([0, 1], 40))
    encode = make_column_transformer((OneHotEncoder(), ["city", "owner"]), remainder="passthrough")
    model = make_pipeline(encode, LogisticRegression()).fit(data, ROWS[:, 0] > 0)

    def explain(q):
        assert q.categorical == (3, 4)
        moves = 1e-5 * np.eye(5)[:3]
        change = q.predict_proba(q.x + moves)[:, 1] - q.predict_proba(q.x - moves)[:, 1]
        return [*(change / 2e-5), 9.0, 9.0]

    assert fp.audit(explain, model, data, categorical=["city", "owner"]).ok
    for unknown in ("error", "ignore"):
        model.set_params(columntransformer__onehotencoder__handle_unknown=unknown)
        report = fp.audit(explain, model.fit(data, ROWS[:, 0] + data.owner > 0), data)
        assert (report.ok, "have no slope: city, owner" in words(report)) == (True, True)


def test_a_model_that_is_undefined_beyond_the_data_needs_no_bounds():
    model = fp.Model.from_predict(lambda rows: np.log(rows) @ [1, -1, 0.5], logits=True)
    rows = np.exp(2 * ROWS)
    report = fp.audit(lambda q: central_differences(q, 1e-5 * q.x), model, rows)
    assert report.ok
    assert report["quantitative"].held >= 38


@pytest.mark.parametrize(
    ("scores", "data", "options", "message"),
    [
        (SCORES, FRAME.rename(columns={"age": "ages"}), {}, "lacks a feature.*Did you mean 'ages'"),
        (SCORES[["age", "debt"]], FRAME, {}, "scores lacks a feature"),
        (SCORES[:30], FRAME, {}, "30 rows, and the data has 40"),
        (np.zeros((40, 3, 2)), FRAME, {}, r"shape \(rows, features\)"),
        (gradient, np.ones((5, 4)), {}, "4 columns, but the model takes 3"),
        (gradient, FRAME[:0], {}, r"shape \(rows, features\)"),
        (gradient, FRAME * np.nan, {}, "every row"),
        (gradient, np.ones((2, 10_001)), {}, "the limit is 10,000"),
        (gradient, FRAME, {"label": 2}, "index from 0 to 1"),
        (gradient, FRAME, {"drop": ["agee"]}, "Did you mean 'age'"),
        (gradient, FRAME, {"bounds": {"age": (0, None)}}, "outside its declared bounds"),
        (gradient, FRAME, {"bounds": (1, 2, 3)}, "bounds must be"),
        (gradient, FRAME, {"background": FRAME * np.nan}, "background has a missing value"),
        (gradient, FRAME, {"max_violations": 5}, "not a number of rows"),
    ],
)
def test_what_does_not_line_up_is_refused(scores, data, options, message):
    with pytest.raises(UsageError, match=message):
        fp.audit(scores, MODEL, data, **options)


def test_a_missing_value_is_not_said_to_be_moved():
    model = fp.Model.from_predict(lambda rows: np.nansum(rows, axis=1))
    rows = ROWS * [np.nan, 1, 1]
    report = fp.audit(-np.ones_like(rows), model, rows)
    example = report["qualitative"].counterexample
    case = replace(example.case, origin=Origin(0, ((0, 0.5), (1, 0.5))))
    assert replace(example, case=case).origin == "row 0 of the data, with x1 moved"
