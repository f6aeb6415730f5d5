"""How far a target class leads the others, at moves away from one input."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Floats
from faithprop.beyond.arguments import Bounds, as_box, as_point, breach, finite
from faithprop.errors import UsageError

Classifier = Callable[[Floats], ArrayLike]


class ClassLead:
    """Moves are in units of each feature's spread, so that a move's L1 norm is its distance."""

    def __init__(
        self, predict: Classifier, x: ArrayLike, target: int, data: ArrayLike, bounds: Bounds | None
    ) -> None:
        rows = finite("data", data, table=True)
        self.predict, self.target = predict, target
        self.x = as_point("x", x, rows.shape[1])
        self.low, self.high = as_box(bounds, len(self.x))
        if outside := breach(self.x, self.low, self.high):
            raise UsageError(f"x must lie within bounds, but {outside}")
        # A feature without spread is infinitely costly to move, so it stays where it is.
        self.fixed = np.ptp(rows, axis=0) == 0
        self.spread = np.where(self.fixed, 1.0, rows.std(axis=0))
        self.least = np.where(self.fixed, 0.0, np.minimum(self.move_to(self.low), 0))
        self.most = np.where(self.fixed, 0.0, np.maximum(self.move_to(self.high), 0))
        self.data_moves = self.allowed(self.move_to(rows))

    def move_to(self, inputs: Floats) -> Floats:
        return (inputs - self.x) / self.spread

    def allowed(self, moves: Floats) -> Floats:
        return np.clip(moves, self.least, self.most)

    def inputs(self, moves: Floats) -> Floats:
        return np.clip(self.x + self.allowed(moves) * self.spread, self.low, self.high)

    def probabilities(self, inputs: Floats) -> Floats:
        outputs = finite("the model's output", self.predict(inputs.copy()))
        if outputs.ndim != 2 or len(outputs) != len(inputs) or outputs.shape[1] < 2:
            raise UsageError(f"predict_proba must return (rows, classes), not {outputs.shape}")
        if outputs.min() < 0:
            raise UsageError(f"predict_proba must return probabilities, not {outputs.min():.3g}")
        if self.target not in range(outputs.shape[1]):
            raise UsageError(f"target must be a class from 0 to {outputs.shape[1] - 1}")
        return outputs

    def at(self, inputs: Floats) -> Floats:
        """Log-odds of the target against its best rival, which still slope where P saturates."""
        logs = np.log(np.maximum(self.probabilities(inputs), np.finfo(np.float64).tiny))
        lead: Floats = logs[:, self.target] - np.delete(logs, self.target, axis=1).max(axis=1)
        return lead

    def __call__(self, moves: Floats) -> Floats:
        return self.at(self.inputs(moves))
