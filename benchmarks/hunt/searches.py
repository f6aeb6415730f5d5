"""What is searched, and how a counterexample is told to be a fault that docs/faults confirms.

The strategies know nothing of the faults. A search names only the library to fit with, so that
one library's commonest fault does not hide another's.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter

import faithprop as fp
from benchmarks.hunt import explainers as e
from faithprop.strategies import Example, fitted_cases

EXAMPLES = 150
SHRINK_BUDGET = 80


@dataclass(frozen=True)
class Search:
    name: str
    explainer: Callable
    cases: Callable | str
    faults: Mapping[str, tuple[str | Callable, ...]] = field(default_factory=dict)
    """Scripts in docs/faults, each with the marks of its counterexamples. The first match wins."""
    options: Mapping = field(default_factory=dict)
    needs: tuple[str, ...] = ()

    def counterexamples(self, seed, case_dir=None, isolate=False):
        defaults = {"suite": "shapley", "properties": ["shapley", "completeness"]}
        defaults |= {"examples": EXAMPLES, "shrink_budget": SHRINK_BUDGET, "case_dir": case_dir}
        defaults |= {"isolate": isolate}
        report = fp.check(self.explainer, cases=self.cases, seed=seed, **defaults | self.options)
        found = (
            example
            for result in report.results
            if result.counterexample
            for example in (result.counterexample, *result.further)
        )
        return report, list({example.case.key: example for example in found}.values())

    def fault_behind(self, example):
        """A mark is part of a trigger, the estimator's name or the reason, or tests the model."""
        told = "; ".join(
            [*(example.triggers or ["no trigger"]), example.reason, *_estimator(example)]
        )

        def shows(mark):
            return mark(example.case.model) if callable(mark) else mark in told

        return next((name for name, marks in self.faults.items() if any(map(shows, marks))), None)


def _estimator(example):
    return [example.case.recipe.estimator] if example.case.recipe else []


def of(*stems, **options):
    names = [stem + task for stem in stems for task in ("Classifier", "Regressor")]
    return partial(fitted_cases, estimators=names, **{"max_features": 4} | options)


def at_full_rate():
    """From XGBoost 3.5 on, shapiq loses every other learning rate, which hides its other faults."""

    def changed(case):
        return Example.of(case).with_recipe(options={**case.recipe.options, "learning_rate": 1.0})

    return of("XGB")().map(changed).filter(attrgetter("worth_checking")).map(attrgetter("case"))


def shapiq_at_full_rate(q):
    if q.estimator.learning_rate != 1:
        raise fp.Unsupported("shrinking must keep the learning rate")
    return e.shapiq_tree(q)


CLASSIC = of("DecisionTree", "RandomForest", "ExtraTrees")
BESIDE = ("midway", "at a training value", "a large offset", "small or large values")
MISSING = ("a missing value", "zero_as_missing", "use_missing")
DART = ("one_drop", "rate_drop", "booster=")
PATHS, BACKGROUND = {"game": "tree-paths"}, {"game": "background"}
SUM = {"suite": "contribution", "properties": ["completeness"], "examples": 60}
STATED = {"properties": ["shapley"], "output": "prediction", **BACKGROUND}
shap_paths = partial(e.shap_tree, background=False)

SEARCHES = [
    Search(
        "shap Tree, scikit-learn's forests",
        e.shap_tree,
        CLASSIC,
        {"shap-tree-threshold-tie": BESIDE},
        {**BACKGROUND, "examples": 60},
    ),
    Search(
        "shap Tree, GradientBoosting",
        shap_paths,
        of("GradientBoosting", tasks=["binary"]),
        {"shap-tree-exponential-loss": ("exponential",)},
        {**PATHS, "examples": 40},
    ),
    Search(
        "shap Tree, HistGradientBoosting",
        shap_paths,
        of("HistGradientBoosting"),
        {"shap-tree-histogram-categories": ("categor",)},
        {**PATHS, "examples": 60},
    ),
    Search(
        "shap Tree, XGBoost",
        e.shap_tree,
        of("XGB"),
        {
            "shap-tree-xgboost-dart": DART,
            "shap-tree-xgboost-missing": ("missing=",),
            "shap-tree-unrounded-rows": BESIDE,
        },
        BACKGROUND,
        ("xgboost",),
    ),
    Search(
        "shap Tree, LightGBM",
        e.shap_tree,
        of("LGBM"),
        {
            "shap-tree-lightgbm-linear": ("linear_tree",),
            "shap-tree-lightgbm-categories": ("categor",),
            "shap-tree-lightgbm-missing-value": MISSING,
            "shap-tree-threshold-tie": BESIDE,
        },
        BACKGROUND,
        ("lightgbm",),
    ),
    Search(
        "shap Tree, LightGBM's probabilities",
        partial(e.shap_tree, model_output="probability"),
        of("LGBM", tasks=["multiclass"]),
        {"shap-tree-multiclass-probability": ("a third class",)},
        {**SUM, "output": "probability", **BACKGROUND},
        ("lightgbm",),
    ),
    Search(
        "shap Tree, CatBoost",
        e.shap_tree_of_numbers,
        of("CatBoost", tasks=["regression"]),
        {
            "shap-tree-catboost-missing-value": ("nan_mode",),
            "shap-tree-threshold-tie": BESIDE,
            "shap-tree-catboost-bias": ("given base value",),
        },
        BACKGROUND,
        ("catboost",),
    ),
    Search(
        "shap Tree, CatBoost's classes",
        e.shap_tree_of_numbers,
        of("CatBoost", tasks=["multiclass"]),
        options={**SUM, "output": "margin", **BACKGROUND},
        needs=("catboost",),
    ),
    Search(
        "shap Kernel",
        e.shap_kernel,
        of("DecisionTree", tasks=["regression"]),
        {
            "shap-kernel-small-outputs": ("large targets",),
            "shap-kernel-large-offset": BESIDE,
        },
        STATED,
    ),
    Search(
        "shap Kernel, integers",
        e.shap_kernel,
        "awkward",
        {"shap-kernel-integer-background": ("an integer background",)},
        {"properties": ["shapley"], "examples": 100},
    ),
    Search(
        "shap Exact",
        partial(e.shap_masked, kind="Exact"),
        of("DecisionTree", tasks=["regression"]),
        {"shap-masker-large-offset": BESIDE},
        {**STATED, "examples": 100},
    ),
    Search(
        "shap Partition",
        partial(e.shap_masked, kind="Partition"),
        of("DecisionTree", tasks=["regression"]),
        {"shap-partition-missing-value": MISSING},
        {**STATED, **SUM},
    ),
    Search(
        "lime, discretised",
        partial(fp.explainers.lime, discretize_continuous=True, num_samples=500),
        "tied",
        {"lime-tied-column": ("a tie", "duplicate")},
        {**SUM, "properties": ["sensitivity"]},
    ),
    Search("XGBoost's own", e.xgboost_own, of("XGB"), options=PATHS, needs=("xgboost",)),
    Search("LightGBM's own", e.lightgbm_own, of("LGBM"), options=PATHS, needs=("lightgbm",)),
    Search(
        "CatBoost's own",
        e.catboost_own,
        of("CatBoost"),
        {"catboost-depthwise": ("grow_policy",)},
        {**PATHS, "examples": 100},
        ("catboost",),
    ),
    Search(
        "shapiq Tree, scikit-learn",
        e.shapiq_tree,
        of("DecisionTree", "HistGradientBoosting"),
        {
            "shapiq-histogram-column-order": ("categor",),
            "shapiq-unrounded-rows": BESIDE,
        },
        PATHS,
        ("shapiq",),
    ),
    Search(
        "shapiq Tree, XGBoost",
        e.shapiq_tree,
        of("XGB"),
        {"shapiq-xgboost-exact": ("tree_method='exact'", "no trigger")},
        PATHS,
        ("shapiq", "xgboost"),
    ),
    Search(
        "shapiq Tree, XGBoost at a learning rate of 1",
        shapiq_at_full_rate,
        at_full_rate,
        {
            "shapiq-xgboost-dart": DART,
            "shapiq-xgboost-missing": ("missing=",),
            "shapiq-xgboost-early-stopping": ("early_stopping",),
            "shapiq-xgboost-parallel-trees": ("num_parallel_tree",),
            "shapiq-xgboost-poisson": ("count:poisson",),
        },
        PATHS,
        ("shapiq", "xgboost"),
    ),
    Search(
        "shapiq Tree, LightGBM",
        e.shapiq_tree,
        of("LGBM"),
        {
            "shapiq-lightgbm-linear": ("linear_tree",),
            "shapiq-lightgbm-missing-value": MISSING,
        },
        PATHS,
        ("shapiq", "lightgbm"),
    ),
]
