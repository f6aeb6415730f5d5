"""From a JAX function to one scalar expression for each of its outputs."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import Literal, jaxprs_in_params

from faithprop.errors import Unprovable
from faithprop.truth.prover import elementwise, indexing, tensors
from faithprop.truth.prover.algebra import select
from faithprop.truth.prover.graph import Expr, Node, variable
from faithprop.truth.prover.tensors import Rule, Tensor, constant, each, from_list

# On integers these work bit by bit.
_LOGICAL = {"and", "or", "xor", "not", "reduce_and", "reduce_or"}


def trace(fn: Callable[[jax.Array], jax.Array], n_features: int) -> Any:
    try:
        with jax.enable_x64(True):
            return jax.make_jaxpr(fn)(np.zeros(n_features))
    except (Exception, SystemExit) as error:
        raise Unprovable(f"JAX cannot trace the model ({type(error).__name__})") from error


def operations(jaxpr: Any) -> int:
    """The number of scalar operations in one pass, from the jaxpr's shapes alone."""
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
    return written // 16 if name in tensors.LAYOUTS else max(written, read)


def _largest(variables: list[Any]) -> int:
    return max((math.prod(getattr(each.aval, "shape", ())) for each in variables), default=0)


def lower(jaxpr: Any, n_features: int) -> list[Expr]:
    if [len(aval.shape) for aval in jaxpr.out_avals] != [1]:
        raise Unprovable("the model does not return one vector of class probabilities")
    inputs = from_list([variable(i) for i in range(n_features)], (n_features,))
    try:
        return list(_run(jaxpr, [inputs])[0])
    except Unprovable:
        raise
    except Exception as error:
        # JAX changes its primitives between releases, and a check must survive that.
        raise Unprovable(f"the prover cannot read the model ({type(error).__name__})") from error


def _run(closed: Any, operands: Sequence[Tensor]) -> list[Tensor]:
    jaxpr = getattr(closed, "jaxpr", closed)
    constants = [constant(value) for value in getattr(closed, "consts", ())]
    known = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *operands], strict=True))

    def read(atom: Any) -> Tensor:
        return constant(atom.val) if isinstance(atom, Literal) else known[atom]

    for eqn in jaxpr.eqns:
        if not eqn.outvars:  # only an effect, such as a debug print
            continue
        result = _rule(eqn)(eqn, *map(read, eqn.invars))
        results = result if eqn.primitive.multiple_results else [result]
        for out, tensor in zip(eqn.outvars, results, strict=True):
            known[out] = elementwise.as_stored(eqn, np.asarray(tensor, dtype=object))
    return [read(atom) for atom in jaxpr.outvars]


def _rule(eqn: Any) -> Rule:
    name = eqn.primitive.name
    if name not in RULES:
        raise Unprovable(f"the prover does not know the primitive '{name}'")
    kinds = {np.dtype(out.aval.dtype).kind for out in eqn.outvars}
    if "c" in kinds:
        raise Unprovable("the prover does not know complex numbers")
    if name in _LOGICAL and kinds != {"b"}:
        raise Unprovable(f"the prover knows '{name}' only for booleans")
    return RULES[name]


def _call(parameter: str) -> Rule:
    return lambda eqn, *operands: _run(eqn.params[parameter], operands)


def _cond(eqn: Any, index: Tensor, *operands: Tensor) -> list[Tensor]:
    choice: Expr = index[()]
    if not isinstance(choice, Node):
        return _run(eqn.params["branches"][int(choice.p)], operands)
    outcomes = [_run(branch, operands) for branch in eqn.params["branches"]]
    return [each(select, index, *options) for options in zip(*outcomes, strict=True)]


def _scan(eqn: Any, *operands: Tensor) -> list[Tensor]:
    body = eqn.params["jaxpr"]
    # JAX releases record the operands' roles differently, but what is scanned has one more axis.
    n_carried = _count_same_rank(eqn.outvars, body.out_avals)
    n_unscanned = _count_same_rank(eqn.invars, body.in_avals)
    fixed = operands[: n_unscanned - n_carried]
    carried = list(operands[n_unscanned - n_carried : n_unscanned])
    stacks = [np.empty(out.aval.shape, dtype=object) for out in eqn.outvars[n_carried:]]
    for step in range(eqn.params["length"])[:: -1 if eqn.params["reverse"] else 1]:
        slices = [scanned[step, ...] for scanned in operands[n_unscanned:]]
        results = _run(body, [*fixed, *carried, *slices])
        carried = results[:n_carried]
        for stack, result in zip(stacks, results[n_carried:], strict=True):
            stack[step, ...] = result
    return [*carried, *stacks]


def _count_same_rank(outer: Sequence[Any], inner: Sequence[Any]) -> int:
    return sum(atom.aval.ndim == aval.ndim for atom, aval in zip(outer, inner, strict=True))


RULES: dict[str, Rule] = {
    **elementwise.RULES,
    **tensors.REDUCTIONS,
    **tensors.LAYOUTS,
    **indexing.RULES,
    "jit": _call("jaxpr"),
    "remat2": _call("jaxpr"),
    # Only the primal: a custom derivative is a claim, and may be the very bug under test.
    "custom_jvp_call": _call("call_jaxpr"),
    "custom_vjp_call": _call("call_jaxpr"),
    "cond": _cond,
    "scan": _scan,
}
