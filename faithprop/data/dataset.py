"""A user's model and rows, checked and lined up once, from which cases are made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from faithprop.arrays import Floats, Ints, frozen
from faithprop.cases import Case, Origin
from faithprop.cases.domain import Domain, spread
from faithprop.cases.quantities import QUANTITIES, Quantity
from faithprop.data import columns
from faithprop.data.bounds import resolve
from faithprop.data.columns import Table
from faithprop.errors import UsageError
from faithprop.models import Model
from faithprop.models.generated.base import default_names
from faithprop.models.probabilities import checked_probabilities
from faithprop.models.wrappers.constructors import as_model
from faithprop.settings import Settings

MOST_FEATURES = 10_000
BACKGROUND_ROWS = 100
"""Without `background=`, explainers get this many rows of the data, evenly spaced."""
_SAMPLE_ROWS = 2_000  # enough to know a scale within 2%


@dataclass(frozen=True, eq=False)
class Dataset:
    model: Model
    rows: Floats
    """The rows without missing values."""
    positions: Ints
    """Where each of `rows` stands in the data."""
    missing: Ints
    """The positions of the other rows."""
    background: Floats
    background_rows: Ints | None
    """Where the background stands in the data, unless it was given."""
    domain: Domain
    label: int | None
    """The class to explain, or None for each row's predicted class."""
    output: str
    seed: int
    notes: tuple[str, ...]

    @classmethod
    def load(cls, settings: Settings, background_rows: int = BACKGROUND_ROWS) -> Self:
        model, data, background = settings.model, settings.data, settings.background
        table = _without(columns.opened(data), columns.listed(settings.drop))
        model = as_model(model).with_columns(columns.header(table) or ())
        table, notes = _feature_columns(model, table)
        width = np.shape(table)[-1] if hasattr(table, "shape") else model.n_features
        if width is not None and width > MOST_FEATURES:
            raise UsageError(f"the data has {width:,} features; the limit is {MOST_FEATURES:,}")
        known = columns.header(table) or [name.strip() for name in model.feature_names or ()]
        names = known or default_names(width or columns.values(table, "the data", None).shape[1])
        fixed = [columns.position(column, names) for column in columns.listed(settings.categorical)]
        domain = replace(
            Domain.unbounded(np.ones(len(names))),
            names=tuple(names),
            fixed=np.isin(range(len(names)), fixed),
            levels=columns.text_levels(table, fixed),
        )
        model = model.fed_by(domain.frame) if domain.levels else model
        every_row = columns.values(domain.coded(table), "the data", model.n_features)
        complete = np.isfinite(every_row).all(axis=1)
        if not complete.any():
            raise UsageError("every row of the data has a missing value")
        rows = every_row if complete.all() else frozen(every_row[complete])

        sample = _evenly_spaced(rows, _SAMPLE_ROWS)
        if background is None:
            taken = _spaced_indices(len(rows), background_rows)
            reference, taken = frozen(rows[taken]), np.flatnonzero(complete)[taken]
        else:
            taken = None
            given = columns.selected(columns.opened(background), names, "the background")
            reference = frozen(
                np.array(columns.values(domain.coded(given), "the background", len(names)))
            )
            if not np.isfinite(reference).all():
                first = np.argwhere(~np.isfinite(reference))[0, 0]
                raise UsageError(f"row {first} of the background has a missing value")
            sample = np.vstack([sample, _evenly_spaced(reference, _SAMPLE_ROWS)])
        lower, upper = resolve(settings.bounds, names, every_row)
        inside = sample[((lower <= sample) & (sample <= upper)).all(axis=1)]
        model = model.confirmed_on(np.vstack([sample, _extremes(rows)]))
        n_classes = checked_probabilities(model, sample).shape[1]
        domain = replace(domain, scale=spread(sample), lower=lower, upper=upper)
        if model.class_names:
            numbered = (f"class {i} is {name!r}" for i, name in enumerate(model.class_names))
            notes.append(f"Classes are counted from 0: {', '.join(numbered)}.")
        return cls(
            model=model,
            rows=rows,
            positions=np.flatnonzero(complete),
            missing=np.flatnonzero(~complete),
            background=reference,
            background_rows=taken,
            domain=domain.probed(model, inside),
            label=_class_index(model, settings.label, n_classes),
            output=settings.output,
            seed=settings.seed,
            notes=tuple(notes),
        )

    @property
    def quantity(self) -> Quantity:
        return QUANTITIES[self.output]()

    def labels(self, probabilities: Floats) -> Ints:
        if self.label is None:
            return np.asarray(probabilities.argmax(axis=1))
        return np.full(len(probabilities), self.label)

    def case_at(
        self, index: int, moves: Sequence[tuple[int, float]] = (), label: int | None = None
    ) -> Case:
        """One of `rows`, with features moved by so many scales to round numbers in their range."""
        x = self.rows[index].copy()
        for feature, distance in moves:
            scale = self.domain.scale[feature]
            moved = round(x[feature] + distance * scale, 2 - int(np.floor(np.log10(scale))))
            x[feature] = np.clip(moved, *self._ranges[:, feature])
        if label is None:
            label = self.labels(checked_probabilities(self.model, x[None]))[0]
        origin = Origin(int(self.positions[index]), tuple(moves))
        return Case(
            self.model, x, label, self.background, self.seed, self.output, self.domain, origin
        )

    @cached_property
    def _ranges(self) -> Floats:
        return np.array([self.rows.min(axis=0), self.rows.max(axis=0)])

    @property
    def missing_note(self) -> list[str]:
        note = f"Not checked, because of missing values: {listed_rows(self.missing)}."
        return [note] if len(self.missing) else []


def listed_rows(positions: Ints) -> str:
    """As in `row 3` or `12 rows (3, 7, …)`."""
    if len(positions) == 1:
        return f"row {positions[0]}"
    listed = ", ".join(map(str, positions[:20])) + (", …" if len(positions) > 20 else "")
    return f"{len(positions):,} rows ({listed})"


def _without(table: Table, drop: list[Any]) -> Table:
    if not drop:
        return table
    present = columns.header(table)
    if present is None:
        raise UsageError("the data has no column names, so none can be dropped by name")
    dropped = {columns.position(name, present) for name in drop}
    return table.iloc[:, [index for index in range(len(present)) if index not in dropped]]


def _feature_columns(model: Model, table: Table) -> tuple[Table, list[str]]:
    present = columns.header(table)
    if present is None or model.feature_names is None:
        return table, []
    wanted = [name.strip() for name in model.feature_names]
    table = columns.selected(table, wanted, "the data")
    used = columns.header(table) or []
    extra = sorted(set(present) - set(used), key=present.index)
    notes = [f"Left out, because the model does not know them: {', '.join(extra)}."] * bool(extra)
    # The model's spelling counts, unless it only lost the spaces, as in LightGBM.
    names = [
        own if own.replace(" ", "_") == name else name
        for own, name in zip(used, wanted, strict=True)
    ]
    return table.set_axis(names, axis=1), notes


def _class_index(model: Model, label: int | str | None, n_classes: int) -> int | None:
    if label is None:
        return 1 if n_classes == 2 else None
    if isinstance(label, str) and label in model.class_names:
        return model.class_names.index(label)
    if isinstance(label, int | np.integer) and 0 <= label < n_classes:
        return int(label)
    named = f", or one of {list(model.class_names)}" if model.class_names else ""
    raise UsageError(
        f"label is the class to explain: an index from 0 to {n_classes - 1}{named}, not {label!r}. "
        "To leave a label column out of the data, use --drop."
    )


def _extremes(rows: Floats) -> Floats:
    """The rows with each feature's least and greatest value, where overflows show first."""
    return np.asarray(rows[np.union1d(rows.argmin(axis=0), rows.argmax(axis=0))])


def _evenly_spaced(rows: Floats, count: int) -> Floats:
    return frozen(rows[_spaced_indices(len(rows), count)])


def _spaced_indices(total: int, count: int) -> Ints:
    return np.linspace(0, total - 1, min(count, total)).astype(np.int64)
