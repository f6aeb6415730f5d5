"""The layers of generated architectures, as plain data from which their weights follow.

An input is a vector, a sequence `(tokens, width)` or an image `(channels, height, width)`. Only
pooling and concatenation change its shape, so a network is still one if any layer is dropped.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np

from faithprop.arrays import Floats
from faithprop.errors import unknown
from faithprop.models.generated import operations

Shape = tuple[int, ...]


class Kind(NamedTuple):
    title: str
    operation: Callable[..., Any]
    parameters: Callable[[Shape], list[Shape]] = lambda shape: []
    """Their shapes, for an input of this shape."""
    takes: Callable[[Shape], bool] = lambda shape: True


def _dense(shape: Shape, gates: int = 1) -> list[Shape]:
    return [(gates * shape[-1], shape[-1]), (gates * shape[-1],)]


def _recurrent(shape: Shape, gates: int) -> list[Shape]:
    weight, bias = _dense(shape, gates)
    return [weight, weight, bias, bias]


def _kernels(shape: Shape) -> list[Shape]:
    return [(shape[0], shape[0], *[3] * len(shape[1:])), shape[:1]]


def _is_sequence(shape: Shape) -> bool:
    return len(shape) == 2


def _can_be_halved(shape: Shape) -> bool:
    return len(shape) > 1 and not any(size % 2 for size in shape[1:])


ACTIVATIONS = {
    "relu": Kind("ReLU", operations.relu),
    "tanh": Kind("Tanh", operations.tanh),
    "gelu": Kind("GELU", operations.gelu),
    "silu": Kind("SiLU", operations.silu),
    "sigmoid": Kind("Sigmoid", operations.sigmoid),
    "leaky_relu": Kind("LeakyReLU", operations.leaky_relu),
}
MAX_POOLS = {
    "max_pool": Kind("MaxPool", operations.max_pool, takes=_can_be_halved),
    "overlapping_max_pool": Kind(
        "OverlappingMaxPool", operations.overlapping_max_pool, takes=_can_be_halved
    ),
}
POOLS = {
    **MAX_POOLS,
    "average_pool": Kind("AvgPool", operations.average_pool, takes=_can_be_halved),
}
KINDS = {
    **ACTIVATIONS,
    **POOLS,
    "linear": Kind("Linear", operations.linear, _dense),
    "convolution": Kind("Conv", operations.convolution, _kernels, lambda s: len(s) > 1),
    "dropout": Kind("Dropout", operations.dropout),
    "batch_norm": Kind("BatchNorm", operations.batch_norm, lambda s: [s[:1]] * 4),
    "layer_norm": Kind("LayerNorm", operations.layer_norm, lambda s: [s[-1:]] * 2),
    "embedding": Kind("PositionalEmbedding", operations.embedding, lambda s: [s], _is_sequence),
    "attention": Kind(
        "SelfAttention", operations.attention, lambda s: _dense(s, 3) + _dense(s), _is_sequence
    ),
    "gru": Kind("GRU", operations.gru, lambda s: _recurrent(s, 3), _is_sequence),
    "lstm": Kind("LSTM", operations.lstm, lambda s: _recurrent(s, 4), _is_sequence),
}
BRANCHES = ("residual", "concatenated")
"""The ways in which a layer's output can join its input."""


class Step(NamedTuple):
    """An operation with its parameters."""

    operation: Callable[..., Any]
    parameters: tuple[Any, ...] = ()
    branch: str | None = None

    def apply(self, np: Any, x: Any) -> Any:
        output = self.operation(np, x, *self.parameters)
        if self.branch == "concatenated":
            return np.concatenate([x, output], axis=1)
        return x + output if self.branch else output


@dataclass(frozen=True)
class Layer:
    name: str
    seed: int = 0
    """Of its weights. Each layer has its own, and keeps them when another layer is dropped."""
    branch: str | None = None

    def __post_init__(self) -> None:
        if self.name not in KINDS:
            raise unknown("layer", self.name, KINDS)
        if self.branch is not None and self.branch not in BRANCHES:
            raise unknown("branch", self.branch, BRANCHES)

    def __str__(self) -> str:
        title = KINDS[self.name].title
        return f"{self.branch} {title}" if self.branch else title

    def takes(self, shape: Shape) -> bool:
        return KINDS[self.name].takes(shape) and not (self.branch and self.name in POOLS)

    def shape_after(self, shape: Shape) -> Shape:
        if self.name in POOLS:
            return shape[0], *(size // 2 for size in shape[1:])
        return (2 * shape[0], *shape[1:]) if self.branch == "concatenated" else shape

    def step(self, shape: Shape) -> Step:
        kind = KINDS[self.name]
        parameters = weights([self.seed, *self.name.encode()], kind.parameters(shape))
        if self.name == "batch_norm":
            parameters[-1] = np.abs(parameters[-1])
        return Step(kind.operation, tuple(parameters), self.branch)


def may_overwrite(layers: Sequence[Layer], index: int) -> bool:
    """Whether that layer can work in place, on an output that no backward pass needs."""
    layer, before = layers[index], layers[index - 1]
    spare = index > 0 and before.name in ("linear", "convolution", "batch_norm")
    return spare and layer.name in ("relu", "leaky_relu", "silu") and not layer.branch


def weights(seed: int | list[int], shapes: list[Shape]) -> list[Floats]:
    """Short numbers, none of them zero, and of a size that keeps a layer's output near 1."""
    # Saved cases hold only the seed, and this is the one generator that no release may change.
    random = np.random.RandomState(seed)
    signed = (random.choice([-1, 1], shape) * random.uniform(0.3, 1.7, shape) for shape in shapes)
    return [(each / prod(each.shape[1:]) ** 0.5).round(2) for each in signed]
