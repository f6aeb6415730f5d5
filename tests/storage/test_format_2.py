"""Cases and a baseline that release 0.2.0 wrote still replay and gate."""

import json
import shutil
from pathlib import Path

import pytest

from tests.helpers import faithprop

STORED = Path(__file__).parents[1] / "stored" / "format-2"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("config.toml").rename("pyproject.toml")


@pytest.mark.parametrize("name", sorted(path.name for path in STORED.glob("cases/*.json")))
def test_a_case_replays(name):
    inputs = "--model", "mine.py:model", "--data", "rows.csv"
    for function, status in (("reversed_order", 1), ("right", 0)):
        run = faithprop("replay", f"cases/{name}", "--explainer", f"mine.py:{function}", *inputs)
        assert run.exit_code == status, run.output


def test_the_baseline_gates_and_a_failure_can_be_replayed():
    assert faithprop("gate").exit_code == 0
    config = Path("pyproject.toml")
    config.write_text(config.read_text().replace(":right", ":reversed_order"))
    assert faithprop("gate", "--json", "gate.json").exit_code == 1
    changes = json.loads(Path("gate.json").read_text())["changes"]
    command = next(
        each["counterexample"]["replay"] for each in changes if each["name"] == "shapley"
    )
    assert faithprop(*command.split()[1:]).exit_code == 1
    config.write_text(config.read_text().replace(":reversed_order", ":right"))
    assert faithprop(*command.split()[1:]).exit_code == 0
