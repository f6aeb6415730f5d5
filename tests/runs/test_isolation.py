"""A seed's report depends on nothing else, and a run leaves nothing changed."""

import os
import random
import subprocess
import sys

import hypothesis
import jax
import numpy as np

import faithprop as fp

SCRIPT = """
import json, faithprop as fp
options = {"seed": 7, "examples": 20, "properties": ["ranking"]}
report = fp.check(lambda q: abs(fp.explainers.gradient(q)), **options)
print(json.dumps(report.to_dict() | {"run": None}))
"""
HEAVY = "{'jax', 'lime', 'shap', 'numpy', 'sklearn', 'pandas', 'flint'}"


def python(script, folder, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "CI"}
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, cwd=folder, env=inherited | environment, text=True)


def test_the_same_seed_gives_the_same_report_anywhere(tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "constants.py").write_text("VALUES = 123456, 0.3125, -777, b'abcd'")
    plain = python(SCRIPT, tmp_path, PYTHONHASHSEED="1")
    assert plain == python(
        "import constants" + SCRIPT, tmp_path / "other", CI="true", PYTHONHASHSEED="2"
    )


def test_global_settings_are_as_they_were():
    def state():
        numpy_state = np.random.get_state()[1].tolist()  # noqa: NPY002
        return (
            jax.config.jax_enable_x64,
            numpy_state,
            np.geterr(),
            random.getstate(),
            hypothesis.settings.default,
        )

    before = state()
    fp.check(fp.explainers.shap, properties=["qualitative"], examples=5, shrink_budget=5)
    assert state() == before


def test_importing_and_asking_for_help_load_nothing_heavy(tmp_path):
    script = f"""
import sys, faithprop, faithprop.pytest_plugin
from faithprop.cli import app
app(["--help"], standalone_mode=False)
print({HEAVY} & set(sys.modules))
"""
    assert python(script, tmp_path).endswith("set()\n")


def test_a_first_check_in_a_process_warns_of_nothing(tmp_path):
    code = "from faithprop import *; check(explainers.shapley, suite='contribution', examples=20)"
    subprocess.run([sys.executable, "-W", "error", "-c", code], cwd=tmp_path, check=True)
