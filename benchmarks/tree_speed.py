"""Audits of trees and `fp.reference_values`, beside the peers computing the values, in CPU time.

The usual model is XGBoost with 100 trees of depth 6 on 30 features, 5% of them missing. XGBoost,
shap and shapiq are timed on the first rows and scaled up, since each row costs them the same. So
the audited values are faithprop's own in float32, with the peer's in the rows that it computed.
Woodelf and shapiq are timed if they are installed. Everything runs once on a few rows first, so
that nobody pays for imports or compiling, and the quickest of three runs counts.

OMP_NUM_THREADS=1 python -m benchmarks.tree_speed [paths background interactions wrong classes]
"""

import argparse
import time
from functools import cache, partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
import shap
import xgboost
from scipy.special import expit
from sklearn.ensemble import RandomForestRegressor

import faithprop as fp

WARMING_ROWS = 1_100
audit = partial(fp.audit, suite="shapley")


def data(count, seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(count, 30))
    signal = rows[:, :10].sum(axis=1) / 2 + rows[:, 0] * rows[:, 1] + np.sin(rows[:, 10:].sum(1))
    rows[random.random(rows.shape) < 0.05] = np.nan
    return rows, random.random(count) < expit(signal)


@cache
def boosted():
    return xgboost.XGBClassifier(n_estimators=100, max_depth=6, n_jobs=1).fit(*data(40_000, 0))


def timed(work, runs=3):
    seconds = []
    for _ in range(runs):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def scaled(name, explain, rows, count):
    """What `explain` gives for the first rows. Shows what all would take."""
    explain(rows[:2])
    seconds, values = timed(partial(explain, rows[:count]))
    show(f"{name} (from {count:,} rows)", seconds * len(rows) / count)
    return values


def show(name, seconds):
    print(f"  {name:46}{seconds:9.3f} s", flush=True)


def by_xgboost(rows, kind="pred_contribs"):
    return boosted().get_booster().predict(xgboost.DMatrix(rows), **{kind: True})


def by_woodelf(rows, background):
    from woodelf import WoodelfExplainer

    frame = pd.DataFrame(rows).add_prefix("f")
    reference = None if background is None else pd.DataFrame(background).add_prefix("f")
    game = "tree_path_dependent" if background is None else "interventional"
    explainer = WoodelfExplainer(boosted(), reference, feature_perturbation=game)
    return explainer.shap_values(frame, verbose=False)


def other_peers(rows, background):
    if find_spec("woodelf"):
        by_woodelf(rows[:10], background)
        show("Woodelf", timed(partial(by_woodelf, rows, background), runs=2)[0])
    if find_spec("shapiq"):
        from shapiq.tree import TreeExplainer

        game = {} if background is None else {"mode": "interventional"}
        game |= {} if background is None else {"reference_dataset": background}
        explainer = TreeExplainer(boosted(), max_order=1, index="SV", backend="shapiq", **game)
        scaled("shapiq", explainer.explain_X, rows, 200)


def own_values(model, rows, **options):
    explanation = fp.reference_values(model, rows, **options)
    bases = explanation.base_values[:, None]
    return np.concatenate([explanation.values, bases], axis=1, dtype=np.float32)


def audited(name, values, model, rows, *, ok=True, runs=3, **options):
    audit(values[:WARMING_ROWS], model, rows[:WARMING_ROWS], **options)
    seconds, report = timed(partial(audit, values, model, rows, **options), runs)
    assert report.ok == ok, report
    show(name, seconds)
    return report


def in_one_game(rows, theirs, background):
    own_values(boosted(), rows[:WARMING_ROWS], background=background)
    seconds, values = timed(partial(own_values, boosted(), rows, background=background))
    show("fp.reference_values", seconds)
    values[: len(theirs), : theirs.shape[1]] = theirs
    other_peers(rows, background)
    audited("fp.audit", values, boosted(), rows, background=background)
    return values


def paths(count):
    rows, _ = data(count, seed=1)
    values = in_one_game(rows, scaled("XGBoost", by_xgboost, rows, 2_000), None)
    show("XGBoost, 1,000 rows", timed(partial(by_xgboost, rows[:1_000]))[0])
    audited("fp.audit, 1,000 rows", values[:1_000], boosted(), rows[:1_000])
    values[:, :30] = values[:, 29::-1]
    stated = {"output": "margin", "game": "tree-paths", "ok": False, "runs": 1}
    audited("fp.audit, every row wrong", values, boosted(), rows, **stated)


def background(count):
    rows, others = data(count, seed=1)[0], data(100, seed=2)[0]
    explain = partial(shap.TreeExplainer(boosted(), others).shap_values, check_additivity=False)
    in_one_game(rows, scaled("shap", explain, rows, 200), others)


def interactions(count):
    rows, _ = data(count // 5, seed=1)
    theirs = scaled("XGBoost", partial(by_xgboost, kind="pred_interactions"), rows, 500)
    values = fp.reference_values(boosted(), rows, suite="interactions").values.astype(np.float32)
    values[: len(theirs)] = theirs[:, :-1, :-1]
    audited(f"fp.audit, {len(rows):,} rows", values, boosted(), rows, suite="interactions")


def wrong(_):
    import lightgbm

    rows, _ = data(50, seed=1)
    large = {"n_estimators": 1_000, "num_leaves": 255, "min_child_samples": 5, "max_bin": 31}
    for name, model in {
        "a forest of full depth": RandomForestRegressor(10, max_features=5, random_state=0),
        "LightGBM, 1,000 × 255": lightgbm.LGBMRegressor(**large, n_jobs=1, verbose=-1),
    }.items():
        values = own_values(model.fit(*data(10_000, seed=0)), rows)
        audited(f"{name}, all right", values, model, rows, runs=2)
        values[9, :2] += 0.01 * np.abs(values[9, :-1]).max() * np.array([1, -1])
        report = audited(f"{name}, one of 50 wrong", values, model, rows, ok=False, runs=2)
        assert report["shapley"].rows.tolist() == [9]


def classes(_):
    rows, _ = data(2_000, seed=1)
    for count in (3, 30):
        labels = np.nansum(rows[:, :5], axis=1).argsort().argsort() * count // len(rows)
        model = xgboost.XGBClassifier(n_estimators=30, max_depth=4, n_jobs=1).fit(rows, labels)
        values = own_values(model, rows).swapaxes(1, 2)
        audited(f"fp.audit, 2,000 rows of {count} classes", values, model, rows, runs=2)


def main():
    parts = {part.__name__: part for part in (paths, background, interactions, wrong, classes)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--rows", type=int, default=100_000)
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        print(name)
        parts[name](arguments.rows)


if __name__ == "__main__":
    main()
