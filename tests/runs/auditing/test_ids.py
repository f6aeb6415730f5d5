"""An id joins scores to some of the rows, and names those in every report."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from typer.testing import CliRunner

import faithprop as fp
from faithprop.cli import app
from faithprop.errors import UsageError
from tests.helpers import words

FEATURES = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=list("abc"))
DATA = FEATURES.assign(loan=[f"{row:03}" for row in range(30)])
MODEL = LinearRegression().fit(FEATURES, FEATURES @ [1, 2, 3])
SCORES = (FEATURES * [1, 2, 3]).assign(loan=DATA.loan)
WRONG = SCORES.assign(a=SCORES.a + (SCORES.index == 17))[24:4:-1]
CLAIM = {"suite": "shapley", "background": 0, "id": "loan"}


@pytest.mark.parametrize("form", [lambda t: t, lambda t: t.set_index("loan")])
def test_scores_for_some_rows_in_any_order(form):
    report = fp.audit(form(WRONG), MODEL, form(DATA), **CLAIM)
    frame, written = report.to_frame(), report.to_dict()
    assert frame.loan[frame.verdict == "violated"].tolist() == ["017"]
    assert frame.verdict.value_counts()[["held", "unscored"]].tolist() == [19, 10]
    assert (written["ids"], written["unscored"]) == ({"17": "017"}, 10)
    assert "no scores: 10 of 30 rows" in words(report)
    assert "row 17 of the data (loan 017)" in report.to_html()
    assert fp.audit(SCORES[:5], MODEL, DATA, **CLAIM).ok


def test_each_row_keeps_its_own_label():
    model, labels = fp.Model.from_predict(lambda x: x, logits=True), np.arange(30) % 3
    scores = (FEATURES * np.eye(3)[labels]).assign(loan=DATA.loan)[20:6:-1]
    assert fp.audit(scores, model, DATA, label=labels, output="margin", **CLAIM).ok


def test_an_id_names_the_rows_of_an_explainer():
    def failing(q):
        assert q.x[0] != DATA.a[4]
        return q.x * [1, 2, 3]

    assert "row 4, with loan 004" in words(fp.audit(failing, MODEL, DATA[:6], **CLAIM))


@pytest.mark.parametrize(
    ("scores", "data", "message"),
    [
        (SCORES.iloc[[1, 2, 1]], DATA, "rows 0 and 2 of the scores both have loan = “001”"),
        (SCORES, DATA.iloc[[*range(30), 3]], "rows 3 and 30 of the data both have loan = “003”"),
        (SCORES, DATA[:28], "scores have loan = “028”, and the data has not, nor 1 more"),
        (SCORES.assign(loan=DATA.loan.shift()), DATA, "row 0 of the scores has no loan"),
        (SCORES[:0], DATA, "the scores have no rows"),
        (FEATURES[:9], DATA, "no column 'loan' to join them by"),
        (WRONG.assign(b=WRONG.b.astype(object).mask(WRONG.index == 21, "?")), DATA, "row 3 "),
        (SCORES, DATA.rename(columns={"loan": "loans"}), "Did you mean 'loans'"),
    ],
)
def test_ids_that_do_not_name_one_row_are_refused(scores, data, message):
    with pytest.raises(UsageError, match=message):
        fp.audit(scores, MODEL, data, **CLAIM)


def test_a_csv_file_keeps_the_zeros_of_its_ids_and_levels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = pd.DataFrame({"town": ["01", "02", "02"] * 10, "a": FEATURES.a})
    steps = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    model = make_pipeline(steps, LinearRegression()).fit(data, data.a + (data.town == "02"))
    scores = data.assign(town=(data.town == "02") - 2 / 3, a=data.a - data.a.mean(), loan=DATA.loan)
    scores.loc[17, "a"] += 1
    data.assign(loan=DATA.loan).to_csv("rows.csv", index=False)
    scores[:10:-1].to_parquet("scores.parquet", index=False)
    pd.to_pickle(model, "model.pkl")
    line = "audit --suite shapley --id loan --scores scores.parquet --data rows.csv --rows out.csv"
    line += " --background rows.csv --model model.pkl --allow-pickle"
    result = CliRunner().invoke(app, line.split())
    assert (result.exit_code, "worst rows  loan 017" in result.output) == (1, True)
    verdicts = pd.read_csv("out.csv", dtype=str)
    assert verdicts.loan[verdicts.verdict == "violated"].tolist() == ["017"]


@pytest.mark.parametrize("pattern", ["shap_{}", "{}_contribution", "PHI({})"])
def test_scores_with_a_prefix_or_suffix(pattern):
    scores = WRONG.drop(columns="loan").assign(bias=0.0).rename(columns=pattern.format)
    scores = scores.iloc[:, ::-1].join(DATA)
    assert fp.audit(scores, MODEL, DATA, **CLAIM).worst_rows == [17]
    with pytest.raises(UsageError, match="could be the scores of 'a'"):
        fp.audit(scores.join(FEATURES.add_prefix("lime_")), MODEL, DATA, **CLAIM)


@pytest.mark.parametrize("name", [None, "key"])
def test_a_series_of_classes_is_matched_to_the_rows_by_its_index(name):
    index = pd.Index(np.arange(12) * 3 + 5, name="key")
    data = pd.DataFrame({"a": np.linspace(-1, 1, 12)}, index)
    labels = pd.Series(np.arange(12) % 2, index)
    model = fp.Model.from_predict(lambda rows: 0.5 + np.c_[-rows, rows] / 4)
    scores = pd.DataFrame({"a": (2 * labels - 1) / 4})
    assert fp.audit(scores, model, data, label=labels[::-1], id=name).ok
