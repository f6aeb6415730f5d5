"""The paper's σ(x²) and its relatives: a polynomial logit of degree at most three."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Flags, Floats, Ints, frozen
from faithprop.models.generated import formula
from faithprop.models.generated.base import Generated, standardised_names
from faithprop.models.probabilities import softmax

if TYPE_CHECKING:
    from faithprop.models.generated.kernels import Kernel

_DEGREE = 3
_POWERS = {1: "", 2: "²", 3: "³"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Polynomial(Generated):
    """`P(class 1) = σ(Σ coefficient · monomial + bias)`."""

    factors: Ints
    """For each monomial, the three features that it multiplies; −1 stands for a factor of 1."""
    coefficients: Floats
    bias: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        factors = np.array(self.factors, dtype=np.int64).reshape(-1, _DEGREE)
        factors.flags.writeable = False
        vars(self).update(factors=factors, coefficients=frozen(self.coefficients))

    @classmethod
    def of(cls, n_features: int, terms: Mapping[tuple[int, ...], float], bias: float = 0.0) -> Self:
        """From monomials as tuples of features: `Polynomial.of(1, {(0, 0): 1})` is σ(x0²)."""
        return cls(
            offset=np.zeros(n_features),
            scale=np.ones(n_features),
            factors=np.array([[*term, *[-1] * (_DEGREE - len(term))] for term in terms]),
            coefficients=np.array(list(terms.values())),
            bias=bias,
        )

    @property
    def n_classes(self) -> int:
        return 1 if self.regression else 2

    @property
    def ignored(self) -> Flags:
        return ~np.isin(np.arange(self.n_features), self.factors[self.coefficients != 0])

    def outputs(self, rows: ArrayLike) -> Floats:
        return self.logits(rows)[:, 1:] if self.regression else softmax(self.logits(rows))

    def regressor(self) -> Self:
        return replace(self, regression=True)

    @cached_property
    def raw(self) -> Self:
        return self.regressor()

    def logits(self, rows: ArrayLike) -> Floats:
        z = np.atleast_2d(self.standardised(rows))
        columns = np.vstack([z.T, np.ones(len(z))])
        logits = np.full(len(z), float(self.bias))
        for (first, second, third), weight in zip(self.factors, self.coefficients, strict=True):
            logits += weight * columns[first] * columns[second] * columns[third]
        return np.column_stack([np.zeros(len(z)), logits])

    @cached_property
    def fn(self) -> Kernel:
        from faithprop.models.generated.kernels import Kernel

        layer = self.coefficients[:, None], np.array([self.bias], dtype=np.float64)
        return Kernel(
            self.offset, self.scale, [layer], "identity", self.regression, factors=self.factors
        )

    def pullback(self, rows: Floats, weights: Floats) -> Floats:
        return self.fn.pullback(rows, weights)

    def of_features(self, features: Ints) -> Self:
        kept = np.isin(self.factors, [*features, -1]).all(axis=1)
        factors = self._places(features)[self.factors[kept]]
        moved = replace(self, factors=factors, coefficients=self.coefficients[kept])
        return moved.in_units(self.offset[features], self.scale[features])

    def describe(self, label: int, names: Sequence[str]) -> list[str]:
        z = standardised_names(self, names)
        monomials = [
            "·".join(z[i] + _POWERS[power] for i, power in Counter(term[term >= 0]).items())
            for term in self.factors
        ]
        logit = formula.weighted_sum(zip(self.coefficients, monomials, strict=True), self.bias)
        return [formula.output(label, [logit], self.regression)]
