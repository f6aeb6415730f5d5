"""No output lands on an input, and each is written whole or not at all."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from faithprop.storage.files import write_output
from tests.helpers import ROWS, faithprop, words

CONFIG = """
[tool.faithprop]
model = "net.py:model"
data = "rows.csv"
properties = ["qualitative"]
examples = 3
explainers.mine = "mine.py:explain"
"""
FILES = {
    "pyproject.toml": CONFIG,
    "net.py": "import faithprop as fp\nmodel = fp.Model.from_predict(lambda x: x.sum(1))",
    "mine.py": "import outputs_helper\ndef explain(q): return [1.0, -1.0, 1.0]",
    "outputs_helper.py": "",
    "faithprop-cases/other-ranking-0.json": '{"property_name": "ranking"}',
    "faithprop-baseline/summary.json": "{}",
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("rows.csv", ROWS[:6], delimiter=",", header="a,b,c", comments="")
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


@pytest.mark.parametrize("command", ["check", "audit", "gate"])
def test_no_output_lands_on_an_input(command):
    for name in {*FILES, "rows.csv"} - {"outputs_helper.py"}:
        before = Path(name).read_bytes()
        os.link(name, "hard")
        Path("soft").symlink_to(name)
        for output in (name, "hard", "soft"):
            result = faithprop(command, "mine", "--json", output)
            assert (result.exit_code, "would overwrite" in result.output) == (2, True), output
            assert Path(name).read_bytes() == before
        Path("hard").unlink()
        Path("soft").unlink()


def test_nor_on_an_imported_module_or_another_output():
    Path("outputs_module.py").write_text(FILES["mine.py"])
    for files in (["--json", "outputs_module.py"], ["--json", "r", "--html", "./r"]):
        assert "would overwrite" in faithprop("audit", "outputs_module:explain", *files).output


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is full")
def test_a_failed_write_costs_one_file():
    result = faithprop("audit", "mine", "--json", "/dev/full", "--rows", "out.csv")
    assert (result.exit_code, "/dev/full was not written" in result.output) == (2, True)
    assert len(Path("out.csv").read_text().splitlines()) == 7


@pytest.mark.parametrize("append", [False, True])
def test_a_write_that_fails_halfway_leaves_the_old_content(append):
    resource = pytest.importorskip("resource")
    Path("out").write_text("old")
    before, limits = set(Path().iterdir()), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            write_output(Path("out"), b"new" * 1000, append=append)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (Path("out").read_text(), set(Path().iterdir())) == ("old", before)


def test_standard_output_is_written_and_not_replaced(capfd):
    faithprop("audit", "mine", "--json", "/dev/stdout")
    assert json.loads(capfd.readouterr().out)["ok"] is False


@pytest.mark.parametrize("depth", [300, 100_000])
def test_a_deeply_nested_file_is_refused_by_name(depth):
    path = "faithprop-baseline/summary.json"
    Path(path).write_text('{"options": ' + "[" * depth + "]" * depth + "}")
    for command in (["replay", path], ["gate"]):
        result = faithprop(*command)
        assert (result.exit_code, "nested too deeply" in words(result.output)) == (2, True)
        assert path in result.output


def test_a_log_gets_each_counterexample_once():
    assert faithprop("check", "mine", "--no-save").output.count("mine violates") == 1
