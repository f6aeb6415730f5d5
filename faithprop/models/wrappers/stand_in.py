"""A more useful form of a user's model, which is used only if it gives the model's own values."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Floats
from faithprop.errors import ModelError
from faithprop.models.base import Model, forwarded
from faithprop.models.wrappers.black_box import BlackBox

AGREEMENT = 1e-4
"""The share by which two forms of one model may differ: a tenth of the default tolerance."""
# Eight roundings in float32, which are all that is left of a small 1 − p.
_ROUNDING = 8 * float(np.finfo(np.float32).eps)


class WithStandIn(Model):
    """The model as its user calls it, and a 64-bit copy that may replace it.

    A run chooses between them on its data. Used on its own, it chooses on the first rows it gets.
    """

    differentiable = True

    def __init__(self, original: Model, stand_in: BlackBox) -> None:
        """The original's precision is a guess, which is wrong if it cannot run."""
        self._original, self._stand_in = original, stand_in
        self._chosen: Model | None = None

    def confirmed_on(self, rows: Floats) -> Model:
        try:
            theirs = self._original.outputs(rows)
        except ModelError as error:
            if isinstance(error.__cause__, SystemExit):
                raise
            self._stand_in.outputs(rows)  # rows that suit neither form decide nothing
            return self._stand_in
        with suppress(ModelError):
            if agree(self._stand_in.outputs(rows), theirs):
                return self._stand_in.in_place_of(self._original)
        return self._original

    def taking(self, shape: tuple[int, ...], arguments: Mapping[str, Any] | None = None) -> Model:
        stand_in = cast(BlackBox, self._stand_in.taking(shape, arguments))
        return WithStandIn(self._original.taking(shape, arguments), stand_in)

    def at_layer(self, arguments: Mapping[str, Any]) -> Floats | None:
        return self._original.at_layer(arguments)

    def _for(self, rows: ArrayLike) -> Model:
        if self._chosen is None and np.size(rows):
            self._chosen = self.confirmed_on(np.array(rows, dtype=np.float64, ndmin=2))
        return self._current

    @property
    def _current(self) -> Model:
        return self._chosen or self._original

    def outputs(self, rows: ArrayLike) -> Floats:
        return self._for(rows).outputs(rows)

    def logits(self, rows: ArrayLike) -> Floats:
        return self._for(rows).logits(rows)

    def pullback(self, rows: Floats, weights: Floats) -> Floats:
        return self._for(rows).pullback(rows, weights)

    def describe(self, label: int, names: Sequence[str]) -> list[str]:
        return self._original.describe(label, names)

    raw = forwarded("_current.raw")
    fn = forwarded("_current.fn")
    torch_module = forwarded("_current.torch_module")
    torch_logits = forwarded("_current.torch_logits")
    jax_logits = forwarded("_current.jax_logits")
    feature_names = forwarded("_original.feature_names")
    input_shape = forwarded("_original.input_shape")
    arguments = forwarded("_original.arguments")


def agree(ours: Floats, theirs: Floats) -> bool:
    """Whether two tables of outputs are equal, each column on its own scale."""
    if ours.shape != theirs.shape:
        return False
    size = np.abs(theirs).max(axis=0, where=np.isfinite(theirs), initial=0)
    return bool(np.allclose(ours, theirs, rtol=AGREEMENT, atol=_ROUNDING * size, equal_nan=True))
