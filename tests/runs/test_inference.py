"""What scores claim is inferred once, printed, and never put in place of what the user said."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import shap
from sklearn.datasets import load_iris
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.linear_model import LogisticRegression

import faithprop as fp
from faithprop.explainers import integrated_gradients, shapley
from faithprop.models import Network
from tests.helpers import ROWS, verdicts, words

FRAME = pd.DataFrame(np.random.default_rng(1).normal(size=(120, 4)), columns=list("abcd"))
TARGET = FRAME.a * FRAME.b + FRAME.c
OTHERS = FRAME[:20] + 0.37


@cache
def boosted():
    return GradientBoostingClassifier(n_estimators=8, random_state=0).fit(FRAME, TARGET > 0)


def explanation(background=None):
    return shap.TreeExplainer(boosted(), background)(FRAME)


def test_an_explanation_says_its_output_and_game():
    report = fp.audit(explanation(), boosted(), FRAME)
    assert (report.ok, report["shapley"].held) == (True, 120)
    assert "the margin of class 1, in the path-dependent game" in words(report)
    assert (report.to_dict()["output"], report.to_dict()["game"]) == ("margin", "tree-paths")


def test_one_wrong_row_is_listed_and_proved():
    wrong = explanation()
    wrong.values[17, :2] += 0.05 * np.abs(wrong.values[17]).max() * np.array([1, -1])
    report = fp.audit(wrong, boosted(), FRAME)
    assert (report["shapley"].rows.tolist(), verdicts(report)["completeness"]) == ([17], "held")
    assert report["shapley"].counterexample.evidence == "proved"


def test_a_base_value_that_misses_is_a_finding_once_the_output_is_stated():
    wrong = explanation(OTHERS)
    wrong.base_values = wrong.base_values + 0.3
    assert fp.audit(wrong, boosted(), FRAME)["completeness"].verdict == "undecided"
    assert fp.audit(wrong, boosted(), FRAME, output="margin")["completeness"].violated == 120


@pytest.mark.parametrize("with_bases", [True, False])
def test_an_unknown_background_is_asked_for_and_a_wrong_one_is_a_finding(with_bases):
    scores = explanation(OTHERS) if with_bases else explanation(OTHERS).values
    unknown = fp.audit(scores, boosted(), FRAME, suite="shapley")
    assert (unknown.exit_code, "Pass its rows as background=" in words(unknown)) == (2, True)
    assert fp.audit(scores, boosted(), FRAME, suite="shapley", background=OTHERS).ok
    wrong = {"suite": "shapley", "background": FRAME[:9]}
    assert fp.audit(scores, boosted(), FRAME, **wrong).exit_code == 2
    assert fp.audit(scores, boosted(), FRAME, output="margin", **wrong).exit_code == 1


def test_what_is_stated_is_never_overridden():
    assert fp.audit(explanation(), boosted(), FRAME, output="probability").exit_code == 1
    assert fp.audit(explanation(OTHERS), boosted(), FRAME, game="tree-paths").exit_code == 1


def test_scores_that_fit_nothing_neither_pass_nor_are_accused():
    report = fp.audit(explanation().values ** 3, boosted(), FRAME, suite="shapley")
    assert (report.exit_code, "none of the model's outputs" in words(report)) == (2, True)


def test_the_game_is_not_chosen_row_by_row():
    """A regressor's two games share their base, so only the single scores tell them apart."""
    model = GradientBoostingRegressor(n_estimators=8, random_state=0).fit(FRAME, TARGET)
    cases = [
        fp.Case(fp.Model.from_sklearn(model), x, 0, FRAME, 0, "prediction")
        for x in FRAME.values[:6]
    ]
    scores = shap.TreeExplainer(model).shap_values(FRAME)
    scores[:6] = [shapley(fp.Query.of(case)) for case in cases]
    assert fp.audit(scores, model, FRAME, suite="shapley")["shapley"].rows.tolist() == [*range(6)]


def test_a_shap_explainer_brings_its_background_to_an_audit_and_a_check():
    explainer = shap.TreeExplainer(boosted(), OTHERS)
    assert fp.audit(explainer, boosted(), FRAME).ok
    assert fp.check(explainer, model=boosted(), data=FRAME[:2], examples=1).ok


def test_a_sampling_shap_explainer_is_not_accused_of_its_noise():
    model = Network.linear([2.0, -3.0, 1.0])
    explainer = shap.SamplingExplainer(lambda rows: model.predict_proba(rows)[:, 1], ROWS[:4])
    assert fp.audit(explainer, model, ROWS[10:12]).exit_code == 0


@pytest.mark.parametrize("layout", ["last", "list", "middle with bases", "flat with bases"])
def test_every_class_is_checked_in_each_layout(layout):
    rows, classes = load_iris(return_X_y=True)
    model, rows = LogisticRegression(max_iter=500).fit(rows, classes), rows[::15]
    scores = model.coef_ * (rows - rows.mean(axis=0))[:, None]
    scores[3, 0, :2] += [0.5, -0.5]
    bases = np.tile(model.decision_function(rows).mean(axis=0)[:, None], (len(rows), 1, 1))
    given = {
        "last": scores.swapaxes(1, 2),
        "list": list(scores.swapaxes(0, 1)),
        "middle with bases": np.dstack([scores, bases]),
        "flat with bases": np.dstack([scores, bases]).reshape(len(rows), -1),
    }[layout]
    report = fp.audit(given, model, rows, suite="shapley")
    assert (report["shapley"].rows.tolist(), report["shapley"].counterexample.label) == ([3], 0)
    assert fp.audit(given, model, rows, suite="shapley", label=2).ok


@pytest.mark.parametrize("blank", [0, np.nan])
def test_reason_codes_must_be_right_and_the_largest(blank):
    scores = explanation().values
    ranks = np.argsort(np.argsort(-np.abs(scores), axis=1), axis=1)
    codes = np.where(ranks < 2, scores, blank)
    assert fp.audit(codes, boosted(), FRAME, suite="shapley", top_k=2).ok
    codes[4] = np.where(np.isin(ranks[4], [0, 2]), scores[4], blank)
    codes[9] = np.where(ranks[9] < 1, scores[9], blank)
    codes[30] *= 1.1
    report = fp.audit(codes, boosted(), FRAME, suite="shapley", top_k=2)
    assert report["shapley"].rows.tolist() == [4, 9, 30]


@pytest.mark.parametrize("black_box", [False, True])
def test_given_contributions_need_a_known_division(black_box):
    network, rows, background = Network.linear([3.0, -2.0, 1.0]), ROWS[:8], ROWS[20:23]
    model = fp.Model.from_predict(network.predict_proba) if black_box else network
    queries = [fp.Query.of(fp.Case(network, x, 1, background)) for x in rows]
    options = {"suite": "contribution", "background": background}
    paths, shares = (np.array([*map(each, queries)]) for each in (integrated_gradients, shapley))
    assert "integrated gradients of" in words(report := fp.audit(paths, model, rows, **options))
    assert (report.ok, fp.audit(shares, model, rows, **options).ok) == (True, True)
    stated = {"suite": "shapley", "background": background, "output": "probability"}
    assert fp.audit(paths, model, rows, **stated).exit_code == 1

    even = np.tile(shares.mean(axis=1, keepdims=True), 3)
    report = fp.audit(even, model, rows, **options)
    assert (report.exit_code, "only the scores' sum is right" in words(report)) == (2, True)
    assert fp.audit(even, model, rows, properties=["completeness"], **options).ok


def test_a_division_that_fits_a_few_rows_by_coincidence_accuses_no_other():
    """Where one feature alone differs from the background, every method gives the same scores."""
    model, rows, background = Network.linear([3.0, -2.0, 1.0]), ROWS[:6].copy(), np.zeros((1, 3))
    rows[0, 1:] = 0
    chains = model.predict_proba((np.tri(4, 3, -1) * rows[:, None]).reshape(-1, 3))[:, 1]
    in_turn = np.diff(chains.reshape(6, 4))
    assert (
        fp.audit(in_turn, model, rows, suite="contribution", background=background).exit_code == 2
    )


def test_a_bound_explainer_does_not_pass_on_its_sum():
    model = fp.Model.from_predict(Network.linear([1.0, 2.0, 3.0]).predict_proba)

    def reversed_shares(q):
        return shapley(replace(q, background=ROWS[:5]))[::-1]

    options = {"model": model, "data": ROWS, "background": ROWS[:5], "examples": 10}
    assert fp.check(reversed_shares, suite="contribution", **options).exit_code == 2
    assert fp.check(reversed_shares, suite="shapley", **options).exit_code == 1


def test_the_first_class_passes_only_if_it_is_stated():
    first = explanation()
    first.values, first.base_values = -first.values, -first.base_values
    assert "pass label=0" in words(report := fp.audit(first, boosted(), FRAME))
    assert (report.exit_code, fp.audit(first, boosted(), FRAME, label=0).exit_code) == (2, 0)


def test_a_function_that_keeps_to_the_margin_is_held_to_that_unless_told_otherwise():
    def tree_shap(q):
        return fp.explainers.shap(q, algorithm="tree")

    options = {"suite": "shapley", "properties": ["shapley"], "background": OTHERS}
    assert "Shapley values of the margin" in words(
        report := fp.audit(tree_shap, boosted(), FRAME[:4], **options)
    )
    assert (
        report.ok,
        fp.audit(tree_shap, boosted(), FRAME[:4], output="probability", **options).ok,
    ) == (True, False)


def test_contributions_in_the_slope_suite_are_told_the_remedy():
    with pytest.raises(fp.FaithpropError, match="pass suite='shapley'"):
        fp.audit(np.ones((120, 5)), boosted(), FRAME)


@pytest.mark.parametrize(("own", "hinted"), [(OTHERS, False), (FRAME[:20] - 1, True)])
def test_the_background_is_suspected_only_if_the_scores_do_not_add_up(own, hinted):
    explainer = shap.TreeExplainer(boosted(), own)

    def reversed_columns(q):
        return explainer.shap_values(q.frame)[0, ::-1]

    report = fp.audit(reversed_columns, boosted(), FRAME[:8], suite="shapley", background=OTHERS)
    assert report["shapley"].verdict == "violated"
    assert ("never read q.background" in words(report)) == hinted
