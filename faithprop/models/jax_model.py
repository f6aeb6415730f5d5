"""A user's JAX function as a model."""

from collections.abc import Callable, Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Floats
from faithprop.errors import UsageError
from faithprop.models.batching import in_fixed_batches
from faithprop.models.black_box import BlackBox, name_of


class JaxModel(BlackBox):
    """Compiled once for each of a few batch sizes. Inputs are float64, which promotes the rest."""

    def __init__(
        self,
        fn: Callable[[jax.Array], jax.Array],
        *,
        logits: bool,
        feature_names: Sequence[str] | None,
    ) -> None:
        if not callable(fn):
            raise UsageError(f"from_jax needs a function, not {type(fn).__name__}")

        def probabilities(x: jax.Array) -> jax.Array:
            outputs = jnp.asarray(fn(x))
            if not logits:
                return outputs
            if outputs.size == 1:
                outputs = jnp.append(0.0, outputs)
            return jax.nn.softmax(outputs)

        def weighted(x: jax.Array, weights: jax.Array) -> jax.Array:
            return probabilities(x) @ weights

        self._fn = jax.jit(probabilities)
        self._pullback = jax.jit(jax.vmap(jax.grad(weighted)))
        super().__init__(
            partial(in_fixed_batches, jax.jit(jax.vmap(probabilities))),
            feature_names=feature_names,
            name=name_of(fn),
        )

    def predict_proba(self, rows: ArrayLike) -> Floats:
        # No copy: a JAX function cannot write to its argument.
        return self._outputs(np.atleast_2d(np.asarray(rows, dtype=np.float64)))

    def pullback(self, rows: Floats, weights: Floats) -> Floats:
        return in_fixed_batches(self._pullback, rows, weights)

    @property
    def fn(self) -> Callable[[jax.Array], jax.Array]:
        return self._fn
