"""The quantity being explained: one class's probability, or its log-odds."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Floats, Ints
from faithprop.errors import ModelError
from faithprop.models.base import Model

Output = Literal["probability", "logit"]
Labels = int | Ints

_SUM_TOLERANCE = 1e-2  # wide enough for half precision, far too narrow for logits
_RARE = 1 / 64  # the slopes of a likelier class can be made of terms as large as any class's


def softmax(logits: Floats) -> Floats:
    """Row-wise softmax. A single column is the logit of class 1 against class 0."""
    # Classes go first, because NumPy reduces slowly over a short last axis.
    columns = np.ascontiguousarray(logits.T)
    if len(columns) == 1:
        columns = np.vstack([np.zeros_like(columns), columns])
    weights = np.exp(columns - columns.max(axis=0))
    return np.ascontiguousarray((weights / weights.sum(axis=0)).T)


def _split(probabilities: Floats, labels: Labels) -> tuple[Floats, Floats]:
    """The class's probability and the rest. Summing the rest keeps digits that 1 − p loses."""
    chosen = np.arange(probabilities.shape[1]) == np.reshape(labels, (-1, 1))
    ones = np.ones(probabilities.shape[1])
    return (probabilities * chosen) @ ones, (probabilities * ~chosen) @ ones


def explained(probabilities: Floats, labels: Labels, output: Output) -> Floats:
    """The explained quantity for each row of class probabilities."""
    if output == "probability":
        return np.asarray(probabilities[np.arange(len(probabilities)), labels])
    own, rest = _split(probabilities, labels)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(own) - np.log(rest)


def size(values: ArrayLike, output: Output) -> Floats:
    """The size of the terms that make up these values and their slopes. Allowances follow it."""
    values = np.asarray(values, dtype=np.float64)
    return np.clip(values / _RARE, 0, 1) if output == "probability" else np.ones_like(values)


def visible_change(values: ArrayLike, output: Output) -> Floats:
    """A change that a reader would notice: in the second decimal, or a tenth of a rare class."""
    values = np.asarray(values, dtype=np.float64)
    rare = np.maximum(values / 10, np.finfo(np.float64).tiny)
    return np.fmin(0.01, rare) if output == "probability" else np.full_like(values, 0.01)


def headroom(values: Floats, output: Output) -> Floats:
    """How far the output can move before it saturates."""
    return values * (1 - values) if output == "probability" else np.ones_like(values)


def least_rounding(values: Floats, output: Output) -> Floats:
    """The error in `values`, in epsilons, if each probability is right to its last digit."""
    return np.abs(values) + (output == "logit")


def most_rounding(values: Floats, output: Output) -> Floats:
    """The error in `values`, in epsilons, if a probability was taken as 1 minus the others."""
    if output == "probability":
        return np.ones_like(values)
    return np.asarray(2 + 2 * np.cosh(np.clip(values, -300, 300)))  # 1 / (p (1 − p))


def autodiff_gradients(model: Model, rows: Floats, label: int, output: Output) -> Floats:
    """The gradient of the explained quantity at each row, as autodiff has it."""
    probabilities = model.predict_proba(rows)
    chosen = np.arange(probabilities.shape[1]) == label
    if output == "probability":
        return model.pullback(rows, np.broadcast_to(chosen * 1.0, probabilities.shape))
    own, rest = (np.maximum(part, 1e-300)[:, None] for part in _split(probabilities, label))
    return model.pullback(rows, np.where(chosen, 1 / own, -1 / rest))


def checked_probabilities(model: Model, rows: ArrayLike) -> Floats:
    """`predict_proba`, for rows at which the model has to be a classifier."""
    probabilities = model.predict_proba(rows)
    with np.errstate(invalid="ignore"):
        totals = probabilities @ np.ones(probabilities.shape[1])
        valid = np.abs(totals - 1) <= _SUM_TOLERANCE
    if not probabilities.min(initial=0) >= -1e-6:
        valid &= probabilities.min(axis=1) >= -1e-6
    if valid.all():
        return probabilities
    first = int(np.argmin(valid))
    shown = np.array2string(probabilities[first], precision=4, separator=", ", threshold=8)
    where = np.array2string(np.asarray(rows)[first], precision=6, separator=", ", threshold=8)
    cause = (
        "They must lie in [0, 1] and sum to 1. If they are logits, wrap the model with logits=True."
        if np.isfinite(probabilities[first]).all()
        else "They must be finite."
    )
    raise ModelError(f"the model's outputs are not probabilities: {shown} at {where}. {cause}")
