"""The scikit-learn and PyTorch objects that an explainer was given, as expressions."""

import inspect
import re
from collections import Counter
from typing import Any

from faithprop.render.scripts.script import Script, keywords, listed, literal

_FITTED = """def fitted(estimator, /, **attributes):
    vars(estimator).update(attributes)
    return estimator"""

_NODE_ARRAYS = (
    *("children_left", "children_right", "feature", "threshold"),
    *("weighted_n_node_samples", "value"),
)

_LINEAR = """def linear(weight, bias):
    layer = torch.nn.Linear(len(weight[0]), len(bias), dtype=torch.float64)
    layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
    return layer"""


def estimator_source(script: Script, value: Any) -> str:
    """The estimator is given its fitted attributes, since no data was ever fitted."""
    from sklearn.base import BaseEstimator

    if isinstance(value, BaseEstimator):
        return _fitted_source(script, value)
    if isinstance(value, list | tuple):
        parts = listed("[", [estimator_source(script, part) for part in value], "]")
        return parts if isinstance(value, list) else f"tuple({parts})"
    if isinstance(value, dict):
        named = {name: estimator_source(script, part) for name, part in value.items()}
        return listed("dict(", keywords(named), ")")
    return literal(value)


def _fitted_source(script: Script, estimator: Any) -> str:
    from faithprop.models.exports.scikit import with_nodes, with_weights

    def sources(parts: dict[str, Any]) -> list[str]:
        return keywords({name: estimator_source(script, part) for name, part in parts.items()})

    defaults = inspect.signature(type(estimator)).parameters
    given = {k: v for k, v in estimator.get_params(deep=False).items() if v != defaults[k].default}
    made = listed(f"{script.named(type(estimator))}(", sources(given), ")")
    if hasattr(estimator, "apply"):
        _define(script, with_nodes)
        trees = [
            {name: getattr(member.tree_, name) for name in _NODE_ARRAYS}
            for member in getattr(estimator, "estimators_", [estimator])
        ]
        nodes = estimator_source(script, trees)
        return listed("with_nodes(", [made, literal(estimator.n_features_in_), nodes], ")")
    if hasattr(estimator, "coefs_"):
        _define(script, with_weights)
        layers = map(literal, (estimator.coefs_, estimator.intercepts_))
        return listed("with_weights(", [made, *layers], ")")
    script.definitions[_FITTED] = None
    learnt = {name: part for name, part in vars(estimator).items() if name.endswith("_")}
    return listed("fitted(", [made, *sources(learnt)], ")")


def _define(script: Script, definition: Any) -> None:
    """Copies one of faithprop's own functions or classes, less its annotations."""
    text = inspect.getsource(definition)
    script.definitions[re.sub(r": Any| -> \w+|  # type: .*", "", text)] = None


def add_module(script: Script, module: Any) -> None:
    """It leaves the module in `module`. A layer that runs twice stays one object."""
    import torch

    script.imports.add("import torch")
    uses = Counter(layer for _, layer in module.named_modules(remove_duplicate=False))
    shared: dict[Any, str] = {}

    def source(layer: Any) -> str:
        if uses[layer] > 1 and layer not in shared:
            shared[layer] = f"shared{len(shared)}"
            script.add(f"{shared[layer]} = torch.nn.{layer!r}")
        if layer in shared:
            return shared[layer]
        if isinstance(layer, torch.nn.Linear):
            script.definitions[_LINEAR] = None
            arrays = (literal(each.detach().numpy()) for each in (layer.weight, layer.bias))
            return listed("linear(", list(arrays), ")")
        if isinstance(layer, torch.nn.Sequential):
            return listed("torch.nn.Sequential(", list(map(source, layer)), ")")
        if isinstance(layer, torch.nn.ModuleList):
            return listed("[", list(map(source, layer)), "]")
        if type(layer).__module__.startswith("torch."):
            return f"torch.nn.{layer!r}"
        _define(script, type(layer))
        return f"{type(layer).__name__}({source(next(layer.children()))})"

    script.add(
        f"module = {source(module)}.eval()",
        "module.register_forward_pre_hook(lambda _, x: x[0].to(torch.float64, copy=True))",
    )
