"""No guess accuses, none excuses, and nothing small or rare goes unseen."""

from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd
import pytest
import shap
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeRegressor

import faithprop as fp
from faithprop.explainers import gradient, shapley
from tests.helpers import ROWS, verdicts, violated, words

WEIGHTS = np.array([3e4, 1, -2]) / np.pi
LINEAR = fp.Model.from_predict(lambda rows: rows @ WEIGHTS)


def test_a_large_feature_hides_no_small_one():
    scores, options = (ROWS - ROWS.mean(axis=0)) * WEIGHTS, {"suite": "shapley"}
    assert fp.audit(scores.round(2), LINEAR, ROWS, **options).ok
    assert fp.audit(scores[:, [0, 2, 1]], LINEAR, ROWS, background=ROWS, **options).exit_code == 1
    slopes = np.tile(WEIGHTS, (len(ROWS), 1))
    assert verdicts(fp.audit(slopes * [1, 1.5, 1], LINEAR, ROWS))["quantitative"] == "violated"
    assert (
        verdicts(fp.audit(lambda q: WEIGHTS * [1, 1.5, 1], LINEAR, ROWS))["quantitative"]
        == "violated"
    )


def test_a_right_base_value_accuses_no_row():
    """Both games have the same base here, and the trees cannot be read through the function."""
    model = GradientBoostingRegressor(n_estimators=5).fit(ROWS, ROWS.prod(axis=1))
    report = fp.audit(shap.TreeExplainer(model)(ROWS), fp.Model.from_predict(model.predict), ROWS)
    assert (report.exit_code, violated(report)) == (2, [])
    assert "Tried:" in words(report)


def test_games_that_agree_on_the_first_sample_are_told_apart_on_more():
    rows = np.random.default_rng(3).normal(size=(300, 3))
    rare = (rows[:, 0] > 1.6) & (rows[:, 1] > 0)
    tree = DecisionTreeRegressor(max_depth=2).fit(rows, 9 * rare)
    everything = shap.maskers.Independent(rows, max_samples=300)
    for game, background in (("tree-paths", None), ("background", everything)):
        report = fp.audit(shap.TreeExplainer(tree, background)(rows), tree, rows)
        assert (report.ok, report.to_dict()["game"]) == (True, game)


def test_an_absurd_score_needs_no_claim():
    scores = np.full(ROWS.shape, 1e25)
    assert fp.audit(scores, LINEAR, ROWS, suite="shapley").exit_code == 1


def test_a_method_that_most_rows_follow_accuses_no_other_and_does_not_pass():
    scores = ROWS * WEIGHTS
    scores[7] = scores[7].mean()
    report = fp.audit(scores, LINEAR, ROWS, suite="contribution", background=0)
    assert (report.exit_code, violated(report)) == (2, [])


def test_trees_that_are_summed_and_not_averaged_do_not_pass_unasked():
    lightgbm = pytest.importorskip("lightgbm")
    options = {"subsample": 0.7, "subsample_freq": 1, "min_child_samples": 3, "verbose": -1}
    model = lightgbm.LGBMRegressor(boosting_type="rf", n_estimators=4, **options).fit(
        ROWS, ROWS.sum(axis=1)
    )
    scores = model.predict(ROWS, pred_contrib=True)
    assert "4 times the prediction" in words(
        report := fp.audit(scores, model, ROWS, suite="shapley")
    )
    assert (report.ok, fp.audit(scores, model, ROWS, suite="shapley", output="margin").ok) == (
        False,
        True,
    )


def test_a_neglected_feature_fails_the_axioms():
    model = fp.Model.from_predict(lambda rows: rows.sum(axis=1))

    def neglecting(q):
        scores = shapley(q)
        return np.array([0, *scores[1:]]) * (scores.sum() / (scores[1:].sum() or 1))

    report = fp.audit(neglecting, model, ROWS[:6], suite="contribution")
    assert report["sensitivity"].violated == 6


def test_a_constant_column_is_not_called_ignored():
    rows = np.c_[ROWS[:8, :2], np.ones(8)]
    report = fp.audit(lambda q: shapley(q) + 1e3, LINEAR, rows, suite="contribution")
    assert (verdicts(report)["dummy"], verdicts(report)["missingness"]) == ("skipped", "violated")


@pytest.mark.parametrize("rare", [np.nan, 7.0])
def test_a_check_visits_the_rare_rows(rare):
    rows = pd.DataFrame(
        np.random.default_rng(0).integers(2, size=(3_000, 2)), columns=["a", "b"], dtype=float
    )
    rows.loc[1_234, "b"] = rare
    model = fp.Model.from_predict(lambda at: np.nan_to_num(at, nan=5).sum(axis=1))

    def cleaning(q):
        return shapley(replace(q, x=np.nan_to_num(q.x).clip(0, 1)))

    report = fp.check(
        cleaning, model=model, data=rows, suite="shapley", properties="shapley", examples=4
    )
    assert report["shapley"].counterexample.case.origin.row == 1_234


def test_a_users_property_is_judged_by_its_own_function():
    prop = fp.Property("positive", lambda trial: (trial.scores > 0).all(), about="sum")
    scores = ROWS * WEIGHTS
    report = fp.audit(scores, LINEAR, ROWS, suite="shapley", background=0, properties=[prop])
    assert report["positive"].violated == (scores <= 0).any(axis=1).sum()


def test_an_exception_on_some_trees_is_no_refusal():
    def of_lone_trees(q):
        name = type(q.estimator).__name__
        if not name.startswith("DecisionTree"):
            raise fp.Unsupported
        return q.estimator.classes_[0] * 0 + shapley(q)

    report = fp.check(
        of_lone_trees, suite="shapley", properties="shapley", examples=8, shrink_budget=0
    )
    assert "classes_" in report["no-exception"].counterexample.reason


def test_what_chance_breaks_has_no_trigger(run_seed):
    random = np.random.default_rng(run_seed)
    options = {"properties": "repeatable", "examples": 40, "shrink_budget": 0, "seed": run_seed}
    report = fp.check(lambda q: gradient(q) * random.integers(1, 3), **options)
    assert report["repeatable"].counterexample.triggers == ()


def test_a_bug_that_needs_a_large_background_is_shrunk(run_seed):
    def off_on_many_rows(q):
        return shapley(replace(q, background=q.background[:100]))

    report = fp.check(off_on_many_rows, suite="shapley", properties="shapley", seed=run_seed)
    example = report["shapley"].counterexample
    assert (len(example.x) <= 2, "many background rows" in example.triggers) == (True, True)


def test_a_pass_says_what_was_never_drawn():
    assert "missing values, categories" in words(
        fp.check(gradient, properties="qualitative", examples=3)
    )


def test_help_shows_every_option_with_its_type():
    from inspect import signature

    from faithprop.settings import Settings

    for function, command in (
        (fp.check, "check"),
        (fp.assert_faithful, "check"),
        (fp.audit, "audit"),
    ):
        parameters = signature(function).parameters
        assert Settings.options(command).keys() <= parameters.keys()
        assert all(each.annotation is not each.empty for each in parameters.values())
        assert "tolerance: Relative" in function.__doc__


def test_a_base_value_is_not_held_against_a_class_that_was_only_guessed():
    fitted = LogisticRegression().fit(ROWS, np.arange(len(ROWS)) % 3)
    chances = fitted.predict_proba(ROWS)[:, 1]
    scores = np.outer(chances - 0.3, [0.5, 0.3, 0.2])
    explanation = shap.Explanation(scores, np.full(len(ROWS), 0.3))
    assert fp.audit(explanation, fitted, ROWS, output="probability").exit_code == 2
    assert fp.audit(explanation, fitted, ROWS, output="probability", label=2).exit_code == 1


def test_a_replay_holds_no_explainer_to_a_background_that_nobody_stated(tmp_path):
    given = {"model": LINEAR, "data": ROWS}
    report = fp.check(lambda q: 0 * q.x, **given, suite="shapley", case_dir=tmp_path, examples=8)
    file = report["shapley"].counterexample.file
    assert fp.replay(file, lambda q: (q.x - 1) * WEIGHTS, **given).exit_code == 2
    assert fp.replay(file, lambda q: -shapley(q), **given).exit_code == 1
    assert fp.replay(file, shapley, **given).ok


def test_scores_that_differ_only_once_are_not_repeatable():
    calls = count()

    def once(q):
        return gradient(q) * (2 if next(calls) == 1 else 1)

    assert violated(fp.check(once, properties="repeatable", cases="default", examples=4))
