"""Running a jitted function on any number of rows without compiling for each number."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from faithprop.arrays import Floats


def in_fixed_batches(
    jitted: Callable[..., Any],
    *arrays: Floats,
    sizes: Sequence[int] = (1, 256, 4096),
    x64: bool = True,
) -> Floats:
    """Apply `jitted` to the rows of `arrays` in batches whose length is always one of `sizes`."""
    import jax

    count = len(arrays[0])
    # Padding costs less than many small calls, until it would multiply the work by four.
    size = max((size for size in sizes if size <= 4 * count), default=sizes[0])
    if size == 1 and count > 1:
        size = sizes[1]
    parts = []
    with jax.enable_x64(x64):
        for start in range(0, max(count, 1), size):
            batch = [_padded(array[start : start + size], size) for array in arrays]
            parts.append(np.asarray(jitted(*batch), dtype=np.float64))
    return np.concatenate(parts)[:count]


def _padded(rows: Floats, size: int) -> Floats:
    if len(rows) == size:
        return rows
    # Repeating a real row keeps the padding inside the model's domain.
    filler = rows[-1:] if len(rows) else np.zeros((1, *rows.shape[1:]))
    return np.concatenate([rows, filler.repeat(size - len(rows), axis=0)])
