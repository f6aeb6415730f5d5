"""The figures of how wrong scores are, against errors that were planted."""

import numpy as np
import pytest

import faithprop as fp

WEIGHTS = np.array([4.0, -2.0, 1.0])
LINEAR = fp.Model.from_predict(lambda rows: rows @ WEIGHTS)
ORIGIN = np.zeros((1, 3))


def standard_rows(count, features=3):
    rows = np.random.default_rng(0).normal(size=(count, features))
    return rows / rows.std(axis=0)


def errors_of(report):
    (explainer,) = report.to_dict()["explainers"].values()
    return explainer["errors"]


def test_quantiles_and_features_are_those_that_were_planted():
    scores = np.tile(WEIGHTS, (200, 1))
    scores[:, 2] += 4 * np.linspace(0.01, 0.5, 200)
    errors = errors_of(fp.audit(scores, LINEAR, standard_rows(200)))
    figures = [errors[name] for name in ("median", "p90", "largest")]
    assert figures == pytest.approx([0.255, 0.451, 0.5], abs=0.003)
    assert errors["by_feature"] == pytest.approx({"x0": 0, "x1": 0, "x2": 0.255}, abs=0.001)


@pytest.mark.parametrize("truth", ["slope", "share", "sum"])
def test_the_largest_error_is_the_least_tolerance_that_passes(truth):
    rows = standard_rows(30)
    right = np.tile(WEIGHTS, (30, 1)) if truth == "slope" else rows * WEIGHTS
    scores = right * np.random.default_rng(1).uniform(0.9, 1.1, right.shape)
    shares = {"suite": "shapley", "background": ORIGIN, "output": "prediction"}
    options = {
        "slope": {"properties": "quantitative"},
        "share": shares | {"properties": "shapley"},
        "sum": shares | {"properties": "completeness"},
    }[truth]
    errors = errors_of(fp.audit(scores, LINEAR, rows, **options))
    assert (errors["truth"], errors["sampled"]) == (truth, 30)
    for factor, ok in ((1.01, True), (0.99, False)):
        assert (
            fp.audit(scores, LINEAR, rows, tolerance=factor * errors["largest"], **options).ok == ok
        )


def test_rare_errors_are_found_and_count_as_rare():
    scores = np.tile(WEIGHTS, (20_000, 1))
    scores[::20, 1] *= 1.2
    scores[12_345, 0] *= 3
    errors = errors_of(fp.audit(scores, LINEAR, standard_rows(20_000)))
    assert errors["sampled"] < 500
    assert (errors["median"], errors["p90"]) == (0, 0)
    assert errors["largest"] == pytest.approx(2, rel=0.05)


def test_one_wrong_row_in_thousands_does_not_read_as_none():
    scores = np.tile(WEIGHTS, (5_000, 1))
    scores[77, 0] *= 2
    shown = str(fp.audit(scores, LINEAR, standard_rows(5_000), properties="quantitative"))
    assert "1 violated (0.02%)" in shown
    assert "x0 (off by 50%, fails in 0.02% of rows)" in shown


def test_right_scores_have_no_error_and_few_are_looked_at_again():
    model = fp.Model.from_predict(lambda rows: np.sin(rows).sum(axis=1))
    rows = standard_rows(2_000, 32)
    errors = errors_of(fp.audit(np.cos(rows).astype(np.float32), model, rows))
    assert (errors["sampled"], errors["largest"]) == (8, 0)


def test_a_model_without_slopes_has_no_figures():
    steps = fp.Model.from_predict(lambda rows: np.floor(rows).sum(axis=1))
    assert errors_of(fp.audit(np.ones((40, 3)), steps, standard_rows(40), radius=1.0)) is None


def test_generated_models_have_errors_but_no_features_in_common():
    def doubled(q):
        return 2 * fp.explainers.gradient(q)

    errors = errors_of(fp.check(doubled, properties="quantitative", examples=5, shrink_budget=0))
    assert errors["median"] == pytest.approx(1, abs=0.01)
    assert errors["by_feature"] == {}


@pytest.mark.parametrize("run", ["check", "audit"])
def test_the_headline_is_a_row_where_the_output_moves(run):
    def predict(rows):
        p = 1 / (1 + np.exp(-rows @ (3 * WEIGHTS)))
        return np.column_stack([1 - p, p])

    # One line for all rows, so it is wrong by the greatest factor where the model is flat.
    def global_fit(q):
        return WEIGHTS / 10 * [1, 1, -0.01]

    model, rows = fp.Model.from_predict(predict), standard_rows(60)
    if run == "check":
        report = fp.check(global_fit, model=model, data=rows, properties="quantitative")
    else:
        report = fp.audit(global_fit, model, rows, properties="quantitative")
        assert np.abs(rows[report.worst_rows[:5]] @ (3 * WEIGHTS)).max() < 7
    assert np.abs(report["quantitative"].counterexample.slopes).max() > 0.01
