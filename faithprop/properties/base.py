"""A property: a function from a trial to an outcome, with a name and its default cases."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from hypothesis.strategies import SearchStrategy

from faithprop.cases import Case
from faithprop.errors import Unsupported, UsageError
from faithprop.properties.outcome import Outcome
from faithprop.properties.trial import Trial
from faithprop.subject import MalformedScores

Judge = Callable[[Trial], Outcome | bool | None]


@dataclass(frozen=True)
class Property:
    name: str
    judge: Judge
    """Returns an `Outcome`, or a bool, or asserts and returns nothing."""
    title: str = ""
    cases: Callable[[], SearchStrategy[Case]] | None = None
    """Where its premise needs other cases than the suite's default."""
    prepare: Callable[[Case], Case] | None = None
    """Changes a drawn case so that it meets the premise, or raises `Unsupported`."""
    faithfulness: bool = True
    """False if holding says nothing about the model, so that it cannot make a check pass."""
    across_seeds: bool = False
    """Whether `judge` already looks at several explainer seeds."""
    every: int = 1
    """Judge one case in so many, for a property that costs calls and needs few."""

    def __call__(self, trial: Trial) -> Outcome:
        """Judge the trial's case as it is."""
        try:
            answer = self.judge(trial)
        except Unsupported as reason:
            return Outcome.skipped(str(reason) or "the explainer does not support the case")
        except MalformedScores:
            return Outcome.skipped("the scores are malformed; see `finite`")
        except AssertionError as failure:
            return Outcome.violated(str(failure) or "an assertion failed")
        if isinstance(answer, Outcome):
            return answer
        if not isinstance(answer, bool | np.bool_ | None):
            kind = type(answer).__name__
            raise UsageError(f"property {self.name!r} returned {kind}, not an Outcome or a bool")
        if answer is None or answer:
            return Outcome.held()
        return Outcome.violated("the property returned False")

    def prepared(self, trial: Trial) -> Trial:
        """The trial with the premise built in. Where it cannot be, judging will skip the case."""
        try:
            return trial.on(self.prepare(trial.case)) if self.prepare else trial
        except Unsupported:
            return trial
