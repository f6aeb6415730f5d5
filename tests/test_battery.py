"""The conformance battery, briefly. `python -m benchmarks.battery` is the long run."""

import pytest

from benchmarks.battery.__main__ import drawn
from benchmarks.battery.laws import hold
from benchmarks.battery.scenarios import Scenario


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("part", range(4))
def test_right_values_pass_and_changed_ones_do_not(part, run_seed):
    for scenario in drawn(12, 4 * run_seed + part):
        hold(scenario)


def test_a_neglected_feature_is_not_called_truncation_where_its_value_is_sometimes_zero():
    model = "sklearn.ensemble.RandomForestClassifier", "voting", 2, 1
    claim = "interactions", "probability", "function", frozenset()
    assert hold(Scenario(*model, *claim, "replay", "one dropped")) == (0, 1)
