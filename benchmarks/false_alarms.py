"""Correct explainers on many generated cases: nothing may be violated, and little left open."""

import argparse
from collections import Counter, defaultdict
from itertools import islice

from joblib import Parallel, delayed

from benchmarks.planted import CORRECT
from faithprop.judging.runner import Runner
from faithprop.judging.trial import Trial
from faithprop.search.engine import stream
from faithprop.search.source import Source
from faithprop.suites import select, stated_claim

EXPLAINERS = ("gradient", "rounded-to-float32", "central-differences")
CASES_A_SEED = 500


def tally_seed(seed):
    """As `check` does, but the explainers share each case and its measured slopes."""
    counts = defaultdict(Counter)
    props = [prop for prop in select(None, stated_claim()) if prop.faithfulness]
    for strategy, group in Source(stated_claim(), seed).groups(props):
        for drawn in islice(stream(strategy, seed), CASES_A_SEED):
            trial = Trial(drawn.case, Runner(CORRECT["gradient"]), stated_claim(), thorough=True)
            for name in EXPLAINERS:
                trial.explainer = Runner(CORRECT[name])
                for prop in group:
                    outcome = prop(trial)
                    counts[name, prop.name][outcome.status] += 1
                    if outcome.status == "violated":
                        print(f"false alarm: {name}, {prop.name}: {outcome.reason} in {drawn.case}")
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=50_000, help="for each property")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    totals = defaultdict(Counter)
    seeds = range(options.cases // CASES_A_SEED)
    for counts in Parallel(options.jobs)(delayed(tally_seed)(seed) for seed in seeds):
        for key, statuses in counts.items():
            totals[key] += statuses
    print(f"{'':48}{'cases':>8}{'violated':>10}{'skipped':>9}{'decided':>10}")
    for (name, prop), statuses in sorted(totals.items()):
        skipped = statuses["skipped"] / statuses.total()
        decided = 1 - statuses["undecided"] / (statuses.total() - statuses["skipped"])
        counts = f"{statuses.total():8,}{statuses['violated']:10}"
        print(f"{name:21}{prop:27}{counts}{skipped:9.1%}{decided:10.3%}")
