"""On generated cases, each method's suite passes a right explainer and catches its slips."""

import pytest

from benchmarks.methods import METHODS, checked


@pytest.mark.parametrize("name", METHODS)
def test_a_right_explainer_holds(name, run_seed):
    result = checked(name, METHODS[name][1], examples=12, seed=run_seed)
    assert (result.violated, result.held >= 6) == (0, True)


@pytest.mark.parametrize(
    ("name", "slip"),
    [
        pytest.param(name, slip, marks=[pytest.mark.thorough] if place else [])
        for name, (_, _, slips) in METHODS.items()
        for place, slip in enumerate(slips)
    ],
)
def test_a_slip_is_caught_on_a_small_case(name, slip, run_seed):
    example = checked(name, METHODS[name][2][slip], seed=run_seed, shrink_budget=100).counterexample
    assert len(example.x) <= 4
