"""Lining up attributions that were computed elsewhere with the data's rows and features.

Every column, name and base value that comes with them is checked, or is refused by name.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases.players import Players
from faithprop.data import columns, explanations
from faithprop.data.columns import Table
from faithprop.data.dataset import Dataset
from faithprop.data.interaction_layouts import flattened, from_shapiq, is_shapiqs
from faithprop.data.score_layouts import Layer, Reading, affixes, feature_order, is_base, readings
from faithprop.errors import UsageError, quoted
from faithprop.models import Model

_SAME_BASE = 1e-5  # what summing in float32 leaves between two rows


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
    note = f"Left out, because they have no scores: {', '.join(extra)}."
    return data.iloc[:, sorted(kept)], [note] if extra else []


def read_scores(
    scores: Any, data: Table, dataset: Dataset, players: Players, *, contributions: bool
) -> list[Reading]:
    """Each way to read the scores, for `dataset.rows`."""
    names, total, bases = dataset.domain.names, len(dataset.rows) + len(dataset.missing), None
    if is_shapiqs(scores):
        scores, bases = from_shapiq(scores)
    elif hasattr(scores, "base_values") and (players.groups or dataset.domain.shape):
        scores, bases = scores.values, scores.base_values
    elif hasattr(scores, "base_values"):
        scores, bases = explanations.unpacked(
            scores, dataset, players.pairs, own_rows=data is not None
        )
    elif isinstance(scores, list) and scores and np.ndim(scores[0]) == 2 and not players.pairs:
        scores = np.stack(scores, axis=1 if np.shape(scores[0])[1] > len(names) else -1)
    if (shape := dataset.domain.shape) and not players.pairs:
        scores = _flat(
            np.asarray(scores, dtype=np.float64),
            shape,
            players.count(len(names)),
            dataset.n_outputs,
        )
    if players.pairs:
        scores, corners = flattened(scores, players.side(len(names)))
        bases = corners if bases is None else bases
    elif players.groups:
        scores = players.once_each(np.asarray(scores, dtype=np.float64))
    if hasattr(scores, "iloc") and scores.ndim == 2 and len(scores) == total:
        scores, bases = _from_frame(scores, data, dataset)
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
    found = readings(values, bases, players.count(len(names)), dataset.n_outputs)
    kept = dataset.positions if len(dataset.missing) else slice(None)
    found = [[layer.of_rows(kept) for layer in reading] for reading in found]
    if data is None or not dataset.offset_in_bases:  # An explainer is never told the offset.
        return found
    return [[moved_by_the_offset(layer, dataset, -1) for layer in reading] for reading in found]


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


def other_rows_note(scores: Any, dataset: Dataset) -> list[str]:
    """What an `Explanation` holds in place of the data's missing values, if it has filled them."""
    return explanations.filled_note(scores, dataset) if hasattr(scores, "base_values") else []


def _from_frame(scores: Table, data: Table, dataset: Dataset) -> tuple[Table, Floats | None]:
    """The features' columns in order, and the base values if a column holds them."""
    names, own = dataset.domain.names, columns.header(scores)
    if hasattr(data, "iloc"):
        scores = _in_the_order_of(data, scores, names)
    if own is None or (order := feature_order(own, names)) is None:
        return scores, None
    bases = None
    for at in sorted(set(range(len(own))) - set(order)):
        column = scores.iloc[:, at]
        if _repeats_the_data(column, own[at], data):
            continue
        last = at == len(own) - 1 and column.dtype.kind == "f"
        if bases is not None or not (
            is_base(own[at], affixes(own, names)) or (last and _is_level(column, dataset.n_outputs))
        ):
            raise UsageError(
                f"the scores have a column {own[at]!r}, which is no feature of the model and "
                "repeats no column of the data. Name it 'base' if it holds the base values, or "
                "leave it out"
            )
        bases = columns.values(scores.iloc[:, [at]], "the scores", None)[:, 0]
    return scores.iloc[:, order], bases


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
    labelled = [not each.index.equals(each.reset_index(drop=True).index) for each in (scores, data)]
    if labelled[0] and not scores.index.equals(data.index):
        if scores.index.is_unique and data.index.is_unique and scores.index.isin(data.index).all():
            return scores.loc[data.index]
        if labelled[1]:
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
