"""Turning the user's table into floats in a way that the model cannot tell."""

from typing import Any

import numpy as np

from faithprop.arrays import Flags, Floats, Ints
from faithprop.cases.domain import Domain
from faithprop.cases.schema import Form
from faithprop.data import columns, features
from faithprop.data.columns import Table
from faithprop.data.features import outputs_on
from faithprop.errors import ModelError, UsageError
from faithprop.models import Model
from faithprop.models.wrappers.stand_in import agree

_SAMPLED_ROWS = 256  # besides every row in which a cell has changed


def faithfully_coded(
    model: Model, tables: list[Table], names: list[str], declared: list[int]
) -> tuple[Model, Domain]:
    """The model on rows of floats, and the domain that makes them of the data and the background.

    Numbers that a float would change to any effect, as it may a long id, get codes instead.
    """
    exact: set[int] = set()
    while True:
        domain = features.described(model, tables, names, declared, exact)
        fed = model.fed_by(domain)
        culprits = [_culprits(fed, domain, table) for table in tables if table is not None]
        found = next((each for each in culprits if each is not None), None)
        if found is None and exact and not _runs(fed, domain, tables[0]):
            found = sorted(exact)
        if found is None:
            return fed, domain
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


def _runs(model: Model, domain: Domain, table: Table) -> bool:
    rows = columns.values(domain.coded(table), "the data", None)
    return _outputs(model, rows[np.isfinite(rows).all(axis=1)][:1]) is not None


def _culprits(model: Model, domain: Domain, table: Table) -> list[int] | None:
    """The columns that make the model answer otherwise than on `table`. None if it does not."""
    if not model.takes_text or not hasattr(table, "shape"):
        return None
    if domain.framed and not hasattr(table, "iloc"):
        return None
    rows = columns.values(domain.coded(table), "the data", model.n_features or len(domain.names))
    complete = np.isfinite(rows).all(axis=1)
    _outputs(model, rows[complete.argmax()][None])  # which shows the form that it takes
    form: Form = model.form or next(iter(domain.frame_forms), "array")
    changed = _changed(table, rows, domain)
    chosen = np.asarray(changed.any(axis=1))
    given = features.as_polars(table) if form == "polars" else table
    if form == "array":
        given = np.asarray(table) if chosen.any() else None
    else:
        chosen[:: max(1, len(rows) // _SAMPLED_ROWS)] = True
    if given is None:
        return None
    chosen |= ~complete
    answered = features.answerable(model, rows)
    for kind in (complete, answered & ~complete, ~answered):
        at = np.flatnonzero(chosen & kind)
        theirs = outputs_on(model, _rows(given, at)) if len(at) else None
        if theirs is None or _alike(_outputs(model, rows[at]), theirs):
            continue
        if not _alike(outputs_on(model, _rows(given, at)), theirs):
            return None  # A random model differs from itself too.
        if form == "array":
            return [int(column) for column in np.flatnonzero(changed[at].any(axis=0))]
        own, rebuilt = _rows(given, at), domain.in_form(form, rows[at])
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
    return changed


def _rows(table: Table, at: Ints) -> Table:
    return table.iloc[at] if hasattr(table, "iloc") else table[at]


def _swapped(table: Any, other: Any, column: int) -> Any:
    """`table` with one column from `other`."""
    if not hasattr(table, "iloc"):
        return table.with_columns(other.to_series(column).alias(table.columns[column]))
    table = table.copy(deep=False)
    table.isetitem(column, other.iloc[:, column].set_axis(table.index))
    return table


def _outputs(model: Model, rows: Floats) -> Floats | None:
    try:
        return model.outputs(rows)
    except ModelError:
        return None


def _alike(ours: Floats | None, theirs: Floats) -> bool:
    return ours is not None and agree(ours, theirs)
