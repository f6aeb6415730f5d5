import numpy as np
import pytest
from scipy.special import expit

from faithprop.beyond import check_counterfactual, nearest_counterfactual
from faithprop.errors import UsageError

# Each feature has spread 1, and class 1 begins where 3a + 2b + c = 6.
DATA = np.array([[-1.0, -1, -1], [1, 1, 1]])
ORIGIN = np.zeros(3)


def logistic(rows):
    chance = expit(rows @ [3, 2, 1] - 6)
    return np.column_stack([1 - chance, chance])


def judge(counterfactual, x=ORIGIN, predict=logistic, **options):
    return check_counterfactual(predict, x, counterfactual, **{"target": 1, "data": DATA} | options)


def other_class(network):
    classes = network.predict_proba(network.data).argmax(axis=1)
    return classes[classes != classes[0]][0]


def test_reference_passes(networks):
    for net in networks:
        bounds = net.bounds if net.seed % 2 else None
        task = {"target": other_class(net), "data": net.data, "bounds": bounds}
        found = nearest_counterfactual(net.predict_proba, net.data[0], seed=net.seed, **task)
        judgement = check_counterfactual(net.predict_proba, net.data[0], found, **task)
        assert judgement.ok, judgement


@pytest.mark.parametrize(("bounds", "nearest"), [(None, [2, 0, 0]), ((-1, 1.5), [1.5, 0.75, 0])])
def test_reference_finds_the_known_optimum(bounds, nearest):
    found = nearest_counterfactual(logistic, ORIGIN, target=1, data=DATA, bounds=bounds)
    assert found == pytest.approx(nearest, abs=1e-3)


def test_returning_the_most_confident_row_is_caught_with_a_closer_input(networks):
    for net in networks:
        x, target = net.data[0], other_class(net)
        row = net.data[net.predict_proba(net.data)[:, target].argmax()]
        judgement = judge(row, x, net.predict_proba, target=target, data=net.data, seed=net.seed)
        assert judgement.verdict == "violated"
        closer = judgement.witness["input"]
        assert net.predict_proba(closer[None]).argmax() == target
        near, far = (np.abs([closer - x, row - x]) / net.data.std(axis=0)).sum(axis=1)
        assert near <= 0.9001 * far


@pytest.mark.parametrize("seed", range(10))
def test_minimising_euclidean_distance_is_caught_within_the_bounds(seed):
    euclidean = np.array([3, 2, 1]) * 6.01 / 14
    judgement = judge(euclidean, bounds=(-1, 1.5), seed=seed)
    assert judgement.verdict == "violated"
    assert judgement.witness["input"].max() <= 1.5


def test_distance_is_in_units_of_spread():
    assert judge([2.01, 0, 0])
    assert not judge([2.01, 0, 0], data=DATA * [1, 1, 10])
    assert judge([0, 0, 6.01], data=DATA * [1, 1, 10])


@pytest.mark.parametrize(
    ("counterfactual", "options", "verdict", "words"),
    [
        ([1.9, 0, 0], {}, "violated", "below class 0"),
        ([2.01, 0, 0], {"bounds": (-1, 2)}, "violated", "outside its bounds"),
        ([0, 3.01, 0], {"bounds": ([0, 0, 0], [0, 9, 9])}, "held", "distance 3.01"),
        ([0, 3.01, 0], {"data": DATA * [0, 1, 1]}, "held", "distance 3.01"),
        ([2.01, 0, 0], {"data": DATA * [0, 1, 1]}, "undecided", "constant"),
        ([2, 0, 0], {}, "undecided", "ties"),
        ([0, 0, 0], {"target": 0}, "undecided", "already"),
    ],
)
def test_verdicts(counterfactual, options, verdict, words):
    judgement = judge(counterfactual, **options)
    assert judgement.verdict == verdict
    assert words in judgement.reason
    assert judgement.ok == bool(judgement) == (verdict == "held")


def test_calls_are_budgeted():
    calls = []
    assert judge([2.01, 0, 0], predict=lambda rows: calls.append(1) or logistic(rows), calls=5)
    assert len(calls) == 1 + 5


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": 2}, "target"),
        ({"x": [0, 0]}, "shape"),
        ({"x": [0, 0, np.nan]}, "finite"),
        ({"bounds": (1, 0)}, "low <= high"),
        ({"bounds": (1, 5)}, "x must lie within"),
        ({"calls": 0}, "calls"),
        ({"tolerance": 1}, "tolerance"),
        ({"predict": lambda rows: rows[:, 0]}, "classes"),
    ],
)
def test_bad_arguments(options, words):
    with pytest.raises(UsageError, match=words):
        judge([2.01, 0, 0], **options)


def test_reference_says_when_the_class_is_out_of_reach():
    with pytest.raises(UsageError, match="no input of class 1"):
        nearest_counterfactual(logistic, ORIGIN, target=1, data=DATA, bounds=(0, 0.5))
