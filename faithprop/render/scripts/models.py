"""A case's model as source: `predict`, and its scikit-learn and PyTorch forms."""

import inspect
from collections import Counter
from typing import Any

import numpy as np

from faithprop.cases import Case
from faithprop.models import Architecture, Forest, Generated, Mixture, Network, Polynomial
from faithprop.models.fitted import Recipe
from faithprop.models.fitted.recipe import categorised
from faithprop.models.generated.operations import softmax
from faithprop.models.trees.scikit_trees import has_log_link
from faithprop.render.scripts.script import Code, Script, call, literal

_ACTIVATIONS = {
    "identity": "{}",
    "logistic": "0.5 + 0.5 * np.tanh(({}) / 2)",
    "relu": "np.where((z := {}) > 0, z, 0)",
    "softplus": "np.logaddexp({}, 0)",
    "tanh": "np.tanh({})",
}
_BRANCHES = {None: "{}", "residual": "z + {}", "concatenated": "np.concatenate([z, {}], axis=1)"}
_MARGINS = {
    "xgboost": "model.predict({}, output_margin=True)",
    "lightgbm": "model.predict({}, raw_score=True)",
    "catboost": 'model.predict({}, prediction_type="RawFormulaVal")',
}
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


def add_model(script: Script, case: Case) -> None:
    """`outputs` gives the model's own, and `table` turns rows into what it was fitted on."""
    margins: str | None
    if case.recipe:
        margins = _add_fitted(script, case.recipe)
    else:
        assert case.generated
        margins = _add_generated(script, case.generated, "outputs", "model")
    script.function("predict(rows)", *_explained(case, margins))


def _explained(case: Case, margins: str | None) -> list[str]:
    label, classes = case.label, case.quantity.classes
    if case.quantity.linear or (case.output == "margin" and margins is None):
        return [f"return outputs(rows)[:, {label}]"]
    if case.output == "margin":
        if case.model.raw.outputs(case.x[None]).shape[1] > 1:
            return [f"return {margins}[:, {label}]"]
        sign = "-" if classes and label == 0 else ""
        return [f"return {sign}{margins}.reshape(len(rows), -1)[:, -1]"]
    logs = margins if margins and case.generated else "np.log(outputs(rows))"
    others = f"np.logaddexp.reduce(np.delete(logs, {label}, axis=1), axis=1)"
    return [f"logs = {logs}", f"return logs[:, {label}] - {others}"]


def _add_generated(script: Script, model: Generated, name: str, estimator: str) -> str | None:
    """Returns the expression for its margins, if any. `np=` lets JAX trace the same code."""
    if isinstance(model, Mixture):
        parts = [f"{name}_{index}" for index in range(len(model.parts))]
        for index, (part, called) in enumerate(zip(model.parts, parts, strict=True)):
            _add_generated(script, part, called, f"{estimator}_{index}")
        total = " + ".join(f"{part}(rows, np)" for part in parts)
        script.function(f"{name}(rows, np=np)", f"return ({total}) / {len(parts)}")
        return None
    if isinstance(model, Forest):
        script.add(f"{estimator} = {rebuilt(script, model.estimator)}")
        method = "predict(rows)[:, None]" if model.regression else "predict_proba(rows)"
        script.function(f"{name}(rows, np=np)", f"return {estimator}.{method}")
        return None
    logits = name if model.regression else name.replace("outputs", "logits")
    if isinstance(model, Architecture):
        script.function(f"{logits}(rows, np=np)", *_steps(script, model))
    else:
        script.function(f"{logits}(rows, np=np)", _standardised(model), *_layers(model))
    if not model.regression:
        head = script.define(softmax)
        script.function(f"{name}(rows, np=np)", f"return {head}(np, {logits}(rows, np))")
    return f"{logits}(rows)"


def _steps(script: Script, model: Architecture) -> list[str]:
    lines = ["z = np.asarray(rows, dtype=float)"]
    for operation, parameters, branch in model.steps:
        output = call(script.define(operation), Code("np"), Code("z"), *parameters)
        lines.append(f"z = {_BRANCHES[branch].format(output)}")
    return [*lines, "return z"]


def _standardised(model: Generated) -> str:
    z = "np.asarray(rows, dtype=float)"
    z = f"({z} - {literal(model.offset)})" if model.offset.any() else z
    return f"z = {z}" + (f" / {literal(model.scale)}" if (model.scale != 1).any() else "")


def _layers(model: Generated) -> list[str]:
    if isinstance(model, Polynomial):
        terms = [
            " * ".join([literal(weight), *(f"z[:, {at}]" for at in term[term >= 0])])
            for weight, term in zip(model.coefficients, model.factors, strict=True)
        ]
        total = " + ".join(
            [*terms, literal(model.bias)] if terms else [f"0 * z[:, 0] + {model.bias!r}"]
        )
        columns = "total" if model.regression else "0 * total, total"
        return [f"total = {total}", f"return np.stack([{columns}], axis=1)"]
    assert isinstance(model, Network)
    *hidden, last = model.layers
    if not model.regression:
        last = np.insert(last[0], 0, 0, axis=1), np.insert(last[1], 0, 0)
    *sums, result = (f"z @ {literal(w)} + {literal(b)}" for w, b in (*hidden, last))
    return [*(f"z = {_ACTIVATIONS[model.activation].format(s)}" for s in sums), f"return {result}"]


def _add_fitted(script: Script, recipe: Recipe) -> str:
    script.imports.add(f"from {recipe.family.module} import {recipe.estimator}")
    if recipe.categorical:
        frame = call(script.define(categorised), Code("rows"), recipe.names, recipe.levels)
        script.function("table(rows)", f"return {frame}")
    else:
        script.add("table = np.array")
    table = Code("X")
    script.add(
        f"X = table({literal(recipe.rows)})",
        f"y = {literal(recipe.y)}",
        f"model = {call(recipe.estimator, **recipe.arguments)}",
        call("model.fit", table, Code("y"), **recipe.fit_options(table, Code("y[::-1]"))),
    )
    margins = _margins(recipe).format("table(rows)")
    if recipe.options.get("objective") == "binary:logitraw":
        outputs = f"1 / (1 + np.exp(np.outer({margins}, [1, -1])))"
    else:
        method = (
            "predict_proba(table(rows))" if recipe.n_classes else "predict(table(rows))[:, None]"
        )
        outputs = f"model.{method}.astype(float)"
    script.function("outputs(rows)", f"return {outputs}")
    return f"{margins}.astype(float)"


def _margins(recipe: Recipe) -> str:
    if recipe.family.library in _MARGINS:
        return _MARGINS[recipe.family.library]
    if recipe.n_classes:
        return "model.decision_function({})"
    return "np.log(model.predict({}))" if has_log_link(recipe.fit()) else "model.predict({})"


def rebuilt(script: Script, value: Any) -> Any:
    """`value` with code for each estimator in it, which gets its attributes and is not fitted."""
    from faithprop.models.exports.scikit import with_attributes, with_nodes, with_weights

    if isinstance(value, list | tuple):
        return type(value)(rebuilt(script, part) for part in value)
    if isinstance(value, dict):
        return {name: rebuilt(script, part) for name, part in value.items()}
    if not hasattr(value, "get_params"):
        return value
    kind, defaults = type(value), inspect.signature(type(value)).parameters
    public = ".".join(part for part in kind.__module__.split(".") if not part.startswith("_"))
    script.imports.add(f"from {public} import {kind.__name__}")
    given = {k: v for k, v in value.get_params(deep=False).items() if v != defaults[k].default}
    made = call(kind.__name__, **rebuilt(script, given))
    if hasattr(value, "apply"):
        trees = [member.tree_ for member in getattr(value, "estimators_", [value])]
        nodes = [{name: getattr(tree, name) for name in _NODE_ARRAYS} for tree in trees]
        return call(script.define(with_nodes), made, value.n_features_in_, nodes)
    if hasattr(value, "coefs_"):
        return call(script.define(with_weights), made, value.coefs_, value.intercepts_)
    learnt = {name: part for name, part in vars(value).items() if name.endswith("_")}
    return call(script.define(with_attributes), made, **rebuilt(script, learnt))


def add_module(script: Script, module: Any, name: str) -> None:
    """It leaves the module in `name`. A layer that runs twice stays one object."""
    import torch

    script.imports.add("import torch")
    uses = Counter(layer for _, layer in module.named_modules(remove_duplicate=False))
    shared: dict[Any, Code] = {}

    def source(layer: Any) -> Any:
        kind = type(layer)
        if uses[layer] > 1 and layer not in shared:
            shared[layer] = Code(f"shared{len(shared)}")
            script.add(f"{shared[layer]} = torch.nn.{layer!r}")
        if layer in shared:
            return shared[layer]
        if kind is torch.nn.Sequential:
            return call("torch.nn.Sequential", *map(source, layer))
        if kind is torch.nn.ModuleList:
            return list(map(source, layer))
        if not kind.__module__.startswith("torch."):
            parts = (getattr(layer, each) for each in inspect.signature(kind).parameters)
            given = [source(each) if callable(each) else each for each in parts]
            return call(script.define(kind), *given)
        made = Code(f"torch.nn.{layer!r}")
        if kind is torch.nn.MultiheadAttention:  # Its repr shows its parts, and not its arguments.
            made = call("torch.nn.MultiheadAttention", layer.embed_dim, 1, batch_first=True)
        if not (state := layer.state_dict()):
            return made
        script.definitions[_LOADED] = None
        return call("loaded", made, *(each.tolist() for each in state.values()))

    script.definitions[_COPIES] = None
    script.add(f"{name} = {source(module)}.eval()", f"{name}.register_forward_pre_hook(copies)")
