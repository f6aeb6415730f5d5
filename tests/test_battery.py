"""The conformance battery, briefly. `python -m benchmarks.battery` is the long run."""

import pytest

from benchmarks.battery.__main__ import drawn
from benchmarks.battery.laws import hold


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("part", range(4))
def test_right_values_pass_and_changed_ones_do_not(part, run_seed):
    for scenario in drawn(12, 4 * run_seed + part):
        hold(scenario)
