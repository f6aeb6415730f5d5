"""python -m benchmarks.hunt [WORD] [--seed N]: the faults that `faithprop.check` finds unaided.

A fault is counted once, by the script in docs/faults that confirms its mechanism. A counterexample
that matches no script is listed and not counted.
"""

import argparse
import os
from importlib.metadata import distributions
from importlib.util import find_spec
from statistics import median

LIBRARIES = {"shap", "shapiq", "captum", "lime", "scikit-learn", "xgboost", "lightgbm", "catboost"}


def main():
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    from benchmarks.hunt.isolation import isolated
    from benchmarks.hunt.searches import SEARCHES

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "word", nargs="?", default="", help="run only the searches with this in their name"
    )
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    installed = {each.name.removesuffix("-cpu"): each.version for each in distributions()}
    print(", ".join(f"{name} {installed[name]}" for name in sorted(LIBRARIES & installed.keys())))

    finds, seconds = [], 0.0
    for search in (each for each in SEARCHES if arguments.word in each.name):
        if absent := [name for name in search.needs if not find_spec(name)]:
            print(f"\n{search.name}: not run without {', '.join(absent)}")
            continue
        catch = isolated(search, arguments.seed)
        outcome = f"{catch.judged} cases judged in {catch.seconds:.0f} s"
        print(f"\n{search.name}: {'the process died' if catch.crashed else outcome}", flush=True)
        for find in catch.finds:
            print(f"  {find.fault or 'not counted'}: {find.told}")
        finds, seconds = finds + catch.finds, seconds + catch.seconds

    faults = sorted({find.fault for find in finds if find.fault})
    print(f"\n{len(faults)} faults in {seconds:.0f} CPU-seconds: {', '.join(faults)}")
    if sizes := [find.size for find in finds if find.size]:
        trees, features = map(median, zip(*sizes, strict=True))
        print(f"Median of {len(sizes)} fitted cases: trees {trees:g}, features {features:g}")


if __name__ == "__main__":
    main()
