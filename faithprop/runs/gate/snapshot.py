"""How an explainer behaves on a fixed list of cases, under several seeds."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from faithprop.cases import Case
from faithprop.errors import Unsupported
from faithprop.judging.answers import MalformedScores
from faithprop.judging.outcome import FAINT
from faithprop.judging.property import Property
from faithprop.judging.runner import Runner
from faithprop.judging.trial import Trial
from faithprop.properties.basic import FINITE
from faithprop.results.gate import Observation, State
from faithprop.runs.gate.metrics import Measures, measured, pooled
from faithprop.search.findings import confirm
from faithprop.search.shrinking import simplest_first
from faithprop.search.source import Source
from faithprop.search.tally import Tally

SEEDS = 3  # the fewest that show a spread and a mean apart
_REPLACEMENTS = 10  # draws for each example, where the explainer refuses cases
_SMALL_ONE_IN = 6  # More small cases would make the rest less typical.


class Plan(NamedTuple):
    cases: list[tuple[Case, list[Property]]]
    """Each with the properties to judge on it."""
    refused: int = 0


def draw(source: Source, props: Sequence[Property], examples: int, explainer: Runner) -> Plan:
    """Cases that the explainer supports."""
    plan: list[tuple[Case, list[Property]]] = []
    refused, examples = 0, examples + len(source.unusual_rows)
    for strategy, group in source.groups(props):
        kept, cases = 0, source.stream(strategy)
        # A regression cannot be shrunk without the old explainer, so some cases start out small.
        # The user's own rows are all of one size.
        few = 0 if source.dataset else examples // _SMALL_ONE_IN
        typical = list(islice(cases, examples - few))
        small = simplest_first(cases)[:few] if few else []
        for drawn in islice(chain(small, typical, cases), _REPLACEMENTS * examples):
            # The statistics need independent noise, so no two cases share an explainer seed.
            case = replace(drawn.case, seed=len(plan))
            try:
                with suppress(MalformedScores):  # Observing the case meets them again.
                    explainer.explain(case)
            except Unsupported:
                refused += 1
                continue
            plan.append((case, [prop for prop in group if kept % prop.every == 0]))
            if (kept := kept + 1) == examples:
                break
    return Plan(plan, refused)


@dataclass(frozen=True)
class Snapshot:
    trials: list[Trial]
    observations: list[Observation]
    refused: int = 0
    malformed: Case | None = None
    """The first case whose scores were not finite numbers, be it only under a premise."""

    @classmethod
    def of(
        cls,
        plan: Plan,
        trial_on: Callable[[Case], Trial],
        progress: Callable[[int, int], None] | None = None,
    ) -> "Snapshot":
        trials, observations, seen = [trial_on(case) for case, _ in plan.cases], [], Tally(FINITE)
        for trial, (_, props) in zip(trials, plan.cases, strict=True):
            observations.append(_observe(trial, props, seen))
            if progress:
                progress(len(observations), len(trials))
        return cls(trials, observations, plan.refused, seen.malformed)

    def states(self, prop: Property) -> Counter[State]:
        return Counter(o.states[prop.name] for o in self.observations if prop.name in o.states)

    @cached_property
    def measures(self) -> dict[int, Measures]:
        """By position, for the cases that have scores and a truth."""
        pairs = enumerate(zip(self.trials, self.observations, strict=True))
        return {i: m for i, (trial, seen) in pairs if (m := measured(trial, seen.scores))}


def _observe(trial: Trial, props: Sequence[Property], seen: Tally) -> Observation:
    states = {prop.name: state_of(prop, prop.prepared(trial), SEEDS, seen) for prop in props}
    try:
        scores = pooled(trial, np.array([trial.reseeded(seed).scores for seed in range(SEEDS)]))
    except (Unsupported, MalformedScores) as error:
        scores = None
        if isinstance(error, MalformedScores):
            seen.malformed = seen.malformed or error.case
    return Observation(trial.case, states, scores)


def state_of(prop: Property, trial: Trial, seeds: int, seen: Tally | None = None) -> State:
    outcomes = [prop(trial.reseeded(seed)) for seed in range(1 if prop.across_seeds else seeds)]
    if seen:
        seen.count(outcomes[0])
    if all(outcome.status == "violated" and outcome.severity >= FAINT for outcome in outcomes):
        outcome, finding = confirm(prop, trial)
        if finding:
            return "violated"
        outcomes = [outcome]
    statuses = Counter(outcome.status for outcome in outcomes)
    return "unsteady" if statuses["violated"] else "held" if statuses["held"] else "open"
