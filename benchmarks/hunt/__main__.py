"""python -m benchmarks.hunt [WORD] [--seed N]: the faults that `faithprop.check` finds unaided.

A fault is counted once, by the script in docs/faults that confirms its mechanism. A counterexample
that matches no script is listed and not counted.
"""

import argparse
import os
import time
from importlib.metadata import distributions
from importlib.util import find_spec
from statistics import median

LIBRARIES = {"shap", "shapiq", "captum", "lime", "scikit-learn", "xgboost", "lightgbm", "catboost"}
LIBRARIES |= {"torch", "zennit"}


def main():
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    from benchmarks.hunt import network_searches, searches

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "word", nargs="?", default="", help="run only the searches with this in their name"
    )
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    installed = {each.name.removesuffix("-cpu"): each.version for each in distributions()}
    print(", ".join(f"{name} {installed[name]}" for name in sorted(LIBRARIES & installed.keys())))

    finds, seconds = [], 0.0
    every = [*searches.SEARCHES, *network_searches.SEARCHES]
    for search in (each for each in every if arguments.word in each.name):
        if absent := [name for name in search.needs if not find_spec(name)]:
            print(f"\n{search.name}: not run without {', '.join(absent)}")
            continue
        start = time.monotonic()
        report, examples = search.counterexamples(arguments.seed, isolate=True)
        judged, spent = max(r.held + r.violated for r in report.results), time.monotonic() - start
        print(f"\n{search.name}: {judged} cases judged in {spent:.0f} s", flush=True)
        for example in examples:
            fault, triggers = search.fault_behind(example), "; ".join(example.triggers)
            model = "; ".join(example.case.description[: 1 if example.case.recipe else 2])
            told = f"{model}: {example.reason} [{triggers or 'no trigger'}]"
            print(f"  {fault or 'not counted'}: {told}", flush=True)
            finds.append((fault, example.case))
        seconds += spent

    faults = sorted({fault for fault, _ in finds if fault})
    print(f"\n{len(faults)} faults in {seconds:.0f} seconds: {', '.join(faults)}")
    if sizes := [(case.recipe.trees, case.n_features) for _, case in finds if case.recipe]:
        trees, features = map(median, zip(*sizes, strict=True))
        print(f"Median of {len(sizes)} fitted cases: trees {trees:g}, features {features:g}")


if __name__ == "__main__":
    main()
