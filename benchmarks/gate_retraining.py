"""After a retraining, does the gate pass right scores, and fail the two main ones swapped?"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from examples.boosted_gate.train import loans
from faithprop.runs.gate.running import Gate
from faithprop.storage.config import Config

SERVING = """
import numpy as np
import shap
from examples.boosted_gate.train import loans

rows, went_bad = loans({seed})
{built}
main = np.argsort(-np.abs(explainer(rows[:100]).values).mean(axis=0))[:2]

def explain(q):
    return explainer(q.frame).values[0]

def swapped(q):
    scores = explain(q)
    scores[main] = scores[main[::-1]]
    return scores
"""
_XGBOOST = """
from xgboost import XGBClassifier
model = XGBClassifier(n_estimators=30, max_depth=3, enable_categorical=True).fit(rows, went_bad)
explainer = shap.TreeExplainer(model)
"""
_LIGHTGBM = """
from lightgbm import LGBMRegressor
loss = went_bad * rows.income
model = LGBMRegressor(n_estimators=30, num_leaves=8, n_jobs=1, verbose=-1).fit(rows, loss)
explainer = shap.TreeExplainer(model)
"""
_LINEAR = """
from sklearn.linear_model import LogisticRegression
rows = rows.drop(columns=["purpose", "years_employed", "income"])
model = LogisticRegression().fit(rows, went_bad)
explainer = shap.LinearExplainer(model, rows[:50])
"""
PROJECTS = {
    "XGBoost classifier, a function": (_XGBOOST, "explain", 'suite = "shapley"'),
    "LightGBM regressor, a function": (_LIGHTGBM, "explain", 'suite = "contribution"'),
    "XGBoost classifier, shap's object": (_XGBOOST, "explainer", 'suite = "shapley"'),
    "logistic regression, shap's object": (
        _LINEAR,
        "explainer",
        'suite = "shapley"\nbackground = "few.parquet"',
    ),
}


def write(folder, project, seed=0, target=None, examples=100):
    """The project as it stands after training on the rows of `seed`. Returns its config."""
    built, right, settings = PROJECTS[project]
    rows, _ = loans(seed)
    rows.to_parquet(folder / "rows.parquet")
    rows[:50].to_parquet(folder / "few.parquet")
    (folder / "serving.py").write_text(SERVING.format(seed=seed, built=built))
    (folder / "pyproject.toml").write_text(
        f'[tool.faithprop.explainers.mine]\ntarget = "serving.py:{target or right}"\n'
        f'model = "serving.py:model"\ndata = "rows.parquet"\nexamples = {examples}\n'
        f"shrink-budget = 0\n{settings}\n"
    )
    return Config.find(folder / "pyproject.toml")


def exit_codes(project, retrainings, examples):
    """Of the right explainer and of the swapped one, against the first training's baseline."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        Gate(write(folder, project, examples=examples)).update()
        return [
            [
                Gate(write(folder, project, seed, target, examples)).compare().exit_code
                for seed in range(1, retrainings + 1)
            ]
            for target in (None, "swapped")
        ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--retrainings", type=int, default=10)
    parser.add_argument("--examples", type=int, default=100)
    options = parser.parse_args()
    for project in PROJECTS:
        right, swapped = exit_codes(project, options.retrainings, options.examples)
        print(
            f"{project:38}right: passed {right.count(0)} of {len(right)}; "
            f"swapped: failed {swapped.count(1)} of {len(swapped)}",
            flush=True,
        )
