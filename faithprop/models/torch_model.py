"""PyTorch on both sides: a user's module as a model, and a network as a module."""

import copy
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch

from faithprop.arrays import Floats
from faithprop.errors import UsageError
from faithprop.models.base import Model
from faithprop.models.black_box import BlackBox, exit_as_error, name_of
from faithprop.models.network import Network
from faithprop.models.stand_in import WithStandIn

_ACTIVATIONS = {
    "identity": torch.nn.Identity,
    "logistic": torch.nn.Sigmoid,
    "relu": torch.nn.ReLU,
    # The default threshold of 20 would put a small jump into the function.
    "softplus": lambda: torch.nn.Softplus(threshold=50),
    "tanh": torch.nn.Tanh,
}


def wrap(module: Any, *, logits: bool, feature_names: Sequence[str] | None) -> Model:
    """Works on copies, so the user's module keeps its dtype, device and mode."""
    if not isinstance(module, torch.nn.Module):
        raise UsageError(f"from_torch needs a torch.nn.Module, not {type(module).__name__}")
    wide = _copied(module).double()
    for layer in wide.modules():
        # Methods that hook into the layers, as DeepLift does, cannot follow writes in place.
        if vars(layer).get("inplace") is True:
            layer.inplace = False
    form = partial(TorchModel, logits=logits, feature_names=feature_names, name=name_of(module))
    original = form(_copied(module), torch.get_default_dtype())
    return WithStandIn(original, form(wide, torch.float64), guessed=True)


class TorchModel(BlackBox):
    """Takes over `module`. It is fed rows of its weights' dtype, or of `dtype` if it shows none."""

    def __init__(
        self,
        module: Any,
        dtype: Any,
        *,
        logits: bool,
        feature_names: Sequence[str] | None,
        name: str,
    ) -> None:
        self._module = _fed_copies(module, dtype)
        if logits:
            self._module.register_forward_hook(_squash)
        super().__init__(self._forward, feature_names=feature_names, name=name)

    def _forward(self, rows: Floats) -> Floats:
        with torch.no_grad():
            return np.asarray(self._module(torch.from_numpy(rows)).double())

    def pullback(self, rows: Floats, weights: Floats) -> Floats:
        inputs = torch.tensor(rows, requires_grad=True)
        # The module may overwrite what the backward pass needs, so that is saved as copies.
        saving_copies = torch.autograd.graph.saved_tensors_hooks(
            lambda saved: saved.detach().clone(), lambda saved: saved
        )
        with exit_as_error(), torch.enable_grad(), saving_copies:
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
    return _fed_copies(torch.nn.Sequential(*layers[:-1], torch.nn.Softmax(dim=-1)), torch.float64)


def _copied(module: Any) -> Any:
    """A frozen copy on the CPU that accepts hooks."""
    # Pruning and weight norm keep weights computed from others, which `deepcopy` refuses.
    computed = {
        id(value): value.detach().clone()
        for layer in module.modules()
        for value in vars(layer).values()
        if torch.is_tensor(value) and not value.is_leaf
    }
    try:
        with torch.no_grad():
            twin = copy.deepcopy(module, computed)
    except Exception as error:
        raise UsageError(
            f"the module cannot be copied ({error}). Wrap its predictions with Model.from_predict."
        ) from error
    if isinstance(twin, torch.jit.ScriptModule):
        twin = torch.nn.Sequential(twin)
    # Frozen, it computes no such weights again, so that explainers can copy it in turn.
    return twin.cpu().requires_grad_(False)


def _fed_copies(module: Any, dtype: Any) -> Any:
    module.register_forward_pre_hook(partial(_in_its_precision, dtype), prepend=True)
    return module.eval()


def _in_its_precision(default: Any, module: Any, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """Copies of the inputs, since the module may write to them."""
    tensors = chain(module.parameters(), module.buffers())
    dtype = next((tensor.dtype for tensor in tensors if tensor.is_floating_point()), default)
    return tuple(each.to(dtype, copy=True) if torch.is_tensor(each) else each for each in inputs)


def _squash(module: Any, inputs: tuple[Any, ...], logits: Any) -> Any:
    logits = logits.reshape(len(logits) if logits.ndim else 1, -1)
    if logits.shape[1] == 1:
        logits = torch.nn.functional.pad(logits, (1, 0))
    return torch.softmax(logits, dim=1, dtype=torch.promote_types(logits.dtype, torch.float32))
