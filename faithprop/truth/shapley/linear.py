"""A linear model's values in closed form: each weight times its column's distance from the mean.

No feature's contribution depends on the others, so these are its Banzhaf values too, and its
interaction values are these on the diagonal.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np

from faithprop.arrays import Flags, Floats, Ints
from faithprop.cases import Case
from faithprop.cases.domain import SINGLE
from faithprop.data.pipelines import Encoder, steps_apart
from faithprop.errors import Unsupported
from faithprop.models.trees.agreement import mixed

_MIXTURES = 1024
ROUNDING = 8 * SINGLE  # of the sizes of a sum's terms, if the model adds them up in float32


def asked_about(case: Case, sample: Floats) -> Floats:
    """Rows, the background and mixtures of both, as a game over the background has them."""
    rows = np.vstack([case.x, sample])
    mixtures = mixed(rows, case.background, _MIXTURES, np.random.default_rng(0))
    return np.vstack([rows, case.background, mixtures])


@dataclass(frozen=True, eq=False)
class Linear:
    """Weights that gave the model's own values wherever that was tried."""

    weights: Floats
    intercept: float
    encoded: Encoder
    """From the model's rows to the columns that the weights multiply."""
    sources: Ints
    """The feature that each of those is made from."""
    floor: float
    """What rounding may cost a row whose own terms are all small."""

    @classmethod
    def of(cls, case: Case, sample: Floats) -> Self:
        table, sources = case.model.linear_weights(), np.arange(case.n_features)
        shared = len(table) == 1 and case.quantity.classes  # by two classes, as the second's
        weights = (np.r_[-table, table] if shared else table)[case.label]
        with steps_apart(case, sample) as inside:
            encoded: Encoder = np.asarray if inside is None else inside.rows
            try:
                sources = sources if inside is None else inside.sources()
            except Unsupported:
                if case.domain.levels:
                    raise
                # Steps that mix the columns may still be linear in them, as PCA is.
                start, steps = np.nan_to_num(case.x), np.diag(case.domain.scale)
                moves = encoded(start + steps) - encoded(start[None])
                weights, encoded = moves @ weights / case.domain.scale, np.asarray
            if len(weights) != len(sources):
                raise Unsupported("the model's coefficients are not those of its columns")
            tried = np.vstack([asked_about(case, sample), inside.traced if inside else sample[:0]])
            values = case.values(tried)
            with np.errstate(invalid="ignore"):  # log-odds can be infinite
                intercept = float(np.median(values - np.nan_to_num(encoded(tried)) @ weights))
                spread = float(values.std())
            linear = cls(weights, intercept, encoded, sources, ROUNDING * spread)
            if not np.isfinite(spread) or linear.misreads(tried, values).any():
                raise Unsupported(f"{case.title} is not linear")
        return linear

    def terms(self, rows: Floats) -> Floats:
        """A linear model that takes a missing value at all takes it for 0."""
        return np.asarray(np.nan_to_num(self.encoded(rows)) * self.weights)

    def misreads(self, rows: Floats, values: Floats) -> Flags:
        """Where the weights do not give the model's own `values`."""
        terms = self.terms(rows)
        rounding = ROUNDING * (np.abs(terms).sum(axis=1) + abs(self.intercept)) + self.floor
        return np.asarray(~(np.abs(terms.sum(axis=1) + self.intercept - values) <= rounding))

    def exact(self, row: Floats, background: Floats, columns: Ints) -> Fraction:
        """What these columns give together."""
        table = np.nan_to_num(self.encoded(np.vstack([row, background])))[:, columns]
        total = Fraction(0)
        for weight, (own, *others) in zip(self.weights[columns], table.T.tolist(), strict=True):
            mean = sum(map(Fraction, others), Fraction(0)) / len(others)
            total += Fraction(weight) * (Fraction(own) - mean)
        return total
