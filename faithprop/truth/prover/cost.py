"""The number of scalar operations in one pass of a jaxpr, from its shapes alone."""

import math
from typing import Any

from jax.extend.core import jaxprs_in_params

from faithprop.truth.prover import layout


def operations(jaxpr: Any) -> int:
    return sum(_operations(eqn) for eqn in getattr(jaxpr, "jaxpr", jaxpr).eqns)


def _operations(eqn: Any) -> int:
    name = eqn.primitive.name
    written, read = _largest(eqn.outvars), _largest(eqn.invars)
    if name == "dot_general":
        (summed, _), _ = eqn.params["dimension_numbers"]
        return written * int(math.prod(eqn.invars[0].aval.shape[axis] for axis in summed))
    inner = sum(operations(jaxpr) for jaxpr in jaxprs_in_params(eqn.params))
    if inner and not name.startswith("scatter"):
        return inner * int(eqn.params["length"]) if name == "scan" else inner
    # Moving a reference is far cheaper than arithmetic, but its memory still needs a limit.
    return written // 16 if name in layout.RULES else max(written, read)


def _largest(variables: list[Any]) -> int:
    return max((math.prod(getattr(each.aval, "shape", ())) for each in variables), default=0)
