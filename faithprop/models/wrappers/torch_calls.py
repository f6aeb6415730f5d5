"""Copying a user's PyTorch module, and calling it from a layer on, or with further arguments."""

import copy
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import torch

from faithprop.arrays import Floats, blocks
from faithprop.errors import UsageError, described
from faithprop.models.exports.torch_module import place_of

_ROWS_AT_ONCE = 64


def copied(module: Any, spare: dict[str, Any] | None = None) -> Any:
    """A frozen copy on the same device, which accepts hooks.

    Copies with one `spare` share the memory of their weights, unless one has written to it.
    """
    # Pruning and weight norm keep weights computed from others, which `deepcopy` refuses.
    computed = {
        id(value): value.detach().clone()
        for layer in module.modules()
        for value in vars(layer).values()
        if torch.is_tensor(value) and not value.is_leaf
    }
    for name, own in module.named_parameters():
        if spare is not None and type(own) is torch.nn.Parameter and own.layout == torch.strided:
            if name not in spare or not torch.equal(spare[name], own):
                spare[name] = own.detach().clone()
            computed[id(own)] = torch.nn.Parameter(spare[name], requires_grad=False)
    try:
        with torch.no_grad():
            twin = copy.deepcopy(module, computed)
    except Exception as error:
        raise UsageError(
            f"the module cannot be copied ({described(error)}). Wrap its predictions with "
            "Model.from_predict."
        ) from error
    if isinstance(twin, torch.jit.ScriptModule):
        twin = torch.nn.Sequential(twin)
    if any(weights.is_mps for weights in twin.parameters()):
        twin = twin.cpu()  # Apple's GPUs have no float64.
    # Frozen, it computes no such weights again, so that explainers can copy it in turn.
    return twin.requires_grad_(False)


def _argument(module: Any, rows: Any) -> Any:
    """Tokens and masks keep their dtype."""
    device, dtype = place_of(module, None)
    return torch.tensor(rows, device=device, dtype=dtype if rows.dtype.kind == "f" else None)


def logits_of(result: Any) -> Any:
    return getattr(result, "logits", result)


def _call(module: Any, arguments: Mapping[str, Any]) -> Any:
    """A lone argument may have no name."""
    return module(arguments[""]) if "" in arguments else module(**arguments)


class Called(torch.nn.Module):  # type: ignore[misc]
    """A function of the features alone: `layer`'s output, or else the argument that is None."""

    def __init__(self, module: Any, layer: str | None, arguments: Mapping[str, Any]) -> None:
        super().__init__()
        self.module, self.layer, self.arguments = module, layer, arguments

    def forward(self, features: Any) -> Any:
        arguments = dict.fromkeys(self.arguments, features)
        for name, value in self.arguments.items():
            if value is not None:
                arguments[name] = _argument(self.module, np.repeat([value], len(features), axis=0))
        if self.layer is None:
            return _call(self.module, arguments)
        calls: list[None] = []

        def replaced(*_: Any) -> Any:
            calls.append(None)
            return features

        with self.module.get_submodule(self.layer).register_forward_hook(replaced):
            result = _call(self.module, arguments)
        if len(calls) != 1:
            raise UsageError(f"layer= must run once in a call, and it runs {len(calls)} times")
        return result


class _Reached(BaseException):
    """The layer has run, and the rest of the module need not."""


def layer_outputs(module: Any, layer: str, arguments: Mapping[str, Any]) -> Floats:
    """For a batch of each of the module's arguments."""
    found, count = [], len(next(iter(arguments.values())))

    def keep(_: Any, inputs: Any, output: Any) -> None:
        found.append(output)
        raise _Reached

    with module.get_submodule(layer).register_forward_hook(keep), torch.no_grad():
        for part in blocks(count, _ROWS_AT_ONCE):
            with suppress(_Reached):
                _call(module, {k: _argument(module, each[part]) for k, each in arguments.items()})
    if not all(map(torch.is_tensor, found)) or sum(map(len, found)) != count:
        raise UsageError("layer= must run, and give one tensor whose first axis is the batch")
    return np.asarray(torch.cat(found).double().cpu())
