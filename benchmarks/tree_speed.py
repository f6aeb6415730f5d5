"""The whole audit of TreeSHAP values, beside shap and Woodelf computing them, in CPU time.

The model has 100 trees of depth 6 on 30 features, 5% of them missing. shap is timed on the first
rows and scaled up, since its cost is the same for each row. The audited values are therefore
faithprop's own in float32, with shap's in the rows that it computed. Woodelf is timed if it is
installed. Everything runs once on a few rows first, so that nobody pays for imports or compiling.

python -m benchmarks.tree_speed [--rows 100000] [--model forest] [--memory] [--wide]
"""

import argparse
import importlib.util
import time
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import shap
import xgboost
from scipy.special import expit
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression

import faithprop as fp
from faithprop.models.trees import tree_model
from faithprop.truth.shapley.trees import TreeTruth

TRAINING_ROWS, BACKGROUND_ROWS, WARMING_ROWS = 40_000, 100, 1_100
MODELS = {
    "boosted": (xgboost.XGBClassifier(n_estimators=100, max_depth=6, n_jobs=1), 2_000),
    "forest": (RandomForestRegressor(10, max_features=5, random_state=0), 50),
}
"""Each with the number of rows on which shap is timed."""


def data(count, seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(count, 30))
    signal = rows[:, :10].sum(axis=1) / 2 + rows[:, 0] * rows[:, 1] + np.sin(rows[:, 10:].sum(1))
    rows[random.random(rows.shape) < 0.05] = np.nan
    return rows, random.random(count) < expit(signal)


def timed(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def woodelf_seconds(model, rows, background):
    from woodelf import WoodelfExplainer

    def explain(rows):
        frame = pd.DataFrame(rows).add_prefix("f")
        reference = None if background is None else pd.DataFrame(background).add_prefix("f")
        game = "tree_path_dependent" if background is None else "interventional"
        explainer = WoodelfExplainer(model, reference, feature_perturbation=game)
        return explainer.shap_values(frame, verbose=False)

    explain(rows[:10])
    return timed(partial(explain, rows))[0]


def compare(model, rows, background, shap_rows, arguments):
    explainer = shap.TreeExplainer(model, background)
    seconds, theirs = timed(partial(explainer, rows[:shap_rows], check_additivity=False))
    by_shap = seconds * len(rows) / shap_rows
    values = TreeTruth(tree_model(model).read({}), background).values(rows).astype(np.float32)
    values[:shap_rows] = theirs.values

    def audit(values):
        count = len(values)
        explanation = shap.Explanation(values, np.full(count, theirs.base_values[0]), rows[:count])
        return fp.audit(explanation, model, rows[:count], background=background)

    def show(name, seconds):
        print(f"  {name:26}{seconds:9.2f} s{by_shap / seconds:8.1f}×", flush=True)

    print("tree-paths" if background is None else f"background of {len(background)} rows")
    show(f"shap (from {shap_rows:,} rows)", by_shap)
    audit(values[:WARMING_ROWS])
    seconds, report = timed(partial(audit, values))
    assert report.ok, report
    show("audit, every row right", seconds)
    if arguments.wrong:
        audit(values[:WARMING_ROWS, ::-1])
        seconds, report = timed(partial(audit, values[:, ::-1]))
        assert len(report["shapley"].rows) == len(rows)
        show("audit, every row wrong", seconds)
    if arguments.woodelf and importlib.util.find_spec("woodelf"):
        show("Woodelf", woodelf_seconds(model, rows, background))
    if arguments.memory:
        tracemalloc.start()
        audit(values)
        print(f"  extra memory: {tracemalloc.get_traced_memory()[1] / rows.nbytes:.2f} of the rows")
        tracemalloc.stop()


def wide():
    """50 rows of a 150-column model that has no trees, against 100 background rows."""
    random = np.random.default_rng(0)
    rows = random.normal(size=(1_000, 150))
    model = LogisticRegression().fit(rows, rows.sum(axis=1) + 5 * random.normal(size=1_000) > 0)
    scores = (rows - rows[-100:].mean(axis=0)) * model.coef_
    for name, given in [("right", scores), ("reversed", scores[:, ::-1])]:
        options = {"suite": "shapley", "background": rows[-100:]}
        fp.audit(given[:4], model, rows[:4], **options)
        seconds, report = timed(partial(fp.audit, given[:50], model, rows[:50], **options))
        print(f"{name:10}{seconds:6.2f} s, {len(report['shapley'].rows)} rows accused")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--model", choices=MODELS, default="boosted")
    for flag, default in [("wrong", True), ("woodelf", True), ("memory", False), ("wide", False)]:
        parser.add_argument(f"--{flag}", action=argparse.BooleanOptionalAction, default=default)
    arguments = parser.parse_args()
    if arguments.wide:
        return wide()
    model, shap_rows = MODELS[arguments.model]
    training, labels = data(TRAINING_ROWS, seed=0)
    model.fit(training, labels)
    rows, _ = data(arguments.rows, seed=1)
    for background in (None, training[:BACKGROUND_ROWS]):
        compare(model, rows, background, shap_rows, arguments)
    return None


if __name__ == "__main__":
    main()
