"""The model and the explainer get the user's own dtypes, and a row with gaps is judged."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import faithprop as fp
from faithprop.explainers import lime, shapley
from tests.helpers import ROWS, words

MIXED = pd.DataFrame(
    {
        "amount": np.float32([1.5, np.nan, -2, 0.25]),
        "count": [3, 1, 4, 1],
        "children": pd.array([1, None, 0, 2], dtype="Int64"),
        "owner": [True, False, True, True],
        "region": pd.Categorical(["S", None, "N", "S"], ["S", "W", "N"], ordered=True),
        "city": ["Oslo", "Lima", None, "Oslo"],
        "since": pd.to_datetime(["2024-01-02", None, "2023-05-06", "2020-01-01"]),
    }
)


def price(frame):
    assert frame.dtypes["region"] == MIXED.dtypes["region"]
    days = frame["since"].dt.day.fillna(0) * (frame["city"] == "Oslo")
    return frame["amount"].fillna(7) * frame["count"] + days + (frame["region"] == "N")


def test_the_query_has_the_users_frames():
    seen = []

    def explainer(q):
        seen.append((q.frame, q.background_frame))
        return shapley(q)

    assert fp.audit(
        explainer, fp.Model.from_predict(price), MIXED, suite="shapley", background=MIXED
    ).ok
    frame, background = seen[0]
    pd.testing.assert_frame_equal(background, MIXED)
    pd.testing.assert_frame_equal(frame, MIXED[:1])


@pytest.mark.parametrize("include_data", [False, True])
def test_a_case_with_gaps_and_dates_is_shown_saved_and_replayed(tmp_path, include_data):
    model = fp.Model.from_predict(price)
    options = {"suite": "shapley", "properties": ["shapley"], "include_data": include_data}
    report = fp.check(
        lambda q: 2 * shapley(q), model=model, data=MIXED[1:3], case_dir=tmp_path, **options
    )
    assert "missing" in words(report) or not include_data
    file, data = report["shapley"].counterexample.file, None if include_data else MIXED[1:3]
    assert fp.replay(file, shapley, model=model, data=data).status == "fixed"


def test_a_row_with_gaps_is_judged_on_its_other_features():
    rows = ROWS.copy()
    rows[::2, 0] = rows[::3, 2] = np.nan
    model = make_pipeline(SimpleImputer(), LogisticRegression()).fit(rows, ROWS @ [1, 2, 1] > 0)
    slopes = np.outer(model.predict_proba(rows).prod(axis=1), model[-1].coef_) + 0 * rows
    clean = fp.audit(slopes, model, rows)
    assert (clean.ok, clean["quantitative"].held) == (True, 40)
    assert "no slope: x0, x2 where missing" in words(clean)
    slopes[[6, 8], 1] *= -1
    assert fp.audit(slopes, model, rows)["qualitative"].rows.tolist() == [6, 8]
    surrogate = partial(lime, num_samples=300)
    assert fp.audit(surrogate, model, rows[:4], background=rows, properties=["qualitative"]).ok
