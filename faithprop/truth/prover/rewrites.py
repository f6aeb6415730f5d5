"""Identities that undo the overflow guards in softmax, log-sum-exp and softplus.

The guards put kinks into smooth functions. Balls have no overflow, and a kink that is gone needs no
deciding. Each identity is matched by structure and holds for all reals; none trusts a name.
"""

from faithprop.truth.prover import algebra
from faithprop.truth.prover.algebra import add, apply, multiply, negate, power, subtract
from faithprop.truth.prover.graph import INFINITY, ONE, ZERO, Expr, is_op

# A rewritten softmax takes the square of this many operations.
_MOST_EXPONENTIALS = 32


def divide(numerator: Expr, denominator: Expr) -> Expr:
    """The quotient, using eᵃ / Σ eᵇ = 1 / Σ eᵇ⁻ᵃ, in which a shift common to all cancels."""
    above, below = _exponentials(numerator), _exponentials(denominator)
    if len(above) != 1 or len(below) < 2:
        return multiply(numerator, power(denominator, -ONE))
    [(weight, pivot)] = above
    return multiply(weight, power(_shifted_sum(below, pivot), -ONE))


def log(value: Expr) -> Expr:
    """The logarithm, using log Σ eᵇ = a + log Σ eᵇ⁻ᵃ."""
    terms = _exponentials(value)
    pivots = [b for weight, b in terms if weight and INFINITY not in getattr(b, "args", ())]
    if not pivots:
        return apply("log", value)
    return add(pivots[0], apply("log", _shifted_sum(terms, pivots[0])))


def absolute(value: Expr) -> Expr:
    return value if _exponentials(value) else algebra.absolute(value)


def plus(first: Expr, second: Expr) -> Expr:
    """The sum, using max(a, b) + log(1 + e^−|a − b|) = b + softplus(a − b)."""
    if is_op(first, "maximum") and is_op(second, "log1p"):
        _, b, gap = first.args
        if second.args[0] is apply("exp", negate(absolute(gap))):
            return add(b, apply("softplus", gap))
    return add(first, second)


def log_odds(p: Expr) -> Expr:
    """log(p / (1 − p)), without the subtraction where `p` is a sigmoid or a softmax."""
    complement = subtract(ONE, p)
    if is_op(p, "logistic"):
        return p.args[0]
    if is_op(complement, "logistic"):
        return negate(complement.args[0])
    if is_op(p, "power") and p.numbers[0] == -1:
        return negate(log(subtract(p.args[0], ONE)))
    return subtract(log(p), log(complement))


def _exponentials(value: Expr) -> list[algebra.Term]:
    """The pairs (w, b) for which `value` is Σ w·eᵇ with w ≥ 0, or none if it is no such sum."""
    terms, offset = algebra.terms_of(value)
    if not 0 < len(terms) <= _MOST_EXPONENTIALS or offset < 0:
        return []
    if not all(weight >= 0 and is_op(node, "exp") for weight, node in terms):
        return []
    constant = [(offset, ZERO)] if offset else []
    return constant + [(weight, node.args[0]) for weight, node in terms]


def _shifted_sum(terms: list[algebra.Term], pivot: Expr) -> Expr:
    return algebra.linear([(weight, apply("exp", subtract(b, pivot))) for weight, b in terms])
