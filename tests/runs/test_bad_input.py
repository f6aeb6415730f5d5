"""Whatever goes wrong, the cause is named and nothing passes."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

import faithprop as fp
from faithprop.errors import UsageError
from faithprop.explainers import gradient, shapley
from faithprop.models import Network
from tests.helpers import ROWS, verdicts, words


def test_an_exception_is_an_error_with_a_shrunk_case():
    def fragile(q):
        if len(q.x) > 2:
            raise KeyError("too many columns")
        return gradient(q)

    report = fp.check(fragile)
    assert report.exit_code == 2
    assert (report["qualitative"].verdict, report["no-exception"].verdict) == ("held", "error")
    assert "raised KeyError: “'too many columns'” (in fragile" in words(report)
    assert len(report["no-exception"].counterexample.x) == 3
    json.dumps(report.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("explainer", "message"),
    [
        (lambda q: gradient(q)[None], "returned shape (1, 1), not (1,)"),
        (lambda q: gradient(q) * np.nan, "the score of x0 is nan"),
        (lambda q: gradient(q) is None or None, "returned NoneType"),
        (lambda q: {"x0": gradient(q)}, "returned dict"),
        (lambda q: gradient(q) * 1j, "not real numbers"),
    ],
)
def test_malformed_scores_violate_finite(explainer, message):
    report = fp.check(explainer, examples=5)
    assert verdicts(report)["finite"] == "violated"
    assert message in words(report)
    json.dumps(report.to_dict(), allow_nan=False)


def test_malformed_scores_cannot_hide_behind_a_choice_of_properties():
    def sometimes_nan(q):
        return gradient(q) * (np.nan if len(q.x) > 10 else 1)

    report = fp.check(sometimes_nan, properties=["qualitative"], shrink_budget=0)
    assert not report.ok
    assert "not finite" in words(report)


@pytest.mark.parametrize("field", ["x", "background"])
def test_editing_the_input_is_an_error(field):
    def editing(q):
        scores = gradient(q)
        getattr(q, field)[0] += 1
        return scores

    report = fp.check(editing, examples=5)
    assert report.exit_code == 2
    assert f"changed q.{field} in place" in words(report)


def test_an_unseeded_explainer_is_not_repeatable():
    report = fp.check(lambda q: gradient(q) + np.random.rand(), properties=["repeatable"])  # noqa: NPY002
    assert verdicts(report) == {"repeatable": "violated"}


def test_unsupported_cases_are_replaced():
    def binary_only(q):
        if q.predict_proba(q.x[None]).shape[1] > 2:
            raise fp.Unsupported("two classes only")
        return gradient(q)

    result = fp.check(binary_only, properties=["quantitative"], examples=30)["quantitative"]
    assert (result.held, result.skipped > 0) == (30, True)


def test_when_no_case_is_supported_nothing_passes():
    report = fp.check(
        lambda q: q.fn(q.x),
        model=fp.Model.from_predict(Network.linear([1, 1, 1]).predict_proba),
        data=ROWS,
        examples=5,
    )
    assert report.exit_code == 2
    assert "has no `fn`" in words(report)


def test_sanity_properties_alone_do_not_pass():
    assert not fp.check(gradient, properties=["finite", "repeatable"], examples=5).ok


def test_an_empty_strategy_does_not_pass():
    assert "gave no case" in words(fp.check(gradient, cases=st.nothing()))


def test_an_explainer_bound_to_its_own_model_is_told_so():
    own = Network.linear([1, 2, 3])
    report = fp.check(lambda q: own.pullback(q.x[None], np.array([[0, 1.0]]))[0], examples=5)
    assert "note: <lambda> never read the model from its Query" in words(report)


def test_a_series_of_scores_is_matched_by_name():
    assert fp.check(lambda q: pd.Series(gradient(q), q.feature_names)[::-1], examples=10).ok


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"properties": ["qualitatve"]}, "Did you mean 'qualitative'"),
        ({"properties": []}, "no property"),
        ({"suite": "slopes"}, "Did you mean 'slope'"),
        ({"output": "logits"}, "Did you mean 'logit'"),
        ({"cases": "mildd"}, "Did you mean 'mild'"),
        ({"cases": st.integers()}, "must draw faithprop.Case"),
        ({"examples": 0}, "examples"),
        ({"seed": -1}, "seed"),
        ({"tolerance": float("nan")}, "tolerance"),
        ({"radius": 0}, "radius"),
        ({"data": ROWS}, "needs model="),
        ({"model": fp.Model.from_predict(np.exp)}, "needs data="),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(UsageError, match=message):
        fp.check(gradient, **options)


def test_scores_that_are_malformed_only_on_a_prepared_case_are_reported():
    def divides_by_the_distance(q):
        absent = (q.background == q.x).all(axis=0)
        return np.where(absent & (len(q.background) > 2), np.nan, shapley(q))

    report = fp.check(divides_by_the_distance, suite="contribution", examples=10, shrink_budget=0)
    assert report["finite"].verdict == "violated"


def test_numpys_numbers_serve_as_a_column_and_as_a_baseline():
    rows = np.random.default_rng(0).normal(size=(6, 2)).astype(np.float32)
    model = fp.Model.from_predict(lambda each: each.sum(axis=1))
    options = {"suite": "shapley", "background": list(rows[0]), "categorical": np.int64(0)}
    assert fp.audit(rows - rows[0], model, rows, **options).ok
