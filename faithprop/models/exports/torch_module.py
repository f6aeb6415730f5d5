"""Generated models as PyTorch modules, and the hook that lets any module take any precision.

What the library has no layer for is a function call in a container, as in people's own models. So
a method that needs a rule for each leaf module meets no class of faithprop's.
"""

from collections.abc import Sequence
from functools import cache, partial
from itertools import chain
from typing import Any, NamedTuple

import torch

from faithprop.arrays import Floats

_ACTIVATIONS = {
    "identity": torch.nn.Identity,
    "logistic": torch.nn.Sigmoid,
    "sigmoid": torch.nn.Sigmoid,
    "softplus": torch.nn.Softplus,
    "tanh": torch.nn.Tanh,
    "relu": torch.nn.ReLU,
    "leaky_relu": torch.nn.LeakyReLU,
    "silu": torch.nn.SiLU,
    "gelu": torch.nn.GELU,
}
# The default threshold of 20 would put a small jump into the function.
_OPTIONS: dict[str, Any] = {"softplus": {"threshold": 50}, "gelu": {"approximate": "tanh"}}


class Block(NamedTuple):
    """One layer of any generated model."""

    name: str
    parameters: Sequence[Floats] = ()
    shape: tuple[int, ...] = (1,)
    """Of its input, where the parameters do not tell."""
    branch: str | None = None
    may_overwrite: bool = False


class SigmoidClassifier(torch.nn.Module):  # type: ignore[misc]
    """One logit, a Sigmoid layer, and both classes' probabilities side by side."""

    def __init__(self, logit: Any) -> None:
        super().__init__()
        self.logit, self.sigmoid = logit, torch.nn.Sigmoid()

    def forward(self, inputs: Any) -> Any:
        second = self.sigmoid(self.logit(inputs))
        return torch.cat([1 - second, second], dim=-1)


class LogitClassifier(torch.nn.Module):  # type: ignore[misc]
    """The layers end in logits, and the softmax is a function call that no hook sees."""

    def __init__(self, logits: Any) -> None:
        super().__init__()
        self.logits = logits

    def forward(self, inputs: Any) -> Any:
        return torch.softmax(self.logits(inputs), dim=-1)


class Average(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, members: Any) -> None:
        super().__init__()
        self.members = torch.nn.ModuleList(members)

    def forward(self, inputs: Any) -> Any:
        return torch.stack([member(inputs) for member in self.members]).mean(dim=0)


class AverageOfLogits(Average):
    """The logarithm of the members' mean probabilities."""

    def forward(self, inputs: Any) -> Any:
        logits = torch.stack([member(inputs) for member in self.members])
        return logits.softmax(dim=-1).mean(dim=0).log()


class Around(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, inner: Any) -> None:
        super().__init__()
        self.inner = inner


class Flattened(Around):
    def forward(self, x: Any) -> Any:
        return self.inner(x.flatten(1))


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
_HEADS = {"sigmoid": SigmoidClassifier, "logits": LogitClassifier}


def module_of(blocks: Sequence[Block], activations: str, head: str | None) -> Any:
    """Standard layers, written as `activations` and `head` say. A regressor has no head."""
    activation = cache(_activation) if activations == "shared" else _activation
    modules = [torch.nn.Softmax(dim=-1)] if head == "softmax" else []
    for name, parameters, shape, branch, may_overwrite in reversed(blocks):
        if name not in _ACTIVATIONS:
            module = _loaded(name, parameters, shape)
        elif activations == "functional" and not branch:
            modules = [Functional(torch.nn.Sequential(*modules), name, _OPTIONS.get(name, {}))]
            continue
        else:
            module = activation(name, activations == "in-place" and may_overwrite)
        modules.insert(0, _BRANCHES[branch](module) if branch else module)
    body = torch.nn.Sequential(*modules)
    return fed_copies(_HEADS[head](body) if head in _HEADS else body, torch.float64)


def _activation(name: str, in_place: bool) -> Any:
    return _ACTIVATIONS[name](**({"inplace": True} if in_place else _OPTIONS.get(name, {})))


def _loaded(name: str, parameters: Sequence[Floats], shape: tuple[int, ...] = (1,)) -> Any:
    # Initialising a layer draws from the user's global generator.
    with torch.random.fork_rng(devices=[]):
        module = _standard(name, parameters, shape).double()
    # Batch normalisation's last entry only counts batches.
    for tensor, values in zip(module.state_dict().values(), parameters, strict=False):
        tensor.copy_(torch.tensor(values))
    return module


def _standard(name: str, parameters: Sequence[Floats], shape: tuple[int, ...]) -> Any:
    nn, channels, width, image = torch.nn, shape[0], shape[-1], len(shape) == 3
    match name:
        case "linear":
            return nn.Linear(*parameters[0].T.shape)
        case "prepared":
            return Reshaped(nn.Linear(*parameters[0].T.shape), shape)
        case "flattened":
            return Flattened(nn.Linear(*parameters[0].T.shape))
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


def average_of(members: Sequence[Any], *, logits: bool) -> Any:
    return fed_copies((AverageOfLogits if logits else Average)(members), torch.float64)


def then_multiplied(module: Any, matrix: Floats) -> Any:
    """By a layer of its own, which methods with a rule for each layer can follow."""
    return torch.nn.Sequential(module, _loaded("linear", (matrix, 0 * matrix[:, 0]))).eval()


def outline(module: Any) -> str:
    """The layers in the order in which they run, in one line."""
    match module:
        case Average():
            return "the mean of " + " and ".join(f"[{outline(each)}]" for each in module.members)
        case Around(activation=name):
            return f"{name} in forward() → {outline(module.inner)}"
        case Around():
            return f"{type(module).__name__}[{outline(module.inner)}]"
        case SigmoidClassifier():
            return f"{outline(module.logit)} → Sigmoid → torch.cat([1 − p, p])"
        case LogitClassifier():
            return f"{outline(module.logits)} → torch.softmax in forward()"
        case torch.nn.Sequential():
            layers = list(module)
            return " → ".join(
                f"the same {outline(layer)}" if layer in layers[:at] else outline(layer)
                for at, layer in enumerate(layers)
            )
        case torch.nn.Linear():
            return f"Linear({module.in_features}, {module.out_features})"
    name = type(module).__name__
    return f"{name}(inplace=True)" if getattr(module, "inplace", False) else name


def fed_copies(module: Any, dtype: Any) -> Any:
    module.register_forward_pre_hook(partial(fed, dtype), prepend=True)
    return module.eval()


def fed(default: Any, module: Any, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """Copies on the module's device and in its precision, since it may write to them."""
    place = place_of(module, default)
    return tuple(each.to(*place, copy=True) if torch.is_tensor(each) else each for each in inputs)


def place_of(module: Any, default: Any) -> tuple[Any, Any]:
    """The device and the dtype of its weights."""
    tensors = chain(module.parameters(), module.buffers())
    places = ((each.device, each.dtype) for each in tensors if each.is_floating_point())
    return next(places, (None, default))
