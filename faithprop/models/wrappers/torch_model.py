"""A user's PyTorch module as a model."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from faithprop.arrays import Floats
from faithprop.errors import UsageError
from faithprop.models.base import Model
from faithprop.models.wrappers.black_box import BlackBox, exit_as_error, name_of
from faithprop.models.wrappers.stand_in import WithStandIn, agree
from faithprop.models.wrappers.torch_calls import Called, copied, fed, layer_outputs, logits_of
from faithprop.models.wrappers.torch_parts import Part, parts_of


def wrap(module: Any, *, logits: bool, feature_names: Sequence[str] | None, layer: Any) -> Model:
    """Works on copies, so the user's module keeps its dtype, device and mode."""
    if not isinstance(module, torch.nn.Module):
        raise UsageError(f"from_torch needs a torch.nn.Module, not {type(module).__name__}")
    own, wide = copied(module), copied(module).double()
    for each in wide.modules():
        # Methods that hook into the layers, as DeepLift does, cannot follow writes in place.
        if vars(each).get("inplace") is True:
            each.inplace = False
    form = partial(
        TorchModel,
        logits=logits,
        feature_names=feature_names,
        name=name_of(module),
        layer=None if layer is None else _name_in(module, layer),
    )
    return WithStandIn(form(own, torch.get_default_dtype()), form(wide, torch.float64))


def _name_in(module: Any, layer: Any) -> str:
    for name, each in module.named_modules():
        if name and layer in (name, each):
            return str(name)
    raise UsageError("layer= must be a submodule of the module, or the name of one")


class TorchModel(BlackBox):
    """Takes over `module`. It is fed rows of its weights' dtype, or of `dtype` if it shows none."""

    takes_text, differentiable = False, True
    _advice = f"{BlackBox._advice} For tokens, pass layer= to Model.from_torch."

    def __init__(
        self,
        module: Any,
        dtype: Any,
        *,
        logits: bool,
        feature_names: Sequence[str] | None = None,
        name: str,
        layer: str | None = None,
    ) -> None:
        self._training = [at for at, each in module.named_modules() if vars(each).get("training")]
        self._module, self._dtype, self._layer = module.eval(), dtype, layer
        self._spare: dict[str, Any] = {}
        super().__init__(module, logits=logits, feature_names=feature_names, name=name)

    def _run(self, module: Any, inputs: Any) -> Any:
        inputs = fed(self._dtype, module, (inputs.reshape(-1, *self._shape or inputs.shape[1:]),))
        return logits_of(self._with_arguments(module)(*inputs)).double().cpu()

    def _with_arguments(self, module: Any) -> Any:
        return Called(module, self._layer, self.arguments) if self.arguments else module

    def _table(self, form: str, rows: ArrayLike) -> Any:
        # `fed` makes the copy, but PyTorch wants a plain array that it could write to.
        return np.require(np.atleast_2d(rows), np.float64, ["C", "W"])

    def _predicted(self, rows: Floats) -> Floats:
        with torch.no_grad():
            outputs = self._run(self._module, torch.from_numpy(rows))
        return np.asarray(outputs.reshape(1, -1) if len(rows) == 1 else outputs)

    def _pulled_back(self, rows: Floats, weights: Floats) -> Floats:
        def gradients() -> Floats:
            inputs = torch.tensor(rows, requires_grad=True)
            outputs = self._run(self._module, inputs).reshape(len(rows), -1)
            outputs = _squashed(outputs) if self._logits else outputs
            return np.asarray(torch.autograd.grad(outputs, inputs, torch.tensor(weights))[0])

        with exit_as_error(), torch.enable_grad():
            try:
                return gradients()
            except RuntimeError:
                # The module may overwrite what the backward pass needs, so that is saved as
                # copies. And cuDNN differentiates recurrent layers only in training.
                saving = torch.autograd.graph.saved_tensors_hooks(
                    lambda saved: saved.detach().clone(), lambda saved: saved
                )
                with saving, torch.backends.cudnn.flags(enabled=False):
                    return gradients()

    def at_layer(self, arguments: Mapping[str, Any]) -> Floats | None:
        if self._layer is None:
            return None
        with self._blamed("the data"):
            return layer_outputs(self._module, self._layer, arguments)

    def in_training(self, rows: Floats) -> bool:
        if not self._training:
            return False
        module, pair = copied(self._module), rows[[0, -1]]
        for name in self._training:
            module.get_submodule(name).training = True
        with torch.random.fork_rng([]):
            return not agree(self._with(_module=module)._called(pair), self._called(pair))

    def submodules(self, parent: str, pair: Floats) -> Iterable[Part]:
        return parts_of(self._module, parent, partial(self._called, pair))

    def alone(self, part: Part, *, classes: bool, bare: bool) -> Model:
        with self._blamed("a submodule's inputs"):
            module = part.under_a_head(2 if classes else 1, bare=bare)
        model = TorchModel(module, self._dtype, logits=classes, name=part.name)
        return model.taking(tuple(part.inputs.shape[1:]))

    def _lend(self, *hooks: Any) -> Any:
        """A new copy, so what an explainer does to it reaches no truth and no other query."""
        module = self._with_arguments(copied(self._module, self._spare))
        module.register_forward_pre_hook(partial(fed, self._dtype), prepend=True)
        for hook in (logits_of, *hooks):
            module.register_forward_hook(partial(_on_outputs, hook))
        return module.eval()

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
