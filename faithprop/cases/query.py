"""What an explainer receives."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Floats
from faithprop.cases.case import Case
from faithprop.cases.domain import Domain
from faithprop.cases.quantities import Quantity
from faithprop.models import Model

if TYPE_CHECKING:
    from jax import Array


@dataclass(frozen=True, eq=False)
class Query:
    """One request for scores. Reading a form that the model lacks raises `Unsupported`."""

    model: Model
    x: Floats
    """The input, float64, of shape `(k,)`, with NaN for a gap and a code for a category."""
    label: int
    """The index of the class to explain."""
    background: Floats
    """Reference rows `(m, k)`."""
    seed: int
    """The only source of randomness that the explainer needs; below 2³²."""
    feature_names: list[str]
    output: str = "probability"
    """What the scores are to explain: probability, logit, margin or prediction."""
    categorical: tuple[int, ...] = ()
    """The positions of the features that are categories."""
    domain: Domain | None = field(default=None, repr=False)
    _read: set[str] = field(default_factory=set, repr=False)

    @classmethod
    def of(cls, case: Case) -> Self:
        """The query for `case`, with copies of its arrays."""
        return cls(
            model=case.model,
            x=case.x.copy(),
            label=case.label,
            background=case.background.copy(),
            seed=case.seed % 2**32,
            feature_names=list(case.domain.names),
            output=case.output,
            categorical=tuple(np.flatnonzero(case.domain.fixed & ~np.isnan(case.x)).tolist()),
            domain=case.domain,
        )

    @property
    def predict_proba(self) -> Callable[[ArrayLike], Floats]:
        """NumPy `(n, k) -> (n, classes)`, for any `n`."""
        return self.model.predict_proba

    @property
    def quantity(self) -> Quantity:
        return self.schema.quantity(self.output)

    @property
    def schema(self) -> Domain:
        return self.domain or replace(
            Domain.unbounded(np.ones(len(self.x))), names=tuple(self.feature_names)
        )

    @property
    def frame(self) -> Any:
        """The input as a DataFrame of one row, with the user's own names and dtypes."""
        return self.schema.frame(self.x[None].copy())

    @property
    def background_frame(self) -> Any:
        return self.schema.frame(np.array(self.background, dtype=np.float64))

    @property
    def predict(self) -> Callable[[ArrayLike], Floats]:
        """NumPy `(n, k) -> (n,)`: the explained quantity."""
        return partial(self.quantity.values, self.model, labels=self.label)

    @property
    def fn(self) -> Callable[[Array], Array]:
        """JAX-traceable `(k,) -> (classes,)`."""
        return self.model.fn

    @property
    def estimator(self) -> Any:
        """The model as a fitted scikit-learn estimator."""
        return self.model.estimator

    @property
    def torch_module(self) -> Any:
        """The model as a float64 PyTorch module that returns probabilities."""
        return self.model.torch_module

    if not TYPE_CHECKING:

        def __getattribute__(self, name):
            # Only for a hint: an explainer that never reads the model has one of its own.
            object.__getattribute__(self, "_read").add(name)
            return object.__getattribute__(self, name)


Explainer = Callable[[Query], Any]
"""A function from a query to one score per feature, as any array-like."""
