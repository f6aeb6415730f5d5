"""Choosing the columns that are the model's features, and learning what kind each is."""

from collections.abc import Iterator, Set
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from faithprop.arrays import Flags, Floats, Ints, same
from faithprop.cases.domain import Domain
from faithprop.cases.schema import coordinates
from faithprop.data import columns
from faithprop.data.columns import Table
from faithprop.data.inputs import MOST_FEATURES, MOST_IN_A_NETWORK
from faithprop.errors import ModelError, UsageError, quoted
from faithprop.models import Model
from faithprop.models.generated.base import default_names

_TRIAL_ROWS = 16  # on which to see whether the model takes missing values, or fractions, at all
_NUDGE = 2.0**-10  # off a whole number, and small enough that no smooth model jumps
_NESTED = "column {!r} holds lists or records; give each part a column, or leave it out with --drop"


def without(table: Table, drop: list[Any]) -> Table:
    if not drop:
        return table
    present = columns.header(table)
    if present is None:
        raise UsageError("the data has no column names, so none can be dropped by name")
    dropped = {columns.position(name, present) for name in drop}
    return table.iloc[:, [index for index in range(len(present)) if index not in dropped]]


def feature_columns(model: Model, table: Table) -> tuple[Table, list[str]]:
    present = columns.header(table)
    if present is None or model.feature_names is None:
        return table, []
    wanted = [name.strip() for name in model.feature_names]
    table = columns.selected(table, wanted, "the data")
    used = columns.header(table) or []
    extra = sorted(set(present) - set(used), key=present.index)
    note = f"Left out, because the model does not know them: {', '.join(extra)}."
    # The model's spelling counts, unless it only lost the spaces, as in LightGBM.
    names = [
        own if own.replace(" ", "_") == name else name
        for own, name in zip(used, wanted, strict=True)
    ]
    return table.set_axis(names, axis=1), [note] if extra else []


def feature_names(model: Model, table: Table) -> list[str]:
    width = np.shape(table)[-1] if hasattr(table, "shape") else model.n_features
    if (width or 0) > (most := MOST_IN_A_NETWORK if model.is_network else MOST_FEATURES):
        unless = "" if model.is_network else f", or {MOST_IN_A_NETWORK:,} with PyTorch or JAX"
        raise UsageError(f"the data has {width:,} features; the limit is {most:,}{unless}")
    if model.input_shape:
        return [*coordinates(model.input_shape)]
    known = columns.header(table) or [name.strip() for name in model.feature_names or ()]
    return known or [*default_names(width or columns.values(table, "the data", None).shape[1])]


def described(
    model: Model,
    tables: list[Table],
    names: list[str],
    declared: list[int],
    exact: Set[int] = frozenset(),
) -> Domain:
    """The features' kinds, from the data and the background. Scales and bounds come later.

    The columns in `exact` get codes even if they hold numbers, which floats would change.
    """
    data, fixed = tables[0], {*declared, *model.categories}
    domain = replace(Domain.unbounded(np.ones(len(names)), model.input_shape), names=tuple(names))
    if not hasattr(data, "iloc"):
        dtypes = () if domain.shape else (getattr(data, "dtype", np.dtype(float)),) * len(names)
        return replace(domain, fixed=np.isin(np.arange(len(names)), list(fixed)), dtypes=dtypes)
    frames = [table for table in tables if hasattr(table, "iloc")]
    levels, blanks = {}, {}
    for index, dtype in enumerate(data.dtypes):
        if index in exact or _holds_codes(data, index, model, index in fixed):
            parts = [frame.iloc[:, index] for frame in frames]
            try:
                levels[index], blank = _levels(parts)
            except (TypeError, NotImplementedError) as error:
                raise UsageError(_NESTED.format(names[index])) from error
            blanks.update({index: blank} if blank else {})
        if index in levels or (dtype.kind == "b" and model.takes_frames):
            fixed.add(index)
    polars = as_polars(data)
    for index, column in enumerate(() if polars is None else polars):
        if column.dtype.is_float() and column.is_nan().any():
            blanks[index] = "nan"
    return replace(
        domain,
        fixed=np.isin(range(len(names)), list(fixed)),
        levels=levels,
        blanks=blanks,
        dtypes=tuple(data.dtypes),
        framed=True,
        labels=tuple(data.columns),
        polars=() if polars is None else tuple(polars.dtypes),
    )


def as_polars(table: Table) -> Table | None:
    """These columns of the polars frame that the table was opened from, if it was."""
    source = columns.origin(table)
    if source is None or isinstance(source, Path):
        return None
    found = columns.matches(list(table.columns), [name.strip() for name in source.columns])
    own = [source.to_series(found.get(name.strip(), at)) for at, name in enumerate(table.columns)]
    return type(source)([column.alias(name) for column, name in zip(own, table, strict=True)])


def _holds_codes(table: Table, index: int, model: Model, declared: bool) -> bool:
    import pandas as pd

    column = table.iloc[:, index]
    if column.dtype.kind in "biuf":
        return False
    if column.dtype.kind in "mMc" or (model.takes_frames and str(column.dtype) == "category"):
        return model.takes_text
    cells = column.dropna().astype(object)
    if all(issubclass(kind, Real | Decimal | np.bool_) for kind in {*map(type, cells)}):
        return False
    if declared or not model.takes_text:
        return declared
    # A stray word among numbers is a mistake to point at, unless the model takes it.
    words = pd.to_numeric(cells.map(str), errors="coerce").isna().to_numpy()
    if not 0 < words.mean() < 0.5:
        return True
    return outputs_on(model, table[column.notna()].iloc[[words.argmax()]]) is not None


def _levels(parts: list[Any]) -> tuple[Any, str | None]:
    """With how missing values are spelt. A category column keeps its order, for the model."""
    import pandas as pd

    cells = pd.concat(parts, ignore_index=True)
    present = cells.dropna().drop_duplicates()
    seen = pd.Index(present, dtype=present.dtype, tupleize_cols=False).rename(None)
    hash(tuple(seen[:1]))
    if hasattr(parts[0], "cat"):
        known = parts[0].cat.categories
        unseen = [level for level in seen if level not in known]
        return known.append(pd.Index(unseen)) if unseen else known, None
    seen = seen[np.argsort(seen.astype(str), kind="stable")]
    if parts[0].dtype != object or not len(blank := cells[cells.isna()]):
        return seen, None
    spelt = blank.map(str)
    usual, *rarer = spelt.value_counts().index
    others = [blank[spelt == spelling].iloc[0] for spelling in rarer]
    return pd.Index([*seen, *others], dtype=object, tupleize_cols=False), usual


def outputs_on(model: Model, table: Table) -> Floats | None:
    """For a table as it is. None if the model refuses it."""
    try:
        return model.on_table(table.copy() if hasattr(table, "copy") else table)
    except ModelError:
        return None


def encoded(model: Model, rows: Floats, domain: Domain) -> Flags:
    """Whole-numbered columns that a pipeline takes for categories.

    It refuses a value in between, or jumps on both sides of it, where a threshold jumps on one.
    """
    whole = same(rows, np.rint(rows)).all(axis=0) & ~domain.fixed & model.takes_frames
    found, rows = np.zeros_like(whole), rows[:_TRIAL_ROWS]
    for column in np.flatnonzero(whole):
        nudge = _NUDGE * (np.arange(len(whole)) == column)
        try:
            at, below, above = np.split(
                model.outputs(np.vstack([rows, rows - nudge, rows + nudge])), 3
            )
            found[column] = ((below == above) & (np.abs(above - at) > _NUDGE * np.abs(at))).any(
                axis=1
            ).mean() > 0.5
        except ModelError:
            found[column] = True
    return found


def require_known_levels(
    model: Model, domain: Domain, table: Table, rows: Floats, source: str
) -> None:
    """Names a cell for which the model refuses its row, such as a level that it never saw."""
    fixed = np.flatnonzero(domain.fixed)
    if not len(fixed) or model.is_network or (model.has_trees and not model.is_pipeline):
        return
    # Complete rows come first, since the others may be refused for their missing values.
    order = np.argsort(~np.isfinite(rows).all(axis=1), kind="stable")
    firsts = [np.unique(rows[order, column], return_index=True)[1] for column in fixed]
    tried = order[np.unique(np.concatenate(firsts))]
    for row in islice(_refused(model, rows, tried), _TRIAL_ROWS):
        others = (rows[at] for at in order[: 4 * _TRIAL_ROWS])
        if (
            taken := next((x for x in others if _finite(model, x[None]) is not None), None)
        ) is None:
            return
        present = fixed[np.isfinite(rows[row, fixed])]
        mended = rows[[row]]
        for column in present:
            mended[0, column] = taken[column]
            if outputs_at(model, mended) is not None:
                level = getattr(table, "iloc", rows)[row, column]
                raise UsageError(
                    f"the model refuses row {columns.row_numbers(table)[row]} of {source} for its "
                    f"{domain.names[column]}, {quoted(str(level))}. If it never saw that level, "
                    "leave out such rows, or give them as the model got them"
                )


def _refused(model: Model, rows: Floats, among: Ints) -> Iterator[int]:
    """The rows on which the model raises, found by halving."""
    if outputs_at(model, rows[among]) is not None:
        return
    if len(among) == 1:
        yield int(among[0])
        return
    for half in np.array_split(among, 2):
        yield from _refused(model, rows, half)


def answerable(model: Model, rows: Floats) -> Flags:
    """The rows for which the model has an output, though they be missing a value or infinite."""
    usable = np.asarray(np.isfinite(rows).all(axis=1))
    complete, infinite = rows[np.flatnonzero(usable)[:1]], np.isinf(rows).any(axis=1)
    for kind in (~usable & ~infinite, infinite):
        if len(chosen := np.flatnonzero(kind)):
            usable[chosen] = _answered(model, rows[chosen], complete)
    return usable


def _answered(model: Model, rows: Floats, complete: Floats) -> Flags:
    """If the model raises, each column is tried in a `complete` row to see which it refuses."""
    if model.has_trees and not model.is_pipeline:
        # Trees that take such a value in a column take it in every row, and end in a leaf.
        firsts = np.union1d(np.isnan(rows).argmax(axis=0), np.isinf(rows).argmax(axis=0))
        if (answers := _finite(model, rows[firsts])) is not None and answers.all():
            return np.ones(len(rows), dtype=bool)
    if (answers := _finite(model, rows)) is not None:
        return answers
    odd, kept = ~np.isfinite(rows), np.ones(len(rows), dtype=bool)
    for column in np.flatnonzero(odd.any(axis=0)) if len(complete) else ():
        probe = complete.copy()
        probe[0, column] = rows[odd[:, column].argmax(), column]
        if _finite(model, probe) is None:
            kept &= ~odd[:, column]
    answers = _finite(model, rows[kept]) if kept.any() else None
    kept[kept] = False if answers is None else answers
    return kept


def _finite(model: Model, rows: Floats) -> Flags | None:
    outputs = outputs_at(model, rows)
    return None if outputs is None else np.asarray(np.isfinite(outputs).all(axis=1))


def outputs_at(model: Model, rows: Floats) -> Floats | None:
    """None if the model refuses the rows."""
    try:
        return model.outputs(rows)
    except ModelError:
        return None
