"""Turning the user's table into floats in a way that the model cannot tell."""

from typing import Any

import numpy as np

from faithprop.arrays import Flags, Floats, Ints
from faithprop.cases.domain import Domain
from faithprop.cases.schema import Form
from faithprop.data import columns, features
from faithprop.data.columns import Table
from faithprop.data.features import outputs_at, outputs_on
from faithprop.errors import UsageError
from faithprop.models import Model
from faithprop.models.wrappers.stand_in import agree

_SAMPLED_ROWS = 256  # besides every row in which a cell has changed


def faithfully_coded(
    model: Model, tables: list[Table], names: list[str], declared: list[int]
) -> tuple[Model, Domain, list[Floats]]:
    """The data and any background as floats, with their domain and the model that takes them.

    Numbers that a float would change to any effect, as it may a long id, get codes instead.
    """
    exact: set[int] = set()
    while True:
        domain = features.described(model, tables, names, declared, exact)
        fed, coded, found = model.fed_by(domain), [], None
        for table, source in zip(tables, ("the data", "the background"), strict=False):
            coded.append(
                columns.values(domain.coded(table), source, model.n_features or len(names))
            )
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
    given = features.as_polars(table) if form == "polars" else table
    if given is None or not chosen.any():
        return None
    given, answered = np.asarray(given) if form == "array" else given, chosen.copy()
    answered[chosen] = features.answerable(model, rows[chosen])
    for kind in (complete, answered & ~complete, ~answered):
        at = np.flatnonzero(chosen & kind)
        theirs = outputs_on(model, _rows(given, at)) if len(at) else None
        if theirs is None or _alike(outputs_at(model, rows[at]), theirs):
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
        if at in domain.blanks:
            changed[:, at] |= np.isnan(rows[:, at])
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


def _alike(ours: Floats | None, theirs: Floats) -> bool:
    return ours is not None and agree(ours, theirs)
