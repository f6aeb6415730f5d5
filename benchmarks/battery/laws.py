"""What must be true of every scenario."""

from contextlib import chdir
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.battery import commands
from benchmarks.battery.scenarios import CHANGES

_MATERIAL = 0.05  # of a row's largest score, in most rows


def hold(scenario):
    """Asserts them. Returns the exit status of the right explanation, and of the changed one."""
    change, causes = CHANGES[scenario.change]
    right = scenario.right_scores.reshape(len(scenario.fitted.data), -1)
    moved = np.abs(change(scenario.right_scores).reshape(right.shape) - right)
    if scenario.form in ("top-k", "reason codes"):
        moved *= np.abs(right) > np.abs(right).min(axis=1, keepdims=True)
    material = np.mean(moved.max(axis=1) > _MATERIAL * np.abs(right).max(axis=1)) > 0.75
    with TemporaryDirectory() as folder, chdir(folder):
        run = getattr(commands, scenario.command)
        good, bad = run(scenario, scenario.given(), scenario.given(change))

    assert not good.accused, f"a false alarm:\n{good.text}"
    if not scenario.unstated:
        assert good.exit_code == 0, f"no pass with everything stated:\n{good.text}"
    if material:
        assert bad.exit_code != 0, f"a wrong pass:\n{bad.text}"
    if material and not scenario.unstated:
        assert bad.exit_code == 1, f"no finding with everything stated:\n{bad.text}"
    if not scenario.unstated:
        assert bad.causes <= causes, f"a wrong cause:\n{bad.text}"
    return good.exit_code, bad.exit_code if material else None
