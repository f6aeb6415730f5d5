"""Making class probabilities, and making sure that outputs are such."""

import numpy as np

from faithprop.arrays import Flags, Floats
from faithprop.errors import ModelError

_SUM_TOLERANCE = 1e-2  # wide enough for half precision, far too narrow for logits


def softmax(logits: Floats) -> Floats:
    """Row-wise softmax."""
    # Classes go first, because NumPy reduces slowly over a short last axis.
    columns = np.ascontiguousarray(logits.T)
    weights = np.exp(columns - columns.max(axis=0))
    return np.ascontiguousarray((weights / weights.sum(axis=0)).T)


def padded(logits: Floats) -> Floats:
    """A single logit is that of the second class."""
    return np.pad(logits, ((0, 0), (1, 0))) if logits.shape[1] == 1 else logits


def _valid(outputs: Floats) -> Flags:
    with np.errstate(invalid="ignore"):
        valid = np.abs(outputs @ np.ones(outputs.shape[1]) - 1) <= _SUM_TOLERANCE
    if not outputs.min(initial=0) >= -1e-6:
        valid &= outputs.min(axis=1) >= -1e-6
    return np.asarray(valid)


def are_probabilities(outputs: Floats) -> bool:
    return bool(_valid(outputs).all())


def checked_probabilities(probabilities: Floats) -> Floats:
    """For the outputs at rows where the model has to be a classifier."""
    valid = _valid(probabilities)
    if valid.all():
        return probabilities
    first = int(np.argmin(valid))
    shown = np.array2string(probabilities[first], precision=4, separator=", ", threshold=8)
    cause = (
        "They must lie in [0, 1] and sum to 1. If they are logits, wrap the model with "
        "logits=True. If they are several targets, pass output='prediction'."
        if np.isfinite(probabilities[first]).all()
        else "They must be finite."
    )
    raise ModelError(f"the model's outputs are not probabilities: one row gave {shown}. {cause}")
