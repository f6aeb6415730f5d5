"""Lining up attributions that were computed elsewhere with the data's rows and features."""

from collections.abc import Sequence

from faithprop.arrays import Floats
from faithprop.data import columns
from faithprop.data.columns import Table
from faithprop.data.dataset import Dataset
from faithprop.errors import UsageError
from faithprop.models import Model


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


def aligned_scores(scores: Table, data: Table, dataset: Dataset) -> Floats:
    """One row of scores for each of `dataset.rows`."""
    names, total = dataset.domain.names, len(dataset.rows) + len(dataset.missing)
    if hasattr(scores, "index") and hasattr(scores, "iloc") and hasattr(data, "iloc"):
        scores = _in_the_order_of(data, scores, names)
    unnamed = columns.header(data) is None and dataset.model.feature_names is None
    if not unnamed or len(columns.matches(names, columns.header(scores) or ())) == len(names):
        scores = columns.selected(scores, names, "the scores")
    values = columns.values(scores, "the scores", len(names))
    if len(values) != total:
        raise UsageError(f"the scores have {len(values):,} rows, and the data has {total:,}")
    return values[dataset.positions] if len(dataset.missing) else values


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
