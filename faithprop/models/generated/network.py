"""Dense networks. With no hidden layer, that is logistic or softmax regression."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Flags, Floats, Ints, frozen
from faithprop.errors import UsageError, unknown
from faithprop.models.generated import formula
from faithprop.models.generated.base import Generated, standardised_names
from faithprop.models.probabilities import softmax

if TYPE_CHECKING:
    from faithprop.models.generated.kernels import Kernel

Dense = tuple[Floats, Floats]
"""A layer's weights and biases."""
ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "identity": lambda values: values,
    "logistic": lambda values: 0.5 + 0.5 * np.tanh(values / 2),
    "relu": lambda values: np.maximum(values, 0),
    "softplus": lambda values: np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values))),
    "tanh": np.tanh,
}
HEADS = ("softmax", "sigmoid", "logits")
_CHOICES: dict[str, Collection[str]] = {
    "activation": ACTIVATIONS,
    "head": HEADS,
    "activations": ("separate", "shared", "in-place"),
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Network(Generated):
    """The last layer gives the logits of classes 1, 2, … against class 0, whose logit is 0."""

    weights: tuple[Floats, ...]
    """One `(inputs, outputs)` matrix a layer."""
    biases: tuple[Floats, ...]
    activation: str = "identity"
    head: str = "softmax"
    """How its PyTorch form ends. The function is the same for all."""
    activations: str = "separate"
    """How its PyTorch form holds its activation layers."""

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "weights", tuple(map(frozen, self.weights)))
        object.__setattr__(self, "biases", tuple(map(frozen, self.biases)))
        for name, known in _CHOICES.items():
            if getattr(self, name) not in known:
                raise unknown(name, getattr(self, name), known)
        if [matrix.shape[1:] for matrix in self.weights] != [each.shape for each in self.biases]:
            raise UsageError("each layer needs a matrix of weights, and a bias for each column")
        # A way of writing it that these layers do not allow gives way to the plain one.
        if self.regression or (self.head == "sigmoid" and self.n_classes > 2):
            object.__setattr__(self, "head", "softmax")
        hidden = len(self.weights) - 1
        allowed = {"shared": hidden > 1, "in-place": hidden and self.activation == "relu"}
        if not allowed.get(self.activations):
            object.__setattr__(self, "activations", "separate")

    @classmethod
    def linear(cls, weights: ArrayLike, biases: ArrayLike = 0.0) -> Self:
        """`σ(weights · x + bias)`, or a softmax if `weights` has shape `(k, classes − 1)`."""
        matrix = np.asarray(weights, dtype=np.float64)
        matrix = matrix.reshape(len(matrix), -1)
        offset, scale = np.zeros(len(matrix)), np.ones(len(matrix))
        bias = np.broadcast_to(np.asarray(biases, dtype=np.float64), matrix.shape[1])
        return cls(offset=offset, scale=scale, weights=(matrix,), biases=(bias,))

    @property
    def layers(self) -> list[Dense]:
        return list(zip(self.weights, self.biases, strict=True))

    @property
    def n_classes(self) -> int:
        return len(self.biases[-1]) + (not self.regression)

    @property
    def ignored(self) -> Flags:
        return np.asarray(~self.weights[0].any(axis=1))

    def outputs(self, rows: ArrayLike) -> Floats:
        return self._last_layer(rows) if self.regression else softmax(self.logits(rows))

    def logits(self, rows: ArrayLike) -> Floats:
        logits = self._last_layer(rows)
        return np.column_stack([np.zeros(len(logits)), logits])

    def with_layers(self, layers: Sequence[Dense], **changes: Any) -> Self:
        weights, biases = zip(*layers, strict=True)
        return replace(self, weights=weights, biases=biases, **changes)

    def regressor(self) -> Self:
        *hidden, (weights, biases) = self.layers
        return self.with_layers([*hidden, (weights[:, :1], biases[:1])], regression=True)

    @cached_property
    def raw(self) -> Self:
        layers = self._with_class_0(self.layers) if self.n_classes > 2 else self.layers
        return self.with_layers(layers, regression=True)

    def _with_class_0(self, layers: list[Dense]) -> list[Dense]:
        """With a classifier's zero logit written out."""
        *hidden, (weights, biases) = layers
        last = np.insert(weights, 0, 0, axis=1), np.insert(biases, 0, 0)
        return layers if self.regression else [*hidden, last]

    def _last_layer(self, rows: ArrayLike) -> Floats:
        hidden = np.atleast_2d(self.standardised(rows))
        for weights, biases in self.layers[:-1]:
            hidden = ACTIVATIONS[self.activation](hidden @ weights + biases)
        return np.asarray(hidden @ self.weights[-1] + self.biases[-1])

    @cached_property
    def fn(self) -> Kernel:
        from faithprop.models.generated.kernels import Kernel

        return Kernel(self.offset, self.scale, self.layers, self.activation, self.regression)

    def pullback(self, rows: Floats, weights: Floats) -> Floats:
        return self.fn.pullback(rows, weights)

    @property
    def estimator(self) -> Any:
        from faithprop.models.exports.scikit import estimator_of

        return estimator_of(self.raw.unit_free_layers, self.activation, self.regression)

    @property
    def torch_module(self) -> Any:
        return self._module(None if self.regression else self.head)

    @property
    def torch_logits(self) -> Any:
        return self._module(None)

    def _module(self, head: str | None) -> Any:
        from faithprop.models.exports.torch_module import Block, module_of

        layers, blocks = self.unit_free_layers, []
        for weights, biases in layers if head == "sigmoid" else self._with_class_0(layers):
            blocks.append(Block("linear", (weights.T, biases)))
            blocks.append(Block(self.activation, may_overwrite=True))
        return module_of(blocks[:-1], self.activations, head)

    @property
    def unit_free_layers(self) -> list[Dense]:
        """The layers as a function of `x`."""
        first = self.weights[0] / self.scale[:, None]
        return [(first, self.biases[0] - self.offset @ first), *self.layers[1:]]

    def of_features(self, features: Ints) -> Self:
        moved = replace(self, weights=(self.weights[0][features], *self.weights[1:]))
        return moved.in_units(self.offset[features], self.scale[features])

    def kink_distance(self, x: Floats) -> float:
        if self.activation != "relu":
            return np.inf
        nearest, hidden, jacobian = np.inf, self.standardised(x), np.eye(self.n_features)
        for weights, biases in self.layers[:-1]:
            hidden, jacobian = hidden @ weights + biases, jacobian @ weights
            speeds = np.abs(jacobian).max(axis=0)
            distances = np.abs(hidden[speeds > 0]) / speeds[speeds > 0]
            nearest = min(nearest, distances.min(initial=np.inf))
            hidden, jacobian = np.maximum(hidden, 0), jacobian * (hidden > 0)
        return float(nearest)

    def describe(self, label: int, names: Sequence[str]) -> list[str]:
        inputs, definitions = standardised_names(self, names), list[str]()
        for depth, (weights, biases) in enumerate(self.layers):
            sums = [
                formula.weighted_sum(zip(column, inputs, strict=True), bias)
                for column, bias in zip(weights.T, biases, strict=True)
            ]
            if depth < len(self.weights) - 1:
                inputs = [f"h{len(definitions) + unit}" for unit in range(len(sums))]
                for unit, total in zip(inputs, sums, strict=True):
                    definitions.append(f"{unit} = {formula.applied(self.activation, total)}")
        return [formula.output(label, sums, self.regression), *definitions]
