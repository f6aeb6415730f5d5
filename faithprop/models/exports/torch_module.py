"""Dense layers as a PyTorch module, and the hook that lets any module take any precision."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any

import torch

from faithprop.arrays import Floats

_ACTIVATIONS = {
    "identity": torch.nn.Identity,
    "logistic": torch.nn.Sigmoid,
    "relu": torch.nn.ReLU,
    # The default threshold of 20 would put a small jump into the function.
    "softplus": lambda: torch.nn.Softplus(threshold=50),
    "tanh": torch.nn.Tanh,
}


def module_of(dense: Sequence[tuple[Floats, Floats]], activation: str, regression: bool) -> Any:
    """A `Sequential` of standard layers that ends in a softmax, unless it is a regressor."""
    layers = []
    for weights, biases in dense:
        # Initialising the layer would draw from the user's global generator.
        linear = torch.nn.utils.skip_init(torch.nn.Linear, *weights.shape, dtype=torch.float64)
        linear.load_state_dict({"weight": torch.tensor(weights.T), "bias": torch.tensor(biases)})
        layers += [linear, _ACTIVATIONS[activation]()]
    return fed_copies(
        torch.nn.Sequential(*layers[:-1], *[torch.nn.Softmax(dim=-1)] * (not regression)),
        torch.float64,
    )


def fed_copies(module: Any, dtype: Any) -> Any:
    module.register_forward_pre_hook(partial(_in_its_precision, dtype), prepend=True)
    return module.eval()


def _in_its_precision(default: Any, module: Any, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """Copies of the inputs, since the module may write to them."""
    tensors = chain(module.parameters(), module.buffers())
    dtype = next((tensor.dtype for tensor in tensors if tensor.is_floating_point()), default)
    return tuple(each.to(dtype, copy=True) if torch.is_tensor(each) else each for each in inputs)
