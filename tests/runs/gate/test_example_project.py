"""The example project's committed baseline, against real changes to its LIME."""

import json
import shutil
from pathlib import Path

import pytest

from tests.helpers import faithprop

EXAMPLE = Path(__file__).parents[3] / "examples" / "ci_gate"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def change(old, new):
    source = Path("explainer.py").read_text()
    assert old in source
    Path("explainer.py").write_text(source.replace(old, new))


def test_the_committed_baseline_passes():
    assert faithprop("gate").exit_code == 0


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("SAMPLES = 5000", "SAMPLES = 200"),
        (" / lime.scaler.scale_", ""),
        (" / lime.scaler.scale_", " / lime.scaler.scale_ / 2"),
        pytest.param(
            "discretize_continuous=False", "discretize_continuous=True", marks=pytest.mark.thorough
        ),
        pytest.param("q.label", "0", marks=pytest.mark.thorough),
    ],
)
def test_a_regression_fails(old, new):
    change(old, new)
    assert faithprop("gate").exit_code == 1


@pytest.mark.thorough
def test_more_samples_are_a_gain():
    change("SAMPLES = 5000", "SAMPLES = 200")
    assert faithprop("gate", "--update", "--accept").exit_code == 0
    change("SAMPLES = 200", "SAMPLES = 5000")
    assert faithprop("gate", "--json", "gate.json").exit_code == 0
    changes = json.loads(Path("gate.json").read_text())["changes"]
    assert {"name": "noise", "direction": "better"}.items() <= changes[-1].items()
