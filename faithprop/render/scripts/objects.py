"""The scikit-learn and PyTorch objects that an explainer was given, as expressions."""

import inspect
import re
from collections import Counter
from typing import Any

from faithprop.render.scripts.script import Script, keywords, listed, literal

_FITTED = """def fitted(estimator, /, **attributes):
    vars(estimator).update(attributes)
    return estimator"""

_TREE = """def tree(n_features, depth, values, **columns):
    nodes = np.zeros(len(values), dtype=NODE_DTYPE)
    for name, column in columns.items():
        nodes[name] = column
    made = Tree(n_features, np.array([values.shape[2]], dtype=np.intp), 1)
    made.__setstate__(dict(max_depth=depth, node_count=len(nodes), nodes=nodes, values=values))
    return made"""

_LINEAR = """def linear(weight, bias):
    layer = torch.nn.Linear(len(weight[0]), len(bias), dtype=torch.float64)
    layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
    return layer"""


def estimator_source(script: Script, value: Any) -> str:
    """The estimator is given its fitted attributes, since no data was ever fitted."""
    from sklearn.base import BaseEstimator
    from sklearn.tree._tree import Tree

    if isinstance(value, BaseEstimator):
        script.definitions[_FITTED] = None
        defaults = inspect.signature(type(value)).parameters
        given = {k: v for k, v in value.get_params(deep=False).items() if v != defaults[k].default}
        learnt = {k: v for k, v in vars(value).items() if k not in defaults}
        arguments, attributes = (
            keywords({name: estimator_source(script, part) for name, part in parts.items()})
            for parts in (given, learnt)
        )
        made = listed(f"{script.named(type(value))}(", arguments, ")")
        return listed("fitted(", [made, *attributes], ")")
    if isinstance(value, Tree):
        script.imports.add("from sklearn.tree._tree import NODE_DTYPE, Tree")
        script.definitions[_TREE] = None
        nodes = value.__getstate__()["nodes"]
        columns = {
            name: literal(nodes[name].tolist()) for name in nodes.dtype.names if nodes[name].any()
        }
        shape = map(literal, (value.n_features, value.max_depth, value.value))
        return listed("tree(", [*shape, *keywords(columns)], ")")
    if isinstance(value, list | tuple):
        parts = listed("[", [estimator_source(script, part) for part in value], "]")
        return parts if isinstance(value, list) else f"tuple({parts})"
    if isinstance(value, dict):
        named = {name: estimator_source(script, part) for name, part in value.items()}
        return listed("dict(", keywords(named), ")")
    return literal(value)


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
        text = inspect.getsource(type(layer))
        script.definitions[re.sub(r": Any| -> \w+|  # type: .*", "", text)] = None
        return f"{type(layer).__name__}({source(next(layer.children()))})"

    script.add(
        f"module = {source(module)}.eval()",
        "module.register_forward_pre_hook(lambda _, x: x[0].to(torch.float64, copy=True))",
    )
