"""Exact Shapley values and Integrated Gradients on many generated cases: none may be violated.

Every case is judged on completeness and dummy, which share one call, and on one further property
in turn, since each of those costs calls of its own.
"""

import argparse
from collections import Counter, defaultdict
from itertools import cycle

from faithprop import strategies
from faithprop.errors import Unsupported
from faithprop.explainers import integrated_gradients, shapley
from faithprop.judging.runner import Runner
from faithprop.judging.trial import Trial
from faithprop.properties.axioms import AXIOMS
from faithprop.search.engine import stream
from faithprop.settings import Settings
from faithprop.suites import stated_claim

CLAIM = stated_claim(Settings(suite="contribution"))
ALWAYS, IN_TURN = AXIOMS[:2], AXIOMS[2:]
CASES_A_REPORT = 1000


def outcomes(explainer, case, props):
    trial = Trial(case, Runner(explainer), CLAIM, thorough=True)
    try:
        trial.explainer.explain(case)
    except Unsupported:  # a forest has no gradient
        return {}
    return {prop.name: prop(prop.prepared(trial)) for prop in props}


def show(counts):
    for (name, prop), statuses in sorted(counts.items()):
        print(f"{name:22}{prop:18}{dict(statuses)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=10_000, help="for each explainer")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    counts, explained = defaultdict(Counter), Counter()
    cases = stream(strategies.contribution_cases(), options.seed)
    for index, (drawn, further) in enumerate(zip(cases, cycle(IN_TURN)), start=1):
        wanting = [e for e in (shapley, integrated_gradients) if explained[e] < options.cases]
        if not wanting:
            break
        for explainer in wanting:
            found = outcomes(explainer, drawn.case, [*ALWAYS, further])
            explained[explainer] += bool(found)
            for name, outcome in found.items():
                counts[explainer.__name__, name][outcome.status] += 1
                if outcome.status == "violated":
                    print(f"false alarm: {explainer.__name__}: {outcome.reason} in {drawn.case}")
        if index % CASES_A_REPORT == 0:
            print({each.__name__: count for each, count in explained.items()}, flush=True)
    show(counts)
