"""Which rows an audit judges, with which scores, and the rows on which it settles its terms."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from faithprop.arrays import Ints, frozen
from faithprop.cases.domain import spread
from faithprop.data import columns, features, options
from faithprop.data.batches import Mapper, Stream, Window, head, in_memory
from faithprop.data.dataset import SAMPLE_ROWS, Dataset, spaced_indices
from faithprop.data.ids import Ids, id_column, with_id_as_a_column, without_id
from faithprop.data.survey import survey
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
    judged: Window | None = None
    """The rows to judge. None if that is just the settings' data."""
    stream: Stream | None = None
    background: Ints | None = None
    """Of a stream, the places among `judged` of the rows that all would have as background."""

    @classmethod
    def of(cls, given: Any, settings: Settings, mapper: Mapper) -> Self:
        name = settings.id
        if name and _is_pandas(given):
            given = with_id_as_a_column(given, name)
            has_ids = columns.matches([name], columns.header(given) or ())
            given = given.reset_index(drop=True) if has_ids else given  # The ids join them.
        stream = Stream.of(settings.data, given)
        if stream and _goes_in_batches(stream, given, settings, mapper):
            return cls._in_batches(stream, given, settings, mapper)
        given = given if callable(given) else columns.opened(given)
        data = columns.opened(settings.data)
        if name is None:
            return cls(given, settings.model_copy(update={"data": data}))
        # These go by an index that may soon be gone.
        aligned = {"label": options.in_the_order_of(data, settings.label)}
        if not isinstance(settings.offset, str | None):
            aligned["offset"] = options.offset_of(settings.offset, data)
        settings = settings.model_copy(update=aligned)
        data, given = with_id_as_a_column(data, name), with_id_as_a_column(given, name)
        ids = Ids.of(id_column(data, name), name, data)
        settings = _leaving_out_the_id(settings, ids).model_copy(update={"data": data})
        if (scored := id_column(given, name)) is None:
            if hasattr(given, "iloc"):
                _require_every_row(len(given), len(data), name)
            return cls(given, settings, ids)
        rows, partners = ids.joined(scored)
        per_row = {"offset": settings.offset, "label": options.row_labels(settings.label)}
        kept = {key: each[rows] for key, each in per_row.items() if np.shape(each) == (len(data),)}
        settings = settings.model_copy(update=kept | {"data": columns.rows_of(data, rows)})
        scores = without_id(columns.rows_of(given, partners), name)
        return cls(scores, settings, ids, Window(rows, partners))

    @classmethod
    def _in_batches(cls, stream: Stream, given: Any, settings: Settings, mapper: Mapper) -> Self:
        name, first, judged = settings.id, head(stream.data), Window.over(stream.data)
        ids, scored = None, None
        if name:
            ids = Ids.of(_all_ids(stream.data, stream.size, name, mapper), name, first)
            settings = _leaving_out_the_id(settings, ids)
            scored = _all_ids(stream.scores, stream.size, name, mapper)
        if ids and scored is not None:
            judged = Window(*ids.joined(scored))
        elif stream.scores is not None:
            _require_every_row(len(stream.scores), len(stream.data), name)
        scores = None if stream.scores is None else without_id(head(stream.scores), name)
        model, first, _ = features.chosen(first, scores, settings)
        names = features.feature_names(model, first)
        background, rare = survey(stream, judged, names, {*model.categories}, mapper)
        sizes = stream.size, SAMPLE_ROWS, SIZED_ROWS
        spaced = [spaced_indices(len(judged.rows), size) for size in sizes]
        ((data, scores),) = stream.read([judged.at(np.unique(np.r_[*spaced, background, rare]))])
        given = given if scores is None else without_id(scores, name)
        settings = settings.model_copy(update={"data": data})
        return cls(given, settings, ids, judged, stream, background)

    def spaced(self, dataset: Dataset, count: int) -> Ints:
        """Which of a placed dataset's rows are evenly spaced over all that are judged."""
        if self.stream is None or self.judged is None:
            return spaced_indices(len(dataset.rows), count)
        return _nearest(dataset, self.judged.at(spaced_indices(len(self.judged.rows), count)))

    def placed(self, dataset: Dataset) -> Dataset:
        """As if it had been loaded from all of the data."""
        if self.judged is None:
            return dataset
        dataset = dataset.renumbered(columns.row_numbers(self.settings.data))
        if self.background is None:
            return dataset
        if dataset.background_rows is not None:
            taken = _nearest(dataset, self.judged.at(self.background))
            rows, at = frozen(dataset.rows[taken]), dataset.positions[taken]
            dataset = replace(dataset, background=rows, background_rows=at)
        of_the_background = dataset.sample[min(SAMPLE_ROWS, len(dataset.rows)) :]
        sample = np.vstack([dataset.rows[self.spaced(dataset, SAMPLE_ROWS)], of_the_background])
        domain = replace(dataset.domain, scale=spread(sample, private=True))
        return replace(dataset, sample=frozen(sample), domain=domain).explaining(dataset.output)


def _require_every_row(scored: int, rows: int, id_name: str | None) -> None:
    if scored != rows:
        join = f". They have no column {id_name!r} to join them by" if id_name else ""
        raise UsageError(f"the scores have {scored:,} rows, and the data has {rows:,}{join}")


def _nearest(dataset: Dataset, wanted: Window) -> Ints:
    """A row that the model refuses gives way to the next."""
    return np.asarray(dataset.positions.searchsorted(wanted.rows)).clip(max=len(dataset.rows) - 1)


def _leaving_out_the_id(settings: Settings, ids: Ids) -> Settings:
    if columns.matches([ids.name], settings.model.feature_names or ()):
        raise UsageError(f"the id {ids.name!r} is a feature of the model. Name another column")
    return settings.model_copy(update={"drop": [*columns.listed(settings.drop), ids.name]})


def _all_ids(table: Any, size: int, name: str, mapper: Mapper) -> Any:
    """None if there are none."""
    import pandas as pd

    if table is None or in_memory(table):
        return id_column(table, name)
    if id_column(head(table), name) is None:
        return None
    parts = Stream(table, None, size).scan(
        partial(id_column, name=name), Window.over(table), mapper
    )
    return pd.concat(parts, ignore_index=True)


def _is_pandas(table: Any) -> bool:
    return hasattr(table, "iloc") and table.ndim == 2 and not columns.is_dasks(table)


def _goes_in_batches(stream: Stream, given: Any, settings: Settings, mapper: Mapper) -> bool:
    """Not if an index, or a column that was not named as the id, puts the scores in order."""
    import pandas as pd

    if not isinstance(settings.offset, str | None) or settings.model.is_network:
        return False
    if options.row_labels(settings.label) is not None:
        return False
    if _is_pandas(given) and columns.has_own_index(given):
        return False
    if settings.id or stream.scores is None or len(stream.scores) != len(stream.data):
        return True
    data, scores = head(stream.data), head(stream.scores)
    others = {*(columns.header(data) or ())} - set(settings.model.feature_names or ())
    shared = [name for name in columns.header(scores) or () if name in others]
    for name in shared:
        if data[name].dtype.kind != "f" and data[name].is_unique:
            # Two folders may begin alike, and differ only from `part.10` on.
            ours = pd.Index(_all_ids(stream.data, stream.size, name, mapper))
            if not ours.equals(pd.Index(_all_ids(stream.scores, stream.size, name, mapper))):
                return False
    return True
