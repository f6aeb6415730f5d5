"""Whatever comes with the scores is checked, or is refused by name."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from faithprop.data.reason_codes import spread_out
from faithprop.errors import UsageError
from faithprop.models.base import as_model
from faithprop.runs.terms import for_an_audit
from faithprop.settings import Settings
from tests.helpers import ROWS

DATA = pd.DataFrame(ROWS, columns=list("abc"))
MODEL = LinearRegression().fit(DATA, ROWS @ [1, 2, 3])
SCORES = DATA * [1, 2, 3]
VARYING = np.arange(40.0)


def read(scores, data=DATA, suite="shapley", groups=None):
    settings = Settings(model=as_model(MODEL), data=data, suite=suite, groups=groups)
    return for_an_audit(scores, settings)[0].reading[0]


def explanation(**changes):
    parts = {"values": SCORES.to_numpy(), "base_values": np.zeros(40), "data": ROWS}
    return SimpleNamespace(**{**parts, "feature_names": list("abc"), **changes})


@pytest.mark.parametrize("name", ["base", "Base value", "BIAS", "expected_value"])
@pytest.mark.parametrize("bases", [VARYING, np.zeros(40, dtype=int)])
def test_base_values_are_read_however_wrong_they_are(name, bases):
    layer = read(SCORES.assign(**{name: bases}).iloc[:, ::-1])
    np.testing.assert_array_equal(layer.bases, bases)
    np.testing.assert_array_equal(layer.scores, SCORES)


def test_an_explanation_is_read_by_its_names():
    turned = explanation(values=SCORES.to_numpy()[:, ::-1], data=ROWS[:, ::-1])
    turned.feature_names = list("cba")
    np.testing.assert_array_equal(read(turned).scores, SCORES)


def test_one_row_of_an_explanation():
    one = explanation(values=SCORES.to_numpy()[0], base_values=0.5, data=ROWS[0])
    layer = read(one, DATA[:1])
    assert (layer.scores.tolist(), layer.bases.tolist()) == (SCORES[:1].to_numpy().tolist(), [0.5])


@pytest.mark.parametrize(
    ("scores", "cause"),
    [
        (SCORES.assign(prediction=VARYING), "column 'prediction', which is no feature"),
        (SCORES.assign(base=0.0, bias=0.0), "column 'bias', which is no feature"),
        (SCORES.assign(outcome=0.25), "'outcome' .* not the same in the scores"),
        (SCORES.set_axis(VARYING + 500), "index of the scores names other rows"),
        (explanation(feature_names=list("baz")), "unknown column 'c'"),
        (explanation(feature_names=list("xyz")), "unknown column 'a'"),
        (explanation(values=np.ones((40, 4)), data=None, feature_names=list("abcd")), "scores 'd'"),
        (explanation(data=ROWS[:7]), r"data has shape \(7, 3\)"),
        (explanation(base_values=np.zeros(7)), r"base values have shape \(7,\)"),
        (explanation(data=np.vstack([ROWS[:39], ROWS[:1]])), "in row 39 it has another a"),
    ],
)
def test_what_cannot_be_checked_is_refused_by_name(scores, cause):
    with pytest.raises(UsageError, match=cause):
        read(scores, DATA.assign(outcome=1).set_axis(range(100, 140)))


def test_slopes_have_no_base_values():
    with pytest.raises(UsageError, match="come with base values"):
        read(SCORES.assign(base=0.0), suite="slope")


def test_reason_codes_keep_their_base_values_and_need_a_name_for_each_score():
    codes = pd.DataFrame({"reason": ["a", "b"], "impact": [1.0, 2.0], "base": 0.5})
    assert spread_out(codes, list("abc")).scores["base"].tolist() == [0.5, 0.5]
    with pytest.raises(UsageError, match=r"row 1 .* only one of 'reason' and 'impact'"):
        spread_out(codes.assign(reason=["a", None]), list("abc"))


GROUPED = pd.DataFrame({"a + c": SCORES["a"] + SCORES["c"], "b": SCORES["b"]})
IDS = [f"L{row}" for row in range(40)]


@pytest.mark.parametrize(
    "scores",
    [
        GROUPED.iloc[::-1, ::-1],
        GROUPED.iloc[:, [1, 0, 0]].set_axis(list("bca"), axis=1),
        GROUPED.set_axis(["far", "near"], axis=1).assign(loan=IDS)[::-1].reset_index(drop=True),
        explanation(values=GROUPED.to_numpy()[:, ::-1], feature_names=["b", "a + c"], data=None),
    ],
)
def test_scores_of_groups_are_matched_by_name_index_and_id(scores):
    layer = read(scores, DATA.assign(loan=IDS), groups=[0, 1, 0])
    np.testing.assert_array_equal(layer.scores, GROUPED)
    assert layer.bases is None or not layer.bases.any()


def test_reason_codes_may_name_groups():
    layer = read(pd.DataFrame({"reason_1": ["b"] * 40}), groups=[0, 1, 0])
    assert layer.ranks.tolist() == [[0, 1]] * 40
