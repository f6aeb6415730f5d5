"""The one interface through which the harness sees a classifier."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from faithprop.arrays import Flags, Floats
from faithprop.errors import Unsupported, UsageError

if TYPE_CHECKING:
    from jax import Array
    from numpy.typing import ArrayLike


class Model(ABC):
    """A probabilistic classifier. Wrap your own with one of the `from_*` constructors."""

    @staticmethod
    def from_jax(
        fn: Callable[[Array], Array],
        *,
        logits: bool = False,
        feature_names: Sequence[str] | None = None,
    ) -> Model:
        """A traceable function from one row `(k,)` to `(classes,)`, as Flax and Equinox give.

        Pass `logits=True` if it returns logits; a single logit is then that of class 1. The
        function runs in 64-bit mode if that leaves its values as they are.
        """
        from faithprop.models.jax_model import wrap

        return wrap(fn, logits=logits, feature_names=feature_names)

    @staticmethod
    def from_sklearn(estimator: Any) -> Model:
        """A fitted scikit-learn classifier.

        Logistic regressions and MLPs, alone or behind affine scalers, become differentiable and
        provable. Any other classifier is a black box.
        """
        from faithprop.models.scikit import wrap

        return wrap(estimator)

    @staticmethod
    def from_torch(
        module: Any, *, logits: bool = False, feature_names: Sequence[str] | None = None
    ) -> Model:
        """A PyTorch module from `(n, k)` to `(n, classes)`.

        A copy in eval mode is used, in float64 if that leaves its values as they are.
        """
        from faithprop.models.torch_model import wrap

        return wrap(module, logits=logits, feature_names=feature_names)

    @staticmethod
    def from_predict(
        predict_proba: Callable[[Floats], ArrayLike],
        *,
        logits: bool = False,
        feature_names: Sequence[str] | None = None,
    ) -> Model:
        """A black box from NumPy `(n, k)` to `(n, classes)`. Findings on it are measured."""
        from faithprop.models.black_box import BlackBox

        return BlackBox(predict_proba, logits=logits, feature_names=feature_names)

    @abstractmethod
    def predict_proba(self, rows: ArrayLike) -> Floats:
        """Class probabilities `(n, classes)` of the rows `(n, k)`."""

    @abstractmethod
    def describe(self, label: int, names: Sequence[str]) -> list[str]:
        """Lines that tell a reader which model this is: its formula, where it has a short one."""

    def pullback(self, rows: Floats, weights: Floats) -> Floats:
        """For each row, the autodiff gradient of `weights[row] · predict_proba(row)`."""
        raise Unsupported("this model is a black box, so it has no gradient")

    def confirmed_on(self, rows: Floats) -> Model:
        """The most useful form of the model that gives its own values on `rows`."""
        return self

    def with_columns(self, names: Sequence[str]) -> Model:
        """The model on data with these columns, from which it may learn its `feature_names`."""
        return self

    def with_categories(self, levels: Mapping[int, Sequence[Any]]) -> Model:
        """The model on rows in which the codes 0, 1, … stand for these columns' categories."""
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
