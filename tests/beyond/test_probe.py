import numpy as np
import pytest
from scipy.spatial import KDTree

from faithprop.beyond import check_probe, linear_probe
from faithprop.errors import UsageError


def tagged_words(seed, activation=np.tanh, threshold=0.0):
    """Tokens of 150 words, a layer's view of them, and a tag that the layer encodes."""
    rng = np.random.default_rng(seed)
    words = rng.integers(150, size=1500)
    embedded = rng.normal(size=(150, 4))[words]
    layer = activation((embedded + rng.normal(0, 0.01, (1500, 4))) @ rng.normal(0, 0.5, (4, 8)))
    return layer, np.where(embedded[:, 0] > threshold, "noun", "verb"), words


def memorising_probe(train, labels, held_out):
    return labels[KDTree(train).query(held_out)[1]]


@pytest.mark.parametrize("activation", [np.positive, np.tanh])
@pytest.mark.parametrize("seed", range(5))
def test_reference_passes(seed, activation):
    layer, tags, words = tagged_words(seed, activation)
    judgement = check_probe(linear_probe, layer, tags, types=words, seed=seed)
    assert judgement.ok, judgement


@pytest.mark.parametrize("seed", range(10))
def test_a_memorising_probe_is_caught_with_controls_that_it_learns(seed):
    layer, tags, words = tagged_words(seed)
    judgement = check_probe(memorising_probe, layer, tags, types=words, seed=seed)
    assert judgement.verdict == "violated"
    train, held_out = judgement.witness["train"], judgement.witness["held_out"]
    control = judgement.witness["control_labels"][0]
    assert not set(train) & set(held_out)
    assert len(set(zip(words, control, strict=True))) == len(set(words))
    predicted = memorising_probe(layer[train], control[train], layer[held_out])
    assert np.mean(predicted == control[held_out]) > 0.95


@pytest.mark.parametrize("seed", range(5))
def test_a_task_that_the_layer_does_not_encode_is_no_pass(seed):
    layer, _, words = tagged_words(seed)
    assert not check_probe(linear_probe, layer, words % 2, types=words, seed=seed)


def test_a_rare_class_neither_helps_a_constant_probe_nor_hurts_a_real_one():
    def commonest(train, labels, held_out):
        return np.full(len(held_out), np.bincount(labels).argmax())

    layer, tags, words = tagged_words(0, threshold=1.5)
    assert not check_probe(commonest, layer, tags, types=words)
    assert check_probe(linear_probe, layer, tags, types=words)


def test_too_little_to_go_on_is_undecided():
    layer, tags, words = tagged_words(0)
    for labels, types in [(np.zeros(1500), words), (tags, tags)]:
        assert check_probe(linear_probe, layer, labels, types=types).verdict == "undecided"


def test_bad_arguments():
    layer, tags, words = tagged_words(0)
    with pytest.raises(UsageError, match="types must have one entry"):
        check_probe(linear_probe, layer, tags, types=words[1:])
    with pytest.raises(UsageError, match="labels has missing"):
        check_probe(linear_probe, layer, np.where(words, 1.0, np.nan), types=words)
    with pytest.raises(UsageError, match="probe must return"):
        check_probe(lambda train, labels, held_out: held_out[:, 0], layer, tags, types=words)
