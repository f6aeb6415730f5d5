"""From the user's table to the model's features, as floats that the model cannot tell from it."""

from collections.abc import Set
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from faithprop.arrays import Flags, Floats, Ints
from faithprop.cases.domain import Domain
from faithprop.cases.schema import Form, coordinates
from faithprop.data import columns
from faithprop.data.columns import Table
from faithprop.data.inputs import MOST_FEATURES, MOST_IN_A_NETWORK
from faithprop.data.refusals import answerable, outputs_at, outputs_on
from faithprop.errors import UsageError
from faithprop.models import Model
from faithprop.models.base import as_model
from faithprop.models.generated.base import default_names
from faithprop.models.wrappers.stand_in import agree
from faithprop.settings import Settings

_SAMPLED_ROWS = 256  # besides every row in which a cell has changed
_NESTED = "column {!r} holds lists or records; give each part a column, or leave it out with --drop"


def chosen(table: Table, scores: Any, settings: Settings) -> tuple[Model, Table, list[str]]:
    """The model, the table's columns that are its features, and a note on any others."""
    model, drop = as_model(settings.model), columns.listed(settings.drop)
    if (present := columns.header(table)) is None:
        if drop:
            raise UsageError("the data has no column names, so none can be dropped by name")
        return model, table, []
    if isinstance(settings.offset, str) and settings.offset not in (model.feature_names or ()):
        drop.append(settings.offset)
    dropped = {present[columns.position(name, present)] for name in drop}
    unscored = [name for name in _unscored(model, present, scores) if name not in dropped]
    dropped.update(unscored)
    kept = [name for name in present if name not in dropped]
    table = columns.selected(table, kept, "the data")
    notes = _left_out(unscored, "they have no scores")
    model = model.with_columns(columns.header(table) or ())
    if model.feature_names is None or columns.header(table) is None:
        return model, table, notes
    wanted = [name.strip() for name in model.feature_names]
    table = columns.selected(table, wanted, "the data")
    used = columns.header(table) or []
    notes += _left_out(sorted({*kept} - {*used}, key=kept.index), "the model does not know them")
    # The model's spelling counts, unless it only lost the spaces, as in LightGBM.
    names = [
        own if own.replace(" ", "_") == name else name
        for own, name in zip(used, wanted, strict=True)
    ]
    return model, table.set_axis(names, axis=1), notes


def _unscored(model: Model, present: list[str], scores: Any) -> list[str]:
    """Where the model cannot name its features, the scores' columns say which they are."""
    own = columns.header(scores)
    if model.feature_names or not own:
        return []
    scored = set(columns.matches(own, present).values())
    if len(scored) < len(own) or model.n_features not in (None, len(scored)):
        return []
    return [name for at, name in enumerate(present) if at not in scored]


def _left_out(names: list[str], reason: str) -> list[str]:
    return [f"Left out, because {reason}: {', '.join(names)}."] if names else []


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
    polars = _as_polars(data)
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


def _as_polars(table: Table) -> Table | None:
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


def faithfully_coded(
    model: Model, tables: dict[str, Table], names: list[str], declared: list[int]
) -> tuple[Model, Domain, list[Floats]]:
    """The data and any background as floats, with their domain and the model that takes them.

    Numbers that a float would change to any effect, as it may a long id, get codes instead.
    """
    exact: set[int] = set()
    width = model.n_features or len(names)
    while True:
        domain = described(model, [*tables.values()], names, declared, exact)
        fed, coded, found = model.fed_by(domain), [], None
        for source, table in tables.items():
            coded.append(columns.values(domain.coded(table), source, width))
            if found is None and model.takes_text and (hasattr(table, "iloc") or not domain.framed):
                found = _culprits(fed, domain, table, coded[-1])
        if found is None and exact and not fed.form:  # With codes it takes no rows at all.
            found = sorted(exact)
        if found is None:
            return fed, domain, coded
        if not domain.framed or not (more := {*found} - domain.levels.keys()):
            break
        exact |= more
    if not found:
        raise UsageError(
            "the model gives other outputs for the same rows in a new frame. It must not depend "
            "on the frame's index; make that a column"
        )
    dtype = (domain.polars or domain.dtypes)[found[0]]
    raise UsageError(
        f"column {names[found[0]]!r} ({dtype}) cannot be handed to the model as it is, and the "
        "model's outputs change with it. Give the column one type, and one kind of missing value"
    )


def _culprits(model: Model, domain: Domain, table: Table, rows: Floats) -> list[int] | None:
    """The columns that make the model answer otherwise than on `table`. None if it does not."""
    changed = _changed(table, rows, domain)
    if not domain.framed and not changed.any():
        return None
    complete = np.isfinite(rows).all(axis=1)
    outputs_at(model, rows[complete.argmax()][None])  # which shows the form that it takes
    form: Form = model.form or (domain.frame_forms or ["array"])[0]
    chosen = np.asarray(changed.any(axis=1))
    if form != "array":
        chosen[:: max(1, len(rows) // _SAMPLED_ROWS)] = True
    given = _as_polars(table) if form == "polars" else table
    if given is None or not chosen.any():
        return None
    given, answered = np.asarray(given) if form == "array" else given, chosen.copy()
    answered[chosen] = answerable(model, rows[chosen])
    for kind in (complete, answered & ~complete, ~answered):
        at = np.flatnonzero(chosen & kind)
        theirs = outputs_on(model, _taken(given, at)) if len(at) else None
        if theirs is None or _alike(outputs_at(model, rows[at]), theirs):
            continue
        if not _alike(outputs_on(model, _taken(given, at)), theirs):
            return None  # A random model differs from itself too.
        if form == "array":
            return [int(column) for column in np.flatnonzero(changed[at].any(axis=0))]
        own, rebuilt = _taken(given, at), domain.in_form(form, rows[at])
        return [
            column
            for column in range(rows.shape[1])
            if not _alike(outputs_on(model, _swapped(own, rebuilt, column)), theirs)
        ]
    return None


def _changed(table: Table, rows: Floats, domain: Domain) -> Flags:
    """The cells that may not come back from `rows` as they were."""
    changed = np.zeros(rows.shape, dtype=bool)
    for at, dtype in enumerate(domain.dtypes):
        if dtype.kind in "iu":
            changed[:, at] = np.abs(rows[:, at]) >= 2**53
        elif at not in domain.levels:
            changed[:, at] = dtype.kind not in "bf"
        elif dtype == np.dtype(object):
            # As levels, 1, 1.0 and True are one.
            changed[:, at] = [not isinstance(cell, str) for cell in table.iloc[:, at]]
        if at in domain.blanks:
            changed[:, at] |= np.isnan(rows[:, at])
    return changed


def _taken(table: Table, at: Ints) -> Table:
    """With its own index, on which the model may depend."""
    return table.iloc[at] if hasattr(table, "iloc") else table[at]


def _swapped(table: Any, other: Any, column: int) -> Any:
    """`table` with one column from `other`."""
    if not hasattr(table, "iloc"):
        return table.with_columns(other.to_series(column).alias(table.columns[column]))
    return columns.with_column(table, column, other.iloc[:, column].set_axis(table.index))


def _alike(ours: Floats | None, theirs: Floats) -> bool:
    return ours is not None and agree(ours, theirs)
