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


def module_of(
    dense: Sequence[tuple[Floats, Floats]], activation: str, head: str | None, activations: str
) -> Any:
    """Standard layers, written as `head` and `activations` say. A regressor has no head."""
    new = partial(torch.nn.ReLU, True) if activations == "in-place" else _ACTIVATIONS[activation]
    shared, layers = new(), []
    for weights, biases in dense:
        layers += [_linear(weights, biases), shared if activations == "shared" else new()]
    module = torch.nn.Sequential(*layers[:-1])
    if head == "softmax":
        module.append(torch.nn.Softmax(dim=-1))
    if head in ("sigmoid", "logits"):
        module = (SigmoidClassifier if head == "sigmoid" else LogitClassifier)(module)
    return fed_copies(module, torch.float64)


def _linear(weights: Floats, biases: Floats) -> Any:
    # Initialising the layer would draw from the user's global generator.
    linear = torch.nn.utils.skip_init(torch.nn.Linear, *weights.shape, dtype=torch.float64)
    linear.load_state_dict({"weight": torch.tensor(weights.T), "bias": torch.tensor(biases)})
    return linear


def average_of(members: Sequence[Any], *, logits: bool) -> Any:
    return fed_copies((AverageOfLogits if logits else Average)(members), torch.float64)


def then_multiplied(module: Any, matrix: Floats) -> Any:
    """By a layer of its own, which methods with a rule for each layer can follow."""
    return torch.nn.Sequential(module, _linear(matrix.T, 0 * matrix[:, 0])).eval()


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
