"""Reason codes are the strongest features, in order, with or without their scores."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import faithprop as fp

RANDOM = np.random.default_rng(0)
DATA = pd.DataFrame(RANDOM.normal(size=(60, 5)), columns=list("abcde"))
MODEL = RandomForestRegressor(4, max_depth=5, random_state=0).fit(DATA, DATA @ [3, 2, 2, 1, 1])
CLAIM = {"suite": "shapley", "game": "tree-paths"}
STRENGTH = {"size": np.abs, "positive": np.positive, "negative": np.negative}


@pytest.fixture(scope="module")
def values():
    return fp.reference_values(MODEL, DATA, **CLAIM).values


def codes_of(values, rank_by="size", count=3, *, scored=True, names=DATA.columns):
    codes = pd.DataFrame()
    for rank, features in enumerate(np.argsort(-STRENGTH[rank_by](values)).T[:count], 1):
        codes[f"reason_{rank}"] = names[features]
        if scored:
            codes[f"score_{rank}"] = values[np.arange(len(values)), features]
    return codes


def swapped(codes, row):
    codes = codes.copy()
    for pair in (["reason_1", "reason_2"], ["score_1", "score_2"]):
        if pair[0] in codes:
            codes.loc[row, pair] = codes.loc[row, pair[::-1]].tolist()
    return codes


@pytest.mark.parametrize("scored", [True, False])
@pytest.mark.parametrize(("rank_by", "count"), [("size", 5), ("positive", 3), ("negative", 2)])
def test_two_reasons_in_the_wrong_order_fail_their_row(values, rank_by, count, scored):
    codes = codes_of(values, rank_by, count, scored=scored)
    assert fp.audit(codes[codes.columns[::-1]], MODEL, DATA, rank_by=rank_by, **CLAIM).ok
    report = fp.audit(swapped(codes, 7), MODEL, DATA, rank_by=rank_by, **CLAIM)
    result = report["reason-order" if scored else "shapley"]
    assert report.exit_code == 1
    assert result.rows.tolist() == [7]
    assert "is ranked" in result.counterexample.reason
    assert "is ranked" in report.to_html()


@pytest.mark.parametrize("scored", [True, False])
def test_a_short_list_must_have_every_adverse_feature(values, scored):
    codes = codes_of(values, "positive", 5)
    for rank in range(1, 6):
        codes.loc[codes[f"score_{rank}"] <= 0, [f"reason_{rank}", f"score_{rank}"]] = None
    codes = (codes if scored else codes.filter(like="reason")).assign(reason_6=None)
    assert fp.audit(codes, MODEL, DATA, rank_by="positive", **CLAIM).ok
    row = int(np.sort(values)[:, -2].argmax())
    codes.iloc[row, 1 + scored :] = None
    assert fp.audit(codes, MODEL, DATA, rank_by="positive", **CLAIM).worst_rows == [row]


@pytest.mark.parametrize("scored", [True, False])
def test_ties_come_in_any_order(scored):
    data = DATA[:8].assign(b=DATA.a)
    model = fp.Model.from_predict(lambda x: x @ [90, 90, 0.1, 0, 0])
    codes = codes_of(data.to_numpy() * [90, 90, 0.1, 0, 0], count=2, scored=scored)
    assert fp.audit(swapped(codes, 3), model, data, suite="shapley", background=0).ok


def test_names_alone_are_not_accused_on_an_inferred_claim(values):
    codes = codes_of(values, scored=False)
    assert fp.audit(codes, MODEL, DATA, suite="shapley").ok
    report = fp.audit(swapped(codes, 7), MODEL, DATA, suite="shapley")
    assert report.exit_code == 2
    assert "Names alone" in report["shapley"].reason


def test_top_k_of_an_explainer_follows_rank_by_also_on_replay(tmp_path):
    weights = np.array([3, 2, 2, 1, 1])
    model = fp.Model.from_predict(lambda x: x @ weights)

    def largest(q):
        scores = weights * (q.x - q.background.mean(axis=0))
        return np.where(np.abs(scores) >= np.sort(np.abs(scores))[-2], scores, 0)

    options = {"suite": "shapley", "top_k": 2, "properties": "shapley"}
    assert fp.audit(largest, model, DATA[:9], **options).ok
    options |= {"model": model, "data": DATA, "examples": 9, "shrink_budget": 0}
    assert fp.check(largest, rank_by="negative", case_dir=tmp_path, **options).exit_code == 1
    assert fp.replay(next(tmp_path.glob("*.json")), largest, model=model, data=DATA).exit_code == 1


@pytest.mark.parametrize("scored", [True, False])
def test_the_strongest_of_a_wide_black_box(scored):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(6, 30))).add_prefix("f")
    x, weights = data.to_numpy(), random.normal(size=30)
    model = fp.Model.from_predict(lambda x: x @ weights + (x[:, ::2] * x[:, 1::2]).sum(axis=1))
    background = random.normal(size=(100, 30))
    # In a product of two, each gets its own change times the mean of the other's two values.
    partner = np.arange(30) ^ 1
    changes = x[:, None] - background
    values = (changes * (weights + (x[:, None] + background)[..., partner] / 2)).mean(axis=1)
    options = {"suite": "shapley", "background": background}
    report = fp.audit(codes_of(values, scored=scored, names=data.columns), model, data, **options)
    assert report.ok
    assert report["shapley"].held == 6
    values[2, np.abs(values[2]).argmax()] = 0
    report = fp.audit(codes_of(values, scored=scored, names=data.columns), model, data, **options)
    assert report["shapley"].rows.tolist() == [2]


@pytest.mark.parametrize("blank", [None, np.nan, ""])
@pytest.mark.parametrize("scored", [True, False])
def test_a_rank_that_is_blank_in_every_row_still_counts(values, scored, blank):
    codes = codes_of(values, scored=scored).assign(reason_3=blank)
    codes = codes.assign(score_3=np.nan) if scored else codes
    assert fp.audit(codes, MODEL, DATA, **CLAIM)["shapley"].violated == len(DATA)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.assign(comment=None), "column 'comment'"),
        (lambda c: c.assign(score_3=np.nan), "only one of 'reason_3' and 'score_3'"),
        (lambda c: c.assign(score_1=None, score_2=None, score_3=None), "column 'score_1'"),
        (lambda c: c.assign(reason_3="z"), "'reason_3' has an unknown feature .* 'z'"),
        (lambda c: c.assign(reason_1="a", reason_2="a"), "names 'a' a second time, in 'reason_2'"),
        (lambda c: "R0" + c.filter(like="reason"), "must be names of features"),
        (lambda c: c.rename(columns=lambda n: n.replace("3", "4")), "lack a rank between"),
    ],
)
def test_no_column_of_reason_codes_is_dropped(values, change, message):
    with pytest.raises(fp.FaithpropError, match=message):
        fp.audit(change(codes_of(values)), MODEL, DATA, **CLAIM)


def test_names_and_scores_may_share_their_numbering(values):
    codes = codes_of(values).set_axis([f"c{at}" for at in range(6)], axis=1)
    assert fp.audit(codes, MODEL, DATA, **CLAIM).ok


@pytest.mark.parametrize("scored", [True, False])
def test_the_ranking_that_would_pass_is_named(values, scored):
    codes = codes_of(values, "positive", scored=scored)
    report = fp.audit(codes, MODEL, DATA, **CLAIM)
    assert report.exit_code == 1
    assert "pass rank_by='positive'" in report.notes[-1]
    assert "pass rank_by" not in " ".join(fp.audit(swapped(codes, 0), MODEL, DATA, **CLAIM).notes)


@pytest.mark.parametrize("base", [np.nan, np.inf])
def test_a_base_value_must_be_finite(values, base):
    bases = fp.reference_values(MODEL, DATA, **CLAIM).base_values
    for scores in (codes_of(values), pd.DataFrame(values, columns=DATA.columns)):
        report = fp.audit(scores.assign(base=base), MODEL, DATA, **CLAIM)
        assert (report.exit_code, report["finite"].violated) == (1, len(DATA))
        one = scores.assign(base=np.where(DATA.index == 7, base, bases))
        report = fp.audit(one, MODEL, DATA, **CLAIM)
        assert report.worst_rows == [7]
        assert f"the base value is {base}" in report["finite"].counterexample.reason


def test_rows_that_rightly_have_no_reason_count_for_a_pass():
    data, claim = DATA - 1, CLAIM | {"rank_by": "positive", "top_k": 2}
    values = fp.reference_values(MODEL, data, **CLAIM).values
    assert (values.max(axis=1) <= 0).mean() > 0.2
    report = fp.audit(values.clip(0), MODEL, data, **claim)
    assert (report.ok, report["shapley"].held) == (True, len(data))


@pytest.mark.parametrize("scored", [True, False])
def test_a_counterexample_has_all_true_values_and_makes_up_no_score(values, scored):
    codes = codes_of(values, count=2, scored=scored)
    codes.loc[7, "reason_1"] = DATA.columns[np.abs(values[7]).argmin()]
    example = fp.audit(codes, MODEL, DATA, **CLAIM)["shapley"].counterexample
    assert example.shares == pytest.approx(values[7])
    assert np.count_nonzero(example.scores) == 2 if scored else example.scores is None


def test_the_ranking_is_named_where_the_wrong_one_lets_nothing_be_inferred():
    model = RandomForestClassifier(4, max_depth=5, random_state=0).fit(DATA, DATA.sum(axis=1) > 0)
    lowest = codes_of(fp.reference_values(model, DATA, **CLAIM).values, "negative", scored=False)
    report = fp.audit(lowest, model, DATA, rank_by="positive", **CLAIM)
    assert report.exit_code == 2
    assert "pass rank_by='negative'" in report.notes[-1]
