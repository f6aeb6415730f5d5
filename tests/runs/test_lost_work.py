"""What was finished is reported, whatever stops the run."""

import json
from pathlib import Path

import numpy as np
import pytest

import faithprop as fp
from faithprop.models import Network
from tests.helpers import ROWS, faithprop, words

MODEL = Network.linear([1, -2, 0.5])
SCORES = MODEL.pullback(ROWS, np.tile([0, 1.0], (40, 1)))
TERMINATED = """
import os, signal, faithprop as fp
model = fp.Model.from_jax(lambda x: x[0] - x[1], logits=True)
calls = []
def explain(q):
    calls.append(q)
    if len(calls) == 25:
        os.kill(os.getpid(), signal.SIGTERM)
    return fp.explainers.gradient(q)
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(TERMINATED)
    np.savetxt("rows.csv", ROWS, delimiter=",", header="a,b,c", comments="")


def test_sigterm_gives_the_finished_rows():
    command = "audit", "mine.py:explain", "--model", "mine.py:model", "--data", "rows.csv"
    assert faithprop(*command, "-p", "quantitative", "--json", "r.json").exit_code == 2
    report = json.loads(Path("r.json").read_text())
    assert (report["partial"], report["results"][0]["held"]) == (True, 24)


def test_a_model_that_fails_away_from_the_rows_costs_only_a_figure():
    def predict(rows):
        if len(rows) == 49:  # the input and the points that local R² draws around it
            raise RuntimeError("out of range")
        return MODEL.predict_proba(rows)

    report = fp.audit(SCORES, fp.Model.from_predict(predict), ROWS)
    assert (report.ok, "local_r2" in report.metrics["scores"]) == (True, False)


def test_an_interrupted_diagnosis_keeps_every_rows_verdict(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("faithprop.runs.evaluator.diagnose", interrupt)
    report = fp.audit(-SCORES, MODEL, ROWS)
    assert (report.exit_code, report["qualitative"].violated) == (1, 40)


@pytest.mark.parametrize("flag", ["--json", "--case-dir"])
def test_an_unwritable_output_is_refused_before_the_run(flag):
    Path("mine.py").write_text("def explain(q): open('ran', 'w')")
    result = faithprop("check", "mine.py:explain", flag, "rows.csv/out")
    assert (result.exit_code, "cannot be written" in words(result.output)) == (2, True)
    assert not Path("ran").exists()
