"""A network's submodules, each on its real inputs and under a random linear head."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from faithprop.arrays import Floats


class Alone(torch.nn.Module):  # type: ignore[misc]
    """An ellipsis stands where the features go. The other arguments are those of one row."""

    def __init__(self, part: Any, positional: list[Any], named: dict[str, Any]) -> None:
        super().__init__()
        self.part, self.positional, self.named, self.head = part, positional, named, None

    def forward(self, x: Any) -> Any:
        def given(value: Any) -> Any:
            if torch.is_tensor(value) and value.shape[:1] == (1,):
                return value.expand(len(x), *value.shape[1:])
            return x if value is ... else value

        y = x
        if self.part is not None:
            y = self.part(
                *map(given, self.positional), **{k: given(v) for k, v in self.named.items()}
            )
        y = (y if torch.is_tensor(y) else y[0]).flatten(1)
        return y if self.head is None else self.head(y)


@dataclass(frozen=True)
class Part:
    name: str
    kind: str
    """Equal for blocks that are built alike."""
    inputs: Any
    call: tuple[Any, list[Any], dict[str, Any]]

    @property
    def rows(self) -> Floats:
        return np.asarray(self.inputs.flatten(1).double().cpu())

    def under_a_head(self, outputs: int, *, bare: bool) -> Any:
        """With `bare`, the head alone, on which an explainer has to be right to begin with."""
        module = Alone(None, [], {}) if bare else Alone(*self.call)
        with torch.no_grad():
            width = module(self.inputs.clone()).shape[1]
        weights = np.random.default_rng(0).standard_normal((outputs, width)) / np.sqrt(width)
        head = torch.nn.utils.skip_init(torch.nn.Linear, width, outputs)
        head.load_state_dict({"weight": torch.tensor(weights), "bias": torch.zeros(outputs)})
        module.head = head.to(self.inputs)
        return module.eval().requires_grad_(False)


def parts_of(module: Any, parent: str, run: Callable[[], object]) -> Iterator[Part]:
    """The children of `parent` that the features reach. `run` calls the module on two rows."""
    children = {
        f"{parent}.{name}".lstrip("."): child
        for name, child in module.get_submodule(parent).named_children()
    }
    found: dict[str, Part] = {}

    def recorder(name: str) -> Callable[..., None]:
        def record(child: Any, positional: Any, named: Any) -> None:
            x = next(filter(_varies, [*positional, *named.values()]), None)
            if x is not None and name not in found:
                kept = (
                    [_kept(each, x) for each in positional],
                    {k: _kept(named[k], x) for k in named},
                )
                found[name] = Part(name, repr(child), x.clone(), (child, *kept))

        return record

    hooks = [
        child.register_forward_pre_hook(recorder(name), with_kwargs=True)
        for name, child in children.items()
        if not isinstance(child, torch.jit.ScriptModule)
    ]
    try:
        run()
    finally:
        for hook in hooks:
            hook.remove()
    for name, child in children.items():
        if name in found:
            yield found[name]
        elif next(child.children(), None) is not None:  # a list of blocks, which is never called
            yield from parts_of(module, name, run)


def _varies(value: Any) -> bool:
    rows = torch.is_tensor(value) and value.is_floating_point() and value.ndim > 1
    return bool(rows and len(value) == 2 and not torch.equal(*value))


def _kept(value: Any, features: Any) -> Any:
    if value is features:
        return ...
    return value[:1].clone() if torch.is_tensor(value) and value.shape[:1] == (2,) else value
