"""The boosted example's committed baseline, with a model trained anew as in its workflow."""

import runpy
import shutil
from pathlib import Path

import pytest

from tests.helpers import faithprop, words

EXAMPLE = Path(__file__).parents[3] / "examples" / "boosted_gate"


@pytest.fixture(autouse=True)
def retrained(tmp_path, monkeypatch):
    pytest.importorskip("xgboost")
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["train.py", "1"])
    runpy.run_path("train.py", run_name="__main__")


def test_a_retrained_model_passes():
    result = faithprop("gate")
    assert result.exit_code == 0
    assert "the model and the rows changed" in words(result.output)


@pytest.mark.thorough
def test_swapped_reasons_fail():
    source = Path("serving.py").read_text()
    Path("serving.py").write_text(
        source.replace("(applications)\n", "(applications)[:, [1, 0, 2, 3, 4]]\n")
    )
    result = faithprop("gate")
    assert (result.exit_code, "but its Shapley value is" in words(result.output)) == (1, True)
