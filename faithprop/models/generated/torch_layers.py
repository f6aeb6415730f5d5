"""A generated architecture as a PyTorch module, made of the library's own layers.

What the library has no layer for is a function call in a container, as in people's own models. So
a method that needs a rule for each leaf module meets no class of faithprop's.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from faithprop.arrays import Floats, Ints
from faithprop.models.exports.torch_module import Around, Flattened, fed_copies
from faithprop.models.generated.layers import ACTIVATIONS, Layer, Shape, Step, may_overwrite


class Residual(Around):
    def forward(self, x: Any) -> Any:
        return x + self.inner(x)


class Concatenated(Around):
    def forward(self, x: Any) -> Any:
        return torch.cat([x, self.inner(x)], dim=1)


class SelfAttention(Around):
    def forward(self, x: Any) -> Any:
        return self.inner(x, x, x)[0]


class States(Around):
    def forward(self, x: Any) -> Any:
        return self.inner(x)[0]


class Positional(Around):
    def forward(self, x: Any) -> Any:
        return x + self.inner(torch.arange(x.shape[1]).expand(len(x), -1))


class Functional(Around):
    """An activation that no hook sees, and then the layers after it."""

    def __init__(self, inner: Any, activation: Any, options: Any) -> None:
        super().__init__(inner)
        self.activation, self.options = activation, options

    def forward(self, x: Any) -> Any:
        return self.inner(getattr(torch.nn.functional, self.activation)(x, **self.options))


class Reshaped(Around):
    def __init__(self, inner: Any, shape: Any) -> None:
        super().__init__(inner)
        self.shape = shape

    def forward(self, x: Any) -> Any:
        return self.inner(x.flatten(1)).reshape(-1, *self.shape)


_BRANCHES = {"residual": Residual, "concatenated": Concatenated}
_OPTIONS = {"gelu": {"approximate": "tanh"}}


def module_of(
    layers: Sequence[Layer],
    shapes: Sequence[Shape],
    steps: Sequence[Step],
    activations: str,
    *,
    softmax: bool,
) -> Any:
    """From the fields of an `Architecture` that have these names."""
    first, *middle, head = (step.parameters for step in steps)
    # Initialising a layer draws from the user's global generator.
    with torch.random.fork_rng(devices=[]):
        modules, shared = [_head(shapes[0], *head)], dict[str, Any]()
        if softmax:
            modules.append(torch.nn.Softmax(dim=-1))
        for index, layer in reversed(list(enumerate(layers))):
            name, options = layer.name, _OPTIONS.get(layer.name, {})
            if name not in ACTIVATIONS:
                module = _loaded(_standard(name, shapes[index]), *middle[index])
            elif activations == "functional" and not layer.branch:
                modules = [Functional(torch.nn.Sequential(*modules), name, options)]
                continue
            else:
                in_place = activations == "in-place" and may_overwrite(layers, index)
                new = getattr(torch.nn, ACTIVATIONS[name].title)
                module = new(inplace=True) if in_place else new(**options)
                if activations == "shared":
                    module = shared.setdefault(name, module)
            modules.insert(0, _BRANCHES[layer.branch](module) if layer.branch else module)
        return fed_copies(torch.nn.Sequential(*_preparation(*first), *modules), torch.float64)


def _preparation(offset: Floats, scale: Floats, order: Ints, mask: Floats) -> list[Any]:
    """As a linear layer, for which every method has a rule. Usually there is nothing to do."""
    weight = np.diag(1 / scale)[order] * mask.reshape(-1, 1)
    if not offset.any() and (weight == np.eye(len(weight))).all():
        return []
    return [Reshaped(_loaded(torch.nn.Linear(*weight.shape), weight, -weight @ offset), mask.shape)]


def _head(shape: Shape, weight: Floats, bias: Floats) -> Any:
    linear = _loaded(torch.nn.Linear(*weight.T.shape), weight, bias)
    return Flattened(linear) if len(shape) > 1 else linear


def _standard(name: str, shape: Shape) -> Any:
    nn, channels, width, image = torch.nn, shape[0], shape[-1], len(shape) == 3
    match name:
        case "linear":
            return nn.Linear(width, width)
        case "convolution":
            return (nn.Conv2d if image else nn.Conv1d)(channels, channels, 3, padding=1)
        case "max_pool":
            return (nn.MaxPool2d if image else nn.MaxPool1d)(2)
        case "overlapping_max_pool":
            return (nn.MaxPool2d if image else nn.MaxPool1d)(3, stride=2, padding=1)
        case "average_pool":
            return (nn.AvgPool2d if image else nn.AvgPool1d)(2)
        case "batch_norm":
            return (nn.BatchNorm2d if image else nn.BatchNorm1d)(channels)
        case "layer_norm":
            return nn.LayerNorm(width)
        case "dropout":
            return nn.Dropout()
        case "embedding":
            return Positional(nn.Embedding(*shape))
        case "attention":
            return SelfAttention(nn.MultiheadAttention(width, 1, batch_first=True))
    return States({"gru": nn.GRU, "lstm": nn.LSTM}[name](width, width, batch_first=True))


def _loaded(module: Any, *parameters: Floats) -> Any:
    state = module.double().state_dict()
    # Batch normalisation's last entry only counts batches.
    state.update(zip(list(state), map(torch.tensor, parameters), strict=False))
    module.load_state_dict(state)
    return module
