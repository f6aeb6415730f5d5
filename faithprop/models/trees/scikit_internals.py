"""All that is read from scikit-learn without a public name, because it offers none.

That is a histogram booster's trees, and what any tree does with categories. If a release moves
them, the model is judged by its predictions alone. A changed meaning fails `agreement`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from faithprop.arrays import Floats
from faithprop.errors import Unsupported
from faithprop.models.trees import thresholds
from faithprop.models.trees.base import Levels

_BY_SET, _BY_HASH = 1, 2  # values of `tree_.split_kind`; extra trees split by a hash


@contextmanager
def _unless_moved() -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, ValueError) as error:
        raise Unsupported("this release of scikit-learn keeps its trees in a new way") from error


@_unless_moved()
def histogram_stages(model: Any) -> Any:
    return model._predictors


@_unless_moved()
def known_levels(model: Any) -> Levels:
    """For each categorical column, the levels that training saw, in the order of their codes."""
    if getattr(model, "is_categorical_", None) is None:
        return {}
    _, encoder, _ = model._preprocessor.transformers_[0]
    columns = np.flatnonzero(model.is_categorical_).tolist()
    return {
        column: tuple(level for level in levels.tolist() if level == level)
        for column, levels in zip(columns, encoder.categories_, strict=True)
    }


@_unless_moved()
def left_codes(tree: Any, levels: Levels) -> list[tuple[int, Floats]]:
    """Each node of a `tree_` that splits on categories, with the codes that go left."""
    if not levels:
        return []
    words, found = tree.__getstate__()["nodes"]["left_cat_bitset"], []
    for node in np.flatnonzero(tree.split_kind == _BY_SET).tolist():
        found.append((node, thresholds.members(np.ascontiguousarray(words[node]))))
    for node in np.flatnonzero(tree.split_kind == _BY_HASH).tolist():
        codes = np.arange(len(levels[tree.feature[node]]), dtype=np.uint32)
        found.append((node, codes[_lowbias32(words[node, 0] ^ codes) & 1 == 1].astype(float)))
    return found


def _lowbias32(words: Any) -> Any:
    words = (words ^ words >> 16) * np.uint32(0x7FEB352D)
    words = (words ^ words >> 15) * np.uint32(0x846CA68B)
    return words ^ words >> 16
