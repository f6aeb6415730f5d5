"""Lining up attributions that were computed elsewhere with the data's rows and features.

Every column, name and base value that comes with them is checked, or is refused by name.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from math import prod
from numbers import Real
from typing import Any

import numpy as np

from faithprop.arrays import Flags, Floats, Ints
from faithprop.cases.players import Players
from faithprop.data import columns
from faithprop.data import score_layouts as layouts
from faithprop.data.columns import Table
from faithprop.data.dataset import Dataset
from faithprop.data.score_layouts import Layer, Reading
from faithprop.errors import ModelError, UsageError, quoted

_SAME_BASE = 1e-5  # what summing in float32 leaves between two rows
_SAME_VALUE = 1e-5  # more than float32 changes one by


def read_scores(
    scores: Any, data: Table, dataset: Dataset, players: Players, *, contributions: bool
) -> list[Reading]:
    """Each way to read the scores, for `dataset.rows`."""
    names, total = dataset.domain.names, len(dataset.rows) + len(dataset.missing)
    count, bases = players.count(len(names)), None
    if layouts.is_shapiqs(scores):
        scores, bases = layouts.from_shapiq(scores)
    elif hasattr(scores, "base_values") and dataset.domain.shape:
        scores, bases = scores.values, scores.base_values
    elif hasattr(scores, "base_values"):
        scores, bases = _from_explanation(scores, dataset, players)
    elif isinstance(scores, list) and scores and np.ndim(scores[0]) == 2 and not players.pairs:
        scores = np.stack(scores, axis=1 if np.shape(scores[0])[1] > len(names) else -1)
    elif hasattr(scores, "iloc") and (players.pairs or dataset.domain.shape):
        scores = columns.values(scores, "the scores", None)
    if (shape := dataset.domain.shape) and not players.pairs:
        scores = _flat(np.asarray(scores, dtype=np.float64), shape, count, dataset.n_outputs)
    if players.pairs:
        scores, corners = layouts.flattened(scores, players.side(len(names)))
        bases = corners if bases is None else bases
    if np.ndim(scores) >= 2 and len(scores) == len(dataset.rows) < total:
        # What the model refuses, its explainer may have refused too.
        total, data = len(scores), data.iloc[dataset.positions] if hasattr(data, "iloc") else data
    if hasattr(scores, "iloc") and scores.ndim == 2 and len(scores) == total:
        scores, bases = _from_frame(scores, data, dataset, players)
    if not contributions and (np.ndim(scores) == 3 or np.shape(scores)[1:] == (len(names) + 1,)):
        raise UsageError(
            f"slopes have shape (rows, features), here with {len(names)} features, and the scores "
            f"have {np.shape(scores)}. If they are contributions, pass suite='shapley' (--suite)."
        )
    if not contributions and bases is not None:
        raise UsageError(
            "the scores come with base values, which slopes do not have. If they are "
            "contributions, pass suite='shapley' (--suite)."
        )
    if np.ndim(scores) >= 2 and len(scores) != total:
        raise UsageError(f"the scores have {len(scores):,} rows, and the data has {total:,}")
    if np.ndim(scores) >= 3:
        values = np.asarray(scores, dtype=np.float64)
    else:
        values = columns.values(scores, "the scores", None if contributions else len(names))
    found = layouts.readings(players.once_each(values), bases, count, dataset.n_outputs)
    kept = dataset.positions if total > len(dataset.rows) else slice(None)
    found = [[layer.of_rows(kept) for layer in reading] for reading in found]
    if data is None or not dataset.offset_in_bases:  # An explainer is never told the offset.
        return found
    return [[moved_by_the_offset(layer, dataset, -1) for layer in reading] for reading in found]


def with_made_columns(data: Table, made: Table, positions: Ints) -> Table:
    """The data, whose index and ids match rows, with what a pipeline makes of some of them."""
    import pandas as pd

    made = made.set_axis(positions).reindex(range(len(data))).rename(columns=str)
    if not hasattr(data, "iloc"):
        return made
    others = data.rename(columns=str).drop(columns=made.columns, errors="ignore")
    return pd.concat([made.set_axis(data.index), others], axis=1)


def moved_by_the_offset(layer: Layer, dataset: Dataset, sign: int) -> Layer:
    if layer.bases is None or dataset.offset is None:
        return layer
    moves = dataset.base_moves(dataset.label if layer.label is None else layer.label)
    return replace(layer, bases=layer.bases + sign * moves)


def _flat(scores: Floats, shape: tuple[int, ...], count: int, classes: int) -> Floats:
    """With one axis for a shaped input's scores. shap puts the classes after it."""
    own = scores.shape[1:]
    if own[: len(shape)] == shape and own[len(shape) :] in ((), (1,), (classes,)):
        return scores.reshape(len(scores), prod(shape), *(n for n in own[len(shape) :] if n > 1))
    squeezed = [n for n in own if n > 1] in ([count], [n for n in shape if n > 1])
    if prod(own) == count and (squeezed or count < prod(shape)):
        return scores.reshape(len(scores), count)
    raise UsageError(f"the scores have shape {scores.shape}, and each input has shape {shape}")


def _from_frame(
    scores: Table, data: Table, dataset: Dataset, players: Players
) -> tuple[Table, Floats | None]:
    """The players' columns in order, and the base values if a column holds them."""
    names, own = dataset.domain.names, columns.header(scores)
    if hasattr(data, "iloc"):
        scores = _in_the_order_of(data, scores, names)
    if own and players.groups:
        in_order = _without_ids_or_bases(scores, own, data, players.count(len(names)))
        names = _names_with_groups(own, players, names) or tuple(in_order)
    if own is None or (order := layouts.feature_order(own, names)) is None:
        return scores, None
    bases = None
    for at in sorted(set(range(len(own))) - set(order)):
        column = scores.iloc[:, at]
        if _repeats_the_data(column, own[at], data):
            continue
        last = at == len(own) - 1 and column.dtype.kind == "f"
        if bases is not None or not (
            layouts.is_base(own[at], layouts.affixes(own, names))
            or (last and _is_level(column, dataset.n_outputs))
        ):
            raise UsageError(
                f"the scores have a column {own[at]!r}, which is no feature of the model and "
                "repeats no column of the data. Name it 'base' if it holds the base values, or "
                "leave it out"
            )
        bases = columns.values(scores.iloc[:, [at]], "the scores", None)[:, 0]
    return scores.iloc[:, order], bases


def _names_with_groups(
    own: list[str], players: Players, features: Sequence[str]
) -> tuple[str, ...]:
    """The groups' or else the features', whichever the scores have. Empty for any other names."""
    for names in (replace(players, pairs=False).names(features), features):
        with suppress(UsageError):
            if layouts.feature_order(own, names):
                return tuple(names)
    return ()


def _without_ids_or_bases(scores: Table, own: list[str], data: Table, count: int) -> list[str]:
    words = [name for name, dtype in zip(own, scores.dtypes, strict=True) if dtype.kind != "f"]
    ids = columns.matches(words, columns.header(data) or ())
    scored = [name for name in own if name not in ids and not layouts.is_base(name)]
    return own if len(scored) < count else scored


def _repeats_the_data(column: Any, name: str, data: Table) -> bool:
    """As an id or a label does, or a saved index that only counts the rows."""
    if not columns.matches([name], columns.header(data) or ()):
        return name == "Unnamed: 0" and column.tolist() == list(range(len(column)))
    theirs = columns.selected(data, [name], "the data").iloc[:, 0]
    ours, theirs = (each.astype(object).where(each.notna(), "") for each in (column, theirs))
    if ours.tolist() == theirs.tolist() or [*map(str, ours)] == [*map(str, theirs)]:
        return True
    if (ours == 0).all():  # the right score for a column that the model does not take
        return True
    raise UsageError(
        f"column {name!r} is no feature of the model, and is not the same in the scores as in "
        "the data. Name it as id= (--id), put their rows in one order, "
        "or leave it out of the scores"
    )


def _is_level(column: Any, classes: int) -> bool:
    """Base values are one number for each class, up to rounding, which predictions are not."""
    values = np.sort(column.to_numpy(dtype=np.float64, na_value=np.nan))
    rounding = _SAME_BASE * np.abs(values).max()
    jumps = int((np.diff(values) > rounding).sum())
    return jumps < classes if jumps else bool(np.ptp(values) <= rounding)


def _in_the_order_of(data: Table, scores: Table, features: Sequence[str]) -> Table:
    """Rows match by position, unless the tables' own index or id column says otherwise."""
    if columns.has_own_index(scores) and not scores.index.equals(data.index):
        if scores.index.is_unique and data.index.is_unique and scores.index.isin(data.index).all():
            return scores.loc[data.index]
        if columns.has_own_index(data):
            raise UsageError(
                "the index of the scores names other rows than that of the data. To match rows "
                "by position, use scores.reset_index(drop=True)"
            )
    in_data = columns.header(data) or []
    explained = set(columns.matches(features, in_data).values())
    others = [name for index, name in enumerate(in_data) if index not in explained]
    for name in sorted(columns.matches(others, columns.header(scores) or ())):
        own, theirs = (columns.selected(table, [name], "").iloc[:, 0] for table in (scores, data))
        matched = own.isin(theirs)
        if theirs.is_unique and own.is_unique and matched.mean() > 0.5:
            if not matched.all():
                stray = quoted(own[~matched].iloc[0])
                raise UsageError(f"the scores have a row with {name} = {stray}, and the data none")
            return scores.set_index(own.to_numpy()).loc[theirs.to_numpy()]
    return scores


def _from_explanation(explanation: Any, dataset: Dataset, players: Players) -> tuple[Any, Any]:
    """A `shap.Explanation`'s values, in the model's order, and its base values."""
    values, bases, pairs = _values(explanation), explanation.base_values, players.pairs
    if values.ndim > 1:
        order = _order(explanation, dataset, players, values.shape[1])
        values = values[:, order][:, :, order] if pairs and values.ndim > 2 else values[:, order]
    named = [str(name) for name in np.ravel(getattr(explanation, "output_names", ()))]
    classes = dataset.model.class_names
    if values.ndim == 3 + pairs and classes and sorted(named) == sorted(classes):
        order = [named.index(name) for name in classes]
        values, bases = values[..., order], None if bases is None else np.array(bases)[..., order]
    return values, bases


def require_same_rows(explanation: Any, dataset: Dataset, players: Players) -> list[str]:
    """If an `Explanation` keeps its rows. Returns a note if it has filled in missing values."""
    kept: Any = getattr(explanation, "data", None)
    own, shape, names = np.shape(kept), _values(explanation).shape, dataset.domain.names
    if len(own) == 2 and own != shape[:2] and not (players.groups or dataset.domain.shape):
        raise UsageError(f"the Explanation's data has shape {own}, its values {shape}")
    kept = np.atleast_2d(
        kept.toarray() if hasattr(kept, "toarray") else dataset.domain.flattened(kept)
    )
    if len(kept) == len(dataset.rows) + len(dataset.missing):
        kept = kept[dataset.positions]
    if kept.shape != dataset.rows.shape:
        return []
    if not dataset.domain.shape:
        kept = kept[:, _order(explanation, dataset, players, len(names))]
    numbers = _numbers(kept)
    if (other := _differences(kept, numbers, dataset)).any():
        row, column = np.argwhere(other)[0]
        raise UsageError(
            f"the Explanation was made from other rows than the data: in row "
            f"{dataset.positions[row]} it has another {names[column]}. Pass the "
            "rows that it explains, or set its data to None if that is only for display"
        )
    return [
        f"In row {dataset.positions[row]} the Explanation has a value for {names[column]}, "
        "which is missing in the data."
        for row, column in np.argwhere(np.isnan(dataset.rows) & ~np.isnan(numbers))[:1]
    ]


def _values(explanation: Any) -> Any:
    """With an axis of rows, which `explanation[0]` lacks."""
    values = np.asarray(explanation.values)
    one_row = values.ndim == 2 and np.ndim(getattr(explanation, "data", 0)) == 1
    return values[None] if one_row or values.ndim == 1 else values


def _order(explanation: Any, dataset: Dataset, players: Players, width: int) -> Any:
    own = getattr(explanation, "feature_names", None)
    own = [] if own is None else [str(name).strip() for name in own]
    if own in ([], [f"Feature {at}" for at in range(width)], [str(at) for at in range(width)]):
        return slice(None)
    names = dataset.domain.names
    if players.groups:
        names = _names_with_groups(own, players, names)
        if len(names) != width:
            return slice(None)
    if len(own) != width:
        raise UsageError(f"the Explanation has {len(own)} feature names for {width} columns")
    order = layouts.feature_order(own, names)
    if order is not None and len(order) < width:
        extra = own[min(set(range(width)) - set(order))]
        raise UsageError(f"the Explanation scores {extra!r}, which is no feature of the model")
    return slice(None) if order in (None, list(range(width))) else order


def _numbers(cells: Any) -> Floats:
    if cells.dtype.kind in "biuf":
        return np.asarray(cells, dtype=np.float64)
    number = np.vectorize(lambda cell: cell if isinstance(cell, Real) else np.nan, otypes=[float])
    return np.asarray(number(cells))


def _differences(kept: Any, theirs: Floats, dataset: Dataset) -> Flags:
    """Where it holds another value than the data, and than the pipeline makes of the data."""
    rows = dataset.rows
    # Libraries fill missing values and number categories in their own ways.
    other = ~np.isclose(theirs, rows, _SAME_VALUE, 0) & ~np.isnan(rows) & ~np.isnan(theirs)
    for column, levels in dataset.domain.levels.items():
        words = np.array([*levels, None], dtype=object)
        ours = words[np.nan_to_num(rows[:, column], nan=-1).astype(int)]
        other[:, column] = [
            isinstance(cell, str) and isinstance(word, str) and cell != word
            for cell, word in zip(kept[:, column], ours, strict=True)
        ]
    if other.any() and dataset.model.is_pipeline:
        with suppress(ModelError):
            made = _numbers(np.asarray(dataset.model.transformed(rows)))
            if made.shape == rows.shape and np.allclose(theirs, made, _SAME_VALUE, 1e-6, True):
                other[:] = False
    return np.asarray(other)
