"""A user's PyTorch module as a model."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch

from faithprop.arrays import Floats
from faithprop.errors import UsageError
from faithprop.models.base import Model
from faithprop.models.exports.torch_module import fed, fed_copies
from faithprop.models.wrappers.black_box import name_of
from faithprop.models.wrappers.stand_in import Differentiable, agree
from faithprop.models.wrappers.torch_calls import Called, copied, layer_outputs, logits_of
from faithprop.models.wrappers.torch_parts import Part, parts_of


def wrap(module: Any, *, layer: Any, **options: Any) -> Model:
    """Works on copies, so the user's module keeps its dtype, device and mode."""
    if not isinstance(module, torch.nn.Module):
        raise UsageError(f"from_torch needs a torch.nn.Module, not {type(module).__name__}")
    own, wide = copied(module), copied(module).double()
    for each in wide.modules():
        # Methods that hook into the layers, as DeepLift does, cannot follow writes in place.
        if vars(each).get("inplace") is True:
            each.inplace = False
    layer = None if layer is None else _name_in(module, layer)
    copies = _Copy(own, torch.get_default_dtype(), layer), _Copy(wide, torch.float64, layer)
    return TorchModel(*copies, name=name_of(module), **options)


def _name_in(module: Any, layer: Any) -> str:
    for name, each in module.named_modules():
        if name and layer in (name, each):
            return str(name)
    raise UsageError("layer= must be a submodule of the module, or the name of one")


class _Copy:
    """Takes over `module`. It is fed rows of its weights' dtype, or of `dtype` if it shows none."""

    def __init__(self, module: Any, dtype: Any, layer: str | None = None) -> None:
        self.training = [at for at, each in module.named_modules() if vars(each).get("training")]
        self.module, self.dtype, self.layer = module.eval(), dtype, layer
        self.spare: dict[str, Any] = {}

    def __call__(self, inputs: Any, arguments: Mapping[str, Any]) -> Any:
        module = Called(self.module, self.layer, arguments) if arguments else self.module
        return logits_of(module(*fed(self.dtype, self.module, (inputs,)))).double().cpu()


class TorchModel(Differentiable):
    _advice = f"{Differentiable._advice} For tokens, pass layer= to Model.from_torch."
    _predict: _Copy

    def _predicted(self, inputs: Floats) -> Floats:
        # `fed` makes the copy, but PyTorch wants a plain array that it could write to.
        plain = torch.from_numpy(np.require(inputs, np.float64, ["C", "W"]))
        with torch.no_grad():
            outputs = self._predict(plain, self.arguments)
        return np.asarray(outputs.reshape(1, -1) if len(inputs) == 1 else outputs)

    def _pulled_back(self, inputs: Floats, weights: Floats) -> Floats:
        def gradients() -> Floats:
            with torch.enable_grad():
                leaf = torch.tensor(inputs, requires_grad=True)
                outputs = self._predict(leaf, self.arguments).reshape(len(inputs), -1)
                outputs = _squashed(outputs) if self._logits else outputs
                return np.asarray(torch.autograd.grad(outputs, leaf, torch.tensor(weights))[0])

        try:
            return gradients()
        except RuntimeError:
            # The module may overwrite what the backward pass needs, so that is saved as copies.
            # And cuDNN differentiates recurrent layers only in training.
            saving = torch.autograd.graph.saved_tensors_hooks(
                lambda saved: saved.detach().clone(), lambda saved: saved
            )
            with saving, torch.backends.cudnn.flags(enabled=False):
                return gradients()

    def at_layer(self, arguments: Mapping[str, Any]) -> Floats | None:
        """In the user's precision, whichever copy has been chosen."""
        own: Any = self._choices[0] if self._choices else self._predict
        if own.layer is None:
            return None
        with self._blamed("the data"):
            return layer_outputs(own.module, own.layer, arguments)

    def in_training(self, rows: Floats) -> bool:
        own, pair = self._predict, rows[[0, -1]]
        if not own.training:
            return False
        twin = _Copy(copied(own.module), own.dtype, own.layer)
        for name in own.training:
            twin.module.get_submodule(name).training = True
        with torch.random.fork_rng([]):
            return not agree(self._with(_predict=twin)._called(pair), self._called(pair))

    def submodules(self, parent: str, pair: Floats) -> Iterable[Part]:
        return parts_of(self._predict.module, parent, partial(self._called, pair))

    def alone(self, part: Part, *, classes: bool, bare: bool) -> Model:
        with self._blamed("a submodule's inputs"):
            module = part.under_a_head(2 if classes else 1, bare=bare)
        model = TorchModel(_Copy(module, self._predict.dtype), logits=classes, name=part.name)
        return model.taking(tuple(part.inputs.shape[1:]))

    def _lend(self, *hooks: Any) -> Any:
        """A new copy, so what an explainer does to it reaches no truth and no other query."""
        own = self._predict
        module = copied(own.module, own.spare)
        module = Called(module, own.layer, self.arguments) if self.arguments else module
        for hook in (logits_of, *hooks):
            module.register_forward_hook(partial(_on_outputs, hook))
        return fed_copies(module, own.dtype)

    @property
    def torch_module(self) -> Any:
        return self._lend(_squashed) if self._logits else self._lend()

    @property
    def torch_logits(self) -> Any:
        return self._lend(_padded) if self._logits else super().torch_logits


def _on_outputs(change: Any, module: Any, inputs: Any, outputs: Any) -> Any:
    return change(outputs)


def _padded(logits: Any) -> Any:
    if logits.ndim != 2:
        logits = logits.reshape(len(logits) if logits.ndim else 1, -1)
    return torch.nn.functional.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits


def _squashed(logits: Any) -> Any:
    return torch.softmax(_padded(logits), 1, torch.promote_types(logits.dtype, torch.float32))
