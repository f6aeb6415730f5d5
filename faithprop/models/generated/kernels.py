"""The JAX form of generated models.

Compiling costs as much as checking dozens of cases. So each family is one jitted function that
takes the parameters as arguments, zero-padded to one shape that most generated models fit. Few
architectures come twice, but their layers do, so there each operation is compiled once for a shape.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from faithprop.arrays import Floats, Ints
from faithprop.models.batching import in_fixed_batches
from faithprop.models.generated.layers import ACTIVATIONS, Step

_FEATURES, _WIDTH, _TERMS = 16, 4, 32  # Only the widest cases have more features.
_ELEMENTWISE = {kind.operation for kind in ACTIVATIONS.values()}

_ACTIVATIONS: dict[str, Callable[[jax.Array], jax.Array]] = {
    "identity": lambda value: value,
    "logistic": jax.nn.sigmoid,
    "relu": jax.nn.relu,
    "softplus": jax.nn.softplus,
    "tanh": jnp.tanh,
}


Form = tuple[str, bool]
"""The activation, and whether the last layer is a prediction."""


class Parameters(NamedTuple):
    offset: Floats
    scale: Floats
    factors: Ints | None
    """For a polynomial, the monomials that feed its one layer."""
    layers: tuple[tuple[Floats, Floats], ...]
    real_classes: Floats


def _outputs(form: Form, parameters: Parameters, x: jax.Array) -> jax.Array:
    activation, regression = form
    hidden = (x - parameters.offset) / parameters.scale
    if parameters.factors is not None:
        first, second, third = jnp.append(hidden, 1.0)[parameters.factors.T]
        hidden = first * second * third
    for weights, biases in parameters.layers[:-1]:
        hidden = _ACTIVATIONS[activation](hidden @ weights + biases)
    weights, biases = parameters.layers[-1]
    if regression:
        return jnp.append(hidden @ weights + biases, 0.0)[: len(parameters.real_classes)]
    logits = jnp.append(0.0, hidden @ weights + biases)
    odds = jnp.exp(logits - jax.lax.stop_gradient(logits.max())) * parameters.real_classes
    return odds / odds.sum()


_forward = jax.jit(_outputs, static_argnums=0)


@partial(jax.jit, static_argnums=0)
def _pullback(form: Form, parameters: Parameters, rows: Floats, weights: Floats) -> jax.Array:
    def weighted(x: jax.Array, row_weights: Floats) -> jax.Array:
        return _outputs(form, parameters, x) @ row_weights

    gradients: jax.Array = jax.vmap(jax.grad(weighted))(rows, weights)
    return gradients


class Kernel:
    """One model's padded parameters, and the calls that hide the padding."""

    def __init__(
        self,
        offset: Floats,
        scale: Floats,
        layers: Sequence[tuple[Floats, Floats]],
        activation: str,
        regression: bool,
        factors: Ints | None = None,
    ) -> None:
        self._n_features, self._n_classes = len(scale), len(layers[-1][1]) + (not regression)
        self._form = activation if len(layers) > 1 else "identity", regression
        widths = [_FEATURES if factors is None else _TERMS, *[_WIDTH] * len(layers)]
        widths[-1] -= 1
        self._parameters = Parameters(
            offset=_pad(offset, _FEATURES),
            scale=_pad(scale, _FEATURES, fill=1),
            factors=None if factors is None else _pad(factors, _TERMS, 3, fill=-1),
            layers=tuple(
                (_pad(weights, inputs, outputs), _pad(biases, outputs))
                for (weights, biases), inputs, outputs in zip(
                    layers, widths[:-1], widths[1:], strict=True
                )
            ),
            real_classes=_pad(np.ones(self._n_classes), _WIDTH),
        )

    def __call__(self, x: jax.Array) -> jax.Array:
        padded = jnp.pad(x, (0, len(self._parameters.scale) - self._n_features))
        probabilities: jax.Array = _forward(self._form, self._parameters, padded)
        return jax.lax.slice_in_dim(probabilities, 0, self._n_classes)

    def pullback(self, rows: Floats, weights: Floats) -> Floats:
        gradients = in_fixed_batches(
            partial(_pullback, self._form, self._parameters),
            _pad(rows, 0, _FEATURES),
            _pad(weights, 0, _WIDTH),
            sizes=(1, 1024),
        )
        return gradients[:, : self._n_features]


def _pad(array: NDArray[Any], *least: int, fill: int = 0) -> NDArray[Any]:
    padded = np.full(tuple(map(max, array.shape, least)), fill, dtype=array.dtype)
    padded[tuple(map(slice, array.shape))] = array
    return padded


def forward(x: jax.Array, step: Step) -> jax.Array:
    output: jax.Array = _step_forward(*step, x)
    return output


def backward(step: Step, x: Floats, weights: Floats) -> Floats:
    """The gradient of `weights · step(x)`."""
    jitted = partial(_step_backward, *step)
    if step.operation in _ELEMENTWISE and not step.branch:
        # Each element is a row of its own, so one compilation serves all shapes.
        columns = x.reshape(-1, 1), weights.reshape(-1, 1)
        return in_fixed_batches(jitted, *columns, sizes=(256, 16384)).reshape(x.shape)
    return in_fixed_batches(jitted, x, weights, sizes=(1, 256))


@partial(jax.jit, static_argnums=(0, 2))
def _step_forward(
    operation: Callable[..., Any], parameters: Any, branch: str | None, x: Any
) -> Any:
    return Step(operation, parameters, branch).apply(jnp, x)


# Optimising such small programs takes a third of their compilation, and saves less than that.
@partial(jax.jit, static_argnums=(0, 2), compiler_options={"xla_backend_optimization_level": 0})
def _step_backward(
    operation: Callable[..., Any], parameters: Any, branch: str | None, x: Any, weights: Any
) -> Any:
    return jax.vjp(partial(Step(operation, parameters, branch).apply, jnp), x)[1](weights)[0]
