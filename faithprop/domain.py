"""What is known of a model's inputs: their names, scales and bounds, and the model's precision."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from faithprop.arrays import Flags, Floats, frozen
from faithprop.models import Forest, Generated, Mixture, Model
from faithprop.models.generated import default_names

DOUBLE = float(np.finfo(np.float64).eps)
SINGLE = float(np.finfo(np.float32).eps)


@dataclass(frozen=True, eq=False)
class Domain:
    """Shared by all cases on one model. Nothing is ever probed outside `lower` and `upper`."""

    names: tuple[str, ...]
    scale: Floats
    """Each feature's typical spread. Steps, radii and allowances are measured in it."""
    lower: Floats
    upper: Floats
    fixed: Flags
    """Categorical features, which have no slope and are never moved."""
    epsilon: float = DOUBLE
    """The size of the model's rounding errors."""
    stepwise: bool = False
    """Whether the model is piecewise constant, as a tree ensemble is."""

    def __post_init__(self) -> None:
        for name in ("scale", "lower", "upper"):
            object.__setattr__(self, name, frozen(getattr(self, name)))

    @classmethod
    def unbounded(cls, scale: Floats) -> Self:
        count = len(scale)
        edge = np.full(count, np.inf)
        return cls(default_names(count), scale, -edge, edge, np.zeros(count, dtype=bool))

    @classmethod
    def of(cls, model: Model, rows: Floats) -> Self:
        """An unbounded domain: a generated model's own, or one learnt from typical rows."""
        if isinstance(model, Generated):
            parts = model.parts if isinstance(model, Mixture) else (model,)
            stepwise = any(isinstance(part, Forest) for part in parts)
            return replace(cls.unbounded(model.scale), stepwise=stepwise)
        domain = cls.unbounded(spread(rows))
        return replace(domain, names=model.feature_names or domain.names).probed(model, rows)

    def probed(self, model: Model, rows: Floats) -> Self:
        """This domain with the model's precision, as seen near `rows`.

        The output's dtype cannot be trusted for this: a model may round inside and widen again.
        So look for the finest steps along which it still changes smoothly.
        """
        rows = rows[:: max(1, len(rows) // 256)]
        probabilities = model.predict_proba(rows)
        # Where a ReLU network's units are all off, it is as flat as a tree.
        nearby = model.predict_proba(self.lines_from(rows, 2.0**-13)[:, -1])
        if (moves := (nearby != probabilities).any(axis=1)).any():
            rows, probabilities = rows[moves], probabilities[moves]
        # The runner-up class of the least certain rows is the farthest from saturation.
        runner_up = np.argsort(probabilities, axis=1)[:, -2]
        chosen = np.argsort(-probabilities[np.arange(len(rows)), runner_up], kind="stable")[:16]
        rows, runner_up = rows[chosen], runner_up[chosen]
        for spacing, epsilon in ((2.0**-26, DOUBLE), (2.0**-13, SINGLE)):
            points = self.lines_from(rows, spacing)
            outputs = model.predict_proba(points.reshape(-1, rows.shape[1]))
            values = outputs.reshape(*points.shape[:2], -1)[np.arange(len(rows)), :, runner_up]
            noise = roughness(values)
            smooth = noise < 0.1 * np.median(np.abs(np.diff(values)), axis=1)
            if smooth.mean() > 0.2:
                measured = 0.0 if epsilon == DOUBLE else float(np.median(noise[smooth]))
                return replace(self, epsilon=max(epsilon, measured))
        return replace(self, stepwise=True)

    def lines_from(self, rows: Floats, spacing: float) -> Floats:
        """Evenly spaced points `(n, 12, k)` that start at each row and move every free feature."""
        slant = np.random.default_rng(0).uniform(0.5, 1, len(self.scale)) * ~self.fixed
        inward = np.where(self.upper - rows >= rows - self.lower, 1.0, -1.0)
        step = spacing * slant * self.scale * inward
        points = rows[:, None] + np.arange(12)[:, None] * step[:, None]
        return np.clip(points, self.lower, self.upper)

    @property
    def single_precision(self) -> bool:
        return self.epsilon >= SINGLE


def roughness(values: Floats) -> Floats:
    """About three standard deviations of the noise in each row of evenly spaced values.

    Third differences cancel the function and keep the noise. The median ignores one kink. If
    they all have one sign, they are no noise but a sharp bend, as that of √x near 0.
    """
    differences = np.diff(values, n=3)
    bend = (differences > 0).all(axis=-1) | (differences < 0).all(axis=-1)
    return np.where(bend, 0, np.sort(np.abs(differences))[..., differences.shape[-1] // 2])


def spread(rows: Floats) -> Floats:
    """Each column's standard deviation. A constant column gets its size instead, or 1 if zero."""
    deviation, size = rows.std(axis=0), np.abs(rows[0])
    varies = (rows != rows[0]).any(axis=0)
    return np.asarray(np.where(varies, deviation, np.where(size > 0, size, 1.0)))
