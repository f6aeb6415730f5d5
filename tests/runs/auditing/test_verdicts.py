"""On real data, an audit lists exactly the rows that are wrong."""

import json
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression

import faithprop as fp
from faithprop.explainers import gradient
from faithprop.models import Network, Polynomial
from tests.helpers import ROWS, cancer, cancer_model, verdicts, violated, words

SLOPE_PROPERTIES = ("qualitative", "strong-qualitative", "quantitative", "ranking")


def setting(kind, units, dtype):
    """The model as a function of raw or scaled rows, computing in `dtype` throughout."""
    scaler, classifier = cancer_model(kind)
    rows, shift, scale = cancer()[0].to_numpy(), scaler.mean_, scaler.scale_
    if units == "scaled":
        rows, shift, scale = (rows - shift) / scale, 0 * shift, 1 + 0 * scale
    weights = getattr(classifier, "coefs_", None) or [classifier.coef_.T]
    biases = getattr(classifier, "intercepts_", None) or [classifier.intercept_]

    def fn(x):
        hidden = (x.astype(dtype) - shift.astype(dtype)) / scale.astype(dtype)
        for depth, (matrix, bias) in enumerate(zip(weights, biases, strict=True)):
            hidden = getattr(jax.nn, kind)(hidden) if depth else hidden
            hidden = hidden @ matrix.astype(dtype) + bias.astype(dtype)
        return jnp.concatenate([1 - jax.nn.sigmoid(hidden), jax.nn.sigmoid(hidden)])

    with jax.enable_x64(True):
        scores = jax.jit(jax.vmap(jax.grad(lambda x: fn(x)[1])))(rows.astype(dtype))
    return fp.Model.from_jax(fn), rows.astype(dtype), np.array(scores)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("units", ["raw", "scaled"])
@pytest.mark.parametrize("kind", ["logistic", "tanh", "relu"])
def test_exactly_the_planted_rows_are_listed(kind, units, dtype):
    model, rows, scores = setting(kind, units, dtype)
    # These models are so sure of a fifth of the rows that float32 shows no slope there.
    clean = fp.audit(scores, model, rows, min_coverage=0.75)
    assert clean.ok, clean
    unsaturated = model.predict_proba(rows).min(axis=1) > 1e-3
    assert unsaturated.sum() > 200
    for name in SLOPE_PROPERTIES:
        assert (clean.to_frame()[name][unsaturated] == "held").mean() >= 0.95
    assert fp.audit(scores, fp.Model.from_predict(model.predict_proba), rows, min_coverage=0.75).ok

    sizes = np.abs(scores * rows.std(axis=0))
    flipped, scaled = np.argsort(-sizes.min(axis=1))[:10].reshape(2, 5)
    scores[flipped, sizes[flipped].argmin(axis=1)] *= -1
    scores[scaled] *= 1.05
    report = fp.audit(scores, model, rows)
    assert report["qualitative"].rows.tolist() == sorted(flipped)
    assert set(scaled) <= set(report["quantitative"].rows)
    assert set(report.worst_rows) == {*flipped, *scaled}


def test_the_screen_and_the_ladder_agree(monkeypatch):
    model, rows, scores = setting("relu", "raw", np.float64)
    random = np.random.default_rng(0)
    errors = 10.0 ** random.uniform(-9, -2, len(rows)) * random.choice([-1, 1], len(rows))
    features = random.integers(30, size=len(rows))
    scores[np.arange(len(rows)), features] += errors / rows.std(axis=0)[features]
    screened = fp.audit(scores, model, rows, tolerance=0).to_frame()["verdict"]
    monkeypatch.setattr(
        "faithprop.runs.auditing.slope_rows.screen",
        lambda _, scores: np.zeros((2, len(scores)), bool),
    )
    laddered = fp.audit(scores, model, rows, tolerance=0).to_frame()["verdict"]
    assert (screened == "violated").sum() > 200
    assert ((screened == "violated") == (laddered == "violated")).all()


def test_the_report_has_shares_correlation_cause_and_rows():
    model, (rows, _) = cancer_model("logistic"), cancer()
    rows = rows[:80]
    report = fp.audit(lambda q: np.abs(gradient(q)), model, rows)
    result, frame = report["qualitative"], report.to_frame()
    assert (result.counterexample.cause, result.counterexample.evidence) == (
        "absolute-value",
        "proved",
    )
    weights = model[1].coef_[0] / model[0].scale_
    assert {name for name, share in result.by_feature.items() if share} == set(
        rows.columns[weights < 0]
    )
    expected = spearmanr(np.abs(weights), weights).statistic
    assert frame["spearman"].median() == pytest.approx(expected, abs=1e-6)
    assert frame.index[frame["qualitative"] == "violated"].tolist() == result.rows.tolist()
    record = json.loads(json.dumps(report.to_dict(), allow_nan=False))["results"][0]
    assert record["violated"] == len(record["rows"])


def test_max_violations_sets_the_share_that_still_passes():
    model = Network.linear([1, -2, 3])
    scores = model.pullback(ROWS / 4, np.tile([0, 1.0], (40, 1)))
    scores[:2] *= -1
    assert fp.audit(scores, model, ROWS / 4, max_violations=0.05).ok
    assert fp.audit(scores, model, ROWS / 4, max_violations=0.04).exit_code == 1


def test_each_row_of_a_multiclass_model_explains_its_predicted_class():
    model = Network.linear([[1, 0], [0, 1], [1, -1]])
    frame = fp.audit(gradient, model, ROWS).to_frame()
    assert frame["label"].tolist() == model.predict_proba(ROWS).argmax(axis=1).tolist()
    assert not fp.audit(lambda q: gradient(replace(q, label=0)), model, ROWS).ok
    assert fp.audit(lambda q: gradient(replace(q, label=0)), model, ROWS, label=0).ok


def test_undecided_rows_go_to_the_prover():
    report = fp.audit(
        [[1.0], [1.0]], Polynomial.of(1, {(0, 0, 0): 1}), [[0.0], [1.0]], properties=["qualitative"]
    )
    assert report["qualitative"].held == 2


def test_a_forest_is_called_piecewise_constant_and_can_be_checked_with_a_radius():
    rows = np.random.default_rng(0).standard_normal((300, 2))
    forest = RandomForestClassifier(20, max_features=None, random_state=0).fit(rows, rows[:, 0] > 0)
    right = np.tile([1.0, 0.0], (30, 1))
    report = fp.audit(right, forest, rows[:30])
    assert (report.exit_code, violated(report)) == (2, [])
    assert "piecewise constant" in words(report)
    assert "--radius" in words(report)
    assert fp.audit(right, forest, rows[:30], radius=2.0).ok
    assert verdicts(fp.audit(-right, forest, rows[:30], radius=1.0))["qualitative"] == "violated"


@pytest.mark.parametrize(
    "model",
    [ExtraTreesClassifier(300, random_state=0), GradientBoostingClassifier(n_estimators=60)],
)
def test_a_large_ensemble_is_still_seen_to_be_piecewise_constant(model):

    rows, labels = cancer()
    report = fp.audit(np.ones((40, 30)), model.fit(rows, labels), rows[:40])
    assert "piecewise constant" in words(report)


def test_a_slope_that_explodes_at_a_bound_is_left_undecided():
    def chance(rows):
        return 1 / (1 + np.exp(-np.sqrt(rows)))

    rows = np.array([[1e-9], [0.2], [0.5], [0.9]])
    model = fp.Model.from_predict(lambda rows: np.hstack([1 - chance(rows), chance(rows)]))
    scores = chance(rows) * (1 - chance(rows)) / (2 * np.sqrt(rows))
    frame = fp.audit(scores, model, rows, bounds=(0, 1)).to_frame()
    assert frame["quantitative"].tolist() == ["undecided", "held", "held", "held"]


def test_scores_per_standard_deviation_of_the_data_are_named():
    model, rows, scores = setting("logistic", "raw", np.float64)
    report = fp.audit(scores * rows.std(axis=0), model, rows, properties=["quantitative"])
    assert report["quantitative"].counterexample.cause == "standardised-units"


def test_zero_scores_do_not_pass_on_a_forest():
    forest = RandomForestClassifier(3, random_state=0).fit(ROWS, ROWS[:, 0] > 0)
    assert not fp.audit(0 * ROWS, forest, ROWS, radius=0.5).ok


def test_classes_that_are_not_numbered_from_zero_are_spelt_out():
    model = LogisticRegression().fit(ROWS, 1 + (ROWS[:, 0] > 0))
    assert "class 0 is '1', class 1 is '2'" in words(fp.audit(gradient, model, ROWS))


def test_an_id_that_the_data_lacks_is_refused():
    rows = cancer()[0].assign(id=np.arange(569))
    scores = rows.assign(id=np.arange(569)[::-1] + 1)
    with pytest.raises(fp.FaithpropError, match="id = “569”"):
        fp.audit(scores, cancer_model("logistic"), rows)


def test_a_network_that_is_flat_on_its_least_certain_rows_still_has_slopes():
    model = fp.Model.from_jax(lambda x: jax.nn.relu(x[0] - 0.5) + 0 * x[1], logits=True)
    report = fp.audit(gradient, model, ROWS)
    assert report["quantitative"].held == (ROWS[:, 0] > 0.5).sum() > 0


def test_a_wrong_row_is_shown_with_its_own_scores_beside_equal_rows():
    rows, scores = np.array([[1.0, 1], [2, 2], [3, 4]] * 10), np.ones((30, 2))
    scores[4] = -1
    report = fp.audit(scores, fp.Model.from_predict(lambda each: each.sum(axis=1)), rows)
    assert report["quantitative"].rows.tolist() == [4]
    assert report["quantitative"].counterexample.scores.tolist() == [-1, -1]
    assert "none beyond rounding" not in str(report)
