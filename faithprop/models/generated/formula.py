"""Writing a model down so that a reader can evaluate it by hand."""

from collections.abc import Iterable, Sequence
from itertools import accumulate


def weighted_sum(terms: Iterable[tuple[float, str]], constant: float = 0.0) -> str:
    """`2·a − b + 1` for `[(2, "a"), (-1, "b")]` and 1. Terms with a zero weight are left out."""
    text = ""
    for weight, name in [*terms, (constant, "")]:
        if weight == 0:
            continue
        size = f"{abs(weight):.10g}"
        term = size if not name else name if size == "1" else f"{size}·{name}"
        if text:
            text += f" {'−' if weight < 0 else '+'} {term}"
        else:
            text = f"−{term}" if weight < 0 else term
    return text or "0"


def output(label: int, logits: Sequence[str], regression: bool) -> str:
    """A prediction, or the probability of `label` from the logits of classes 1, 2, … against 0."""
    if regression:
        return f"prediction = {logits[min(label, len(logits) - 1)]}"
    if len(logits) > 1:
        return f"P(class {label}) = softmax(0, {', '.join(logits)})[{label}]"
    return f"P(class {label}) = {'' if label else '1 − '}{applied('σ', logits[0])}"


def applied(function: str, argument: str) -> str:
    """`function(argument)`, without doubling the brackets of a lone `(x0 − 10)`."""
    depths = list(accumulate((letter == "(") - (letter == ")") for letter in argument))
    bracketed = len(argument) > 1 and 0 not in depths[:-1]
    return f"{function}{argument}" if bracketed else f"{function}({argument})"
