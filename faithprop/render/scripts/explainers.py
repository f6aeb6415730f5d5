"""The call to an explainer: a built-in one spelt out, or the user's own with a stand-in query."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import numpy as np

from faithprop.cases import Case
from faithprop.cases.query import Query
from faithprop.errors import UsageError
from faithprop.models import Forest, Mixture
from faithprop.render.scripts.models import add_module, rebuilt
from faithprop.render.scripts.script import Code, Script, call, literal
from faithprop.storage.targets import Target

USE_PYTEST = "Use --pytest, which prints a test that imports faithprop."
_PLAIN = ("label", "seed", "feature_names", "output", "categorical")
_MODULES = {"torch_module": "module", "torch_logits": "logits_module"}


def spelt_out(target: Target, case: Case) -> bool:
    """Whether the call is written in the library's own terms. Missing values take LIME more."""
    has_missing = np.isnan(case.x).any() or np.isnan(case.background).any()
    return target.name in _BUILT_IN and not (target.name == "lime" and has_missing)


def add_built_in(script: Script, target: Target, case: Case) -> str:
    """Returns the expression for the scores."""
    return _BUILT_IN[target.name](script, case, **target.options)


def _shap(script: Script, case: Case, algorithm: str = "kernel", **options: Any) -> str:
    script.imports.add("import shap")
    seed, rows = Query.of(case).seed, "table({})" if case.domain.levels else "{}"
    whole = "shap.maskers.Independent({}, max_samples=len(background))"
    if algorithm == "tree":
        _add_estimator(script, case)
        masker, row = whole.format(rows.format("background")), Code(rows.format("x[None]"))
        values = call("explainer.shap_values", row, **{"check_additivity": False, **options})
        script.add(f"explainer = shap.TreeExplainer(model, {masker})", f"values = {values}[0]")
        sign = "-" if case.label == 0 and case.quantity.classes else ""
        return f"values[:, {case.label}] if values.ndim == 2 else {sign}values"
    script.add(f"np.random.seed({seed})")
    options = {"silent": True, **options}
    if algorithm == "kernel":
        script.add("explainer = shap.KernelExplainer(predict, background)")
        return call("explainer.shap_values", Code("x"), **{"l1_reg": False, **options})
    kind, seeded = ("Exact", "") if algorithm == "exact" else ("Permutation", f", seed={seed}")
    script.add(f"explainer = shap.{kind}Explainer(predict, {whole.format('background')}{seeded})")
    return call("explainer", Code("x[None]"), **options) + ".values[0]"


def _lime(script: Script, case: Case, num_samples: int = 5000, **options: Any) -> str:
    script.imports.add("from lime.lime_tabular import LimeTabularExplainer")
    query = Query.of(case)
    settings = {"mode": "regression", "discretize_continuous": False, "random_state": query.seed}
    settings |= {"feature_selection": "none", "categorical_features": list(query.categorical)}
    sizes = f"num_features={case.n_features}, num_samples={literal(num_samples)}"
    script.add(
        f"explainer = {call('LimeTabularExplainer', Code('background'), **settings | options)}",
        f"weights = dict(explainer.explain_instance(x, predict, {sizes}).as_map()[1])",
    )
    return "np.array([weights.get(at, 0) for at in range(len(x))]) / explainer.scaler.scale_"


_BUILT_IN: dict[str, Callable[..., str]] = {"shap": _shap, "lime": _lime}


def add_import(script: Script, target: Target, root: Path) -> None:
    """It leaves the function in `explain`."""
    location, _, name = target.name.rpartition(":")
    location = location or "faithprop.explainers"
    if location.endswith(".py"):
        script.imports |= {"import runpy", "import sys"}
        path = root / location
        script.add(f"sys.path.insert(0, {literal(str(path.parent))})")
        first, *rest = name.split(".")
        found = f"runpy.run_path({literal(str(path))})[{literal(first)}]"
    else:
        script.imports |= {"import importlib", "import sys"}
        script.add(f"sys.path.insert(0, {literal(str(root))})")
        found, rest = f"importlib.import_module({literal(location)})", name.split(".")
    for attribute in rest:
        found = f"getattr({found}, {literal(attribute)})"
    script.add(f"explain = {found}")


def add_query(script: Script, target: Target, case: Case, read: Collection[str]) -> str:
    """With only what the explainer read. Returns the expression for its answer."""
    script.imports.add("from types import SimpleNamespace")

    def source(path: str) -> Code:
        if path[:-1] in read:
            return Code(_field(script, case, path[:-1]))
        names = {each.removeprefix(path).split(".")[0] for each in read if each.startswith(path)}
        return call("SimpleNamespace", **{name: source(f"{path}{name}.") for name in sorted(names)})

    script.add(f"q = {source('')}")
    script.add(f"np.random.seed({int(case.digest, 16) % 2**32})")
    return call("explain", Code("q"), **target.options)


def _field(script: Script, case: Case, path: str) -> str:
    domain = case.domain
    frame = f"(lambda rows: pd.DataFrame(rows, columns={literal(list(domain.names))}, dtype=float))"
    frame = "table" if domain.levels else frame
    shape = None if path.startswith("flat.") else domain.shape
    shaped = f".reshape(-1, {', '.join(map(str, shape))})" if shape else ""
    rows = f"np.array(rows, dtype=float).reshape(-1, {case.n_features})"
    path = path.removeprefix("flat.")
    if path in _PLAIN:
        return literal(getattr(Query.of(case), path))
    if path in ("frame", "background_frame", "schema.frame"):
        script.imports.add("import pandas as pd")
    elif path == "estimator":
        _add_estimator(script, case)
    elif path in _MODULES:
        add_module(script, getattr(Query.of(case), path), _MODULES[path])
        script.add(f"torch.manual_seed({int(case.digest, 16) % 2**32})")
    elif path in ("fn", "jax_logits"):
        script.imports.add("import jax")
        script.add('jax.config.update("jax_enable_x64", True)')
    known = {
        **_MODULES,
        "x": f"x.reshape({shape}).copy()" if shape else "x.copy()",
        "background": f"background{shaped}.copy()",
        "predict": f"lambda rows: predict({rows})",
        "predict_proba": f"lambda rows: outputs({rows})",
        "estimator": "model",
        "fn": "lambda x: outputs(x.reshape(1, -1), jax.numpy)[0]",
        "frame": f"{frame}(x[None])",
        "background_frame": f"{frame}(background)",
        "schema.frame": frame,
        "schema.table": "table" if domain.levels else "np.asarray",
        "schema.levels": literal(dict(domain.levels)),
        "schema.names": literal(domain.names),
        "schema.framed": literal(domain.framed),
        "quantity.classes": literal(case.quantity.classes),
    }
    if path == "jax_logits":
        return f"lambda x: {_logits(case)}"
    if path not in known:
        raise UsageError(f"the explainer reads q.{path}, which only faithprop has. {USE_PYTEST}")
    return known[path]


def _logits(case: Case) -> str:
    """As `Query.jax_logits` has them, in terms of the functions that `add_model` defines."""
    traced = "(x.reshape(1, -1), jax.numpy)[0]"
    if not case.quantity.classes:
        return f"outputs{traced}"
    if isinstance(case.model, Mixture):
        return f"jax.numpy.log(outputs{traced})"
    return f"(z := logits{traced}) - z[1]" if Query.of(case).negates_margin else f"logits{traced}"


def _add_estimator(script: Script, case: Case) -> None:
    """A fitted model and a forest are in `model` already."""
    if not (case.recipe or isinstance(case.model, Forest)):
        script.add(f"model = {rebuilt(script, case.model.estimator)}")
