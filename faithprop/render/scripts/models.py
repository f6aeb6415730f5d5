"""A case's model as statements that define `predict`, the explained quantity."""

import numpy as np

from faithprop.cases import Case
from faithprop.models import Architecture, Forest, Generated, Mixture, Network, Polynomial
from faithprop.models.fitted import Recipe
from faithprop.models.trees.scikit_trees import has_log_link
from faithprop.render.scripts.objects import define, estimator_source
from faithprop.render.scripts.script import Script, keywords, listed, literal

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
        script.add(f"{estimator} = {estimator_source(script, model.estimator)}")
        method = "predict(rows)[:, None]" if model.regression else "predict_proba(rows)"
        script.function(f"{name}(rows, np=np)", f"return {estimator}.{method}")
        return None
    logits = name if model.regression else name.replace("outputs", "logits")
    if isinstance(model, Architecture):
        script.function(f"{logits}(rows, np=np)", *_steps(script, model))
    else:
        script.function(f"{logits}(rows, np=np)", _standardised(model), *_layers(model))
    if not model.regression:
        script.function(
            f"{name}(rows, np=np)",
            f"z = {logits}(rows, np)",
            "odds = np.exp(z - z.max(axis=1, keepdims=True))",
            "return odds / odds.sum(axis=1, keepdims=True)",
        )
    return f"{logits}(rows)"


def _steps(script: Script, model: Architecture) -> list[str]:
    lines = ["z = np.asarray(rows, dtype=float)"]
    for operation, parameters, branch in model.steps:
        arguments = ["np", "z", *map(literal, parameters)]
        output = listed(f"{define(script, operation)}(", arguments, ")")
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
    _add_table(script, recipe)
    script.add(f"X = table({literal(recipe.rows)})", f"y = {literal(recipe.y)}")
    extras = {} if recipe.weights is None else {"sample_weight": literal(recipe.weights)}
    if recipe.stops_early:
        if recipe.family.validates_on_pairs:
            extras["eval_set"] = "[(X, y[::-1])]"
        else:
            extras |= {"eval_X": "X", "eval_y": "y[::-1]"}
        extras |= {name: literal(value) for name, value in recipe.family.quiet_validation.items()}
    arguments = keywords({name: literal(value) for name, value in recipe.arguments.items()})
    script.add(
        listed(f"model = {recipe.estimator}(", arguments, ")"),
        listed("model.fit(", ["X", "y", *keywords(extras)], ")"),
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
    return "np.log(model.predict({}))" if has_log_link(recipe.fitted) else "model.predict({})"


def _add_table(script: Script, recipe: Recipe) -> None:
    if not recipe.categorical:
        script.add("table = np.array")
        return
    script.imports.add("import pandas as pd")
    script.function(
        "table(rows)",
        '"""Rows hold the codes of categories, and NaN for missing values."""',
        f"frame = pd.DataFrame(rows, columns={literal(recipe.names)}, dtype=float)",
        f"for at, levels in {literal(recipe.levels_by_column)}.items():",
        "    codes = frame.iloc[:, at].round().clip(0, len(levels) - 1).fillna(-1).astype(int)",
        "    frame.isetitem(at, pd.Categorical.from_codes(codes, levels))",
        "return frame",
    )
