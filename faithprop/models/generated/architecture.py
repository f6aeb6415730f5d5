"""Networks as people build them for images and sequences: any layers, and then a linear head."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import accumulate
from math import prod
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Flags, Floats, Ints
from faithprop.errors import UsageError, unknown
from faithprop.models.generated import operations
from faithprop.models.generated.base import Generated
from faithprop.models.generated.layers import (
    ACTIVATIONS,
    MAX_POOLS,
    Layer,
    Shape,
    Step,
    may_overwrite,
    weights,
)

if TYPE_CHECKING:
    from jax import Array

STYLES = ("separate", "shared", "in-place", "functional")
MOST_CLASSES = 4

_NUDGE = 1e-7  # scales


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Architecture(Generated):
    """All weights follow from seeds, so it stays small however wide it is."""

    shape: Shape
    layers: tuple[Layer, ...] = ()
    seed: int = 0
    """Of the head's weights."""
    classes: tuple[int, ...] = (0, 1)
    """Which of the head's possible outputs it has, in their order."""
    activations: str = "separate"
    """How its PyTorch form holds its activations. The function is the same for all."""
    padded: bool = False
    """Whether a mask hides the input's last token, channel or feature."""
    order: tuple[int, ...] = ()
    """The feature at each position of the first layer's input. By default they are in order."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("shape", "layers", "classes", "order"):
            object.__setattr__(self, name, tuple(getattr(self, name)))
        if self.activations not in STYLES:
            raise unknown("activations", self.activations, STYLES)
        if not 1 <= len(self.shape) <= 3 or prod(self.shape) != self.n_features:
            raise UsageError(f"{self.shape} is no shape of up to three axes for its features")
        if not self.classes or not set(self.classes) <= set(range(MOST_CLASSES)):
            raise UsageError(f"classes must be some of 0 to {MOST_CLASSES - 1}")
        if self.order and sorted(self.order) != list(range(self.n_features)):
            raise UsageError("order must list each feature once")
        for layer, shape in zip(self.layers, self.shapes, strict=False):
            if not layer.takes(shape):
                raise UsageError(f"a {layer} layer cannot take an input of shape {shape}")
        # A way of writing it that these layers do not allow gives way to the plain one.
        uses = Counter(layer.name for layer in self.layers if layer.name in ACTIVATIONS)
        allowed = {
            "shared": uses.total() > len(uses),
            "in-place": any(may_overwrite(self.layers, at) for at in range(len(self.layers))),
            "functional": bool(uses),
        }
        if not allowed.get(self.activations):
            object.__setattr__(self, "activations", "separate")

    @classmethod
    def of(cls, shape: Shape, *layers: Layer, **options: Any) -> Self:
        """In plain units."""
        offset, scale = np.zeros(prod(shape)), np.ones(prod(shape))
        return cls(offset=offset, scale=scale, shape=shape, layers=layers, **options)

    @property
    def shapes(self) -> list[Shape]:
        """Of each layer's input, and then of the head's."""
        return list(
            accumulate(self.layers, lambda s, each: each.shape_after(s), initial=self.shape)
        )

    @cached_property
    def steps(self) -> list[Step]:
        """From flat rows to logits: the input's preparation, each layer, and the head."""
        order, mask = np.array(self.order or range(self.n_features)), np.ones(self.shape)
        mask[-1] = not self.padded
        *shapes, last = self.shapes
        weight, bias = weights(self.seed, [(MOST_CLASSES, prod(last)), (MOST_CLASSES,)])
        return [
            Step(operations.prepared, (self.offset, self.scale, order, mask)),
            *map(Layer.step, self.layers, shapes),
            Step(operations.head, (weight[list(self.classes)], bias[list(self.classes)])),
        ]

    @property
    def _all_steps(self) -> list[Step]:
        return self.steps if self.regression else [*self.steps, Step(operations.softmax)]

    @property
    def input_shape(self) -> Shape | None:
        return self.shape if len(self.shape) > 1 else None

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def ignored(self) -> Flags:
        *_, order, mask = self.steps[0].parameters
        return ~np.isin(range(self.n_features), order[mask.ravel() != 0])

    def outputs(self, rows: ArrayLike) -> Floats:
        return reduce(_applied, self._all_steps, _batch(rows))

    def logits(self, rows: ArrayLike) -> Floats:
        return reduce(_applied, self.steps, _batch(rows))

    def regressor(self) -> Self:
        return replace(self, classes=self.classes[:2][-1:], regression=True)

    @cached_property
    def raw(self) -> Self:
        return replace(self, regression=True)

    @property
    def fn(self) -> Callable[[Array], Array]:
        from faithprop.models.generated.kernels import forward

        return lambda x: reduce(forward, self._all_steps, x[None])[0]

    def pullback(self, rows: Floats, weights: Floats) -> Floats:
        from faithprop.models.generated.kernels import backward

        steps = self._all_steps
        inputs = accumulate(steps[:-1], _applied, initial=_batch(rows))
        for step, x in reversed(list(zip(steps, inputs, strict=True))):
            weights = backward(step, x, weights)
        return weights

    @property
    def torch_module(self) -> Any:
        from faithprop.models.exports.torch_module import Block, module_of

        (offset, scale, order, mask), *middle, head = (step.parameters for step in self.steps)
        # A linear layer, for which every method has a rule, prepares the input if need be.
        weight, blocks = np.diag(1 / scale)[order] * mask.reshape(-1, 1), []
        if offset.any() or (weight != np.eye(len(weight))).any():
            blocks.append(Block("prepared", (weight, -weight @ offset), self.shape))
        for at, (layer, shape) in enumerate(zip(self.layers, self.shapes, strict=False)):
            overwrites = may_overwrite(self.layers, at)
            blocks.append(Block(layer.name, middle[at], shape, layer.branch, overwrites))
        blocks.append(Block("flattened" if self.input_shape else "linear", head))
        return module_of(blocks, self.activations, None if self.regression else "softmax")

    def of_features(self, features: Ints) -> Self:
        """Its shape needs them all, so for fewer it stays as it is."""
        if len(features) < self.n_features:
            return self
        _, _, positions, _ = self.steps[0].parameters
        moved = replace(self, order=tuple(self._places(features)[positions].tolist()))
        return moved.in_units(self.offset[features], self.scale[features])

    def kink_distance(self, x: Floats) -> float:
        rows = x + np.vstack([np.zeros(len(x)), np.diag(_NUDGE * self.scale)])
        _, *inputs = accumulate(self.steps[:-1], _applied, initial=rows)
        nearest = np.inf
        for layer, values in zip(self.layers, inputs, strict=False):
            if (margins := _kink_margins(layer, values)) is not None:
                speeds = np.abs(margins - margins[0]).max(axis=0) / _NUDGE
                distances = np.abs(margins[0][speeds > 0]) / speeds[speeds > 0]
                nearest = min(nearest, distances.min(initial=np.inf))
        return float(nearest)

    def describe(self, label: int, names: Sequence[str]) -> list[str]:
        first = {
            "other units": self.offset.any() or (self.scale != 1).any(),
            "another order": self.order,
            "a padding mask": self.padded,
        }
        head = f"Linear({prod(self.shapes[-1])}, {self.n_classes})"
        layers = [*(name for name in first if first[name]), *map(str, self.layers), head]
        output = "prediction = z" if self.regression else f"P(class {label}) = softmax(z)[{label}]"
        lines = [output, f"z: x of shape {self.shape} → {' → '.join(layers)}"]
        if self.activations != "separate":
            lines.append(f"In PyTorch, its activations are {self.activations}.")
        return lines


def _batch(rows: ArrayLike) -> Floats:
    return np.atleast_2d(np.asarray(rows, dtype=np.float64))


def _applied(x: Floats, step: Step) -> Floats:
    return np.asarray(step.apply(np, x))


def _kink_margins(layer: Layer, inputs: Floats) -> Floats | None:
    """Numbers that are zero where the layer bends, near the first of `inputs`."""
    if layer.name in ("relu", "leaky_relu"):
        return inputs
    if layer.name not in MAX_POOLS:
        return None
    largest = MAX_POOLS[layer.name].operation(np, inputs)
    for axis in range(2, inputs.ndim):
        # Each window's largest, beside each of its members.
        starts = np.arange(0, inputs.shape[axis], 2)[:, None]
        members = starts + np.arange(0 if layer.name == "max_pool" else -1, 2)
        inputs = inputs.take(members.clip(0).ravel(), axis=axis)
        largest = largest.repeat(members.shape[1], axis=axis)
    return np.asarray(largest - inputs)
