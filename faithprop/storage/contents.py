"""What a baseline knows of the user's model, rows and background, wherever their files lie."""

from typing import Self

import numpy as np

from faithprop.arrays import Floats
from faithprop.data import digests
from faithprop.data.dataset import Dataset
from faithprop.errors import ModelError
from faithprop.results.counterexample import plain
from faithprop.storage.files import Stored
from faithprop.storage.row_references import numberings

FINGERPRINT_CLASSES = 16  # of a network, which may have a thousand
_MADE_UP_ROWS = 32  # Retraining moves nearly every output, and the cases' own are compared too.
_LARGE_ROWS = 2
_MIDDLE = (0.1, 0.9)  # quantiles; a column's extremes would be single people's values
_LEVELS = 3  # of each category: few, so that other rows are likely to have the same ones


class Digests(Stored):
    rows: str
    background: str | None
    """None where it is taken from the rows."""

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        rows = digests.of_rows(dataset.rows, dataset.domain)
        given = dataset.background_rows is None
        return cls(
            rows=digests.of_numbers(dataset.positions, rows),
            background=digests.of_rows(dataset.background, dataset.domain) if given else None,
        )

    def has_the_rows_of(self, dataset: Dataset) -> bool:
        rows = digests.of_rows(dataset.rows, dataset.domain)
        return any(self.rows == digests.of_numbers(each, rows) for each in numberings(dataset))


class Fingerprint(Stored):
    """A model's outputs on made-up rows, so that it is known again when the real ones change.

    A digest would not do: neither a model's file nor its last digits are the same everywhere.
    """

    names: list[str]
    ranges: list[tuple[float, float] | None]
    """Each feature's, to the first digit of its scale. None for a category."""
    outputs: list[list[float | None]]

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        domain = dataset.domain
        columns = [dataset.sample.ravel()] if dataset.model.is_network else dataset.rows.T
        ranges = [
            None if fixed else _rough_range(column, scale)
            for column, fixed, scale in zip(columns, domain.fixed, domain.scale, strict=False)
        ]
        outputs = plain(_outputs(dataset, ranges))
        return cls(names=_names(dataset), ranges=ranges, outputs=outputs)

    def matches(self, dataset: Dataset) -> bool:
        domain = dataset.domain
        if self.names != _names(dataset):
            return False
        now, then = _outputs(dataset, self.ranges), np.array(self.outputs, dtype=float)
        return same_outputs(now, then, domain.epsilon, domain.output_scale)


def same_outputs(now: Floats, then: Floats, epsilon: float, scale: float | None) -> bool:
    """Whether a model is still the one whose outputs a baseline or a case has stored."""
    rounding = (64 * epsilon + 1e-12) * (scale or 1)
    return now.shape == then.shape and np.allclose(now, then, 1e-5, rounding, equal_nan=True)


def _names(dataset: Dataset) -> list[str]:
    """A network's features share one range, and the last one's coordinates give their shape."""
    return list(dataset.domain.names[-1:] if dataset.model.is_network else dataset.domain.names)


def _known(column: Floats) -> Floats:
    known = column[np.isfinite(column)]
    return known if len(known) else np.zeros(1)


def _rough_range(column: Floats, scale: float) -> tuple[float, float]:
    low, high = np.quantile(_known(column), _MIDDLE).round(-int(np.floor(np.log10(scale))))
    return float(low), float(high)


def _outputs(dataset: Dataset, ranges: list[tuple[float, float] | None]) -> Floats:
    """A model that refuses the made-up rows is known by its cases' outputs alone."""
    columns, network = [], dataset.model.is_network
    steps = np.arange(1, 1 + (_LARGE_ROWS if dataset.model.large else _MADE_UP_ROWS)) ** 2
    for feature, span in enumerate(ranges * len(dataset.domain.names) if network else ranges):
        # Golden-ratio steps, since a generator's stream may differ between NumPy's releases.
        places = (steps * (feature + 1) * (5**0.5 - 1) / 2) % 1
        if span is None:
            levels = np.unique(_known(dataset.rows[:, feature]))[:_LEVELS]
            columns.append(levels[(places * len(levels)).astype(int)])
        else:
            columns.append(span[0] + places * (span[1] - span[0]))
    rows = np.column_stack(columns).clip(dataset.domain.lower, dataset.domain.upper)
    try:
        outputs = dataset.model.outputs(rows)[:, : FINGERPRINT_CLASSES if network else None]
    except ModelError:
        return np.zeros((1, 0))
    return np.where(np.isfinite(outputs), outputs, np.nan)
