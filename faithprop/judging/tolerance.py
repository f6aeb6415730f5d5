"""How far a right score may lie from its true value: a share of its row, and of its own size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from faithprop.arrays import Floats
from faithprop.settings import Settings

_OWN = 5  # tolerances; by default half a percent, which four significant digits always meet
_DEFAULT = Settings().tolerance
_MOST_DECIMALS = 9
_SAMPLE_ROWS = 4096  # enough to know a column's size and digits


@dataclass(frozen=True, eq=False)
class FeatureSizes:
    """Without these, a large feature would hide any error in a small one."""

    typical: Floats
    last_digit: Floats
    """The most that storing a feature's scores with few decimals can have cost them."""

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")
    def of(cls, tables: Sequence[Floats], unit: Floats | float = 1.0) -> Self:
        """From a table of scores for each class. The result is in `unit` times theirs."""
        samples = [table[:: 1 + len(table) // _SAMPLE_ROWS] for table in tables]
        samples = [np.where(np.isfinite(each), each, 0) for each in samples]
        typical = np.max([np.sqrt(np.mean(each**2, axis=0)) for each in samples], axis=0)
        return cls(typical * unit, np.full(len(typical), last_digit(np.vstack(samples))) * unit)


def last_digit(scores: Floats) -> float:
    """Half a unit in the last decimal place that these scores use, or 0 if they use many."""
    for decimals in range(_MOST_DECIMALS + 1):
        # The slack is float32's, in which rounded scores may have been kept.
        if all(np.allclose(part, part.round(decimals), 2e-7, 0) for part in (scores[:4], scores)):
            return 0.5 / 10.0**decimals
    return 0.0


def margins(
    tolerance: float, largest: Floats, scores: Floats, sizes: FeatureSizes | None
) -> Floats:
    """`largest` has one entry for each row of `scores`. Rounding comes on top of these."""
    of_the_row = tolerance * largest
    if sizes is None:
        return of_the_row
    own = np.fmax(sizes.typical, np.abs(scores))  # The rest is in place, for wide tables.
    own *= _OWN * tolerance
    own += sizes.last_digit
    # A tolerance is widened for a sampler, whose noise is as large on small features as on others.
    if tolerance > _DEFAULT:
        own += (tolerance - _DEFAULT) * largest
    return np.asarray(np.fmin(of_the_row, own, out=own))
