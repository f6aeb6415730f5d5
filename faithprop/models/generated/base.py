"""What all generated models share: they are plain data, and each feature has its own unit."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Floats, Ints, frozen
from faithprop.models.base import Model


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Generated(Model):
    """An immutable function of the standardised features `z = (x − offset) / scale`."""

    offset: Floats
    scale: Floats
    regression: bool = False
    """If so, its outputs are predictions, and `n_classes` counts those."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "offset", frozen(self.offset))
        object.__setattr__(self, "scale", frozen(self.scale))

    @property
    @abstractmethod
    def n_classes(self) -> int: ...

    @abstractmethod
    def permuted(self, order: Ints) -> Self:
        """The model whose feature `j` is this model's feature `order[j]`."""

    @abstractmethod
    def regressor(self) -> Self:
        """The regressor that predicts this classifier's score for class 1."""

    def in_units(self, offset: ArrayLike, scale: ArrayLike) -> Self:
        """The same function of `z`, with other units for `x`."""
        return replace(self, offset=frozen(offset), scale=frozen(scale))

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
