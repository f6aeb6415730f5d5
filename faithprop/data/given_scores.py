"""Lining up attributions that were computed elsewhere with the data's rows and features."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from faithprop.arrays import Floats
from faithprop.data import columns
from faithprop.data.columns import Table
from faithprop.data.dataset import Dataset, spaced_indices
from faithprop.data.score_layouts import Reading, readings
from faithprop.errors import UsageError
from faithprop.models import Model

_SAME_BASE = 1e-5  # what summing in float32 leaves between two rows
_COMPARED_ROWS = 2_000  # for a note, on which no verdict rests


def without_unscored_columns(
    data: Table, scores: Table, model: Model, drop: Sequence[str] | None
) -> tuple[Table, list[str]]:
    """Where the model cannot name its features, the scores' columns say which they are."""
    in_data, in_scores = columns.header(data), columns.header(scores)
    if model.feature_names or not in_data or not in_scores:
        return data, []
    scored = set(columns.matches(in_scores, in_data).values())
    if len(scored) < len(in_scores) or model.n_features not in (None, len(scored)):
        return data, []
    kept = scored | {columns.position(column, in_data) for column in columns.listed(drop)}
    extra = [name for index, name in enumerate(in_data) if index not in kept]
    notes = [f"Left out, because they have no scores: {', '.join(extra)}."] * bool(extra)
    return data.iloc[:, sorted(kept)], notes


def read_scores(scores: Any, data: Table, dataset: Dataset, *, shares: bool) -> list[Reading]:
    """Each way to read the scores, for `dataset.rows`. Only `shares` come with base values."""
    names, total, bases = dataset.domain.names, len(dataset.rows) + len(dataset.missing), None
    if hasattr(scores, "base_values"):
        bases = scores.base_values
        scores = _in_column_order(scores, names, np.asarray(scores.values))
    elif isinstance(scores, list) and scores and np.ndim(scores[0]) == 2:
        scores = np.stack(scores, axis=1 if np.shape(scores[0])[1] > len(names) else -1)
    if hasattr(scores, "iloc") and scores.ndim == 2:
        scores = _feature_scores(scores, data, dataset, shares)
    if not shares and (np.ndim(scores) == 3 or np.shape(scores)[1:] == (len(names) + 1,)):
        raise UsageError(
            f"slopes have shape (rows, features), here with {len(names)} features, and the scores "
            f"have {np.shape(scores)}. If they are contributions, pass suite='shapley' (--suite)."
        )
    if np.ndim(scores) >= 3:
        values = np.asarray(scores, dtype=np.float64)
    else:
        values = columns.values(scores, "the scores", None if shares else len(names))
    if len(values) != total:
        raise UsageError(f"the scores have {len(values):,} rows, and the data has {total:,}")
    found = readings(values, bases if shares else None, len(names), dataset.n_outputs)
    kept = dataset.positions if len(dataset.missing) else slice(None)
    return [[layer.of_rows(kept) for layer in reading] for reading in found]


def other_rows_note(scores: Any, dataset: Dataset) -> list[str]:
    """An `Explanation` keeps the rows that it explains, which should be the data's."""
    domain, kept = dataset.domain, getattr(scores, "data", ())
    total = len(dataset.rows) + len(dataset.missing)
    shape = getattr(kept, "shape", ()) if hasattr(scores, "base_values") else ()
    if shape != (total, len(domain.names)) or hasattr(kept, "toarray"):
        return []
    rows = spaced_indices(len(dataset.rows), _COMPARED_ROWS)
    numeric = [column for column in range(len(domain.names)) if column not in domain.levels]
    theirs = _in_column_order(scores, domain.names, np.asarray(kept)[dataset.positions[rows]])
    ours = dataset.rows[rows][:, numeric]
    try:
        theirs = theirs[:, numeric].astype(np.float64)
    except (TypeError, ValueError):
        return []
    differs = ~np.isclose(theirs, ours, rtol=_SAME_BASE, atol=0, equal_nan=True)
    return [
        f"The Explanation was made from other rows than the data: in row "
        f"{dataset.positions[rows[row]]} it has another {domain.names[numeric[column]]}."
        for row, column in np.argwhere(differs)[:1]
    ]


def _in_column_order(explanation: Any, names: Sequence[str], values: Any) -> Any:
    own = explanation.feature_names
    found = columns.matches(names, [str(name) for name in own]) if own is not None else {}
    order = [found[name] for name in names if name in found]
    if len(order) < len(names) or order == list(range(values.shape[1])):
        return values
    return values[:, order]


def _feature_scores(scores: Table, data: Table, dataset: Dataset, shares: bool) -> Table:
    """The features' columns in order, and after them the base values if the last holds those."""
    names, own = dataset.domain.names, columns.header(scores) or []
    if hasattr(data, "iloc"):
        scores = _in_the_order_of(data, scores, names)
    unnamed = columns.header(data) is None and dataset.model.feature_names is None
    matched = columns.matches(names, own)
    if not own or (unnamed and len(matched) < len(names)):
        return scores
    last = scores.iloc[:, -1]
    spare = len(own) - 1 not in matched.values() and not columns.matches(
        own[-1:], columns.header(data) or ()
    )
    has_bases = (
        shares
        and spare
        and last.dtype.kind == "f"
        and _is_level(last.to_numpy(), dataset.n_outputs)
    )
    return columns.selected(scores, [*names, *own[-1:] * bool(has_bases)], "the scores")


def _is_level(column: Floats, classes: int) -> bool:
    """Base values are one number for each class, up to rounding, which predictions are not."""
    jumps = np.diff(np.sort(column)) > _SAME_BASE * np.abs(column).max()
    return (
        int(jumps.sum()) < classes
        and np.ptp(column) * (not jumps.any()) <= _SAME_BASE * np.abs(column).max()
    )


def _in_the_order_of(data: Table, scores: Table, features: Sequence[str]) -> Table:
    """Rows match by position, unless the tables' own index or id column says otherwise."""
    if len(scores) != len(data):
        return scores
    labelled = not scores.index.equals(scores.reset_index(drop=True).index)
    if (
        labelled
        and scores.index.is_unique
        and scores.index.sort_values().equals(data.index.sort_values())
    ):
        return scores.loc[data.index]
    in_data = columns.header(data) or []
    explained = set(columns.matches(features, in_data).values())
    others = [name for index, name in enumerate(in_data) if index not in explained]
    for name in sorted(columns.matches(others, columns.header(scores) or ())):
        own, theirs = (columns.selected(table, [name], "").iloc[:, 0] for table in (scores, data))
        matched = own.isin(theirs)
        if theirs.is_unique and own.is_unique and matched.mean() > 0.5:
            if not matched.all():
                stray = own[~matched].iloc[0]
                raise UsageError(f"the scores have a row with {name} = {stray}, and the data none")
            return scores.set_index(own.to_numpy()).loc[theirs.to_numpy()]
    return scores
