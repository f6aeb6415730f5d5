"""Images, sequences and tokens as flat rows, and scores and groups in the inputs' shape."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from math import prod
from typing import Any, Self

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases.players import Players
from faithprop.data.columns import opened
from faithprop.errors import ModelError, UsageError
from faithprop.models import Model
from faithprop.models.wrappers.stand_in import agree
from faithprop.settings import Settings

MOST_FEATURES = 10_000  # A row's slopes cost the square of its width.
MOST_IN_A_NETWORK = 2**20  # Autodiff proposes them, and a row's truth takes 30 such arrays.
_NOT_TOKEN_0 = (
    "background=0 is an embedding of zeros, which token 0's is not. For that token, as with "
    "Captum's layer methods, give a row of ids."
)
_READ_TWICE = (
    "The module also reads its tokens outside layer=, as for a mask, and there they stay the row's "
    "own. To judge scores that replace the tokens themselves, wrap the whole in from_predict."
)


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
        if isinstance(data, list | tuple) and data and getattr(data[0], "ndim", 0) > 1:
            data = _batch([*map(opened, data)], "the data")[""]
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

    def are_tokens(self, numbers: tuple[float, ...]) -> bool:
        """Whether a flat background is of ids. An embedding may be all 0, but is never all 103."""
        ids, whole = self.model.token_ids, all(each.is_integer() for each in numbers)
        return ids is not None and whole and len(numbers) in (any(numbers), ids.size)

    def like(self, background: Any) -> Floats:
        """The rows of a background of features, or of what the data holds, such as tokens."""
        given = self._batch_like(background)
        if isinstance(given, dict):
            own = self.arguments[0] if self.arguments else {}
            count = len(next(iter(given.values())))
            rest = {name: np.repeat([each], count, axis=0) for name, each in own.items()}
            features = self.model.at_layer(rest | given)
            given = given[_name_of_the_features(given)] if features is None else features
        if not _broadcasts(given.shape[-len(self.shape) :], self.shape) or (
            given.ndim > len(self.shape) + 1
        ):
            raise UsageError(f"the background has shape {given.shape}, and an input {self.shape}")
        given = np.broadcast_to(given, np.broadcast_shapes(given.shape, self.shape))
        return np.asarray(given.reshape(-1, prod(self.shape)))

    def _batch_like(self, background: Any) -> Any:
        """An array of features, or else the model's arguments."""
        if isinstance(background, Mapping):
            return _batch(background, "the background")
        ids, name = self.model.token_ids, next(iter(self.model.arguments), "")
        if ids is not None and np.ndim(background) < 2 and np.size(background) in (1, ids.size):
            return {name: np.resize(np.asarray(background, ids.dtype), (1, *ids.shape))}
        given = _batch(background, "the background")[""]
        at_a_layer = self.arguments and not any(v is None for v in self.arguments[0].values())
        features = self.shape in (given.shape, given.shape[1:])
        return {name: given} if at_a_layer and not features else given

    def token_notes(self, settings: Settings) -> list[str]:
        """Where replacing a token by the background's is not replacing its embedding."""
        ids, row = self.model.token_ids, settings.fixed_background
        if ids is None:
            return []
        if row and not self.are_tokens(row):
            return [_NOT_TOKEN_0] if row == (0,) and self.like(0).any() else []
        background = row or opened(settings.background)
        model, name = self.model, next(iter(self.model.arguments))
        if not isinstance(given := self._batch_like(background), dict) or name not in given:
            return []
        kept = np.arange(ids.size).reshape(ids.shape) % 2 == 0
        embedded = np.where(kept.repeat(self.shape[-1]), self.rows[:1], self.like(background)[:1])
        mixed = np.where(kept, ids, given[name][0])
        replaced = model.taking(self.shape, {**model.arguments, name: mixed})
        with suppress(ModelError):
            if agree(replaced.outputs(embedded), model.outputs(embedded)):
                return []
        return [_READ_TWICE]


def _broadcasts(given: tuple[int, ...], shape: tuple[int, ...]) -> bool:
    return len(given) == len(shape) and all(a in (1, b) for a, b in zip(given, shape, strict=True))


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


def summed_players(model: Model, scores: tuple[int, ...], *, slopes: bool) -> Players:
    """Scores that lack the channels or the embedding are taken to be summed over those."""
    shape = model.input_shape or ()
    if (axis := _summed_axis(scores, shape)) is None:
        return Players()
    if slopes:
        raise UsageError(
            f"the scores lack axis {axis} of the inputs' shape {shape}, and slopes cannot be "
            "summed. For sums, pass suite='input-x-gradient' or 'integrated-gradients' (--suite)"
        )
    players = Players.of(_groups_along(axis, shape), pairs=False)
    if axis == 1 and model.token_ids is not None:
        return replace(players, titles=tuple(f"token {at}" for at in range(shape[0])))
    others = np.ndindex(shape[:axis] + shape[axis + 1 :])
    places = ([*map(str, at[:axis]), ":", *map(str, at[axis:])] for at in others)
    return replace(players, titles=tuple(f"x[{','.join(place)}]" for place in places))


def _summed_axis(scores: tuple[int, ...], shape: tuple[int, ...]) -> int | None:
    """The axis that scores of one input lack: an image's channels, or a token's embedding."""
    last = len(shape) - 1
    for axis in (last, 0) if last == 1 or shape[last] < shape[0] else (0, last):
        kept = (shape[:axis] + between + shape[axis + 1 :] for between in ((), (1,)))
        if last and shape[axis] > 1 and scores in kept:
            return axis
    return None


def _groups_along(axis: int, shape: tuple[int, ...]) -> Any:
    others = (*shape[:axis], 1, *shape[axis + 1 :])
    return np.broadcast_to(np.arange(prod(others)).reshape(others), shape)


def groups_in(shape: tuple[int, ...], groups: Any) -> Any:
    """A number for each feature, from one for each pixel or token, as Captum's `feature_mask`."""
    groups = np.asarray(groups)
    if groups.size == prod(shape):
        return groups
    own = groups.shape[1:] if groups.ndim > len(shape) and len(groups) == 1 else groups.shape
    if (axis := _summed_axis(own, shape)) is not None:
        return groups.ravel()[_groups_along(axis, shape)]
    if _broadcasts(own, shape):
        return np.broadcast_to(groups.reshape(own), shape)
    raise UsageError(
        f"the groups have shape {groups.shape}, and an input {shape}. Give one number for each "
        "element, pixel or token, the same for all rows"
    )
