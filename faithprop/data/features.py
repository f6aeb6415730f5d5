"""Choosing the columns that are the model's features, and learning what kind each is."""

from dataclasses import replace
from typing import Any

import numpy as np

from faithprop.arrays import Flags, Floats, same
from faithprop.cases.domain import Domain
from faithprop.data import columns
from faithprop.data.columns import Table
from faithprop.errors import ModelError, UsageError
from faithprop.models import Model
from faithprop.models.generated.base import default_names

MOST_FEATURES = 10_000  # A row's slopes cost the square of its width.
_TRIAL_ROWS = 16  # on which to see whether the model takes gaps, or fractions, at all
_NUDGE = 2.0**-10  # off a whole number, and small enough that no smooth model jumps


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
    notes = [f"Left out, because the model does not know them: {', '.join(extra)}."] * bool(extra)
    # The model's spelling counts, unless it only lost the spaces, as in LightGBM.
    names = [
        own if own.replace(" ", "_") == name else name
        for own, name in zip(used, wanted, strict=True)
    ]
    return table.set_axis(names, axis=1), notes


def feature_names(model: Model, table: Table) -> list[str]:
    width = np.shape(table)[-1] if hasattr(table, "shape") else model.n_features
    if width is not None and width > MOST_FEATURES:
        raise UsageError(f"the data has {width:,} features; the limit is {MOST_FEATURES:,}")
    known = columns.header(table) or [name.strip() for name in model.feature_names or ()]
    return known or [*default_names(width or columns.values(table, "the data", None).shape[1])]


def described(model: Model, tables: list[Table], names: list[str], declared: list[int]) -> Domain:
    """The features' kinds, from the data and the background. Scales and bounds come later."""
    data, fixed = tables[0], {*declared, *model.categorical}
    levels, dtypes = {}, [getattr(data, "dtype", np.dtype(float))] * len(names)
    if framed := hasattr(data, "iloc"):
        dtypes = list(data.dtypes)
        frames = [table for table in tables if hasattr(table, "iloc")]
        for index, dtype in enumerate(dtypes):
            if _holds_codes(data.iloc[:, index], model, index in declared):
                levels[index] = _levels([frame.iloc[:, index] for frame in frames])
            if index in levels or (dtype.kind == "b" and model.takes_frames):
                fixed.add(index)
    return replace(
        Domain.unbounded(np.ones(len(names))),
        names=tuple(names),
        fixed=np.isin(range(len(names)), list(fixed)),
        levels=levels,
        dtypes=tuple(dtypes),
        framed=framed,
    )


def _holds_codes(column: Any, model: Model, declared: bool) -> bool:
    import pandas as pd

    if column.dtype.kind in "biuf":
        return False
    if column.dtype.kind in "mM" or (model.takes_frames and str(column.dtype) == "category"):
        return model.takes_text
    cells = pd.Series(column.dropna().unique(), dtype=object)
    if not cells.map(lambda cell: isinstance(cell, str) or not _is_numeric(cell)).any():
        return False
    # A stray word among numbers is a mistake to point at, and no category.
    numbers = pd.to_numeric(column.dropna().astype(object), errors="coerce").notna().mean()
    return declared or (model.takes_text and not 0.5 < numbers < 1)


def _is_numeric(cell: object) -> bool:
    return hasattr(cell, "__float__")


def _levels(parts: list[Any]) -> Any:
    """A category column keeps its own order, which the model may rely on."""
    import pandas as pd

    known = parts[0].cat.categories if hasattr(parts[0], "cat") else None
    seen = pd.Index(pd.concat([pd.Series(part.dropna().unique()) for part in parts]).unique())
    if known is None:
        return seen[np.argsort(seen.astype(str), kind="stable")]
    unseen = [level for level in seen if level not in known]
    return known.append(pd.Index(unseen)) if unseen else known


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


def answerable(model: Model, rows: Floats) -> Flags:
    """The rows for which the model has an output: complete ones, and those whose gaps it takes."""
    usable = np.asarray(np.isfinite(rows).all(axis=1))
    gappy = np.flatnonzero(~usable)
    gappy = gappy[~np.isinf(rows[gappy]).any(axis=1)]
    if not len(gappy):
        return usable
    gaps = np.isnan(rows[gappy])
    # One row for each column with gaps shows most of what the model refuses.
    if not _answers(model, rows[gappy[np.unique(gaps.argmax(axis=0))]]) and usable.any():
        probes = np.tile(rows[usable.argmax()], (rows.shape[1], 1))
        np.fill_diagonal(probes, np.nan)
        wanted = np.flatnonzero(gaps.any(axis=0))
        refused = [column for column in wanted if not _answers(model, probes[[column]])]
        gappy = gappy[~gaps[:, refused].any(axis=1)]
    usable[gappy] = bool(len(gappy)) and _answers(model, rows[gappy[:_TRIAL_ROWS]])
    return usable


def _answers(model: Model, rows: Floats) -> bool:
    try:
        return bool(np.isfinite(model.outputs(rows)).all())
    except ModelError:
        return False
