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

_LOADED = """def loaded(layer, *values):
    tensors = [torch.tensor(each, dtype=torch.float64) for each in values]
    layer.double().load_state_dict(dict(zip(layer.state_dict(), tensors)))
    return layer"""

# An explainer may pass other things than tensors, for a hook of its own to unpack.
_COPIES = """def copies(module, inputs):
    return tuple(x.to(torch.float64, copy=True) if torch.is_tensor(x) else x for x in inputs)"""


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
        define(script, with_nodes)
        trees = [
            {name: getattr(member.tree_, name) for name in _NODE_ARRAYS}
            for member in getattr(estimator, "estimators_", [estimator])
        ]
        nodes = estimator_source(script, trees)
        return listed("with_nodes(", [made, literal(estimator.n_features_in_), nodes], ")")
    if hasattr(estimator, "coefs_"):
        define(script, with_weights)
        layers = map(literal, (estimator.coefs_, estimator.intercepts_))
        return listed("with_weights(", [made, *layers], ")")
    script.definitions[_FITTED] = None
    learnt = {name: part for name, part in vars(estimator).items() if name.endswith("_")}
    return listed("fitted(", [made, *sources(learnt)], ")")


def define(script: Script, definition: Any) -> str:
    """Copies one of faithprop's own functions or classes, less its annotations. Gives its name."""
    for parent in getattr(definition, "__bases__", ()):
        if parent.__module__.startswith("faithprop."):
            define(script, parent)
    text = inspect.getsource(definition)
    script.definitions[re.sub(r": Any| -> \w+|  # type: .*", "", text)] = None
    return str(definition.__name__)


def add_module(script: Script, module: Any, name: str) -> None:
    """It leaves the module in `name`. A layer that runs twice stays one object."""
    import torch

    script.imports.add("import torch")
    uses = Counter(layer for _, layer in module.named_modules(remove_duplicate=False))
    shared: dict[Any, str] = {}

    def source(layer: Any) -> str:
        kind = type(layer)
        if uses[layer] > 1 and layer not in shared:
            shared[layer] = f"shared{len(shared)}"
            script.add(f"{shared[layer]} = torch.nn.{layer!r}")
        if layer in shared:
            return shared[layer]
        if kind is torch.nn.Sequential:
            return listed("torch.nn.Sequential(", list(map(source, layer)), ")")
        if kind is torch.nn.ModuleList:
            return listed("[", list(map(source, layer)), "]")
        if not kind.__module__.startswith("torch."):
            parts = (getattr(layer, each) for each in inspect.signature(kind).parameters)
            given = [source(each) if callable(each) else literal(each) for each in parts]
            return listed(f"{define(script, kind)}(", given, ")")
        made = f"torch.nn.{layer!r}"
        if kind is torch.nn.MultiheadAttention:  # Its repr shows its parts, and not its arguments.
            made = f"torch.nn.MultiheadAttention({layer.embed_dim}, 1, batch_first=True)"
        if not (state := layer.state_dict()):
            return made
        script.definitions[_LOADED] = None
        return listed("loaded(", [made, *(literal(each.tolist()) for each in state.values())], ")")

    script.definitions[_COPIES] = None
    script.add(
        f"{name} = {source(module)}.eval()",
        f"{name}.register_forward_pre_hook(copies)",
    )
