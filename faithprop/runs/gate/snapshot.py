"""How an explainer behaves on a fixed list of cases, under several seeds."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from typing import Self

import numpy as np

from faithprop.cases import Case
from faithprop.diagnosis import FRESH_CASES
from faithprop.errors import Unsupported
from faithprop.judging.answers import MalformedScores
from faithprop.judging.outcome import FAINT
from faithprop.judging.property import Property
from faithprop.judging.trial import Trial
from faithprop.results.gate import Observation, State
from faithprop.results.result import Result
from faithprop.runs.evaluator import Evaluator
from faithprop.runs.gate.measures import Measures, measured, pooled
from faithprop.search.findings import confirm
from faithprop.search.shrinking import complexity, simplest_first
from faithprop.search.source import Source
from faithprop.search.tally import Tally

SEEDS = 3  # the fewest that show a spread and a mean apart
_CONFIRMING_SEEDS = 8  # A sign that is only noise is wrong so often once in 256 times.
_REPLACEMENTS = 10  # draws for each example, where the explainer refuses cases
_SMALL_ONE_IN = 6  # More small cases would make the rest less typical.

Plan = list[tuple[Case, list[Property]]]


@dataclass
class Snapshot:
    """Empty until it has drawn its cases, or repeated those of an earlier one."""

    evaluator: Evaluator
    source: Source
    props: Sequence[Property]
    trials: list[Trial] = field(default_factory=list)
    observations: list[Observation] = field(default_factory=list)
    refused: int = 0
    malformed: Case | None = None
    """The first case whose scores were not finite numbers, be it only under a premise."""

    def draw(self) -> Self:
        """On new cases, which the explainer supports."""
        source, plan = self.source.suited_to(self.evaluator.explainer), Plan()
        examples = self.evaluator.settings.examples + len(source.unusual_rows)
        for strategy, group in source.groups(self.props):
            kept, cases = 0, source.stream(strategy)
            # A regression cannot be shrunk without the old explainer, so some cases start out
            # small. The user's own rows are all of one size.
            few = 0 if source.dataset else examples // _SMALL_ONE_IN
            typical = list(islice(cases, examples - few))
            small = simplest_first(cases)[:few] if few else []
            for drawn in islice(chain(small, typical, cases), _REPLACEMENTS * examples):
                # The statistics need independent noise, so no two cases share an explainer seed.
                case = replace(drawn.case, seed=len(plan))
                try:
                    with suppress(MalformedScores):  # Observing the case meets them again.
                        self.evaluator.explainer.explain(case)
                except Unsupported:
                    self.refused += 1
                    continue
                plan.append((case, [prop for prop in group if kept % prop.every == 0]))
                if (kept := kept + 1) == examples:
                    break
        return self._observe(plan)

    def repeat(self, before: Sequence[Observation]) -> Self:
        plan = [(old.case, [p for p in self.props if p.name in old.states]) for old in before]
        return self._observe(plan)

    def _observe(self, plan: Plan) -> Self:
        for case, props in plan:
            trial = self.evaluator.trial(case)
            states = {prop.name: self._state(prop, prop.prepared(trial), SEEDS) for prop in props}
            scores = None
            try:
                scores = pooled(trial, np.array([trial.reseeded(i).scores for i in range(SEEDS)]))
            except MalformedScores as error:
                self.malformed = self.malformed or error.case
            except Unsupported:
                pass
            self.trials.append(trial)
            self.observations.append(Observation(case, states, scores))
            if progress := self.evaluator.settings.progress:
                progress(self.evaluator.name, len(self.trials), len(plan))
        return self

    def _state(self, prop: Property, trial: Trial, seeds: int) -> State:
        outcomes = [prop(trial.reseeded(seed)) for seed in range(1 if prop.across_seeds else seeds)]
        self.malformed = self.malformed or outcomes[0].malformed
        if all(outcome.status == "violated" and outcome.severity >= FAINT for outcome in outcomes):
            outcome, finding = confirm(prop, trial, outcomes[0])
            if finding:
                return "violated"
            outcomes = [outcome]
        statuses = Counter(outcome.status for outcome in outcomes)
        return "unsteady" if statuses["violated"] else "held" if statuses["held"] else "open"

    def states(self, prop: Property) -> Counter[State]:
        return Counter(o.states[prop.name] for o in self.observations if prop.name in o.states)

    @property
    def unscored(self) -> int:
        return sum(each.scores is None for each in self.observations)

    @cached_property
    def measures(self) -> dict[int, Measures]:
        """By position, for the cases that have scores and a truth."""
        pairs = enumerate(zip(self.trials, self.observations, strict=True))
        return {i: m for i, (trial, seen) in pairs if (m := measured(trial, seen.scores))}

    def violating(self, prop: Property) -> list[int]:
        """The positions of the cases that violate it, the simplest first."""
        seen = self.observations
        broken = [i for i, each in enumerate(seen) if each.states.get(prop.name) == "violated"]
        return sorted(broken, key=lambda i: complexity(seen[i].case))

    def confirmed(self, prop: Property) -> Result | None:
        """The simplest violation that is no accident of the seed."""
        for trial in (prop.prepared(self.trials[i]) for i in self.violating(prop)):
            if self._state(prop, trial, _CONFIRMING_SEEDS) == "violated":
                return self.violation(prop, trial.case)
        return None

    def violation(self, prop: Property, case: Case) -> Result | None:
        tally = Tally(prop)
        tally.judge(self.evaluator.trial(case))
        return self.evaluator.result(tally, self.trials[:FRESH_CASES]) if tally.best else None


def violations(states: Counter[State]) -> int:
    return states["violated"] + states["unsteady"]


def decided(states: Counter[State]) -> int:
    return states.total() - states["open"]
