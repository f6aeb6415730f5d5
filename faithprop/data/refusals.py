"""Asking the model which rows it takes: missing values, levels, and values between two levels."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from faithprop.arrays import Flags, Floats, Ints, same
from faithprop.cases.domain import Domain
from faithprop.data import columns
from faithprop.data.columns import Table
from faithprop.errors import ModelError, UsageError, quoted
from faithprop.models import Model

_TRIAL_ROWS = 16  # on which to see whether the model takes missing values, or fractions, at all
_NUDGE = 2.0**-10  # off a whole number, and small enough that no smooth model jumps


def outputs_at(model: Model, rows: Floats) -> Floats | None:
    """None if the model refuses the rows."""
    try:
        return model.outputs(rows)
    except ModelError:
        return None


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
            outputs = model.outputs(np.vstack([rows, rows - nudge, rows + nudge]))
            at, below, above = np.split(outputs, 3)
            jumps = (below == above) & (np.abs(above - at) > _NUDGE * np.abs(at))
            found[column] = jumps.any(axis=1).mean() > 0.5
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
        taken = next((x for x in others if _finite(model, x[None]) is not None), None)
        if taken is None:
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
    if (finite := np.isfinite(rows)).all():
        return np.ones(len(rows), dtype=bool)
    if model.has_trees and not model.is_pipeline:
        # Trees that take such a value in a column take it in every row, and end in a leaf.
        firsts = np.union1d(np.isnan(rows).argmax(axis=0), np.isinf(rows).argmax(axis=0))
        if (answers := _finite(model, rows[firsts])) is not None and answers.all():
            return np.ones(len(rows), dtype=bool)
    usable = np.asarray(finite.all(axis=1))
    complete, infinite = rows[np.flatnonzero(usable)[:1]], np.isinf(rows).any(axis=1)
    for kind in (~usable & ~infinite, infinite):
        if len(chosen := np.flatnonzero(kind)):
            usable[chosen] = _answered(model, rows[chosen], complete)
    return usable


def _answered(model: Model, rows: Floats, complete: Floats) -> Flags:
    """If the model raises, each column is tried in a `complete` row to see which it refuses."""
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
