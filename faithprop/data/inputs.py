"""Images, sequences and tokens as flat rows, and scores and groups in the inputs' shape."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Any, Self

import numpy as np

from faithprop.arrays import Floats
from faithprop.data.columns import opened
from faithprop.errors import UsageError
from faithprop.models import Model

MOST_FEATURES = 10_000  # A row's slopes cost the square of its width.
MOST_IN_A_NETWORK = 2**20  # Autodiff proposes them, and a row's truth takes 30 such arrays.


@dataclass(frozen=True, eq=False)
class Inputs:
    """Data that is no table."""

    model: Model
    """With the first row's further arguments."""
    rows: Floats
    arguments: list[dict[str, Any]]
    """For each row, what the model gets beside its features. Empty if that is nothing."""
    shape: tuple[int, ...]

    @classmethod
    def of(cls, model: Model, data: Any) -> Self | None:
        if not isinstance(data, Mapping | np.ndarray):
            return None
        batch = _batch(data, "the data")
        count = len(next(iter(batch.values())))
        if (features := model.at_layer(batch)) is None:
            name = _name_of_the_features(batch)
            features, batch = batch[name], batch | {name: [None] * count} if name else {}
        shape = features.shape[1:]
        if (
            not batch
            and len(shape) < 2
            and not (model.differentiable and prod(shape) > MOST_FEATURES)
        ):
            return None
        if not shape or not features.size:
            raise UsageError(f"the data must have shape (rows, …), not {features.shape}")
        arguments = [
            dict(zip(batch, row, strict=True)) for row in zip(*batch.values(), strict=True)
        ]
        model = model.taking(shape, arguments[0] if arguments else None)
        return cls(model, features.reshape(count, -1), arguments, shape)

    def for_each_row(self, model: Model) -> list[Model]:
        return [model.taking(self.shape, each) for each in self.arguments]

    def like(self, background: Any) -> Floats:
        """The rows of a background of features, or of what the data holds, such as tokens."""
        batch = _batch(background, "the background")
        given = next(iter(batch.values()))
        own = self.arguments[0] if self.arguments else {}
        if isinstance(background, Mapping) or self.shape not in (given.shape, given.shape[1:]):
            rest = {name: np.repeat([each], len(given), axis=0) for name, each in own.items()}
            named = batch if isinstance(background, Mapping) else {next(iter(own), ""): given}
            features = self.model.at_layer(rest | named)
            given = batch[_name_of_the_features(batch)] if features is None else features
        if self.shape not in (given.shape, given.shape[1:]):
            raise UsageError(f"the background has shape {given.shape}, and an input {self.shape}")
        return np.asarray(given.reshape(-1, prod(self.shape)))


def _batch(data: Any, source: str) -> dict[str, Any]:
    """By keyword. A bare array has none."""
    named = data if isinstance(data, Mapping) else {"": data}
    try:
        batch = {name: np.asarray(opened(each)) for name, each in named.items()}
    except ValueError:
        raise UsageError(f"the rows of {source} differ in length; pad them") from None
    if len({each.shape[:1] for each in batch.values()} - {()}) != 1 or not all(
        each.ndim for each in batch.values()
    ):
        raise UsageError(f"{source} must hold arrays, each with the same number of rows")
    return batch


def _name_of_the_features(batch: Mapping[str, Any]) -> str:
    """The largest array of floats. The others are masks, lengths and the like."""
    floats = [name for name, each in batch.items() if each.dtype.kind == "f" or not name]
    if not floats:
        raise UsageError(
            "the data holds no floats to explain. Explain tokens at their embeddings, with "
            "Model.from_torch(module, layer=the_embedding)"
        )
    return max(floats, key=lambda name: batch[name].size)


def common_scale(rows: Floats) -> Floats:
    """One power of two for all features, which share a unit. It tells nothing of any one input."""
    known = rows[np.isfinite(rows)]
    spread = known.std() or np.abs(known).max() or 1
    return np.full(rows.shape[1], 2 ** np.round(np.log2(spread)))


def summed_axis(scores: tuple[int, ...], shape: tuple[int, ...]) -> int | None:
    """The axis that scores of one input lack: an image's channels, or a token's embedding."""
    last = len(shape) - 1
    for axis in (last, 0) if last == 1 or shape[last] < shape[0] else (0, last):
        kept = (shape[:axis] + between + shape[axis + 1 :] for between in ((), (1,)))
        if last and shape[axis] > 1 and scores in kept:
            return axis
    return None


def groups_along(axis: int, shape: tuple[int, ...]) -> Any:
    others = (*shape[:axis], 1, *shape[axis + 1 :])
    return np.broadcast_to(np.arange(prod(others)).reshape(others), shape)


def groups_in(shape: tuple[int, ...], groups: Any) -> Any:
    """A number for each feature, from one for each pixel or token, as Captum's `feature_mask`."""
    groups = np.asarray(groups)
    if groups.size == prod(shape):
        return groups
    own = groups.shape[1:] if groups.ndim > len(shape) and len(groups) == 1 else groups.shape
    if (axis := summed_axis(own, shape)) is not None:
        return groups.ravel()[groups_along(axis, shape)]
    raise UsageError(
        f"the groups have shape {groups.shape}, and an input {shape}. Give one number for each "
        "element, pixel or token, the same for all rows"
    )
