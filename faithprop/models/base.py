"""The one interface through which the harness sees a classifier."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from faithprop.arrays import Flags, Floats
from faithprop.errors import Unsupported, UsageError

if TYPE_CHECKING:
    from jax import Array
    from numpy.typing import ArrayLike


class Model(ABC):
    """A probabilistic classifier. Wrap your own with one of the `from_*` constructors."""

    from_jax: ClassVar[Callable[..., Model]]
    from_torch: ClassVar[Callable[..., Model]]
    from_predict: ClassVar[Callable[..., Model]]
    from_sklearn: ClassVar[Callable[..., Model]]

    @abstractmethod
    def outputs(self, rows: ArrayLike) -> Floats:
        """Class probabilities `(n, classes)` of the rows `(n, k)`."""

    def predict_proba(self, rows: ArrayLike) -> Floats:
        return self.outputs(rows)

    def logits(self, rows: ArrayLike) -> Floats:
        """Numbers `(n, classes)` whose softmax is the outputs: the model's own, if it has any."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(self.outputs(rows))

    @abstractmethod
    def describe(self, label: int, names: Sequence[str]) -> list[str]:
        """Lines that tell a reader which model this is: its formula, where it has a short one."""

    def pullback(self, rows: Floats, weights: Floats) -> Floats:
        """For each row, the autodiff gradient of `weights[row] · outputs(row)`."""
        raise Unsupported("this model is a black box, so it has no gradient")

    def confirmed_on(self, rows: Floats) -> Model:
        """The most useful form of the model that gives its own values on `rows`."""
        return self

    def with_columns(self, names: Sequence[str]) -> Model:
        """The model on data with these columns, from which it may learn its `feature_names`."""
        return self

    def fed_by(self, frame_of: Callable[[Floats], Any]) -> Model:
        """The model on rows that `frame_of` has to turn into the user's own table first."""
        raise UsageError("only a scikit-learn model can take text columns; encode them as numbers")

    @property
    def fn(self) -> Callable[[Array], Array]:
        """The model as a JAX-traceable function from `(k,)` to `(classes,)`."""
        raise Unsupported("this model is not a JAX function, so the query has no `fn`")

    @property
    def estimator(self) -> Any:
        """The model as a fitted scikit-learn estimator."""
        raise Unsupported("this model has no scikit-learn form, so the query has no `estimator`")

    @property
    def torch_module(self) -> Any:
        """The model as a float64 PyTorch module that returns probabilities."""
        raise Unsupported("this model has no PyTorch form, so the query has no `torch_module`")

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The columns that the model expects, in order, if it knows them."""
        return None

    @property
    def class_names(self) -> tuple[str, ...]:
        """The classes' names in order, if they are not just 0, 1, …."""
        return ()

    @property
    def n_features(self) -> int | None:
        """How many features the model takes, if it knows."""
        return None if self.feature_names is None else len(self.feature_names)

    @property
    def ignored(self) -> Flags | None:
        """The features that the model's structure never reads, if that structure is known."""
        return None


def forwarded(path: str) -> Any:
    """A property that reads a part's, as in `forwarded("_network.fn")`."""
    return property(attrgetter(path))
