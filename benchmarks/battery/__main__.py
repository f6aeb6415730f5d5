"""python -m benchmarks.battery [DRAWS] [SEED]: the long run, which goes on after a failure."""

import sys
import traceback
import warnings
from collections import Counter

from hypothesis import HealthCheck, Phase, given, seed, settings

from benchmarks.battery.laws import hold
from benchmarks.battery.scenarios import scenarios

_ROUND = 10  # After as many, Hypothesis mostly mutates what it has drawn.


def drawn(count, first_seed):
    found = {}

    for round_seed in range(first_seed << 20, (first_seed + 1) << 20):

        @settings(
            max_examples=_ROUND,
            database=None,
            phases=[Phase.generate],
            deadline=None,
            suppress_health_check=list(HealthCheck),
        )
        @seed(round_seed)
        @given(scenarios())
        def collect(scenario):
            found[scenario] = None

        collect()
        if len(found) >= count:
            break
    return list(found)[:count]


def main(count=3_000, first_seed=0):
    warnings.simplefilter("ignore")
    counts = Counter()
    for scenario in drawn(count, first_seed):
        try:
            good, bad = hold(scenario)
        except Exception as failure:
            counts["failed"] += 1
            told = str(failure) if isinstance(failure, AssertionError) else traceback.format_exc(-4)
            print(f"\n{scenario}\n{told}", flush=True)
        else:
            stated = "something left out" if scenario.unstated else "all stated"
            counts[f"right, {stated}: {'pass' if good == 0 else 'not checked'}"] += 1
            if bad:
                counts[f"changed, {stated}: {'finding' if bad == 1 else 'not checked'}"] += 1
    print(*(f"{number:6}  {what}" for what, number in sorted(counts.items())), sep="\n")
    return counts["failed"] > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
