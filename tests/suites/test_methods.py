"""Each suite's reference is its method's definition, and no other method's."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest

import faithprop as fp
from benchmarks import definitions
from faithprop.explainers import gradient, shapley
from tests.helpers import faithprop, verdicts, words

RANDOM = np.random.default_rng(0)
ROWS, BACKGROUND = RANDOM.normal(size=(5, 4)), RANDOM.normal(size=(3, 4))
HIERARCHY = [[[0, 2], 3], [1]]


def f(rows):
    return np.tanh(rows[:, 0] * rows[:, 1] + rows[:, 2]) * rows[:, 3] + rows[:, :3].prod(axis=1)


MODEL = fp.Model.from_predict(f)
METHODS = {
    "shapley": ("shapley", definitions.shapley),
    "banzhaf": ("banzhaf", definitions.banzhaf),
    "owen": (fp.suites.owen(HIERARCHY), partial(definitions.owen, hierarchy=HIERARCHY)),
    "occlusion": ("occlusion", definitions.occlusion),
    "input-x-gradient": ("input-x-gradient", definitions.input_x_gradient),
    "integrated-gradients": ("integrated-gradients", definitions.integrated_gradients),
    "smoothgrad": (fp.suites.smoothgrad(noise=0.3), partial(definitions.smoothgrad, noise=0.3)),
    "interactions": ("interactions", definitions.interactions),
}


@cache
def scores_of(method):
    return np.array([METHODS[method][1](f, x, BACKGROUND) for x in ROWS])


def audited(scores, suite, **options):
    return fp.audit(scores, MODEL, ROWS, suite=suite, background=BACKGROUND, **options)


@pytest.mark.parametrize("method", METHODS)
def test_the_reference_equals_brute_force(method):
    found = fp.reference_values(MODEL, ROWS, suite=METHODS[method][0], background=BACKGROUND)
    bars = 0 if found.upper_bounds is None else found.upper_bounds - found.values
    assert (np.abs(found.values - scores_of(method)) <= bars + 1e-6).all()
    assert np.max(bars) < 0.03 * np.abs(found.values).max()


@pytest.mark.parametrize("suite", [name for name in METHODS if name != "interactions"])
def test_a_suite_passes_its_own_method_and_names_its_neighbours(suite):
    assert audited(scores_of(suite), METHODS[suite][0]).ok
    for method in METHODS.keys() - {suite, "interactions"}:
        example = audited(scores_of(method), METHODS[suite][0])[suite].counterexample
        if isinstance(METHODS[method][0], str):
            assert f"--suite {method}." in example.diagnosis.advice, method
        else:
            assert example.cause is None, method


@pytest.mark.parametrize("method", METHODS)
def test_a_small_slip_in_one_row_lists_that_row(method):
    scores = scores_of(method).copy()
    scores[3].flat[[0, 1]] += 0.08 * np.abs(scores[3]).max() * np.array([1, -1])
    report = audited(scores, METHODS[method][0])
    assert report[method].rows.tolist() == [3]
    assert report.to_frame()["worst_feature"][3] in report[method].counterexample.reason
    assert "at fault" in report.to_html()


@pytest.mark.parametrize("method", ["banzhaf", "owen"])
def test_sampled_values_lie_within_their_error_bars(method):
    """Sixteen features that only add are too many to enumerate, and change nobody's value."""
    rows, background = (
        np.hstack([each, RANDOM.normal(size=(len(each), 16))]) for each in (ROWS, BACKGROUND)
    )
    model = fp.Model.from_predict(lambda at: f(at) + 0.1 * at[:, 4:].sum(axis=1))
    scores = np.hstack([scores_of(method), 0.1 * (rows - background.mean(axis=0))[:, 4:]])
    suite = fp.suites.owen([*HIERARCHY, list(range(4, 20))]) if method == "owen" else method
    assert fp.audit(scores, model, rows, suite=suite, background=background).ok
    scores[1, :2] += 0.3 * np.abs(scores[1]).max() * np.array([1, -1])
    report = fp.audit(scores, model, rows, suite=suite, background=background)
    assert report[method].rows.tolist() == [1]


@pytest.mark.parametrize("method", ["shapley", "banzhaf", "occlusion", "interactions"])
def test_groups_are_the_players(method):
    def of_groups(x):
        def joined(which):  # Each group's entry is the number of the row that it is taken from.
            return f(np.vstack([BACKGROUND, x])[which.astype(int)[:, [1, 0, 1, 2]], range(4)])

        return METHODS[method][1](joined, np.full(3, 3.0), np.tile([[0.0], [1], [2]], 3))

    scores = np.array([of_groups(x) for x in ROWS])
    assert audited(scores, method, groups=[5, 2, 5, 9]).ok
    assert "x0 + x2" in words(audited(scores[:, ::-1], method, groups=[5, 2, 5, 9]))
    if method == "occlusion":
        assert audited(scores[:, [1, 0, 1, 2]], method, groups=[5, 2, 5, 9]).ok


@pytest.mark.parametrize("method", ["input-x-gradient", "integrated-gradients"])
def test_a_group_of_a_gradient_method_is_a_sum(method):
    assert audited(scores_of(method).reshape(5, 2, 2).sum(axis=2), method, groups=[0, 0, 1, 1]).ok


@pytest.mark.parametrize("method", ["occlusion", "shapley"])
def test_a_zero_baseline_and_summed_groups_are_named(method):
    from_zero = np.array([METHODS[method][1](f, x, np.zeros((1, 4))) for x in ROWS])
    assert audited(from_zero, method)[method].counterexample.cause == "zero-baseline"
    summed = scores_of(method).reshape(5, 2, 2).sum(axis=2)
    for scores, cause in ((summed, "summed-groups"), (summed + np.array([0.1, -0.1]), None)):
        assert audited(scores, method, groups=[0, 0, 1, 1])[method].counterexample.cause == cause


@pytest.mark.parametrize(
    ("factors", "cause"),
    [
        (2 - np.eye(4), "pair-layout"),
        (np.triu(2 - np.eye(4)), "pair-layout"),
        (2 - 2 * np.eye(4), "pair-layout"),
        (3 - 2 * np.eye(4), None),
    ],
)
def test_another_layout_of_pairs_is_named(factors, cause):
    report = audited(scores_of("interactions") * factors, "interactions")
    assert report["interactions"].counterexample.cause == cause


def test_a_base_value_is_checked_though_the_scores_do_not_add_up():
    scores = np.c_[scores_of("banzhaf"), np.full(5, f(BACKGROUND).mean())]
    assert audited(scores, "banzhaf").ok
    scores[2, -1] += 0.5
    assert audited(scores, "banzhaf")["base-value"].rows.tolist() == [2]


def test_a_fixed_background_is_never_rewritten_and_the_axioms_still_run():
    def from_zero(q):
        assert q.background.tolist() == [[0] * len(q.x)]
        return shapley(q)

    report = fp.check(from_zero, suite="contribution", background=0, examples=15)
    assert report.ok
    assert {verdicts(report)[name] for name in ("missingness", "sensitivity")} == {"held"}


def test_a_premise_that_moves_a_private_row_replays(tmp_path):
    def leaky(q):
        return shapley(q) + (q.x == 0)

    options = {"model": MODEL, "data": ROWS, "background": 0}
    report = fp.check(
        leaky, suite="contribution", properties="missingness", case_dir=tmp_path, **options
    )
    file = report["missingness"].counterexample.file
    assert [fp.replay(file, each, **options).exit_code for each in (leaky, shapley)] == [1, 0]


def squared(q):
    return gradient(q) ** 2


def test_a_reference_has_shrinking_causes_and_replay(tmp_path):
    def of_class_1(q):
        return squared(replace(q, label=1))

    options = {"reference": squared, "examples": 30, "shrink_budget": 100, "case_dir": tmp_path}
    assert fp.check(lambda q: np.square(gradient(q)), **options).ok
    example = fp.check(of_class_1, **options)["reference"].counterexample
    assert (example.cause, len(example.x)) == ("wrong-class", 1)
    assert fp.replay(example.file, of_class_1, reference=squared).exit_code == 1
    with pytest.raises(fp.FaithpropError, match="--reference"):
        fp.replay(example.file, of_class_1)


def test_a_reference_that_raises_is_not_the_explainers_fault():
    report = fp.check(squared, reference=lambda q: 1 / 0, examples=3, shrink_budget=0)
    assert (report.exit_code, "the reference gave no scores" in words(report)) == (2, True)


def test_a_suite_of_ones_own():
    def never_negative(trial):
        """No score is below zero."""
        return (trial.scores >= 0).all()

    suite = fp.suites.defined_by("energy", squared, properties=[never_negative])
    assert fp.check(squared, suite=suite, examples=10).ok
    report = fp.check(gradient, suite=suite, examples=10, shrink_budget=0)
    assert report["energy"].violated
    assert "No score is below zero." in report["never-negative"].counterexample.reason
    report = fp.check(gradient, suite=suite, reference=gradient, examples=10, shrink_budget=0)
    assert report["never-negative"].violated


def test_the_printed_test_names_a_suite_of_ones_own(tmp_path):
    suite = fp.suites.defined_by("energy", squared)
    report = fp.check(gradient, suite=suite, examples=5, shrink_budget=0, case_dir=tmp_path)
    file = report["energy"].counterexample.file
    assert "suite='a.py:b'" in faithprop("replay", file, "--pytest", "--suite", "a.py:b").stdout


def test_a_pass_says_if_the_definition_was_left_out():
    report = audited(scores_of("owen"), "shapley", properties="completeness")
    assert report.ok
    assert "not compared with the Shapley values" in words(report)
    assert "not compared" not in words(audited(scores_of("shapley"), "shapley"))


def test_a_methods_property_implies_its_suite():
    report = audited(scores_of("occlusion"), None, properties="occlusion")
    assert "Judged as occlusion values" in words(report)


def test_a_background_that_the_model_cannot_take_is_not_the_explainers_fault():
    options = {"suite": "occlusion", "background": np.nan, "examples": 3, "shrink_budget": 0}
    report = fp.check(lambda q: q.x - q.background[0], cases="default", **options)
    assert (report.exit_code, report["finite"].violated) == (2, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"suite": "smoothgrad"}, 'name = "smoothgrad", noise'),
        ({"suite": {"name": "smoothgrad", "noise": 0}}, "positive number"),
        ({"suite": fp.suites.owen([[0, 1], [1, 3]])}, "each of the 4 features once"),
        ({"suite": {"name": "smoothgrad", "noise": [1, 2]}}, "one for all features"),
        ({"suite": "shapley", "groups": [[0], [1, 2, 3]]}, "a whole number for each feature"),
        ({"suite": "shapley", "groups": [0, 1]}, "of 2 features"),
        ({"suite": "saabas", "game": "background"}, "only with game='tree-paths'"),
        ({"suite": "interactions"}, r"shape \(rows, 4, 4\)"),
    ],
)
def test_a_claim_that_makes_no_sense_is_refused(options, message):
    with pytest.raises(fp.FaithpropError, match=message):
        fp.audit(scores_of("shapley"), MODEL, ROWS, background=BACKGROUND, **options)
