"""Does the gate fail real regressions of LIME, and pass a mere change of random stream?"""

import argparse
from dataclasses import replace
from functools import partial
from itertools import permutations

from joblib import Parallel, delayed

import faithprop as fp
from benchmarks.planted import n_classes
from faithprop.judging.explainer import CheckedExplainer
from faithprop.judging.trial import Trial
from faithprop.runs.examiner import Examiner
from faithprop.runs.gate.comparing import Comparer
from faithprop.runs.gate.snapshot import draw, observe
from faithprop.search.source import Source
from faithprop.suites import SUITES, standard_of

lime = fp.explainers.lime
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


class Bench:
    """The gate's own steps on one seed's cases, without the files."""

    def __init__(self, seed):
        checked = CheckedExplainer(fp.explainers.gradient)
        source = Source(standard_of(), seed)
        self.plan = draw(
            source,
            SUITES["slope"].properties,
            100,
            lambda case: Trial(case, checked, standard_of()),
        )

    def run(self, explainer):
        checked = CheckedExplainer(explainer)
        trials = [Trial(case, checked, standard_of()) for case, _ in self.plan]
        pairs = zip(trials, self.plan, strict=True)
        return trials, [observe(trial, props) for trial, (_, props) in pairs]

    @staticmethod
    def directions(before, after):
        comparer = Comparer(
            Examiner("lime", after[0][0].explainer, standard_of()),
            after[0],
            before[1],
            after[1],
            lambda props: (),
        )
        return {change.direction for change in comparer.changes(SUITES["slope"].properties)}


def changes(seed):
    bench = Bench(seed)
    baseline = bench.run(lime)
    return [
        bench.directions(*(baseline if each is lime else bench.run(each) for each in pair))
        for pair in CHANGES.values()
    ]


def reseedings(seed, streams):
    bench = Bench(seed)
    runs = [
        bench.run(lambda q, shift=shift: lime(replace(q, seed=q.seed + 7919 * shift)))
        for shift in range(streams)
    ]
    return ["worse" in bench.directions(*pair) for pair in permutations(runs, 2)]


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
            sum(direction in each for each in found) for direction in ("worse", "better")
        )
        print(f"{name:32}failed {failed} of {len(seeds)}, reported a gain in {gains}", flush=True)
    pairs = [
        f
        for each in parallel(delayed(reseedings)(seed, options.streams) for seed in seeds)
        for f in each
    ]
    print(f"{'another random stream':32}failed {sum(pairs)} of {len(pairs)} ordered pairs")
