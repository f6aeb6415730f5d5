"""The average of several classifiers, which is the premise of linearity."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Flags, Floats, Ints
from faithprop.errors import Unsupported
from faithprop.models.generated.base import Generated
from faithprop.models.generated.forest import Forest
from faithprop.models.trees import Ensemble
from faithprop.models.trees.scikit_trees import ScikitTrees

if TYPE_CHECKING:
    from jax import Array


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Mixture(Generated):
    """The mean of the parts' probabilities. All parts have the mixture's units and classes."""

    parts: tuple[Generated, ...]

    @classmethod
    def of(cls, first: Generated, *others: Generated) -> Self:
        """The mixture of the models as functions of `z`, in the units of the first."""
        offset, scale = first.offset, first.scale
        parts = tuple(part.in_units(offset, scale) for part in (first, *others))
        return cls(offset=offset, scale=scale, parts=parts, regression=first.regression)

    @property
    def n_classes(self) -> int:
        return self.parts[0].n_classes

    @property
    def input_shape(self) -> tuple[int, ...] | None:
        return self.parts[0].input_shape

    @property
    def ignored(self) -> Flags:
        return np.asarray(np.all([np.asarray(part.ignored) for part in self.parts], axis=0))

    def outputs(self, rows: ArrayLike) -> Floats:
        return np.asarray(np.mean([part.outputs(rows) for part in self.parts], axis=0))

    def pullback(self, rows: Floats, weights: Floats) -> Floats:
        return np.asarray(np.mean([part.pullback(rows, weights) for part in self.parts], axis=0))

    @property
    def fn(self) -> Callable[[Array], Array]:
        first, *others = (part.fn for part in self.parts)
        return lambda x: sum((fn(x) for fn in others), first(x)) / len(self.parts)

    @property
    def jax_logits(self) -> Callable[[Array], Array]:
        import jax.numpy as jnp

        fn = self.fn
        return fn if self.regression else lambda x: jnp.log(fn(x))

    @property
    def estimator(self) -> Any:
        forests = [part for part in self.parts if isinstance(part, Forest)]
        if not forests:
            from faithprop.models.exports.scikit import average_of

            return average_of([part.estimator for part in self.parts], self.regression)
        if len(forests) < len(self.parts) or len({len(forest.trees) for forest in forests}) > 1:
            raise Unsupported("only a mixture of equally large forests has a scikit-learn form")
        trees = tuple(tree for forest in forests for tree in forest.trees)
        return replace(forests[0], trees=trees).estimator

    @property
    def torch_module(self) -> Any:
        return self._averaged([part.torch_module for part in self.parts], logits=False)

    @property
    def torch_logits(self) -> Any:
        members = [part.torch_logits for part in self.parts]
        return self._averaged(members, logits=not self.regression)

    def _averaged(self, members: list[Any], *, logits: bool) -> Any:
        from faithprop.models.exports.torch_module import Flattened, average_of

        fed = [
            member if part.input_shape == self.input_shape else Flattened(member)
            for part, member in zip(self.parts, members, strict=True)
        ]
        return average_of(fed, logits=logits)

    def regressor(self) -> Self:
        return self.of(*(part.regressor() for part in self.parts))

    def ensemble(self, levels: Mapping[int, Sequence[Any]]) -> Ensemble:
        if not all(isinstance(part, Forest) for part in self.parts):
            return super().ensemble(levels)
        return ScikitTrees(self.estimator).read({})

    def in_units(self, offset: ArrayLike, scale: ArrayLike) -> Self:
        return self.of(self.parts[0].in_units(offset, scale), *self.parts[1:])

    def of_features(self, features: Ints) -> Self:
        return self.of(*(part.of_features(features) for part in self.parts))

    def kink_distance(self, x: Floats) -> float:
        return min(part.kink_distance(x) for part in self.parts)

    def describe(self, label: int, names: Sequence[str]) -> list[str]:
        lines = [f"the mean of {len(self.parts)} models:"]
        for part in self.parts:
            first, *rest = part.describe(label, names)
            lines += [f"• {first}", *(f"  {line}" for line in rest)]
        return lines
