"""The one interface through which the harness sees a model."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from math import prod
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from faithprop.arrays import Flags, Floats
from faithprop.errors import Unsupported, UsageError

if TYPE_CHECKING:
    from jax import Array
    from numpy.typing import ArrayLike

    from faithprop.models.trees import Ensemble, Levels

LARGE = 256
"""In a network's input with more numbers than this, features are not probed one by one."""


class Model(ABC):
    """A probabilistic classifier, or a regressor. Wrap your own with the `from_*` constructors.

    A model has to give `outputs` and `describe` itself. All else is optional: a capability that
    it lacks raises `Unsupported`, and a fact that it does not know is empty.
    """

    feature_names: tuple[str, ...] | None = None
    """The columns that the model expects, in order, if it knows them."""
    takes_frames = False
    """Whether it is given the user's own dtypes, as estimators are."""
    takes_text = False
    """Whether it can be given a frame that holds more than numbers."""
    has_trees = False
    """Whether it is known to end in trees with a constant in each leaf."""
    holds_trees = False
    """Whether trees are known to be a part of it, so that its steps are no rounding."""
    is_pipeline = False
    """Whether it has a `last_step`, which gets `transformed` rows."""
    targets = 0
    """How many numbers it predicts, if it is known to be a regressor."""
    form: Any = None
    """The `Form` in which it takes rows, once that is known. None if it takes only floats."""
    recipe: Any = None
    """The `Recipe` from which it was fitted, if faithprop drew it."""
    differentiable = False
    """Whether it is a user's PyTorch module or JAX function."""
    arguments: Mapping[str, Any] = {}
    """One row's tokens, mask and so on, by keyword. None stands where the features go."""

    @staticmethod
    def from_jax(
        fn: Callable[..., Any], *, logits: bool = False, feature_names: Sequence[str] | None = None
    ) -> Model:
        """A traceable function from one input to `(classes,)`, or for a regressor to a number.

        Pass `logits=True` if it returns logits; a single logit is then that of class 1. The
        function runs in 64-bit mode if that leaves its values as they are.
        """
        return _wrapped("jax_model", fn, logits=logits, feature_names=feature_names)

    @staticmethod
    def from_torch(
        module: Any,
        *,
        logits: bool = False,
        feature_names: Sequence[str] | None = None,
        layer: Any = None,
    ) -> Model:
        """A module from `(n, …)` to `(n, classes)` or `(n,)`, or to a result with `.logits`.

        It is copied on its device, if safe in float64. With `layer`, a submodule or its name, the
        features are that layer's outputs, as with embeddings.
        """
        return _wrapped(
            "torch_model", module, logits=logits, feature_names=feature_names, layer=layer
        )

    @staticmethod
    def from_predict(
        predict_proba: Callable[..., Any],
        *,
        logits: bool = False,
        feature_names: Sequence[str] | None = None,
    ) -> Model:
        """A black box from `(n, …)` to `(n, classes)` or `(n,)`. Findings on it are measured.

        It gets NumPy rows, or your frame if that has more than numbers or it refuses an array.
        """
        return _wrapped("black_box", predict_proba, logits=logits, feature_names=feature_names)

    @staticmethod
    def from_sklearn(estimator: Any) -> Model:
        """An estimator or a booster. Linear models and MLPs, also behind scalers, are provable."""
        return _wrapped("scikit", estimator)

    @abstractmethod
    def outputs(self, rows: ArrayLike) -> Floats:
        """For the rows `(n, k)`: class probabilities `(n, classes)`, or predictions `(n, 1)`."""

    def predict_proba(self, rows: ArrayLike) -> Floats:
        outputs = self.outputs(rows)
        if outputs.shape[1] == 1:
            raise Unsupported(
                "the model gives one number a row, so it is a regressor: use q.predict. A binary "
                "classifier must return both [1 - p, p], or one logit with logits=True"
            )
        return outputs

    @property
    def raw(self) -> Model:
        """The model whose outputs are this one's raw scores. Two classes may share the second's."""
        raise Unsupported(
            "the model shows no raw scores, so it has no margin. Use output='logit', or wrap a "
            "function that returns them with logits=True"
        )

    def ensemble(self, levels: Levels) -> Ensemble:
        """Its trees, for rows with codes into `levels`. Nothing vouches for them yet."""
        raise Unsupported("the model is not a tree ensemble that faithprop can read")

    def linear_weights(self) -> Floats:
        """`(outputs, columns)`: the weights of its last step. Nothing vouches for them yet."""
        raise Unsupported("the model is not a linear one that faithprop can read")

    def replaced_by_an_offset(self) -> Floats | None:
        """For each margin, the constant in whose place its library puts a row's offset."""
        return None

    @property
    def inner_models(self) -> Sequence[Model]:
        """Those whose output it calibrates or transforms. They take the same rows."""
        return ()

    @property
    def members(self) -> Sequence[tuple[float, Model]]:
        """If it is a weighted sum of models on the same rows, those. Nothing vouches for it yet."""
        return ()

    @property
    def last_step(self) -> Model:
        raise Unsupported("the model is no pipeline")

    def transformed(self, rows: Floats) -> Any:
        """The frame that a pipeline makes of `rows` for its last step."""
        raise Unsupported("the model is no pipeline")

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

    def require_independence(self, rows: Floats) -> None:  # noqa: B027 - most models have it
        """Raises `ModelError` if a row's output depends on more than the row."""

    def in_training(self, rows: Floats) -> bool:
        """Whether its user's is in training mode, and has other outputs for that."""
        return False

    def taking(self, shape: tuple[int, ...], arguments: Mapping[str, Any] | None = None) -> Model:
        """The model on rows that it gets in this shape, with these further `arguments`."""
        if arguments:
            raise UsageError("only a PyTorch or JAX model takes a mapping of arguments as its data")
        if shape != self.input_shape:
            raise UsageError(f"the model takes no inputs of shape {shape}")
        return self

    def at_layer(self, arguments: Mapping[str, Any]) -> Floats | None:
        """For a batch of its arguments, the outputs of the layer that is explained, if one is."""
        return None

    def submodules(self, parent: str, pair: Floats) -> Iterable[Any]:
        """The `Part`s of a network's submodule, with the inputs that two rows give them."""
        return ()

    def alone(self, part: Any, *, classes: bool, bare: bool) -> Model:
        """One of its `submodules` as a classifier or a regressor."""
        raise Unsupported("the model has no submodules")

    @property
    def original(self) -> Model:
        """The model in its user's own precision, if this is a wider copy."""
        return self

    @property
    def is_network(self) -> bool:
        """Whether it is the user's own, with shaped inputs and autodiff."""
        return self.differentiable and self.input_shape is not None

    @property
    def token_ids(self) -> Any:
        """The row's tokens, if the features are their embeddings `(tokens, width)`."""
        first, shape = np.asarray(next(iter(self.arguments.values()), None)), self.input_shape or ()
        return first if first.dtype.kind in "iu" and first.shape == shape[:-1] != () else None

    @property
    def large(self) -> bool:
        return self.is_network and prod(self.input_shape or ()) > LARGE

    def with_columns(self, names: Sequence[str]) -> Model:
        """The model on data with these columns, from which it may learn its `feature_names`."""
        return self

    def as_fitted(self, table: Any) -> Any:
        """A table of the model's features, with the dtypes that the model insists on."""
        return table

    def on_table(self, table: Any) -> Floats:
        """The outputs for a table that is handed to the user's model as it is."""
        return self.outputs(table)

    def fed_by(self, schema: Any) -> Model:
        """The model on rows that the features' `Schema` turns into the user's own table first."""
        if schema.levels:
            raise UsageError("a JAX or PyTorch model takes only numbers; encode the text columns")
        return self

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
        """The model as a float64 PyTorch module, from a batch of its inputs to probabilities."""
        raise Unsupported("this model has no PyTorch form, so the query has no `torch_module`")

    @property
    def jax_logits(self) -> Callable[[Array], Array]:
        """`fn` without its softmax or sigmoid head: one logit for each class."""
        raise Unsupported("this model shows no logits in JAX, so the query has no `jax_logits`")

    @property
    def torch_logits(self) -> Any:
        """`torch_module` without its softmax or sigmoid head: one logit for each class."""
        raise Unsupported(
            "this model shows no logits in PyTorch, so the query has no `torch_logits`"
        )

    @property
    def input_shape(self) -> tuple[int, ...] | None:
        """One input's shape, if it is not flat. Only the PyTorch forms take rows in that shape."""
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
    def categories(self) -> Levels:
        """The features that the model takes for categories, with the levels that it knows."""
        return {}

    @property
    def ignored(self) -> Flags | None:
        """The features that the model's structure never reads, if that structure is known."""
        return None


def as_model(model: Any) -> Model:
    """For one that the user has not wrapped, this chooses the wrapper."""
    if isinstance(model, Model):
        return model
    if hasattr(model, "predict_proba") or hasattr(model, "predict") or hasattr(model, "fit"):
        return Model.from_sklearn(model)
    if "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module):
        return Model.from_torch(model)
    raise UsageError(
        f"the model is a {type(model).__name__}. Pass a fitted estimator or booster, or wrap it "
        "with faithprop.Model.from_jax, .from_torch or .from_predict."
    )


def _wrapped(wrapper: str, model: Any, **options: Any) -> Model:
    """Each wrapper is built on `Model` and imports its library, so it is loaded only when used."""
    wrapped: Model = import_module(f"faithprop.models.wrappers.{wrapper}").wrap(model, **options)
    return wrapped


def forwarded(path: str) -> Any:
    """A property that reads a part's, as in `forwarded("_network.fn")`."""
    return property(attrgetter(path))
