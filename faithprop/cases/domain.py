"""A model's features, together with the precision that the model was measured to have."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from faithprop.arrays import Floats, Ints, strided
from faithprop.cases.noise import REACH, SHORT_LINE, Lines, roughness
from faithprop.cases.quantities import QUANTITIES, Probability, Quantity
from faithprop.cases.schema import Schema
from faithprop.errors import Unsupported
from faithprop.models import Forest, Generated, Mixture, Model

DOUBLE = float(np.finfo(np.float64).eps)
SINGLE = float(np.finfo(np.float32).eps)
_HALF = float(np.finfo(np.float16).eps)

_SAMPLED_ROWS, _PROBED_ROWS = 256, 16  # enough to find some far from saturation
_STEPPED = 2.0**-40  # smaller steps are float64's own, and dense along any line
_OWN = 16 * DOUBLE  # what float64's roundings add up to
_AS_SINGLE = 2.0**-28  # larger ones spoil short quotients, as a small part in float32 does
COARSE = 16 * SINGLE  # more than float32's roundings add up to
_STRUCTURAL = 2.0**-9  # more than float16 rounds by
_NO_SLOPES = 0.01  # noise, as a share of the change over one scale, that no quotient can see past
_TREADS = 2**13  # a line this many epsilons long crosses many roundings between its points


@dataclass(frozen=True, eq=False)
class Domain(Schema):
    """Shared by all cases on one model."""

    epsilon: float = DOUBLE
    """The size of the model's rounding errors, as a share of its output."""
    piecewise_constant: bool = False
    """Whether the model is piecewise constant, as a tree ensemble is."""
    output_scale: float | None = None
    """The spread of a regressor's explained output. A classifier has none."""

    def quantity(self, output: str) -> Quantity:
        return QUANTITIES[output](self.output_scale or 1.0, classes=self.output_scale is None)

    def at(self, x: Floats) -> Self:
        """For one input, or for each of many. A missing or infinite value has no slope."""
        missing = ~np.isfinite(x)
        return replace(self, fixed=self.fixed | missing) if (missing & ~self.fixed).any() else self

    @classmethod
    def of(cls, model: Model, rows: Floats) -> Self:
        """An unbounded domain: a generated model's own, or one learnt from typical rows."""
        if isinstance(model, Generated):
            parts = model.parts if isinstance(model, Mixture) else (model,)
            piecewise_constant = any(isinstance(part, Forest) for part in parts)
            output_scale = 1.0 if model.regression else None
            return replace(
                cls.unbounded(model.scale, model.input_shape),
                piecewise_constant=piecewise_constant,
                output_scale=output_scale,
            )
        domain, outputs = cls.unbounded(spread(rows), model.input_shape), model.outputs(rows)
        if outputs.shape[1] == 1:
            domain = replace(domain, output_scale=float(spread(outputs)[0]))
        return replace(domain, names=model.feature_names or domain.names).probed(model, rows)

    def probed(self, model: Model, rows: Floats) -> Self:
        """This domain with the model's precision, as seen near `rows`.

        The output's dtype cannot be trusted for this: a model may round inside and widen again.
        """
        if model.large:
            # Probing takes thousands of calls. A large network's slopes measure their own noise.
            outputs = model.outputs(rows)
            with suppress(Unsupported):
                outputs = model.raw.outputs(rows)
            narrow = (np.float32(outputs) == outputs).all()
            return replace(self, epsilon=SINGLE if narrow else DOUBLE)
        rows = strided(rows, _SAMPLED_ROWS)
        probabilities = model.outputs(rows)
        # The runner-up class of the least certain rows is the farthest from saturation.
        labels = np.argsort(probabilities, axis=1)[:, max(probabilities.shape[1] - 2, 0)]
        classifier = self.output_scale is None
        quantity = Probability() if classifier else Quantity(float(spread(probabilities)[0]))
        values = quantity.among(probabilities, labels)
        lines, both = Lines(model, quantity, self, rows, labels), np.arange(2 * len(rows))
        far = lines.at(both, np.full((len(both), 1), REACH)).reshape(2, -1)
        change = np.fmax.reduce(np.abs(far - values)) / REACH
        # Where a ReLU network's units are all off, it is as flat as a tree.
        moving = np.flatnonzero(change > 0)
        if not len(moving):
            return replace(self, piecewise_constant=True)
        chosen = moving[np.argsort(-values[moving], kind="stable")[:_PROBED_ROWS]]
        lines = Lines(model, quantity, self, rows[chosen], labels[chosen])
        level = quantity.least_rounding(np.fmax(values, np.fmax.reduce(far))[chosen])

        # An offset that is added last makes the output large, and the steps before it no larger.
        own = np.fmin(_STEPPED * level, _OWN * level + _STEPPED * quantity.size(level))
        steps = np.nan_to_num(lines.steps(own))
        if not np.median(steps / own) > 1:
            return replace(self, epsilon=DOUBLE)
        epsilon = float(np.median(steps / level))
        gains = quantity.most_rounding(values[chosen])
        if _in_half_precision(probabilities) and np.median(steps / gains) < _HALF:
            # Near certainty such steps are as large as all change, and they are still rounding.
            return replace(self, epsilon=float(np.clip(epsilon, SINGLE, _HALF)))
        rounded = replace(self, epsilon=max(epsilon, SINGLE) if epsilon > _AS_SINGLE else epsilon)
        level_nearby = np.diff(lines.table(SHORT_LINE)) == 0
        noise = np.fmax(steps, roughness(lines.table(rounded.table_length)))
        if level_nearby.mean() > 0.5 and np.median(noise / change[chosen]) > _NO_SLOPES:
            return replace(self, piecewise_constant=True)
        return rounded

    def values_and_noise(
        self, model: Model, rows: Floats, labels: Ints, quantity: Quantity
    ) -> tuple[Floats, Floats]:
        """The output at each row, and a bound on its rounding error there."""
        lines = Lines(model, quantity, self, rows, labels)
        table = lines.table(self.table_length)
        values, noise = table[:, 0], roughness(table)
        if self.epsilon > DOUBLE:
            steps = lines.steps(np.zeros(len(rows)))
            noise = np.fmax(noise, 2 * steps)
            # Between steps that lie far apart, float64's own are all that is found.
            unseen = ~(steps > _OWN * quantity.least_rounding(values))
        else:
            unseen = (table[:, 1:] == table[:, :-1]).any(axis=1)
        # An output that stands still shows none of its rounding, so assume the worst.
        worst = self.epsilon * quantity.most_rounding(values)
        least = self.input_epsilon * quantity.least_rounding(values)
        return values, noise + 2 * np.where(unseen, worst, least)

    @property
    def free_scale(self) -> Floats:
        """Zero for a fixed feature, which is never moved and whose score claims no slope."""
        return self.scale * ~self.fixed

    @property
    def table_length(self) -> float:
        """The scales over which a table of differences sees this domain's noise."""
        return min(max(_TREADS * self.epsilon, SHORT_LINE), REACH)

    @property
    def single_precision(self) -> bool:
        return self.epsilon >= SINGLE

    @property
    def coarse(self) -> bool:
        """Whether the model's steps are larger than computing in float32 accounts for."""
        return self.epsilon > COARSE

    @property
    def output_epsilon(self) -> float:
        """For comparing outputs far apart, where large steps are part of the truth."""
        return self.epsilon if self.epsilon <= _STRUCTURAL else SINGLE

    @property
    def input_epsilon(self) -> float:
        """The share of an input's size that the model may lose on reading it."""
        return SINGLE if self.single_precision else DOUBLE


@np.errstate(over="ignore")
def _in_half_precision(outputs: Floats) -> bool:
    """Whether some output varies, and only over numbers that float16 has."""
    fits = (outputs.astype(np.float16) == outputs).all(axis=0)
    return bool((fits & (np.ptp(outputs, axis=0) > 0)).any())


def spread(rows: Floats, *, private: bool = False) -> Floats:
    """Each column's standard deviation. A constant column gets its size instead, or 1 if zero."""
    known = np.ma.masked_invalid(rows)
    deviation, size = known.std(axis=0).filled(0), np.abs(known).max(axis=0).filled(0)
    varies = (known.max(axis=0) > known.min(axis=0)).filled(False)
    size = np.where(size > 0, size, 1.0)
    if private:  # Files hold the scales, and the size itself would be the value of every row.
        size = 2 ** np.floor(np.log2(size))
    return np.where(varies, deviation, size)
