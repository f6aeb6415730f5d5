"""PyTorch on both sides: a user's module as a model, and a network as a module."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from faithprop.arrays import Floats
from faithprop.errors import UsageError
from faithprop.models.black_box import BlackBox, name_of
from faithprop.models.network import Network

_ACTIVATIONS = {
    "identity": torch.nn.Identity,
    "logistic": torch.nn.Sigmoid,
    "relu": torch.nn.ReLU,
    # The default threshold of 20 would put a small jump into the function.
    "softplus": lambda: torch.nn.Softplus(threshold=50),
    "tanh": torch.nn.Tanh,
}


class TorchModel(BlackBox):
    """Works on a copy, so the user's module keeps its dtype, device and mode."""

    def __init__(self, module: Any, *, logits: bool, feature_names: Sequence[str] | None) -> None:
        if not isinstance(module, torch.nn.Module):
            raise UsageError(f"from_torch needs a torch.nn.Module, not {type(module).__name__}")
        self._module = _in_float64(copy.deepcopy(module).cpu())
        if logits:
            self._module.register_forward_hook(_squash)
        super().__init__(self._forward, feature_names=feature_names, name=name_of(module))

    def _forward(self, rows: Floats) -> Floats:
        with torch.no_grad():
            try:
                return np.asarray(self._module(torch.from_numpy(rows)))
            except RuntimeError:
                # A module that casts to float32 inside cannot run in float64.
                narrow = copy.deepcopy(self._module).float()
                outputs, self._module = narrow(torch.from_numpy(rows)), narrow
                return np.asarray(outputs)

    def pullback(self, rows: Floats, weights: Floats) -> Floats:
        inputs = torch.tensor(rows, requires_grad=True)
        with torch.enable_grad():
            outputs = self._module(inputs).double()
            (gradients,) = torch.autograd.grad(outputs, inputs, torch.tensor(weights))
        return np.asarray(gradients)

    @property
    def torch_module(self) -> Any:
        return self._module


def module_of(network: Network) -> Any:
    """`network` as a `Sequential` of standard layers that ends in a softmax."""
    layers = []
    for weights, biases in network.unit_free_layers(all_classes=True):
        # Initialising the layer would draw from the user's global generator.
        linear = torch.nn.utils.skip_init(torch.nn.Linear, *weights.shape, dtype=torch.float64)
        linear.load_state_dict({"weight": torch.tensor(weights.T), "bias": torch.tensor(biases)})
        layers += [linear, _ACTIVATIONS[network.activation]()]
    return _in_float64(torch.nn.Sequential(*layers[:-1], torch.nn.Softmax(dim=-1)))


def _in_float64(module: Any) -> Any:
    module.register_forward_pre_hook(_in_its_precision)
    return module.double().eval()


def _in_its_precision(module: Any, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    dtype = next((parameter.dtype for parameter in module.parameters()), torch.float64)
    return tuple(each.to(dtype) if torch.is_tensor(each) else each for each in inputs)


def _squash(module: Any, inputs: tuple[Any, ...], logits: Any) -> Any:
    logits = logits.reshape(len(logits) if logits.ndim else 1, -1)
    if logits.shape[1] == 1:
        logits = torch.nn.functional.pad(logits, (1, 0))
    return torch.softmax(logits, dim=1)
