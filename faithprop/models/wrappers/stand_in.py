"""A more useful form of a user's model, which is used only if it gives the model's own values."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from xxhash import xxh3_128_digest

from faithprop.arrays import Floats
from faithprop.errors import ModelError
from faithprop.models.base import Model
from faithprop.models.wrappers.black_box import BlackBox, exit_as_error

AGREEMENT = 1e-4
"""The share by which two forms of one model may differ: a tenth of the default tolerance."""
# Eight roundings in float32, which are all that is left of a small 1 − p.
_ROUNDING = 8 * float(np.finfo(np.float32).eps)
_REMEMBERED = 1024  # large rows' outputs


class Differentiable(BlackBox):
    """A PyTorch or JAX model as its user calls it, and a 64-bit copy that may replace it.

    A run chooses between them on its data. Used on its own, it chooses on the first rows it gets.
    """

    takes_text, differentiable = False, True
    _original: Model | None = None

    def __init__(
        self, own: Callable[..., Any], wide: Callable[..., Any] | None = None, **options: Any
    ) -> None:
        """`own`'s precision is a guess, which is wrong if it cannot run."""
        super().__init__(own, **options)
        self._choices = (own, wide) if wide else ()
        self._chosen = not wide

    def confirmed_on(self, rows: Floats) -> Self:
        if not self._choices:
            return self
        own, wide = (self._with(_predict=each, _choices=(), _chosen=True) for each in self._choices)
        try:
            theirs = own.outputs(rows)
        except ModelError as error:
            if isinstance(error.__cause__, SystemExit):
                raise
            wide.outputs(rows)  # rows that suit neither form decide nothing
            return wide
        if not gives(wide, rows, theirs):
            return own
        wide._original = own
        return wide

    def _choose(self, rows: Floats) -> None:
        if not self._chosen and rows.size:
            chosen = self.confirmed_on(rows)
            self._change(_predict=chosen._predict, _known=chosen._known, _chosen=True)

    @property
    def original(self) -> Model:
        return self._original or self

    def taking(self, shape: tuple[int, ...], arguments: Mapping[str, Any] | None = None) -> Model:
        return self._with(
            input_shape=shape,
            arguments=arguments or {},
            _original=self._original and self._original.taking(shape, arguments),
            _chosen=not self._choices,
        )

    def _returned(self, rows: ArrayLike) -> Floats:
        rows = np.atleast_2d(np.asarray(rows, dtype=np.float64))
        self._choose(rows)
        if not self.large:
            return self._in_parts(self._called, rows)
        # A large row takes long, and a run asks about the same few again and again.
        if len(self._known) > _REMEMBERED:
            self._known.clear()
        keys = [xxh3_128_digest(row.tobytes()) for row in rows]
        if new := [at for at, key in enumerate(keys) if key not in self._known]:
            outputs = self._in_parts(lambda part: self._called(rows[part]), new)
            self._known.update(zip((keys[at] for at in new), outputs, strict=True))
        return np.array([self._known[key] for key in keys])

    def pullback(self, rows: Floats, weights: Floats) -> Floats:
        self._choose(rows)
        with exit_as_error():
            gradients = self._in_parts(self._pulled_back, self._shaped(rows), weights)
        return gradients.reshape(rows.shape)

    @abstractmethod
    def _pulled_back(self, inputs: Floats, weights: Floats) -> Floats:
        """`pullback` for a few inputs, in their own shape."""


def gives(model: Model, rows: Floats, outputs: Floats) -> bool:
    try:
        return agree(model.outputs(rows), outputs)
    except ModelError:
        return False


def agree(ours: Floats, theirs: Floats) -> bool:
    """Whether two tables of outputs are equal, each column on its own scale."""
    if ours.shape != theirs.shape:
        return False
    size = np.abs(theirs).max(axis=0, where=np.isfinite(theirs), initial=0)
    return bool(np.allclose(ours, theirs, rtol=AGREEMENT, atol=_ROUNDING * size, equal_nan=True))
