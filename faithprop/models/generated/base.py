"""What all generated models share: they are plain data, and each feature has its own unit."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Floats, Ints, frozen
from faithprop.models.base import Model

if TYPE_CHECKING:
    from jax import Array


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Generated(Model):
    """An immutable function of the standardised features `z = (x − offset) / scale`."""

    offset: Floats
    scale: Floats
    regression: bool = False
    """If so, its outputs are predictions, and `n_classes` counts those."""

    def __post_init__(self) -> None:
        vars(self).update(offset=frozen(self.offset), scale=frozen(self.scale))

    @property
    @abstractmethod
    def n_classes(self) -> int: ...

    @abstractmethod
    def of_features(self, features: Ints) -> Self:
        """The model whose feature `j` is `features[j]`, with any others fixed at their offsets."""

    def _places(self, features: Ints) -> Ints:
        """Where each feature is among `features`, or −1. So is −1 itself."""
        places = np.full(self.n_features + 1, -1)
        places[features] = range(len(features))
        return places

    @abstractmethod
    def regressor(self) -> Self:
        """The regressor that predicts this classifier's score for class 1."""

    def in_units(self, offset: ArrayLike, scale: ArrayLike) -> Self:
        """The same function of `z`, with other units for `x`."""
        return replace(self, offset=frozen(offset), scale=frozen(scale))

    @property
    def jax_logits(self) -> Callable[[Array], Array]:
        import jax.numpy as jnp

        raw_scores = self.raw.fn

        def logits(x: Array) -> Array:
            # Where two classes have one raw score, the first one's logit is 0.
            scores = raw_scores(x)
            return jnp.pad(scores, (self.n_classes - len(scores), 0))

        return logits

    @property
    def torch_logits(self) -> Any:
        return self.raw.torch_module

    def kink_distance(self, x: Floats) -> float:
        """Roughly how far `x` is from a point where the model has no derivative, in scales."""
        return np.inf

    def standardised(self, rows: ArrayLike) -> Floats:
        return (np.asarray(rows, dtype=np.float64) - self.offset) / self.scale

    @property
    def n_features(self) -> int:
        return len(self.scale)

    def __repr__(self) -> str:
        names = default_names(self.n_features)
        return f"<{type(self).__name__} {'; '.join(self.describe(1, names))}>"


def default_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{index}" for index in range(count))


def standardised_names(model: Generated, names: Sequence[str]) -> list[str]:
    """Each `z` written out in terms of its feature, as in `(x0 − 10)/2`."""
    written = []
    for name, offset, scale in zip(names, model.offset, model.scale, strict=True):
        if offset:
            name = f"({name} {'−' if offset > 0 else '+'} {abs(offset):.10g})"
        written.append(name if scale == 1 else f"({name}/{scale:.10g})")
    return written
