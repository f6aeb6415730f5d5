import numpy as np
import pytest

from faithprop.beyond import check_maximising_input, maximising_input
from faithprop.errors import UsageError

DATA = np.array([[-0.9], [-0.3], [0.3]])


def judge(neuron, candidate, data=DATA, bounds=(-1, 1)):
    return check_maximising_input(neuron, candidate, data=data, bounds=bounds)


def test_reference_passes(networks):
    for net in networks:
        found = maximising_input(net.neuron, data=net.data, bounds=net.bounds, seed=net.seed)
        judgement = judge(net.neuron, found, net.data, net.bounds)
        assert judgement.ok, judgement


def test_descending_instead_of_ascending_is_caught_with_an_exemplar(networks):
    for net in networks:
        lowest = maximising_input(
            lambda rows, net=net: -net.neuron(rows), data=net.data, bounds=net.bounds, rounds=0
        )
        judgement = judge(net.neuron, lowest, net.data, net.bounds)
        assert judgement.verdict == "violated"
        assert net.neuron(judgement.witness["input"][None]) == pytest.approx(
            net.neuron(net.data).max()
        )


def test_skipping_the_ascent_is_caught_with_a_nearby_input(networks):
    for net in networks:
        data = net.data / 10
        exemplar = data[net.neuron(data).argmax()]
        judgement = judge(net.neuron, exemplar, data, net.bounds)
        assert "no local maximum" in judgement.reason
        higher, claimed = net.neuron(np.stack([judgement.witness["input"], exemplar]))
        assert higher > claimed


def test_a_maximum_on_the_edge_passes_and_one_beyond_it_does_not():
    assert judge(lambda rows: rows, [1.0])
    assert judge(lambda rows: rows, np.float32([0.4]), bounds=(-1, 0.4))
    assert "outside its bounds" in judge(lambda rows: rows, [1.01]).reason


def test_a_higher_peak_beyond_a_dip_is_no_violation():
    def peaks(rows):
        return np.maximum(-np.abs(rows), 0.5 - 20 * np.abs(rows - 0.1))

    assert judge(peaks, [0.0])
    assert not judge(peaks, [0.0], data=[[0.1], [0.5]])


def test_a_saddle_that_is_flat_along_the_axes_is_caught():
    judgement = judge(lambda rows: rows.prod(axis=1), [0, 0], data=[[0.1, -0.1]])
    assert judgement.verdict == "violated"


def test_exemplars_outside_the_bounds_do_not_count():
    assert judge(lambda rows: rows, [0.0], bounds=(-1, 0))
    assert judge(lambda rows: rows, [1.0], bounds=(0.5, 1)).verdict == "undecided"


def test_a_dead_neuron_is_no_pass():
    assert judge(lambda rows: np.maximum(rows - 5, 0), [0.0]).verdict == "undecided"


def test_bad_arguments():
    with pytest.raises(UsageError, match="bounds must be finite"):
        judge(lambda rows: rows, [0.0], bounds=(0, np.inf))
    with pytest.raises(UsageError, match="one value for each row"):
        judge(lambda rows: np.hstack([rows, rows]), [0.0])


@pytest.mark.parametrize(("name", "value"), [("tolerance", np.nan), ("directions", 2.5)])
def test_a_share_that_is_nan_or_a_budget_that_is_a_fraction_is_refused(name, value):
    with pytest.raises(UsageError, match=f"{name} must be"):
        check_maximising_input(lambda rows: rows, [-1], data=DATA, bounds=(-1, 1), **{name: value})
