import runpy
from functools import partial
from pathlib import Path

import pytest

import faithprop as fp

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_breast_cancer_prints_counterexamples_with_the_features_names(capsys):
    scope = runpy.run_path(str(EXAMPLES / "breast_cancer.py"))
    output = capsys.readouterr().out
    for name in ("lime", "shap", "silo"):
        assert f"{name} violates qualitative faithfulness" in output
    assert any(f"says: raising {feature}" in output for feature in scope["rows"].columns)


def test_captums_default_saliency_is_caught_and_the_signed_one_passes():
    pytest.importorskip("captum")
    saliency = runpy.run_path(str(EXAMPLES / "captum_saliency.py"))["saliency"]
    report = fp.check(saliency, properties=["qualitative"])
    assert report["qualitative"].counterexample.cause == "absolute-value"
    assert fp.check(partial(saliency, abs=False)).ok
