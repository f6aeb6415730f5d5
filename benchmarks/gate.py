"""Does the gate fail real regressions of LIME, and pass a mere change of random stream?"""

import argparse
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import permutations

from joblib import Parallel, delayed

import faithprop as fp
from benchmarks.planted import n_classes
from faithprop.judging.runner import Runner
from faithprop.runs.evaluator import Evaluator
from faithprop.runs.gate.comparing import case_by_case
from faithprop.runs.gate.snapshot import Snapshot
from faithprop.runs.terms import Terms
from faithprop.search.source import Source
from faithprop.settings import Settings
from faithprop.suites import select, stated_claim

lime, PROPERTIES = fp.explainers.lime, select(None, stated_claim())
CHANGES = {
    "5,000 → 200 samples": (lime, partial(lime, num_samples=200)),
    "discretising on": (lime, partial(lime, discretize_continuous=True)),
    "division by the scale dropped": (lime, lambda q: lime(q) * q.background.std(axis=0)),
    "wrong class": (lime, lambda q: lime(replace(q, label=(q.label + 1) % n_classes(q)))),
    "scores times 0": (lime, lambda q: 0 * lime(q)),
    "scores times 0.1": (lime, lambda q: 0.1 * lime(q)),
    "scores in reverse order": (lime, lambda q: lime(q)[::-1]),
    "200 → 5,000 samples": (partial(lime, num_samples=200), lime),
}


class Measurer:
    """The gate's own steps on one seed's cases, without the files."""

    def __init__(self, seed):
        self.source = Source(stated_claim(), seed)
        self.drawn = self.snapshot(fp.explainers.gradient).draw().observations

    def snapshot(self, explainer):
        evaluator = Evaluator("lime", Terms(Runner(explainer), Settings(), stated_claim()))
        return Snapshot(evaluator, self.source, PROPERTIES)

    def run(self, explainer):
        return self.snapshot(explainer).repeat(self.drawn)

    @staticmethod
    def directions(before, after):
        """The lines that moved, by direction."""
        found = case_by_case(after, before.observations)
        return {way: [c.name for c in found if c.direction == way] for way in ("worse", "better")}


def changes(seed):
    measurer = Measurer(seed)
    baseline = measurer.run(lime)
    return [
        measurer.directions(*(baseline if each is lime else measurer.run(each) for each in pair))
        for pair in CHANGES.values()
    ]


def reseedings(seed, streams):
    measurer = Measurer(seed)
    runs = [
        measurer.run(lambda q, shift=shift: lime(replace(q, seed=q.seed + 7919 * shift)))
        for shift in range(streams)
    ]
    return [bool(measurer.directions(*pair)["worse"]) for pair in permutations(runs, 2)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--streams", type=int, default=12, help="for each of the seeds")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    seeds, parallel = range(options.seeds), Parallel(options.jobs)
    outcomes = parallel(delayed(changes)(seed) for seed in seeds)
    for name, found in zip(CHANGES, zip(*outcomes, strict=True), strict=True):
        failed, gains = (
            sum(bool(each[direction]) for each in found) for direction in ("worse", "better")
        )
        lines = Counter(f"{line} {way}" for each in found for way in each for line in each[way])
        print(f"{name:32}failed {failed} of {len(seeds)}, reported a gain in {gains}")
        print(" " * 32 + ", ".join(f"{line} {count}" for line, count in lines.items()), flush=True)
    pairs = [
        f
        for each in parallel(delayed(reseedings)(seed, options.streams) for seed in seeds)
        for f in each
    ]
    print(f"{'another random stream':32}failed {sum(pairs)} of {len(pairs)} ordered pairs")
