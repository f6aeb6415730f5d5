"""What is drawn: a model, a right explanation in some form, what is stated, and a command."""

from copy import copy
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from zlib import crc32

import numpy as np
import pandas as pd
import shap
from hypothesis import strategies as st

from benchmarks import definitions
from benchmarks.battery import models
from benchmarks.battery.models import NAMES, OFFSET

_HIERARCHY = [[0, 2], [1]]
_OF_ANY_MODEL = {
    "shapley": definitions.shapley,
    "banzhaf": definitions.banzhaf,
    "owen": partial(definitions.owen, hierarchy=_HIERARCHY),
    "occlusion": definitions.occlusion,
    "interactions": definitions.interactions,
}
_OF_SMOOTH_MODELS = {
    "slope": lambda f, x, background: definitions.slopes(f, x[None])[0],
    "input-x-gradient": definitions.input_x_gradient,
    "integrated-gradients": definitions.integrated_gradients,
    "smoothgrad": partial(definitions.smoothgrad, noise=0.2),
}
_SUITES = {
    "owen": {"name": "owen", "partition": _HIERARCHY},
    "smoothgrad": {"name": "smoothgrad", "noise": 0.2},
    "tree-paths": "shapley",
    "tree-background": "shapley",
}
_OF_SHAP = ("tree-paths", "tree-background", "saabas")
_WITHOUT_A_GAME = ("slope", "input-x-gradient", "smoothgrad")
_LOANS = [f"{number:04}" for number in range(70, 82)]
CALLED = ("function", "bound function", "shap explainer")

CHANGES = {
    "scaled": (lambda scores: 1.3 * scores, {"constant-factor"}),
    "negated": (lambda scores: -scores, {"constant-factor", "wrong-class"}),
    "swapped": (lambda scores: scores[..., [1, 0, 2]], {"permuted-features"}),
    "unsigned": (np.abs, {"absolute-value"}),
    "one dropped": (lambda scores: scores * [0, 1, 1], set()),
    "one moved": (lambda s: s + 0.2 * np.abs(s).max(-1, keepdims=True) * [1, -1, 0], set()),
    "zeros": (np.zeros_like, {"all-zeros"}),
}
"""Each with the causes that may be named for it."""


@dataclass(frozen=True)
class Scenario:
    estimator: str
    wrapper: str
    classes: int
    seed: int
    method: str
    output: str
    form: str
    unstated: frozenset[str]
    command: str
    change: str

    @property
    def fitted(self):
        return models.fitted(self.estimator, self.wrapper, self.classes, self.seed)

    @property
    def options(self):
        options = {"suite": _SUITES.get(self.method, self.method), "output": self.output}
        if self.classes or self.wrapper == "several targets":
            options["label"] = 1
        if self.wrapper == "offset":
            options["offset"] = OFFSET
        if self.form == "by id":
            options["id"] = "loan"
        if self.method in ("tree-paths", "saabas"):
            options["game"] = "tree-paths"
        elif self.method not in _WITHOUT_A_GAME:
            options["background"] = self.fitted.shaped(self.fitted.background)
        if self.form == "top-k":
            options["top_k"] = 2
        return {key: value for key, value in options.items() if key not in self.unstated}

    @property
    def data(self):
        data = self.fitted.data
        if self.form == "by id":
            return data.assign(loan=_LOANS)
        if self.form == "parquet folder":
            Path("rows").mkdir(exist_ok=True)
            for part in range(2):
                data[6 * part : 6 * part + 6].to_parquet(f"rows/{part}.parquet", index=False)
            return "rows"
        return self.fitted.shaped(data)

    def given(self, change=lambda scores: scores):
        """The explanation in its form, after `change`."""
        data, right = self.fitted.data, partial(_right, self.fitted, self.method, self.output)
        if self.form == "shap explainer":
            explainer = _changed(_tree_explainer(self.fitted, self.method), self.fitted, change)
            return partial(explainer, approximate=True) if self.method == "saabas" else explainer
        if self.form == "function":
            define = (_OF_ANY_MODEL | _OF_SMOOTH_MODELS)[self.method]
            return lambda q: change(define(self.fitted.output(q.output, q.label), *_own_values(q)))
        if self.form == "bound function":
            return lambda q: change(right(tuple(_own_values(q)[0])))
        scores = change(self.right_scores)
        if self.form == "explanation":
            return shap.Explanation(scores, np.full(len(data), self.base))
        if self.form == "with bases":
            return np.c_[scores, np.full(len(data), self.base)]
        if self.form == "top-k":
            return np.where(np.abs(scores) > np.abs(scores).min(axis=1, keepdims=True), scores, 0)
        if self.form == "reason codes":
            strongest = np.argsort(-np.abs(scores), axis=1)[:, :2].T
            codes = {f"reason_{n}": np.array(NAMES)[at] for n, at in enumerate(strongest, 1)}
            codes |= {f"score_{n}": scores[range(len(at)), at] for n, at in enumerate(strongest, 1)}
            return pd.DataFrame(codes)
        if self.form == "by id":
            return (
                pd.DataFrame(scores, columns=NAMES).add_prefix("shap_").assign(loan=_LOANS)[:0:-1]
            )
        if self.form == "file":
            path = f"{crc32(scores.tobytes())}.csv"
            pd.DataFrame(scores, columns=NAMES).iloc[:, ::-1].to_csv(path, index=False)
            return path
        return pd.DataFrame(scores, columns=NAMES) if self.form == "frame" else scores

    @property
    def right_scores(self):
        rows = self.fitted.data.itertuples(index=False, name=None)
        return np.array([_right(self.fitted, self.method, self.output, row) for row in rows])

    @property
    def base(self):
        offset = OFFSET if self.wrapper == "offset" else 0
        if self.method in _OF_SHAP:
            bases = _tree_explainer(self.fitted, self.method).expected_value
            return offset + np.ravel(bases)[:2][-1]
        return offset + self.fitted.output(self.output, 1)(self.fitted.background).mean()


def _own_values(q):
    """The input and the background. `q.x` would hold a category's code."""
    return q.flat.frame.to_numpy(float)[0], q.flat.background_frame.to_numpy(float)


@cache
def _tree_explainer(fitted, method):
    rows = fitted.inside(fitted.background) if method == "tree-background" else None
    explainer = shap.TreeExplainer(fitted.last_step, rows)
    # For CatBoost, it learns its base value in its first call.
    explainer.shap_values(fitted.inside(fitted.data[:1]), check_additivity=False)
    return explainer


def _changed(explainer, fitted, change):
    """A copy that is still a shap explainer. The change is to the data's columns."""

    class Changed(type(explainer)):
        def shap_values(self, *rows, **options):
            values = np.moveaxis(super().shap_values(*rows, **options), 1, -1)
            changed = change(values[..., fitted.order])[..., np.argsort(fitted.order)]
            return np.moveaxis(changed, -1, 1)

    twin = copy(explainer)
    twin.__class__ = Changed
    return twin


@cache
def _right(fitted, method, output, row):
    """Of class 1, in the order of the data's columns."""
    if method not in _OF_SHAP:
        define = (_OF_ANY_MODEL | _OF_SMOOTH_MODELS)[method]
        return define(fitted.output(output, 1), np.array(row), fitted.background.to_numpy())
    options = {"check_additivity": False, "approximate": method == "saabas"}
    table = fitted.inside(fitted.table([row]))
    values = _tree_explainer(fitted, method).shap_values(table, **options)[0]
    values = values[:, 1] if values.ndim == 2 else values
    return values[fitted.order]


@st.composite
def scenarios(draw):
    def pick(choices):
        return draw(st.sampled_from(list(choices)))

    estimator = pick(models.ESTIMATORS)
    classifier, smooth = models.is_classifier(estimator), estimator in models.SMOOTH
    classes = pick([2] if "GradientBoosting" in estimator else [2, 3]) if classifier else 0
    wrapper = pick(models.wrappers_of(estimator))
    methods = [*_OF_ANY_MODEL, "shapley"]
    if smooth and (classifier or wrapper != "voting"):  # whose other member is a tree
        methods += _OF_SMOOTH_MODELS
    if not smooth and wrapper not in (
        "calibrated",
        "voting",
        "bagged",
        "black box",
        "several targets",
    ):
        methods += ["tree-paths", "tree-paths"]
        # shap reads other libraries' trees with faults of its own, which docs/libraries.md lists.
        methods += ["tree-background", "saabas"] if estimator.startswith("sklearn") else []
    method, averaged = pick(methods), "Forest" in estimator
    outputs = ["probability"] if averaged else ["probability", "logit"]
    if method in _OF_SHAP and not averaged:
        outputs = ["margin"]
    output = pick(outputs) if classifier else "prediction"
    bare = wrapper in ("bare", "scaled", "subclass", "reordered", "frozen")
    if wrapper == "offset" or ("Isolation" in estimator and method in _OF_SHAP):
        output = "margin"
    elif "Poisson" in estimator and bare:
        output = pick(["prediction", "margin"])

    forms = ["array", "bound function", "shap explainer" if method in _OF_SHAP else "function"]
    if method != "interactions":
        forms += ["frame", "file", "by id", "parquet folder"]
    if method not in ("interactions", *_WITHOUT_A_GAME):
        forms += ["explanation", "with bases", "top-k", "reason codes"]
    network = "Convolutional" in estimator
    form = pick(
        forms[:3] if network else [f for f in forms if wrapper != "offset" or f not in CALLED]
    )
    # Slopes have defaults, and a function is told what is left out, so neither is inferred.
    told = method == "slope" or form == "bound function"
    optional = ["game", "background"] if told else ["game", "background", "output", "label"]
    if wrapper == "several targets":  # which have no default
        optional = optional[:3]
    unstated = draw(st.one_of(st.just(frozenset()), st.frozensets(st.sampled_from(optional))))
    commands = ["audit", "check", "replay", *([] if network else ["gate"])]
    command = pick(commands) if form in CALLED else "audit"
    parts = estimator, wrapper, classes, pick(range(3)), method, output, form, unstated, command
    return Scenario(*parts, pick(CHANGES))
