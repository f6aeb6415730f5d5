"""Tables that can be read a batch at a time, through Arrow or their own library."""

import json
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import dataset, parquet

from faithprop.arrays import Ints
from faithprop.errors import UsageError, quoted

MAX_COLUMNS = 10_000

_ONE_TABLE = "It must be one table: a header, then rows of equal length, with no notes below."
_DASKS_UNNAMED = "__null_dask_index__"  # what it calls an index with no name, in Parquet files
_CHUNK_ROWS = 2**14  # read at once, so that a large row group is never all in memory
_WATCHED = 997  # One row in so many is compared between passes over a lazy frame.
_BUFFER_BYTES = 2**16  # for each column; without a buffer, all of its row group is read


class Source(ABC):
    """It has parts that can be read apart from each other, and it can be sent to a worker."""

    path: Path | None = None

    def __init__(self, lengths: Sequence[int]) -> None:
        self.starts = np.cumsum([0, *lengths])
        self._seen: dict[int, int] = {}

    def __len__(self) -> int:
        return int(self.starts[-1])

    @abstractmethod
    def chunks(self, part: int) -> Iterator[Any]:
        """The part's rows in order, in tables of the library's own."""

    @abstractmethod
    def joined(self, chunks: list[Any]) -> Any:
        """As one frame."""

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
        """A table for each sorted array of positions. While those rise, nothing is read twice."""
        chunks, chunk, start, stop = iter(list[Any]()), None, 0, 0
        for left in wanted:
            pieces = []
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
            yield self.joined(pieces)


class Parquet(Source):
    """A file, or a folder's files in the order of their paths. Each row group is a part."""

    def __init__(self, path: Path) -> None:
        self.path: Path = path
        with reading(path):
            path.stat()  # Arrow would not say what is wrong with a path that leads nowhere.
            found = dataset.dataset(path.resolve(), format="parquet", partitioning="hive")
            files = [_File.of(fragment) for fragment in found.get_fragments()]
            if not files:
                raise UsageError("it holds no Parquet file")
            self.schema = files[0].schema
            for file in files:
                if odd := {*file.schema.names} ^ {*self.schema.names}:
                    raise UsageError(
                        f"only one of {files[0].path} and {file.path} has {min(odd)!r}"
                    )
            if path.is_dir():
                keys = [key for key in found.schema if key.name not in self.schema.names]
                written = pa.schema([_as_written(key, found.files) for key in keys])
                schemas = [*(file.schema for file in files), written]
                self.schema = pa.unify_schemas(schemas, promote_options="permissive")
                hive = dataset.partitioning(written, flavor="hive")
                for file in files:
                    folders = hive.parse(file.path.removeprefix(path.resolve().as_posix()))
                    file.keys.update(dataset.get_partition_keys(folders))
            checked_names(self.schema.names)
        self._parts = [(each, at) for each in files for at in range(each.layout.num_row_groups)]
        super().__init__([file.layout.row_group(group).num_rows for file, group in self._parts])

    def chunks(self, part: int) -> Iterator[pa.Table]:
        file, group = self._parts[part]
        options = {"metadata": file.layout, "buffer_size": _BUFFER_BYTES, "pre_buffer": False}
        start = self.starts[part] - self.starts[part - group]
        with reading(self.path), parquet.ParquetFile(file.path, **options) as opened:
            for batch in opened.iter_batches(_CHUNK_ROWS, [group], use_threads=False):
                own = dict(zip(batch.schema.names, batch.columns, strict=True))
                for name, ids in file.counted.items():
                    own[name] = pa.array(ids.start + ids.step * (start + np.arange(len(batch))))
                start += len(batch)
                cells = [
                    own[field.name]
                    if field.name in own
                    else pa.repeat(pa.scalar(file.keys.get(field.name), field.type), len(batch))
                    for field in self.schema
                ]
                yield pa.table(cells, schema=self.schema)

    def joined(self, chunks: list[pa.Table]) -> pd.DataFrame:
        table = pa.concat_tables(chunks or [self.schema.empty_table()])
        frame = with_index_as_data(from_arrow(table))
        return frame.set_axis(checked_names(frame.columns), axis=1)

    def whole(self) -> pd.DataFrame:
        return self.joined([*chain.from_iterable(map(self.chunks, range(len(self._parts))))])


class _File(NamedTuple):
    path: str
    layout: parquet.FileMetaData
    schema: pa.Schema
    counted: dict[str, range]
    """pandas saves an index of evenly spaced ids only as a note, which fits no part of the file."""
    keys: dict[str, Any]
    """The columns that the names of its folders give."""

    @classmethod
    def of(cls, fragment: Any) -> "_File":
        layout, schema, counted = fragment.metadata, fragment.physical_schema, {}
        note = schema.pandas_metadata or {}
        for index in note.get("index_columns", ()):
            if isinstance(index, dict) and (name := index["name"]) is not None:
                ids = range(index["start"], index["stop"], index["step"])
                schema = schema.with_metadata({"pandas": json.dumps(note | {"index_columns": []})})
                if len(ids) == layout.num_rows and str(name) not in schema.names:
                    schema = schema.insert(0, pa.field(str(name), pa.int64()))
                    counted[str(name)] = ids
        return cls(fragment.path, layout, schema, counted, {})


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


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet" or path.is_dir()


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """What goes wrong in reading a file becomes an error that names it."""
    try:
        yield
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror or error}") from error
    except UnicodeError as error:
        raise UsageError(f"{path} is not UTF-8; save it as UTF-8 (in Excel, CSV UTF-8)") from error
    except UsageError as error:
        raise UsageError(f"{path} cannot be read: {error}") from error
    except pa.ArrowException as error:
        raise UsageError(f"{path} cannot be read: {quoted(error)}\n{_ONE_TABLE}") from error


def checked_names(padded: Sequence[object]) -> list[str]:
    names = [str(name).strip() for name in padded]
    if len(names) > MAX_COLUMNS:
        raise UsageError(f"it exceeds the limit of {MAX_COLUMNS:,} columns; keep only the features")
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise UsageError(f"{count} columns are named {name!r}; give each its own name")
    return names


def from_arrow(table: pa.Table) -> pd.DataFrame:
    """Beside a missing value, pandas makes floats of integers, even if that rounds them."""
    frame = table.to_pandas(split_blocks=True)
    for at, name in enumerate(frame.columns):
        rounded = frame.dtypes.iloc[at].kind == "f" and frame.iloc[:, at].abs().max() >= 2**53
        if rounded and pa.types.is_integer((column := table[str(name)]).type):
            frame.isetitem(at, pd.arrays.ArrowExtensionArray(column))
    return frame


def with_index_as_data(frame: pd.DataFrame) -> pd.DataFrame:
    """A named index holds data, such as ids. An unnamed one only numbers the rows."""
    named = any(name and name != _DASKS_UNNAMED for name in frame.index.names)
    return frame.reset_index(drop=not named, allow_duplicates=True)
