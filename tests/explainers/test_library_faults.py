"""Faults of the real libraries. When one is mended upstream, its tests skip and say so."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import faithprop as fp
from faithprop.explainers import lime, shap
from tests.explainers.mended import MENDED
from tests.helpers import violated

CASES = Path(__file__).parents[2] / "docs" / "cases"
check = partial(fp.check, suite="contribution")


def still_present(fault):
    if MENDED[fault]():
        pytest.skip(f"{fault} is gone from this version of the library; update docs/libraries.md")


@pytest.mark.parametrize("fault", sorted(path.stem for path in CASES.glob("*.json")))
def test_the_documented_case_is_no_fault_of_ours(fault):
    still_present(fault)
    assert fp.replay(CASES / f"{fault}.json").status == "still violated"
    slopes = "qualitative" in (CASES / f"{fault}.json").read_text()
    reference = fp.explainers.gradient if slopes else fp.explainers.shapley
    assert fp.replay(CASES / f"{fault}.json", reference).status == "fixed"


def test_the_default_search_finds_shaps_large_offset_fault(run_seed):
    still_present("shap-large-offset")
    (result,) = violated(check(shap, properties=["dummy"], seed=run_seed))
    model = result.counterexample.case.model
    assert model.n_features == 2
    assert (np.abs(model.offset) / model.scale).max() > 1e5


def test_the_default_search_finds_shaps_truncation(run_seed):
    still_present("shap-top-ten")
    library_default = partial(shap, l1_reg="num_features(10)")
    report = check(library_default, properties=["linearity"], seed=run_seed, shrink_budget=20)
    example = report["linearity"].counterexample
    assert (len(example.x) > 10, example.cause) == (True, "truncated")


def test_awkward_cases_find_shaps_integer_fault(run_seed):
    still_present("shap-integer-background")
    (result,) = violated(check(shap, cases="awkward", properties=["shapley"], seed=run_seed))
    assert result.counterexample.case.background.dtype.kind == "i"


def test_tied_cases_find_limes_tied_column_fault(run_seed):
    still_present("lime-tied-column")
    discretised = partial(lime, discretize_continuous=True, num_samples=500)
    report = check(
        discretised, cases="tied", properties=["sensitivity"], seed=run_seed, shrink_budget=40
    )
    case, asked = report["sensitivity"].counterexample.case, []

    def recorded(rows):
        asked.append(rows)
        return case.model.predict_proba(rows)

    # The fault itself: for the tied value, lime asks the model about 0.
    discretised(fp.Query.of(replace(case, model=fp.Model.from_predict(recorded))))
    assert 0 in np.vstack(asked)
    assert case.background.min() != 0
