"""A user's PyTorch module as a model."""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from faithprop.arrays import Floats
from faithprop.errors import UsageError, described
from faithprop.models.base import Model
from faithprop.models.exports.torch_module import fed_copies
from faithprop.models.wrappers.black_box import BlackBox, exit_as_error, name_of
from faithprop.models.wrappers.stand_in import WithStandIn


def wrap(module: Any, *, logits: bool, feature_names: Sequence[str] | None) -> Model:
    """Works on copies, so the user's module keeps its dtype, device and mode."""
    if not isinstance(module, torch.nn.Module):
        raise UsageError(f"from_torch needs a torch.nn.Module, not {type(module).__name__}")
    wide = _copied(module).double()
    for layer in wide.modules():
        # Methods that hook into the layers, as DeepLift does, cannot follow writes in place.
        if vars(layer).get("inplace") is True:
            layer.inplace = False
    form = partial(TorchModel, logits=logits, feature_names=feature_names, name=name_of(module))
    original = form(_copied(module), torch.get_default_dtype())
    return WithStandIn(original, form(wide, torch.float64))


class TorchModel(BlackBox):
    """Takes over `module`. It is fed rows of its weights' dtype, or of `dtype` if it shows none."""

    takes_text = False

    def __init__(
        self,
        module: Any,
        dtype: Any,
        *,
        logits: bool,
        feature_names: Sequence[str] | None,
        name: str,
    ) -> None:
        self._module, self._dtype = fed_copies(module, dtype), dtype
        self._bare = _copied(self._module) if logits else self._module
        if logits:
            self._module.register_forward_hook(_squash)
        super().__init__(self._forward, logits=logits, feature_names=feature_names, name=name)

    def _returned(self, rows: ArrayLike) -> Floats:
        # The module's hook makes the copy, but PyTorch wants a plain array that it could write to.
        return self._called(np.require(np.atleast_2d(rows), np.float64, ["C", "W"]))

    def _forward(self, rows: Floats) -> Floats:
        with torch.no_grad():
            outputs = self._bare(torch.from_numpy(rows)).double()
            return np.asarray(outputs.reshape(1, -1) if len(rows) == 1 else outputs)

    def _unsquashed(self) -> Model:
        names = self._feature_names
        return TorchModel(
            _copied(self._bare), self._dtype, logits=False, feature_names=names, name=self._name
        )

    def pullback(self, rows: Floats, weights: Floats) -> Floats:
        inputs = torch.tensor(rows, requires_grad=True)
        # The module may overwrite what the backward pass needs, so that is saved as copies.
        saving_copies = torch.autograd.graph.saved_tensors_hooks(
            lambda saved: saved.detach().clone(), lambda saved: saved
        )
        with exit_as_error(), torch.enable_grad(), saving_copies:
            outputs = self._module(inputs).double().reshape(len(rows), -1)
            (gradients,) = torch.autograd.grad(outputs, inputs, torch.tensor(weights))
        return np.asarray(gradients)

    @property
    def torch_module(self) -> Any:
        return self._module


def _copied(module: Any) -> Any:
    """A frozen copy on the CPU that accepts hooks."""
    # Pruning and weight norm keep weights computed from others, which `deepcopy` refuses.
    computed = {
        id(value): value.detach().clone()
        for layer in module.modules()
        for value in vars(layer).values()
        if torch.is_tensor(value) and not value.is_leaf
    }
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
    # Frozen, it computes no such weights again, so that explainers can copy it in turn.
    return twin.cpu().requires_grad_(False)


def _squash(module: Any, inputs: tuple[Any, ...], logits: Any) -> Any:
    logits = logits.reshape(len(logits) if logits.ndim else 1, -1)
    if logits.shape[1] == 1:
        logits = torch.nn.functional.pad(logits, (1, 0))
    return torch.softmax(logits, dim=1, dtype=torch.promote_types(logits.dtype, torch.float32))
