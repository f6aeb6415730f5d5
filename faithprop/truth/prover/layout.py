"""Rules for the primitives that only move elements, to places known when the model is traced."""

from typing import Any

import numpy as np

from faithprop.truth.prover.graph import NAN
from faithprop.truth.prover.tensors import Rule, Tensor, constant


def _shape(eqn: Any) -> tuple[int, ...]:
    return tuple(eqn.outvars[0].aval.shape)


def _broadcast(eqn: Any, operand: Tensor) -> Tensor:
    axes = eqn.params["broadcast_dimensions"]
    sizes = dict(zip(axes, operand.shape, strict=True))
    aligned = [sizes.get(axis, 1) for axis in range(len(_shape(eqn)))]
    ordered = operand.transpose(sorted(range(len(axes)), key=axes.__getitem__))
    return np.broadcast_to(ordered.reshape(aligned), _shape(eqn))


def _slice(eqn: Any, operand: Tensor) -> Any:
    strides = eqn.params["strides"] or [1] * operand.ndim
    return operand[
        tuple(map(slice, eqn.params["start_indices"], eqn.params["limit_indices"], strides))
    ]


def _reshape(eqn: Any, operand: Tensor) -> Tensor:
    order = eqn.params.get("dimensions")
    return (operand if order is None else operand.transpose(order)).reshape(_shape(eqn))


def _pad(eqn: Any, operand: Tensor, filler: Tensor) -> Tensor:
    padded = np.full(_shape(eqn), filler, dtype=object)
    sources, targets = [], []
    for axis, (before, _, between) in enumerate(eqn.params["padding_config"]):
        places = before + np.arange(operand.shape[axis]) * (between + 1)
        # Negative padding crops.
        inside = (places >= 0) & (places < padded.shape[axis])
        sources.append(np.flatnonzero(inside))
        targets.append(places[inside])
    padded[np.ix_(*targets)] = operand[np.ix_(*sources)]
    return padded


def _split(eqn: Any, operand: Tensor) -> list[Tensor]:
    return np.split(operand, np.cumsum(eqn.params["sizes"])[:-1], eqn.params["axis"])


RULES: dict[str, Rule] = {
    **dict.fromkeys(
        ["copy", "stop_gradient", "name", "reduce_precision"], lambda eqn, operand: operand
    ),
    **dict.fromkeys(["device_put", "optimization_barrier"], lambda eqn, *operands: operands),
    "broadcast_in_dim": _broadcast,
    "reshape": _reshape,
    "squeeze": lambda eqn, operand: operand.reshape(_shape(eqn)),
    "transpose": lambda eqn, operand: operand.transpose(eqn.params["permutation"]),
    "rev": lambda eqn, operand: np.flip(operand, eqn.params["dimensions"]),
    "slice": _slice,
    "pad": _pad,
    "tile": lambda eqn, operand: np.tile(operand, eqn.params["reps"]),
    "concatenate": lambda eqn, *operands: np.concatenate(operands, eqn.params["dimension"]),
    "stack": lambda eqn, *operands: np.stack(operands, eqn.params["axis"]),
    "split": _split,
    "unstack": lambda eqn, operand: list(np.moveaxis(operand, eqn.params["axis"], 0)),
    "iota": lambda eqn: constant(np.indices(_shape(eqn))[eqn.params["dimension"]]),
    "empty": lambda eqn: np.full(_shape(eqn), NAN, dtype=object),
}
