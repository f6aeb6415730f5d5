"""Every form of a PyTorch model is the module that its user calls."""

import copy
import sys

import numpy as np
import pytest

import faithprop as fp
from faithprop.errors import ModelError
from tests.helpers import ROWS

torch = pytest.importorskip("torch")
prune = pytest.importorskip("torch.nn.utils.prune")
nn = torch.nn
pytestmark = pytest.mark.filterwarnings("ignore:.*(jit|weight_norm).*deprecated")


class Before(nn.Module):
    def __init__(self, step, rest):
        super().__init__()
        self.step, self.rest = step, rest

    def forward(self, rows):
        return self.rest(self.step(rows))


def in_first_layer(change):
    def changed(network):
        change(network[0])
        return network

    return changed


def seeded_noise(rows):
    noise = torch.rand(3, dtype=rows.dtype, generator=torch.Generator().manual_seed(0))
    return rows * noise


SAME_IN_FLOAT64 = {
    "scripted": torch.jit.script,
    "traced": lambda network: torch.jit.trace(network, torch.ones(2, 3)),
    "pruned": in_first_layer(lambda layer: prune.l1_unstructured(layer, "weight", 0.4)),
    "weight norm": in_first_layer(nn.utils.weight_norm),
    "spectral norm": in_first_layer(nn.utils.spectral_norm),
    "parametrized": in_first_layer(nn.utils.parametrizations.weight_norm),
    "in-place layer": lambda network: nn.Sequential(nn.ELU(inplace=True), network),
    "in-place input": lambda network: Before(lambda rows: rows.mul_(2), network),
}
OTHER_IN_FLOAT64 = {
    "frozen": lambda network: torch.jit.freeze(torch.jit.script(network.eval())),
    "seeded noise": lambda network: Before(seeded_noise, network),
}


@pytest.mark.parametrize("kind", [*SAME_IN_FLOAT64, *OTHER_IN_FLOAT64])
def test_values_gradients_and_the_querys_module_are_the_users(kind):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2))
    module = (SAME_IN_FLOAT64 | OTHER_IN_FLOAT64)[kind](network).eval()

    def value_and_slopes(probabilities, dtype):
        rows = torch.tensor(ROWS, dtype=dtype, requires_grad=True)
        values = probabilities(rows)[:, 1]
        return values.detach().numpy(), torch.autograd.grad(values.sum(), rows)[0].numpy()

    expected = value_and_slopes(lambda rows: module(rows.clone()).softmax(1), torch.float32)
    model = fp.Model.from_torch(module, logits=True)
    forms = [
        (model.predict_proba(ROWS)[:, 1], model.pullback(ROWS, np.tile([0, 1.0], (40, 1)))),
        value_and_slopes(model.torch_module, torch.float64),
        value_and_slopes(copy.deepcopy(model.torch_module).float(), torch.float32),
    ]
    for form in forms:
        np.testing.assert_allclose(np.column_stack(form), np.column_stack(expected), atol=1e-6)
    assert (forms[1][0].dtype == np.float64) == (kind in SAME_IN_FLOAT64)


def test_the_gradient_of_a_module_that_overwrites_its_activations():
    module = Before(lambda rows: rows.tanh().add_(1), nn.Linear(3, 2))
    assert fp.audit(fp.explainers.gradient, fp.Model.from_torch(module, logits=True), ROWS[:5]).ok


def test_a_module_that_exits_is_an_error():
    with pytest.raises(ModelError, match=r"sys.exit\(0\)"):
        fp.audit(ROWS, Before(lambda rows: sys.exit(0), None), ROWS)
