"""Rebuilding an expression at a point or along a line, with each decided branch taken.

Balls cannot show that 1/3 − 1/3 or tanh(1) − tanh(1) is zero. The rebuilt expression can, because
rationals fold and equal terms cancel. That settles ties and proves values constant or equal.
"""

from collections.abc import Sequence

from flint import fmpq

from faithprop.truth.prover import algebra, branches
from faithprop.truth.prover.balls import is_finite, varies
from faithprop.truth.prover.expansion import Expansion
from faithprop.truth.prover.graph import Expr, Node, arguments_first

_WHOLE_VALUED = {
    "positive": branches.positive,
    "floor": branches.floor,
    "finite": branches.finite,
    "defined": branches.defined,
}


def restrict(root: Expr, inputs: Sequence[Expr], where: Expansion) -> Expr:
    """`root` with `inputs` put in. The two are equal for the values of t that `where` covers."""
    rebuilt: dict[Node, Expr] = {}
    for node in arguments_first(root, rebuilt):
        if node.op == "input":
            rebuilt[node] = inputs[int(node.numbers[0].p)]
        else:
            args = [rebuilt[arg] if isinstance(arg, Node) else arg for arg in node.args]
            rebuilt[node] = _rebuild(node, args, where)
    return rebuilt[root] if isinstance(root, Node) else root


def _rebuild(node: Node, args: list[Expr], where: Expansion) -> Expr:
    match node.op:
        case "linear":
            terms = zip(node.numbers, args, strict=False)
            return _without_zero_terms(algebra.linear(list(terms), node.numbers[-1]), where)
        case "multiply":
            return _without_zero_terms(algebra.multiply(*args), where)
        case "power":
            return algebra.power(args[0], node.numbers[0])
        case "select":
            return branches.select(*args)
        case "maximum":
            sign = where.sign(args[2])
            return branches.maximum(*args[:2]) if sign is None else args[0 if sign > 0 else 1]
        case "absolute":
            sign = where.sign(args[0])
            if sign is None:
                return branches.absolute(args[0])
            return args[0] if sign > 0 else algebra.negate(args[0])
        case "infinity" | "nan":
            return node
    if node.op not in _WHOLE_VALUED:
        return algebra.apply(node.op, args[0])
    step = _WHOLE_VALUED[node.op](args[0])
    value = where.value(step)
    if is_finite(value) and not varies(value) and value.is_exact() and abs(value) < 2**62:
        return fmpq(value.unique_fmpz())
    return step


def _without_zero_terms(expr: Expr, where: Expansion) -> Expr:
    """Drops each 0 × u that was kept in case u is undefined, if it is finite here."""
    terms, offset = algebra.terms_of(expr)
    kept = [(weight, node) for weight, node in terms if weight or not is_finite(where.value(node))]
    return expr if len(kept) == len(terms) else algebra.linear(kept, offset)
