"""Right values pass, and a move of 1% is listed in exactly its row, on each kind of model."""

from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shap
from scipy.special import comb
from sklearn import ensemble, linear_model
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, SplineTransformer
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import faithprop as fp
from faithprop.errors import UsageError
from faithprop.truth.games import OfTrees
from tests.helpers import faithprop, words

X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 4)), columns=list("abcd"))
Y = 3 * X.a + 2 * X.b * X.c + X.d
ROWS, BACKGROUND = X[:12], X[-5:]
OFFSET = np.log(np.random.default_rng(1).uniform(0.1, 1, len(X)))
COUNTS = np.exp(OFFSET + Y / 4).round()
QUIET = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
forest = partial(ensemble.RandomForestRegressor, 3, max_depth=4, random_state=0)
boosted = partial(ensemble.GradientBoostingRegressor, n_estimators=4, random_state=0)


def only_a_moved_row_fails(scores, model, rows, suite="shapley", **options):
    report = fp.audit(scores, model, rows, suite=suite, **options)
    assert report.ok, str(report)
    moved = np.array(scores)
    moved[9, :2] += 0.01 * abs(moved[9, : rows.shape[1]]).max() * np.array([1, -1])
    result = fp.audit(moved, model, rows, suite=suite, **options)[suite]
    assert result.rows.tolist() == [9]
    assert result.counterexample.evidence == "proved"
    return report


def enumerated(predict):
    """`(rows, features)`, and an axis for the targets if there are several."""
    members = np.array(list(product([False, True], repeat=4)))
    mixed = np.where(members[:, None, None], ROWS.to_numpy()[:, None], BACKGROUND.to_numpy())
    outputs = predict(pd.DataFrame(mixed.reshape(-1, 4), columns=X.columns))
    worth = outputs.reshape(*mixed.shape[:3], *outputs.shape[1:]).mean(axis=2, dtype=float)
    others = members.sum(axis=1, keepdims=True) - members
    weights = np.where(members, 1, -1) / (4 * comb(3, others))
    return np.einsum("cf,cr...->rf...", weights, worth)


@pytest.fixture(scope="module")
def combining():
    catboost = pytest.importorskip("catboost")
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"u": random.choice(list("pqrs"), 600), "a": random.normal(size=600)})
    rows = rows.assign(v=random.choice(list("pqrs"), 600), two=random.integers(2, size=600))
    y = rows.a * (rows.u < "r") + 2 * (rows.u == rows.v) + rows.two * (rows.v == "p")
    options = {"cat_features": ["u", "v", "two"], "max_ctr_complexity": 4, **QUIET}
    model = catboost.CatBoostRegressor(30, **options).fit(rows, y)
    return model, rows[:40], catboost.Pool(rows[:40], cat_features=options["cat_features"])


@pytest.mark.parametrize(("suite", "kind"), [("shapley", "Regular"), ("saabas", "Approximate")])
def test_catboosts_combinations_are_judged_by_its_convention(combining, suite, kind):
    model, rows, pool = combining
    scores = model.get_feature_importance(pool, type="ShapValues", shap_calc_type=kind)
    assert "CatBoost's convention" in words(only_a_moved_row_fails(scores, model, rows, suite))
    assert np.allclose(fp.reference_values(model, rows, suite=suite).values, scores[:, :-1])


def test_combinations_from_files(combining, tmp_path, monkeypatch):
    model, rows, pool = combining
    monkeypatch.chdir(tmp_path)
    model.save_model("m.cbm")
    rows.to_csv("x.csv", index=False)
    scores = model.get_feature_importance(pool, type="ShapValues")
    pd.DataFrame(scores, columns=[*rows, "base"]).to_csv("s.csv", index=False)
    result = faithprop(
        *["audit", "--suite=shapley", "--model=m.cbm", "--data=x.csv", "--scores=s.csv"]
    )
    assert result.exit_code == 0, result.output


def test_combinations_leave_the_values_of_a_black_box_right(combining):
    model, rows, _ = combining
    box = fp.Model.from_predict(lambda at: model.predict(at.astype({"two": int})))
    scores = fp.reference_values(box, rows[:6], background=rows[-4:]).values
    assert fp.audit(scores, model, rows[:6], suite="shapley", background=rows[-4:]).ok
    assert np.allclose(fp.reference_values(model, rows[:6], background=rows[-4:]).values, scores)


def test_a_wide_scorecard_is_exact():
    random = np.random.default_rng(0)
    rows = pd.DataFrame((random.random((600, 60)) < 0.2) * 1.0).add_prefix("bin")
    model = linear_model.LogisticRegression().fit(rows, (rows - 0.2) @ random.normal(size=60) > 0)
    scores = (model.coef_[0] * (rows - rows[:100].mean())).to_numpy()
    for suite in ("shapley", "banzhaf"):
        report = only_a_moved_row_fails(scores, model, rows, suite, background=rows[:100])
        assert "resolution" not in str(report)
    options = {"background": rows[:100], "label": 0}
    assert np.allclose(fp.reference_values(model, rows, **options).values, -scores)
    pairs = fp.reference_values(model, rows[:3], suite="interactions", **options).values
    assert np.allclose(pairs, -scores[:3, :, None] * np.eye(60))


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(SplineTransformer(), linear_model.Ridge()),
        make_pipeline(PCA(3), linear_model.Ridge()),
        ensemble.BaggingRegressor(linear_model.Ridge(), 3, max_features=3, random_state=0),
        ensemble.BaggingRegressor(
            DecisionTreeRegressor(max_depth=4),
            4,
            max_features=3,
            bootstrap_features=True,
            random_state=0,
        ),
        ensemble.VotingRegressor(
            [("f", forest()), ("x", "drop"), ("b", boosted())], weights=[1, 5, 3]
        ),
        ensemble.StackingRegressor([("f", forest()), ("b", boosted())], cv=2),
        FrozenEstimator(forest().fit(X, Y)),
        ensemble.VotingRegressor([("f", forest()), ("l", linear_model.Ridge())], weights=[1, 3]),
        make_pipeline(
            SplineTransformer(),
            ensemble.StackingRegressor([("l", linear_model.Ridge()), ("b", boosted())], cv=2),
        ),
        ensemble.VotingRegressor(
            [("f", make_pipeline(SplineTransformer(), forest())), ("b", boosted())]
        ),
    ],
    ids=[
        *["splines", "pca", "bagged lines", "bagged trees", "voting", "stacking", "frozen"],
        *["trees and a line", "those behind a step", "a pipeline as a member"],
    ],
)
def test_sums_of_trees_or_of_columns_are_exact(model):
    scores = enumerated(model.fit(X, Y).predict)
    only_a_moved_row_fails(scores, model, ROWS, background=BACKGROUND)


@pytest.mark.parametrize("other", [linear_model.Ridge(), SVR()], ids=["exact", "enumerated"])
def test_the_small_steps_of_trees_beside_a_smooth_model_are_no_rounding(other):
    trees = ensemble.GradientBoostingRegressor(n_estimators=60, random_state=0)
    model = ensemble.VotingRegressor([("t", trees), ("o", other)]).fit(X, Y + 300)
    scores, options = enumerated(model.predict), {"suite": "shapley", "background": BACKGROUND}
    box = fp.Model.from_predict(lambda at: model.predict(pd.DataFrame(at, columns=X.columns)))
    for each in (model, box):
        assert fp.audit(scores, each, ROWS, **options)["shapley"].held == len(ROWS)
    scores[9, :2] += 0.01 * abs(scores[9]).max() * np.array([1, -1])
    assert fp.audit(scores, model, ROWS, **options)["shapley"].rows.tolist() == [9]
    assert fp.audit(scores, box, ROWS, **options).to_frame().verdict[9] == "undecided"


def test_a_voter_that_is_not_its_members_sum_is_held_to_its_own_outputs():
    class Capped(ensemble.VotingRegressor):
        def predict(self, rows):
            return np.minimum(super().predict(rows), 1)

    model = Capped([("f", forest()), ("l", linear_model.Ridge())]).fit(X, Y)
    options = {"suite": "shapley", "background": BACKGROUND}
    assert fp.audit(enumerated(model.predict), model, ROWS, **options).ok
    of_the_sum = enumerated(partial(ensemble.VotingRegressor.predict, model))
    assert not fp.audit(of_the_sum, model, ROWS, **options).ok


def test_a_bag_of_classifiers_is_exact():
    model = ensemble.BaggingClassifier(DecisionTreeClassifier(max_depth=4), 3, random_state=0)
    model.fit(X, Y > 0)
    scores = enumerated(lambda rows: model.predict_proba(rows)[:, 1])
    only_a_moved_row_fails(scores, model, ROWS, background=BACKGROUND)


def test_a_voters_paths_are_its_members():
    model = ensemble.VotingRegressor([("f", forest()), ("b", boosted())]).fit(X, Y)
    scores = np.mean([shap.TreeExplainer(m).shap_values(ROWS) for m in model.estimators_], axis=0)
    only_a_moved_row_fails(scores, model, ROWS)


def test_levels_behind_an_encoder_are_one_feature():
    rows = X.assign(d=np.where(X.d > 1, "high", np.where(X.d > 0, "mid", "low")))
    steps = make_column_transformer((OneHotEncoder(), ["d"]), remainder="passthrough")
    model = make_pipeline(steps, linear_model.LogisticRegression()).fit(rows, Y > 0)
    terms = (steps.transform(rows) - steps.transform(rows[-50:]).mean(axis=0)) * model[-1].coef_
    scores = np.c_[terms[:, 3:], terms[:, :3].sum(axis=1)]
    only_a_moved_row_fails(scores, model, rows, background=rows[-50:])


def test_a_product_that_no_row_shows_is_not_taken_for_linear():
    rows = pd.DataFrame(np.eye(4)[[0, 1, *[2, 3] * 20]], columns=X.columns)
    model = make_pipeline(PolynomialFeatures(), linear_model.Ridge()).fit(X, Y + X.a * X.b)
    values = fp.reference_values(model, rows, background=rows[1:2]).values
    box = fp.Model.from_predict(lambda at: model.predict(pd.DataFrame(at, columns=X.columns)))
    assert np.allclose(values, fp.reference_values(box, rows, background=rows[1:2]).values)


@pytest.mark.parametrize(
    "model", [linear_model.PoissonRegressor(), linear_model.TweedieRegressor(power=1.5)]
)
def test_a_glms_margin_is_its_linear_predictor(model):
    scores = shap.LinearExplainer(model.fit(X, COUNTS), BACKGROUND)(ROWS).values
    assert "margin" in str(only_a_moved_row_fails(scores, model, ROWS, background=BACKGROUND))
    options = {"suite": "shapley", "background": BACKGROUND}
    assert fp.audit(enumerated(model.predict), model, ROWS, **options).ok
    assert not fp.audit(scores, model, ROWS, output="prediction", **options).ok


def test_an_offset_takes_the_place_of_xgboosts_base_score():
    xgboost = pytest.importorskip("xgboost")
    rows = xgboost.DMatrix(X, COUNTS, base_margin=OFFSET)
    model = xgboost.train({"objective": "count:poisson", "nthread": 1}, rows, 5)
    scores = model.predict(rows, pred_contribs=True)
    only_a_moved_row_fails(scores, model, X, offset=OFFSET)
    audit = partial(fp.audit, suite="shapley")
    assert audit(scores, model, X.assign(exposure=OFFSET), offset="exposure").ok
    assert audit(scores, model, X, offset=OFFSET[::-1])["completeness"].violated > 290
    forgotten = model.predict(xgboost.DMatrix(X), pred_contribs=True)
    assert audit(forgotten, model, X, offset=OFFSET)["completeness"].violated > 290
    bases = fp.reference_values(model, X, offset=OFFSET).base_values
    assert np.allclose(bases, scores[:, -1], atol=1e-5)


def test_lightgbms_base_values_may_leave_the_offset_out():
    lightgbm = pytest.importorskip("lightgbm")
    model = lightgbm.LGBMRegressor(objective="poisson", n_estimators=5, verbose=-1, n_jobs=1)
    scores = model.fit(X, COUNTS, init_score=OFFSET).predict(X, pred_contrib=True)
    for added, ok in ((0, True), (OFFSET, True), (OFFSET[::-1], False)):
        given = np.c_[scores[:, :-1], scores[:, -1] + added]
        assert fp.audit(given, model, X, suite="shapley", offset=OFFSET).ok == ok
    same = np.full(len(ROWS), np.log(0.5))
    for added, ok in ((0, True), (same, True), (2 * same, False)):
        given = np.c_[scores[:12, :-1], scores[:12, -1] + added]
        assert fp.audit(given, model, ROWS, suite="shapley", offset=same).ok == ok
    scores[7, -1] += 9
    assert fp.audit(scores, model, X, suite="shapley", offset=OFFSET).worst_rows == [7]


@pytest.mark.parametrize("claim", [{"suite": "shapley", "game": "tree-paths"}, {"suite": "saabas"}])
def test_a_background_is_refused_where_it_would_count_for_nothing(claim):
    with pytest.raises(UsageError, match="background would count for nothing"):
        fp.audit(ROWS, forest().fit(X, Y), ROWS, background=BACKGROUND, **claim)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"offset": OFFSET[:5]}, "each of the 300 rows"),
        ({"offset": "exposure"}, "exposure"),
        ({"offset": np.where(X.index == 7, np.nan, OFFSET)}, "row 7"),
        ({"offset": OFFSET, "output": "prediction"}, "added to the margin"),
    ],
)
def test_a_bad_offset_is_refused(options, message):
    model = linear_model.PoissonRegressor().fit(X, COUNTS)
    with pytest.raises(UsageError, match=message):
        fp.audit(X, model, X, suite="shapley", **options)


@pytest.mark.parametrize("max_features", [1.0, 3])
def test_an_isolation_forest_is_explained_in_its_path_length(max_features):
    model = ensemble.IsolationForest(n_estimators=5, max_features=max_features, random_state=0)
    explanation = shap.TreeExplainer(model.fit(X))(ROWS)
    assert fp.audit(explanation, model, ROWS).ok
    only_a_moved_row_fails(explanation.values, model, ROWS)


def _booster(library, name, **options):
    return lambda: getattr(pytest.importorskip(library), name)(n_estimators=4, **options)


@pytest.mark.parametrize(
    "make",
    [
        forest,
        linear_model.Ridge,
        lambda: MultiOutputRegressor(boosted()),
        _booster("xgboost", "XGBRegressor", n_jobs=1),
        _booster("catboost", "CatBoostRegressor", loss_function="MultiRMSE", **QUIET),
    ],
    ids=["forest", "linear", "one each", "xgboost", "catboost"],
)
def test_every_target_is_checked(make):
    model = make().fit(X, np.c_[1e4 * Y, X.d + X.b + X.a])
    scores = enumerated(model.predict)
    audit = partial(fp.audit, model=model, data=ROWS, suite="shapley", background=BACKGROUND)
    assert audit(scores).ok
    only_a_moved_row_fails(scores[..., 1], model, ROWS, label=1, background=BACKGROUND)
    scores[9, :2, 1] += 0.01 * abs(scores[9, :, 1]).max() * np.array([1, -1])
    report = audit(scores)
    assert report["shapley"].rows.tolist() == [9], str(report)
    assert "of target 1" in words(report)
    with pytest.raises(UsageError, match="label="):
        audit(scores[..., 0])


@pytest.mark.parametrize("stated", [{}, {"game": "tree-paths"}, {"background": BACKGROUND}])
@pytest.mark.parametrize("calibrated", [True, False])
def test_scores_of_the_model_inside_are_reported_as_that(calibrated, stated):
    if calibrated:
        inner = ensemble.GradientBoostingClassifier(n_estimators=4).fit(X, Y > 0)
        model = CalibratedClassifierCV(FrozenEstimator(inner)).fit(X, Y > 0)
        stated = {**stated, "output": "probability"}
    else:
        model = TransformedTargetRegressor(forest(), func=np.log1p, inverse_func=np.expm1)
        inner = model.fit(X, COUNTS).regressor_
    explanation = shap.TreeExplainer(inner, stated.get("background"))(ROWS)
    report = fp.audit(explanation.values, model, ROWS, suite="shapley", **stated)
    assert not report.ok
    assert not any(result.violated for result in report.results)
    assert f"{type(inner).__name__} inside the model" in words(report)


def test_the_model_inside_is_found_beside_a_column_that_has_no_scores():
    model = TransformedTargetRegressor(forest(), func=np.log1p, inverse_func=np.expm1)
    inner = model.fit(X.to_numpy(), COUNTS).regressor_
    scores = pd.DataFrame(shap.TreeExplainer(inner, BACKGROUND).shap_values(ROWS), columns=[*X])
    stated = {"suite": "shapley", "background": BACKGROUND, "output": "prediction"}
    report = fp.audit(scores, model, ROWS.assign(count=COUNTS), **stated)
    assert report.exit_code == 2
    assert "inside the model" in words(report)


def test_the_screen_clears_float32_values_beside_unused_features(monkeypatch):
    rows = np.c_[X, np.zeros((len(X), 9))]
    model = boosted().fit(rows, 100 * X.a + X.b)
    scores = shap.TreeExplainer(model).shap_values(rows).astype(np.float32)
    cleared, screen = [], OfTrees.screen
    monkeypatch.setattr(OfTrees, "screen", lambda *a: cleared.append(screen(*a)) or cleared[-1])
    assert fp.audit(scores, model, rows, suite="shapley").ok
    assert max(cleared, key=len).sum() == len(rows)
    scores[9, 6] = 1e-4 * np.abs(scores[9]).max()
    assert fp.audit(scores, model, rows, suite="shapley")["shapley"].rows.tolist() == [9]


def test_the_whole_of_a_transformed_target_is_still_judged():
    model = TransformedTargetRegressor(forest(), func=np.log1p, inverse_func=np.expm1)
    scores = enumerated(model.fit(X, COUNTS).predict)
    audit = partial(fp.audit, model=model, data=ROWS, suite="shapley", background=BACKGROUND)
    assert audit(scores).ok
    assert audit(2 * scores, output="prediction")["shapley"].violated == len(ROWS)


def _of_combinations(request):
    model, rows, _ = request.getfixturevalue("combining")
    return model, rows[:12], {"game": "tree-paths"}


_IN_EVERY_COMMAND = {
    "combinations": _of_combinations,
    "offset": lambda _: (
        linear_model.PoissonRegressor().fit(X, COUNTS),
        ROWS.assign(exposure=OFFSET[:12]),
        {"offset": "exposure"},
    ),
}


@pytest.mark.parametrize("kind", _IN_EVERY_COMMAND)
def test_check_and_replay_hold_explainers_to_the_same_values(kind, request, tmp_path):
    model, rows, options = _IN_EVERY_COMMAND[kind](request)

    known = {}

    def right(q):
        if (key := q.x.tobytes() + q.background.tobytes()) not in known:
            row, background = q.schema.table(q.x[None]), q.schema.table(q.background)
            claim = {"output": q.output, "label": q.label}
            claim |= {} if "game" in options else {"background": background}
            known[key] = fp.reference_values(model, row, **claim).values[0]
        return known[key]

    def moved(q):
        return (scores := right(q)) + 0.01 * abs(scores).max() * np.array([1, -1, 0, 0])

    given = {"suite": "shapley", "properties": "shapley", "examples": 4, "shrink_budget": 0}
    given |= {"model": model, "data": rows, "case_dir": tmp_path, **options}
    assert fp.check(right, **given).ok
    example = fp.check(moved, **given)["shapley"].counterexample
    assert example.evidence == "proved"
    for explainer, status in ((moved, "still violated"), (right, "fixed")):
        assert fp.replay(example.file, explainer, model=model, data=rows).status == status


def test_the_gate_and_the_command_line_take_an_offset_column(tmp_path, monkeypatch):
    xgboost = pytest.importorskip("xgboost")
    monkeypatch.chdir(tmp_path)
    rows = xgboost.DMatrix(X, COUNTS, base_margin=OFFSET)
    model = xgboost.train({"objective": "count:poisson", "nthread": 1}, rows, 3)
    model.save_model("m.json")
    X.assign(exposure=OFFSET).to_csv("x.csv", index=False)
    scores = model.predict(rows, pred_contribs=True)
    pd.DataFrame(scores, columns=[*X, "base"]).to_csv("s.csv", index=False)
    audit = ["audit", "--suite=shapley", "--model=m.json", "--data=x.csv", "--scores=s.csv"]
    assert faithprop(*audit, "--offset=exposure").exit_code == 0
    Path("pyproject.toml").write_text(
        '[tool.faithprop.explainers.exact]\ntarget = "shapley"\nsuite = "shapley"\nexamples = 4\n'
        'model = "m.json"\ndata = "x.csv"\noffset = "exposure"\nproperties = ["shapley"]\n'
    )
    for command in (["gate", "--update"], ["gate"]):
        result = faithprop(*command)
        assert result.exit_code == 0, result.output
