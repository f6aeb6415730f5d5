"""What an explainer receives."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Floats
from faithprop.cases.case import Case
from faithprop.cases.domain import Domain
from faithprop.cases.quantities import Quantity
from faithprop.errors import Unsupported
from faithprop.models import Model

if TYPE_CHECKING:
    from jax import Array

Options = ParamSpec("Options")

_AGAINST_CLASS_1 = np.array([[1.0, -1.0], [0.0, 0.0]])
"""It takes the logits (0, z) to (−z, 0), whose softmax is the same."""


@dataclass(frozen=True, eq=False)
class Query:
    """One request for scores. Reading a form that the model lacks raises `Unsupported`."""

    model: Model
    x: Floats
    """The input, float64: `(k,)` or the model's shape. NaN is missing, and a category a code."""
    label: int
    """The index of the class to explain."""
    background: Floats
    """Reference inputs `(m, *x.shape)`."""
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
            x=case.domain.shaped(case.x.copy()),
            label=case.label,
            background=case.domain.shaped(case.background.copy()),
            seed=case.seed % 2**32,
            feature_names=list(case.domain.names),
            output=case.output,
            categorical=tuple(np.flatnonzero(case.domain.fixed & np.isfinite(case.x)).tolist()),
            domain=case.domain,
        )

    @property
    def flat(self) -> Self:
        """The query on rows `(k,)`, for any shape of input. Its PyTorch forms stay as they are."""
        if not (self.domain and self.domain.shape):
            return self
        x, background = map(self.domain.flattened, (self.x, self.background))
        return replace(self, x=x, background=background, domain=replace(self.domain, shape=None))

    @property
    def predict_proba(self) -> Callable[[ArrayLike], Floats]:
        """NumPy `(n, *x.shape)` or `(n, k) -> (n, classes)`, for any `n`."""
        return self._on_arrays(self.model.predict_proba)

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
        return self.schema.frame(self.flat.x[None].copy())

    @property
    def background_frame(self) -> Any:
        return self.schema.frame(np.array(self.flat.background, dtype=np.float64))

    @property
    def predict(self) -> Callable[[ArrayLike], Floats]:
        """NumPy `(n, *x.shape)` or `(n, k) -> (n,)`: the explained quantity."""
        return self._on_arrays(partial(self.quantity.values, self.model, labels=self.label))

    @property
    def fn(self) -> Callable[[Array], Array]:
        """JAX-traceable `x.shape -> (classes,)`."""
        return self._on_one_input(self.model.fn)

    @property
    def jax_logits(self) -> Callable[[Array], Array]:
        """`fn` without its softmax or sigmoid head. Entry `label` is the margin."""
        logits = self._on_one_input(self.model.jax_logits)
        return (lambda x: logits(x) @ _AGAINST_CLASS_1.T) if self.negates_margin else logits

    @property
    def estimator(self) -> Any:
        """The model as a fitted scikit-learn estimator."""
        return self.model.estimator

    @cached_property
    def torch_module(self) -> Any:
        """The model as a float64 PyTorch module, from `(n, *x.shape)` to probabilities."""
        return self.model.torch_module

    @cached_property
    def torch_logits(self) -> Any:
        """`torch_module` without its softmax or sigmoid head. Column `label` is the margin."""
        logits = self.model.torch_logits
        if not self.negates_margin:
            return logits
        from faithprop.models.exports.torch_module import then_multiplied

        return then_multiplied(logits, _AGAINST_CLASS_1)

    @property
    def negates_margin(self) -> bool:
        """Whether two classes have one raw score, and the first is asked about."""
        with suppress(Unsupported):
            if self.label == 0 and self.quantity.classes:
                return bool(self.model.raw.outputs(self.flat.x[None]).shape[1] == 1)
        return False

    def _on_arrays(self, of_rows: Callable[[ArrayLike], Floats]) -> Callable[[ArrayLike], Floats]:
        schema = self.schema
        return partial(_on_flattened, of_rows, schema) if schema.shape else of_rows

    def _on_one_input(self, of_row: Callable[[Array], Array]) -> Callable[[Array], Array]:
        return (lambda x: of_row(x.reshape(-1))) if self.schema.shape else of_row

    if not TYPE_CHECKING:

        def __getattribute__(self, name):
            # Only for a hint: an explainer that never reads the model has one of its own.
            object.__getattribute__(self, "_read").add(name)
            return object.__getattribute__(self, name)


def on_flat_rows(
    explainer: Callable[Concatenate[Query, Options], Floats],
) -> Callable[Concatenate[Query, Options], Floats]:
    """An explainer of rows `(k,)`, for inputs of any shape."""

    @wraps(explainer)
    def explain(q: Query, /, *args: Options.args, **options: Options.kwargs) -> Floats:
        return explainer(q.flat, *args, **options).reshape(q.x.shape)

    return explain


def _on_flattened(
    of_rows: Callable[[ArrayLike], Floats], schema: Domain, inputs: ArrayLike
) -> Floats:
    rows = schema.flattened(inputs)
    if rows.ndim > 2 or rows.shape[-1:] != schema.scale.shape:
        raise ValueError(f"the model takes inputs of shape {schema.shape}, not {np.shape(inputs)}")
    return of_rows(rows)


Explainer = Callable[[Query], Any]
"""A function from a query to one score per feature, as an array-like of `x`'s shape, or flat."""
