"""Digests of contents, which tell whether two runs saw the same rows and the same model.

XXH3 keeps up with an audit of a million rows, where SHA-256 would add a tenth to its time. It
shows an accidental change, and is no defence against a forger.
"""

import numpy as np
from numpy.typing import ArrayLike
from xxhash import xxh3_128

from faithprop.arrays import Floats
from faithprop.cases.schema import Schema
from faithprop.data.score_layouts import Reading
from faithprop.models import Model


def of_numbers(values: ArrayLike, about: object = ()) -> str:
    """Of the numbers and their shape, whatever the dtype. `about` is anything else that counts."""
    numbers = np.ascontiguousarray(values, dtype="<f8")
    hasher = xxh3_128(ascii((numbers.shape, about)).encode())
    hasher.update(numbers.data)
    return hasher.hexdigest()


def of_rows(rows: Floats, schema: Schema) -> str:
    """Of a table as it was read, so that a CSV file, its Parquet copy and a frame all agree."""
    levels = {column: list(map(str, each)) for column, each in sorted(schema.levels.items())}
    return of_numbers(rows, (schema.names, levels))


def of_scores(reading: Reading) -> str:
    tables = (table for layer in reading for table in (layer.scores, layer.ranks))
    return of_numbers((), [of_numbers(table) for table in tables if table is not None])


def of_model(model: Model, rows: Floats) -> str:
    """Of its outputs at `rows`, which any model has, and which is all that a verdict rests on.

    They are rounded to float32, since the last digits of a sum differ between machines.
    """
    with np.errstate(over="ignore"):
        return of_numbers(model.outputs(rows).astype(np.float32))
