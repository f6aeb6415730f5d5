"""A crash or a hang costs its own row or case, and Ctrl-C costs nothing that was found."""

import json
import os
import subprocess
import sys
import time
import weakref

import joblib
import numpy as np
import pytest

import faithprop as fp
from faithprop.cases.players import Players
from faithprop.judging.isolation import Crash, OwnProcess
from faithprop.models import Network
from tests.helpers import ROWS, words

MODEL, FEW = Network.linear([1.0, -2.0, 0.5]), ROWS[:5]


def failing_at(row, fail):
    def explainer(q):
        if (q.x == FEW[row]).all():
            fail()
        return np.array([1.0, -2.0, 0.5]) * q.predict_proba(q.x[None]).prod()

    return explainer


def audited(explainer, **options):
    return fp.audit(explainer, MODEL, FEW, properties="quantitative", **options)


def test_a_hang_costs_its_row():
    report = audited(failing_at(4, lambda: time.sleep(600)), timeout=3)
    assert (report.exit_code, report.error_rows, report["quantitative"].held) == (2, [4], 4)
    assert "did not answer within 3 s" in words(report)


@pytest.mark.thorough
def test_a_worker_that_dies_costs_one_row():
    report = audited(failing_at(4, os.abort), jobs=2)
    assert (report.partial, report.error_rows, report["quantitative"].held) == (False, [4], 4)


@pytest.mark.thorough
def test_a_backend_that_cannot_stream_results():
    with joblib.parallel_config(backend="multiprocessing"):
        scores = np.tile([1.0, -2.0, 0.5], (5, 1))
        assert fp.audit(scores, MODEL, FEW, output="logit", jobs=2).ok


@pytest.mark.thorough
def test_a_crash_is_shrunk_like_an_exception():
    def explainer(q):
        return os.abort() if len(q.x) > 2 else fp.explainers.gradient(q)

    report = fp.check(explainer, properties="qualitative", examples=10, isolate=True)
    example = report["no-exception"].counterexample
    assert (report.exit_code, len(example.x)) == (2, 3)
    assert "SIGABRT" in example.reason


@pytest.mark.thorough
def test_a_process_that_dies_between_two_calls_is_a_crash_and_no_usage_error():
    def explainer(q):
        # The next model's arrival frees this one.
        weakref.finalize(q.model, os.abort)
        return np.zeros(len(q.x))

    process = OwnProcess(explainer, None)
    cases = [fp.Case(Network.linear([weight]), [1.0]) for weight in (1.0, 2.0)]
    first, second = (process(case, 0, Players())[0] for case in cases)
    assert first.scores.tolist() == [0]
    assert isinstance(second, Crash)


def test_the_command_line_outlives_an_explainer_that_exits_with_success(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import os, faithprop as fp\n"
        "model = fp.Model.from_predict(lambda rows: rows @ [1.0, 2.0])\n"
        "def explain(q):\n"
        "    return os._exit(0) if q.x[0] == 5 else [1.0, 2.0]\n"
    )
    (tmp_path / "rows.csv").write_text("a,b\n1,2\n3,1\n5,7\n")
    line = (
        "audit mine.py:explain --model mine.py:model --data rows.csv -p quantitative --json r.json"
    )
    run = subprocess.run([sys.executable, "-m", "faithprop", *line.split()], cwd=tmp_path)
    report = json.loads((tmp_path / "r.json").read_text())
    assert (run.returncode, report["error_rows"], report["results"][0]["held"]) == (2, [2], 2)


def test_a_script_that_calls_the_command_runs_once():
    script = (
        "import runpy, sys; print('began'); sys.argv[1:] = ['--help']; "
        "runpy.run_module('faithprop', run_name='__main__')"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (run.returncode, run.stdout.count("began"), run.stdout.count("Usage")) == (0, 1, 1)


def test_ctrl_c_in_a_check_keeps_what_was_found(tmp_path):
    calls = iter(range(10))

    def negated(q):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return -fp.explainers.gradient(q)

    report = fp.check(negated, case_dir=tmp_path)
    assert (report.partial, report.exit_code) == (True, 2)
    assert report["qualitative"].counterexample.file
    calls = iter(range(10))
    with pytest.raises(KeyboardInterrupt, match="violates qualitative"):
        fp.assert_faithful(negated)
