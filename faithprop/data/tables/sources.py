"""Tables that can be read a batch at a time, through Arrow or their own library."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from itertools import chain, starmap
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import dataset, parquet

from faithprop.arrays import Ints
from faithprop.data.tables.failures import reading
from faithprop.errors import UsageError

_CHUNK_ROWS = 2**14  # read at once, so that a large row group is never all in memory
_WATCHED = 997  # One row in so many is compared between passes over a lazy frame.
_BUFFER_BYTES = 2**16  # for each column; without a buffer, all of its row group is read


class Source(ABC):
    """It has parts that can be read apart from each other, and it can be sent to a worker."""

    def __init__(self, lengths: Sequence[int]) -> None:
        self.starts = np.cumsum([0, *lengths])
        self._seen: dict[int, int] = {}

    def __len__(self) -> int:
        return int(self.starts[-1])

    @abstractmethod
    def chunks(self, part: int) -> Iterator[Any]:
        """The part's rows in order, in tables of the library's own."""

    @abstractmethod
    def joined(self, chunks: list[Any]) -> Any: ...

    def picked(self, chunk: Any, rows: Ints) -> Any:
        return chunk.take(rows)

    def _require_the_same(self, rows: Sequence[Sequence[Any]], positions: Ints) -> None:
        """Each pass runs a query anew, and scores would be held to other rows than their own."""
        for position, row in zip(positions.tolist(), rows, strict=True):
            # Sums in another order differ in their last digits.
            cells = [f"{cell:.5g}" if isinstance(cell, float) else str(cell) for cell in row]
            now = crc32(repr(cells).encode())
            if self._seen.setdefault(position, now) != now:
                raise UsageError(
                    "a lazy frame gives other rows each time that it is read, or another order. "
                    "Sort it, or save it as Parquet"
                )

    def part_of(self, position: int) -> int:
        return int(self.starts.searchsorted(position, "right")) - 1

    def batches(self, wanted: Iterable[Ints]) -> Iterator[Any]:
        """A table for each array of positions. While those rise, nothing is read twice."""
        chunks, chunk, start, stop = iter(list[Any]()), None, 0, 0
        for positions in wanted:
            left, pieces = np.sort(positions), []
            while len(left):
                part = self.part_of(left[0])
                if left[0] < start or self.starts[part] >= stop:
                    chunks, stop = self.chunks(part), self.starts[part]
                while stop <= left[0]:
                    if (chunk := next(chunks, None)) is None:
                        raise UsageError("a table has changed while it was being read")
                    start, stop = stop, stop + len(chunk)
                here, left = np.split(left, [left.searchsorted(stop)])
                pieces.append(self.picked(chunk, here - start))
            table, in_order = self.joined(pieces), (np.diff(positions) > 0).all()
            yield table if in_order else self.picked(table, positions.argsort().argsort())


class Parquet(Source):
    """A file, or a folder's files in the order of their paths. Each row group is a part."""

    def __init__(self, path: Path) -> None:
        self.path = path
        found = dataset.dataset(path.resolve(), format="parquet", partitioning="hive")
        files = [(file, file.metadata) for file in found.get_fragments()]
        if not files:
            raise UsageError("it holds no Parquet file")
        schemas, counted = map(list, zip(*starmap(_with_its_counted_index, files), strict=True))
        for (file, _), schema in zip(files, schemas, strict=True):
            if odd := {*schema.names} ^ {*schemas[0].names}:
                raise UsageError(f"only one of {files[0][0].path} and {file.path} has {min(odd)!r}")
        self._counted = {file.path: each for (file, _), each in zip(files, counted, strict=True)}
        self.schema = schemas[0]
        if path.is_dir():
            keys = [key for key in found.schema if key.name not in self.schema.names]
            schemas.append(pa.schema([_as_written(key, found.files) for key in keys]))
            self.schema = pa.unify_schemas(schemas, promote_options="permissive")
            hive = dataset.partitioning(schemas[-1], flavor="hive")
            found = dataset.dataset(path.resolve(), format="parquet", partitioning=hive)
        keys_of = {
            file.path: dataset.get_partition_keys(file.partition_expression)
            for file in found.get_fragments()
        }
        self._parts = [
            (file.path, layout, group, keys_of[file.path])
            for file, layout in files
            for group in range(layout.num_row_groups)
        ]
        super().__init__([layout.row_group(group).num_rows for _, layout, group, _ in self._parts])

    def chunks(self, part: int) -> Iterator[pa.Table]:
        path, layout, group, keys = self._parts[part]
        options = {"metadata": layout, "buffer_size": _BUFFER_BYTES, "pre_buffer": False}
        start = sum(layout.row_group(before).num_rows for before in range(group))
        with reading(self.path), parquet.ParquetFile(path, **options) as file:
            for batch in file.iter_batches(_CHUNK_ROWS, [group], use_threads=False):
                own = dict(zip(batch.schema.names, batch.columns, strict=True))
                for name, ids in self._counted[path].items():
                    part_ids = ids[start : start + len(batch)]
                    own[name] = pa.array(np.arange(part_ids.start, part_ids.stop, part_ids.step))
                start += len(batch)
                cells = [
                    own[field.name]
                    if field.name in own
                    else pa.repeat(pa.scalar(keys.get(field.name), field.type), len(batch))
                    for field in self.schema
                ]
                yield pa.table(cells, schema=self.schema)

    def joined(self, chunks: list[pa.Table]) -> pa.Table:
        return pa.concat_tables(chunks or [self.schema.empty_table()])

    def whole(self) -> pa.Table:
        return self.joined([*chain.from_iterable(map(self.chunks, range(len(self._parts))))])


def _with_its_counted_index(file: Any, layout: Any) -> tuple[pa.Schema, dict[str, range]]:
    """pandas saves an index of evenly spaced ids only as a note, which fits no part of the file."""
    schema, note = file.physical_schema, file.physical_schema.pandas_metadata or {}
    for index in note.get("index_columns", ()):
        if isinstance(index, dict) and (name := index["name"]) is not None:
            ids = range(index["start"], index["stop"], index["step"])
            schema = schema.with_metadata({"pandas": json.dumps(note | {"index_columns": []})})
            if len(ids) == layout.num_rows and str(name) not in schema.names:
                return schema.insert(0, pa.field(str(name), pa.int64())), {str(name): ids}
    return schema, {}


def _as_written(key: pa.Field, files: list[str]) -> pa.Field:
    """Arrow takes `postcode=01067` for a number."""
    padded = re.compile(rf"/{re.escape(key.name)}=0\d")
    return key.with_type(pa.string()) if any(map(padded.search, files)) else key


class LazyPolars(Source):
    """One part, since a query may order its rows anew each time that a slice is asked for."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        count = frame.select(import_module("polars").len()).collect(engine="streaming")
        super().__init__([count.item()])

    def chunks(self, part: int) -> Iterator[Any]:
        start = 0
        for chunk in self._frame.collect_batches(chunk_size=_CHUNK_ROWS, engine="streaming"):
            rows = np.arange(-start % _WATCHED, len(chunk), _WATCHED)
            self._require_the_same(chunk[rows].rows(), start + rows)
            start += len(chunk)
            yield chunk

    def joined(self, chunks: list[Any]) -> Any:
        return import_module("polars").concat(chunks)

    def picked(self, chunk: Any, rows: Ints) -> Any:
        return chunk[rows]


class Dask(Source):
    def __init__(self, frame: Any) -> None:
        dask = import_module("dask")
        self._parts = frame.to_delayed()
        super().__init__(dask.compute(*map(dask.delayed(len), self._parts)))

    def chunks(self, part: int) -> Iterator[pd.DataFrame]:
        chunk = with_index_as_data(self._parts[part].compute())
        rows = np.arange(0, len(chunk), _WATCHED)
        self._require_the_same(chunk.iloc[rows].to_numpy(object).tolist(), self.starts[part] + rows)
        yield chunk

    def joined(self, chunks: list[pd.DataFrame]) -> pd.DataFrame:
        """Partitions may know different categories, of which `concat` would make text."""
        frame = pd.concat(chunks, ignore_index=True)
        for name in chunks[0].select_dtypes("category"):
            frame[name] = pd.api.types.union_categoricals([chunk[name] for chunk in chunks])
        return frame


class InMemory(Source):
    """A pandas frame or an array of scores, beside data that is read in batches."""

    def __init__(self, table: Any) -> None:
        self._table = table
        super().__init__([len(table)])

    def chunks(self, part: int) -> Iterator[Any]:
        yield self._table

    def joined(self, chunks: list[Any]) -> Any:
        return chunks[0]

    def picked(self, chunk: Any, rows: Ints) -> Any:
        return chunk.iloc[rows].reset_index(drop=True) if hasattr(chunk, "iloc") else chunk[rows]


def with_index_as_data(frame: pd.DataFrame) -> pd.DataFrame:
    """A named index holds data, such as ids. An unnamed one only numbers the rows."""
    return frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
