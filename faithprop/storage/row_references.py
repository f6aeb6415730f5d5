"""A case on the user's data, stored as positions and a digest, so that no row leaves the data."""

from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from typing import Self

import numpy as np
from pydantic import NonNegativeInt

from faithprop.arrays import Floats, Ints, same
from faithprop.cases import Case, Origin
from faithprop.data.dataset import Dataset
from faithprop.errors import UsageError
from faithprop.storage.files import Stored


class Changed(UsageError):
    """The user's model or data is not the one that a case was stored with."""


class RowReference(Stored):
    row: NonNegativeInt
    moves: list[tuple[NonNegativeInt, float]]
    background_rows: list[NonNegativeInt] | None
    """None if the background was a table of its own."""
    pinned: list[NonNegativeInt]
    """The columns of the background that a premise has set to the input's value."""
    reset: list[NonNegativeInt] = []  # noqa: RUF012
    """The columns of the input that a premise has set to a fixed background's value."""
    sha256: str
    """Of the input and the background together. One row's digest could be guessed."""

    @classmethod
    def of(cls, case: Case, origin: Origin, dataset: Dataset) -> Self:
        taken = dataset.background_rows
        row = dataset.case_at(int(dataset.positions.searchsorted(origin.row)), origin.moves, 0).x
        return cls(
            row=origin.row,
            moves=list(origin.moves),
            background_rows=None if taken is None else taken.tolist(),
            pinned=np.flatnonzero(
                (~same(case.background, dataset.background)).any(axis=0)
            ).tolist(),
            reset=np.flatnonzero(~same(case.x, row)).tolist(),
            sha256=_digest(case.x, case.background),
        )

    def read_from(self, dataset: Dataset) -> Case:
        """Raises `Changed` unless the data still has the same values in these places."""
        *others, last = numberings(dataset)
        for positions in others:
            with suppress(Changed):
                return self._read(dataset, positions)
        return self._read(dataset, last)

    def _read(self, dataset: Dataset, positions: Ints) -> Case:
        try:
            if self.background_rows is not None:
                taken = positions.searchsorted(self.background_rows)
                dataset = replace(dataset, background=dataset.rows[taken])
            case = dataset.case_at(int(positions.searchsorted(self.row)), self.moves, 0)
        except IndexError:
            raise Changed("the data has changed since it was stored: rows are gone") from None
        reset = np.isin(range(case.n_features), self.reset)
        case = replace(case, x=np.where(reset, case.background[0], case.x))
        pinned = np.isin(range(case.n_features), self.pinned)
        background = np.where(pinned, case.x, case.background)
        if _digest(case.x, background) != self.sha256:
            what = "data" if self.background_rows is not None else "data or the background"
            raise Changed(f"the {what} has changed since it was stored")
        return replace(case, background=background)


def numberings(dataset: Dataset) -> list[Ints]:
    """How a file may count the rows. Older ones pass over those that a pipeline refuses."""
    if not len(dataset.missing):
        return [dataset.positions]
    return [dataset.positions, np.arange(len(dataset.rows))]


def _digest(x: Floats, background: Floats) -> str:
    return sha256(np.vstack([x, background]).astype("<f8").tobytes()).hexdigest()
