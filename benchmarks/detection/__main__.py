"""Run every planted bug and every correct explainer past faithprop and its peers."""

import argparse
import time

import pandas as pd
from joblib import Parallel, delayed

import faithprop as fp
from benchmarks.planted import BUGS, CORRECT

EXPLAINERS = CORRECT | {name: explainer for name, (explainer, _) in BUGS.items()}


def by_faithprop(name, seed):
    """A default check. Its first failure is known when it begins to shrink."""
    start, shrinking = time.process_time(), []

    def note(doing, done, total):
        if "shrinking" in doing:
            shrinking.append(time.process_time() - start)

    report = fp.check(EXPLAINERS[name], seed=seed, progress=note)
    examples = [result.counterexample for result in report.results if result.counterexample]
    causes = {example.cause for example in examples}
    expected = BUGS[name][1] if name in BUGS else None
    return {
        "tool": "faithprop",
        "accused": not report.ok,
        "first_failure": min(shrinking, default=None),
        "seconds": time.process_time() - start,
        "features": min((len(example.x) for example in examples), default=None),
        "proved": all(example.evidence == "proved" for example in examples),
        "named": causes == {expected},
        "misnamed": bool(causes - {expected, None}),
    }


def by_peer(tool, accuses, name):
    start = time.process_time()
    accused = accuses(EXPLAINERS[name])
    seconds = time.process_time() - start
    # The gradient checkers stop at a row, with all 13 features. The metrics point to nothing.
    features = 13 if "grad" in tool else None
    return {"tool": tool, "accused": accused, "first_failure": seconds, "features": features}


def one_seed(seed, tools):
    peers = {}
    if tools != "faithprop":
        from benchmarks.detection.peers import peers_for

        peers = peers_for(seed)
    # Imports and compilation are paid once, before any clock starts.
    for accuses in peers.values():
        accuses(fp.explainers.gradient)
    fp.check(fp.explainers.gradient, examples=30)
    records = []
    for name in EXPLAINERS:
        found = [by_faithprop(name, seed)] if tools != "peers" else []
        found += [by_peer(tool, accuses, name) for tool, accuses in peers.items()]
        records += [each | {"explainer": name, "seed": seed} for each in found]
    return records


def summarise(runs):
    bugs, correct = runs[runs.explainer.isin(BUGS)], runs[runs.explainer.isin(CORRECT)]
    print(f"{'':32}{'caught':>12}{'every seed':>12}{'false alarms':>14}{'CPU':>9}{'features':>10}")
    for tool, own in bugs.groupby("tool", sort=False):
        always = own.groupby("explainer").accused.all()
        alarms, caught = correct[correct.tool == tool].accused, own[own.accused]
        print(
            f"{tool:32}{f'{len(caught)}/{len(own)}':>12}{f'{always.sum()}/{len(always)}':>12}"
            f"{f'{alarms.sum()}/{len(alarms)}':>14}{caught.first_failure.median():8.3f}s"
            f"{caught.features.astype(float).median():10.0f}"
        )
        if 0 < (~always).sum() < 8:
            print(f"  missed at times: {', '.join(always.index[~always])}")
    ours = bugs[bugs.tool == "faithprop"]
    if len(ours):
        named = ours.groupby("explainer").named.sum()
        print(f"\nfaithprop, whole report: median {ours.seconds.median():.1f} s of CPU")
        print(f"counterexamples of at most 2 features: {(ours.features <= 2).sum()}/{len(ours)}")
        print(f"all counterexamples proved: {ours.proved.sum()}/{len(ours)}")
        print(f"right diagnosis: {named.sum()}/{len(ours)}; a wrong one: {ours.misnamed.sum()}")
        for name, count in named[named < ours.seed.nunique()].items():
            print(f"  {name}: right on {count} of {ours.seed.nunique()} seeds")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--tools", choices=["all", "faithprop", "peers"], default="all")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--csv", help="write every run to this file")
    options = parser.parse_args()
    work = (delayed(one_seed)(seed, options.tools) for seed in range(options.seeds))
    table = pd.DataFrame([run for runs in Parallel(options.jobs)(work) for run in runs])
    if options.csv:
        table.to_csv(options.csv, index=False)
    summarise(table)
