"""The prover's interface."""

import math
from collections.abc import Callable

import jax
import numpy as np
from flint import arb

from faithprop.arrays import Floats
from faithprop.errors import Unprovable
from faithprop.truth.prover import graph, lowering, rewrites
from faithprop.truth.prover.balls import Value, float_bounds, is_finite, precision, sign_of
from faithprop.truth.prover.expansion import Expansion
from faithprop.truth.prover.line import Line, difference, is_constant_between
from faithprop.truth.prover.trends import Germ, find_germ, keeps_direction

# Three times what a 100×256×256 network takes.
_OPERATIONS_A_PASS = 300_000
# Over all its passes, one question may take this many operations, or a few passes if that is more.
_OPERATIONS_A_QUESTION = 1_000_000
_FEWEST_PASSES = 8


class Prover:
    """Rigorous statements about f = fn(x)[label], or about log(f / (1 − f)) with `logit`.

    `fn` is traced once and read as a function of real numbers: no float rounds or overflows,
    integers wrap as in JAX, and custom derivative rules are ignored. Raises `Unprovable` if it
    cannot be traced, uses an unknown primitive, or takes too many scalar operations a pass.

    flint's precision is global, so ask questions from one thread at a time.
    """

    def __init__(
        self,
        fn: Callable[[jax.Array], jax.Array],
        n_features: int,
        label: int,
        *,
        logit: bool = False,
    ) -> None:
        jaxpr = lowering.trace(fn, n_features)
        self.cost: int = _affordable(lowering.operations(jaxpr))
        outputs = lowering.lower(jaxpr, n_features)
        if not 0 <= label < len(outputs):
            raise Unprovable(f"the model has no class {label}")
        self._function = rewrites.log_odds(outputs[label]) if logit else outputs[label]
        self._n_features = n_features
        # Indices that depend on x cost more than the jaxpr's shapes show.
        size = _affordable(graph.size(self._function))
        self._passes = max(_FEWEST_PASSES, _OPERATIONS_A_QUESTION // (size + 1))

    def bounds(self, x: Floats) -> tuple[float, float]:
        """Floats on either side of f(x); infinite if it may be undefined."""
        with precision(128, 1):
            value = self._ball(self._point(x))
            return (-math.inf, math.inf) if value is None else float_bounds(value)

    def germ(self, x: Floats, feature: int, side: int) -> Germ:
        """f just to the right (`side` +1) or left (-1) of x along `feature`."""
        return find_germ(self._line(x, feature, side), self._passes)

    def compare(self, a: Floats, b: Floats) -> int | None:
        """The sign of f(b) − f(a): 0 only if they are provably equal, and None if undecided."""
        first, second = self._point(a), self._point(b)
        with precision(128, 1):
            before, after = self._ball(first), self._ball(second)
            sign = sign_of(after - before) if is_finite(before) and is_finite(after) else None
            if sign is None and is_constant_between(self._function, first, second):
                return 0
        for bits in (256, 1024, 8192):
            if sign is None and bits <= 128 * self._passes:
                with precision(bits, 1):
                    sign = difference(self._function, first, self._function, second)
        return sign

    def certify(self, x: Floats, feature: int, side: int, trend: int, radius: float) -> bool:
        """Whether f(x + side·t·eᵢ) − f(x) provably has the sign side·trend for all 0 < t ≤ radius.

        True also proves that f is monotonic there. False means only that no proof was found.
        """
        line = self._line(x, feature, side)
        if not 0 < radius < math.inf:
            return False
        return keeps_direction(line, int(side * trend), float(radius), self._passes)

    def _ball(self, point: tuple[graph.Rational, ...]) -> Value:
        return Expansion(list(map(arb, point))).value(self._function)

    def _line(self, x: Floats, feature: int, side: int) -> Line:
        if side not in (-1, 1) or not 0 <= feature < self._n_features:
            raise Unprovable(f"the model has no side {side} of feature {feature}")
        return Line(self._function, self._point(x), int(feature), int(side))

    def _point(self, x: Floats) -> tuple[graph.Rational, ...]:
        values = np.asarray(x, dtype=np.float64)
        if values.shape != (self._n_features,) or not np.isfinite(values).all():
            raise Unprovable(f"the input is not {self._n_features} finite numbers")
        return tuple(map(graph.exact, values.tolist()))


def _affordable(cost: int) -> int:
    if cost > _OPERATIONS_A_PASS:
        sizes = f"{cost:,} operations a pass, budget {_OPERATIONS_A_PASS:,}"
        raise Unprovable(f"the model is too large to prove ({sizes})")
    return cost
