"""Which rows an audit judges, with which scores, and the rows on which it settles its terms."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from faithprop.arrays import Ints, frozen
from faithprop.cases.domain import spread
from faithprop.data import columns, features, offsets
from faithprop.data.batches import Mapper, Run, Stream, Window, head
from faithprop.data.columns import Table
from faithprop.data.dataset import BACKGROUND_ROWS, SAMPLE_ROWS, Dataset, spaced_indices
from faithprop.data.given_scores import without_unscored_columns
from faithprop.data.ids import Ids, id_column, with_id_as_a_column, without_id
from faithprop.data.survey import Survey
from faithprop.errors import UsageError
from faithprop.settings import Settings

SIZED_ROWS = 4_000  # enough to know the size and the digits of each feature's scores


@dataclass(frozen=True, eq=False)
class Audited:
    given: Any
    """The explainer, or the scores of the settings' data."""
    settings: Settings
    """Its data is the rows to judge, or if there is a `stream`, a sample of them."""
    ids: Ids | None = None
    positions: Ints | None = None
    """Where those rows stand in the user's data, unless they are all of it."""
    stream: Stream | None = None
    judged: Window | None = None
    """All that is to be read from the stream."""
    background_rows: Ints | None = None
    """Those that the whole data would have for its background."""

    @classmethod
    def of(cls, given: Any, settings: Settings, mapper: Mapper) -> Self:
        if settings.id and _is_pandas(given):
            given = with_id_as_a_column(given, settings.id)
            has_ids = columns.matches([settings.id], columns.header(given) or ())
            given = given.reset_index(drop=True) if has_ids else given  # The ids join them.
        stream = Stream.of(settings.data, given)
        if stream and _goes_in_batches(stream, given, settings):
            return cls._in_batches(stream, given, settings, mapper)
        given = given if callable(given) else columns.opened(given)
        data = columns.opened(settings.data)
        if (name := settings.id) is None:
            return cls(given, settings.model_copy(update={"data": data}))
        settings = offsets.resolved(settings.model_copy(update={"data": data}))
        data = with_id_as_a_column(data, name)
        ids = Ids.of(id_column(data, name), name, columns.header(data))
        settings = _leaving_out_the_id(settings, ids).model_copy(update={"data": data})
        given = with_id_as_a_column(given, name)
        if (scored := id_column(given, name)) is None:
            if hasattr(given, "iloc"):
                _require_every_row(len(given), len(data), name)
            return cls(given, settings, ids, np.arange(len(data)))
        rows, partners = ids.joined(scored)
        offset = None if settings.offset is None else settings.offset[rows]
        changes = {"data": columns.rows_of(data, rows), "offset": offset}
        if np.shape(labels := _row_labels(settings)) == (len(data),):
            changes["label"] = labels[rows]
        scores = without_id(columns.rows_of(given, partners), settings)
        return cls(scores, settings.model_copy(update=changes), ids, rows)

    @classmethod
    def _in_batches(cls, stream: Stream, given: Any, settings: Settings, mapper: Mapper) -> Self:
        every_row, first, ids = _every_row(stream), head(stream.data), None
        judged, scores = Window(every_row, every_row), stream.scores and head(stream.scores)
        if name := settings.id:
            ids = Ids.of(_all_ids(stream, name, mapper), name, columns.header(first))
            settings = _leaving_out_the_id(settings, ids)
        of_scores = stream.scores and Stream(stream.scores, None, stream.size)
        if ids and of_scores and (scored := _all_ids(of_scores, ids.name, mapper)) is not None:
            judged = Window(*ids.joined(scored))
        elif stream.scores is not None:
            _require_every_row(len(stream.scores), len(every_row), name)
        names = _feature_names(first, without_id(scores, settings), settings)
        coded, count = {*settings.model.categories}, len(judged.rows)
        surveyed = partial(_surveyed, replace(stream, scores=None), names, coded)
        survey = Survey.joined(mapper(surveyed, stream.runs(judged)), coded)
        pool = judged.rows[survey.complete]
        pool = pool if len(pool) >= min(BACKGROUND_ROWS, count / 2) else judged.rows
        background = pool[spaced_indices(len(pool), BACKGROUND_ROWS)]
        spaced = [spaced_indices(count, size) for size in (stream.size, SAMPLE_ROWS, SIZED_ROWS)]
        wanted = np.union1d(background, survey.rare_rows).astype(judged.rows.dtype)
        needed = judged.rows.searchsorted(wanted)
        del pool, survey
        chosen = np.unique(np.concatenate([*spaced, needed]))
        ((sample, data, scores),) = stream.read([Window(*(each[chosen] for each in judged))])
        given = given if scores is None else without_id(scores, settings)
        settings = settings.model_copy(update={"data": data})
        return cls(given, settings, ids, sample.rows.astype(np.int64), stream, judged, background)

    def pipeline_around(self, inner: Settings) -> Dataset | None:
        """The rows as the user gave them, if `inner` has the columns that a pipeline makes."""
        if inner.model is self.settings.model:
            return None
        return Dataset.load(self.settings.model_copy(update={"background": None}))

    def spaced(self, dataset: Dataset, count: int) -> Ints:
        """Which of a placed dataset's rows are evenly spaced over all that are judged."""
        if self.judged is None:
            return spaced_indices(len(dataset.rows), count)
        return _nearest(dataset, self.judged.rows[spaced_indices(len(self.judged.rows), count)])

    def placed(self, dataset: Dataset, positions: Ints) -> Dataset:
        """A dataset of the rows at `positions`, as if it had been loaded from all of the data."""
        taken = dataset.background_rows
        dataset = replace(
            dataset,
            positions=positions[dataset.positions],
            missing=positions[dataset.missing],
            background_rows=None if taken is None else positions[taken],
        )
        if dataset.row_labels is not None:
            by_position = np.zeros(positions.max() + 1, dtype=np.int64)
            by_position[positions] = dataset.row_labels
            dataset = replace(dataset, row_labels=by_position)
        if self.background_rows is None:
            return dataset
        if taken is not None:
            taken = _nearest(dataset, self.background_rows)
            rows, at = frozen(dataset.rows[taken]), dataset.positions[taken]
            dataset = replace(dataset, background=rows, background_rows=at)
        of_the_background = dataset.sample[min(SAMPLE_ROWS, len(dataset.rows)) :]
        sample = np.vstack([dataset.rows[self.spaced(dataset, SAMPLE_ROWS)], of_the_background])
        domain = replace(dataset.domain, scale=spread(sample))
        return replace(dataset, sample=frozen(sample), domain=domain).explaining(dataset.output)


def _require_every_row(scored: int, rows: int, id_name: str | None) -> None:
    if scored != rows:
        join = f". They have no column {id_name!r} to join them by" if id_name else ""
        raise UsageError(f"the scores have {scored:,} rows, and the data has {rows:,}{join}")


def _row_labels(settings: Settings) -> Any:
    """With no axis, unless each row has its own."""
    label = settings.label
    return np.asarray(columns.opened(label) if str(label).endswith(".npy") else label)


def _nearest(dataset: Dataset, positions: Ints) -> Ints:
    """A row that the model refuses gives way to the next."""
    return dataset.positions.searchsorted(positions).clip(max=len(dataset.rows) - 1)


def _leaving_out_the_id(settings: Settings, ids: Ids) -> Settings:
    if columns.matches([ids.name], settings.model.feature_names or ()):
        raise UsageError(f"the id {ids.name!r} is a feature of the model. Name another column")
    return settings.model_copy(update={"drop": [*columns.listed(settings.drop), ids.name]})


def _feature_names(data: Table, scores: Table, settings: Settings) -> list[str]:
    settings = offsets.resolved(settings.model_copy(update={"data": data}))
    data, _ = without_unscored_columns(data, scores, settings.model, settings.drop)
    data = features.without(data, columns.listed(settings.drop))
    model = settings.model.with_columns(columns.header(data) or ())
    return features.feature_names(model, features.feature_columns(model, data)[0])


def _every_row(stream: Stream) -> Ints:
    count = len(stream.data)
    return np.arange(count, dtype=np.int32 if count < 2**31 else np.int64)


def _all_ids(stream: Stream, name: str, mapper: Mapper) -> Any:
    import pandas as pd

    if id_column(head(stream.data), name) is None:
        return None
    every_row = _every_row(stream)
    read = partial(_ids_of, replace(stream, scores=None), name)
    return pd.concat(mapper(read, stream.runs(Window(every_row, every_row))), ignore_index=True)


def _ids_of(stream: Stream, name: str, run: Run) -> Iterator[Any]:
    return (id_column(table, name) for _, table, _ in stream.read(run))


def _surveyed(stream: Stream, names: Sequence[str], coded: Set[int], run: Run) -> Iterator[Survey]:
    for window, table, _ in stream.read(run):
        yield Survey.of(columns.selected(table, names, "the data"), window.rows, coded)


def _is_pandas(table: Any) -> bool:
    return hasattr(table, "iloc") and table.ndim == 2 and not hasattr(table, "to_delayed")


def _goes_in_batches(stream: Stream, given: Any, settings: Settings) -> bool:
    """Not if an index, or a column that was not named as the id, puts the scores in order."""
    by_position = not isinstance(settings.offset, str | None) or _row_labels(settings).ndim
    if by_position or settings.model.is_network:
        return False
    if _is_pandas(given) and not given.index.equals(given.reset_index(drop=True).index):
        return False
    if settings.id or not stream.scores:
        return True
    data, scores = head(stream.data), head(stream.scores)
    others = {*(columns.header(data) or ())} - set(settings.model.feature_names or ())
    shared = [name for name in columns.header(scores) or () if name in others]
    return not any(
        data[name].dtype.kind != "f" and data[name].is_unique and [*data[name]] != [*scores[name]]
        for name in shared
    )
