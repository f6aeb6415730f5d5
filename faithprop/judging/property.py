"""A property: a function from a trial to an outcome, with a name and its default cases."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Flag, auto
from inspect import isroutine
from typing import Any, Literal

import numpy as np
from hypothesis.strategies import SearchStrategy

from faithprop.cases import Case
from faithprop.cases.domain import Domain
from faithprop.errors import Unsupported, UsageError
from faithprop.judging.answers import MalformedScores
from faithprop.judging.by_slopes import Rule
from faithprop.judging.claim import Claim
from faithprop.judging.compare import Batch
from faithprop.judging.equations import ByEquation, Statement
from faithprop.judging.outcome import Outcome
from faithprop.judging.trial import Trial
from faithprop.models import Generated, Model

Judge = Callable[[Trial], Outcome | bool | None]
About = Literal["signs", "sizes", "order", "radius", "sum", "attributions"]


class Need(Flag):
    NOTHING = 0
    SLOPES = auto()
    NEW_MODEL = auto()
    """A generated model, since the premise changes it."""
    BACKGROUND = auto()
    """The game in which an absent feature takes the background's values."""
    ALL_SCORES = auto()
    FEATURES = auto()
    """A score for each feature, and not for groups or pairs."""
    WHOLE_DOMAIN = auto()
    """It is about the model and not about a row, so an audit leaves it out by default."""
    EXPLAINER = auto()
    """It is about calling the explainer again, so given scores are not held to it by default."""


_PIECEWISE_CONSTANT = (
    "the model is piecewise constant (a tree ensemble, or rounded outputs), so it has no slopes "
    "to be faithful to. Check signs over a neighbourhood with --radius, or use --suite shapley"
)


def summary_of(function: object) -> str:
    """The first paragraph of its docstring. That of a callable object describes only its class."""
    docstring = function.__doc__ if isroutine(function) else None
    return " ".join(re.split(r"\n\s*\n", (docstring or "").strip())[0].split())


@dataclass(frozen=True)
class Property:
    name: str
    judge: Judge
    """Returns an `Outcome`, or a bool, or asserts and returns nothing."""
    title: str = ""
    cases: Callable[[], SearchStrategy[Case]] | None = None
    """Where its premise needs other cases than the suite's default."""
    prepare: Callable[[Trial], Case] | None = None
    """Changes a drawn case so that it meets the premise, or raises `Unsupported`."""
    faithfulness: bool = True
    """False if holding says nothing about the model, so that it cannot make a check pass."""
    across_seeds: bool = False
    """Whether `judge` already looks at several explainer seeds."""
    every: int = 1
    """Judge one case in so many, for a property that costs calls and needs few."""
    needs: Need = Need.NOTHING
    about: About | None = None
    """What it compares with the truth, and so what a report should show."""
    rule: Rule | None = None
    """Judges many rows at once, as `judge` would one by one."""
    statement: Statement | None = None
    """The same, for a property that is an equation."""
    meaning: str = ""
    """A sentence for the reader of a report. By default, how the docstring of `judge` begins."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "meaning", self.meaning or summary_of(self.judge))

    @classmethod
    def of_batches(cls, name: str, statement: Statement, **declared: Any) -> "Property":
        declared.setdefault("meaning", summary_of(statement))
        judge = ByEquation(lambda trial: statement(Batch.of(trial)))
        return cls(name, judge, across_seeds=True, statement=statement, **declared)

    def lacks(self, model: Model, domain: Domain, claim: Claim) -> str:
        """Why the property cannot apply to this model or claim, if it cannot."""
        if claim.width not in (None, len(domain.names)):
            return f"the claim is about {claim.width} features"
        if Need.FEATURES in self.needs and not claim.players.are_features:
            return "it needs a score for each single feature"
        if Need.BACKGROUND in self.needs and claim.suite.games and claim.known_game != "background":
            return "it needs a known background"
        if Need.ALL_SCORES in self.needs and claim.top_k:
            return "it needs every score, and only the largest are given"
        if Need.NEW_MODEL in self.needs and not isinstance(model, Generated):
            return "it needs a changed model, and this one is fixed"
        return (
            _PIECEWISE_CONSTANT if Need.SLOPES in self.needs and domain.piecewise_constant else ""
        )

    def __call__(self, trial: Trial) -> Outcome:
        """Judge the trial's case as it is."""
        if lacking := self.lacks(trial.case.model, trial.case.domain, trial.claim):
            return Outcome.skipped(lacking)
        try:
            answer = self.judge(trial)
        except Unsupported as reason:
            return Outcome.skipped(str(reason) or "the explainer does not support the case")
        except MalformedScores as error:
            return Outcome(
                "skipped", "the scores are malformed; see `finite`", malformed=error.case
            )
        except AssertionError as failure:
            return Outcome.violated(str(failure) or "an assertion failed")
        if isinstance(answer, Outcome):
            return answer
        if not isinstance(answer, bool | np.bool_ | None):
            kind = type(answer).__name__
            raise UsageError(f"property {self.name!r} returned {kind}, not an Outcome or a bool")
        if answer is None or answer:
            return Outcome.held()
        return Outcome.violated(f"this does not hold: {self.meaning or self.name}")

    def prepared(self, trial: Trial) -> Trial:
        """The trial with the premise built in. Where it cannot be, judging will skip the case."""
        applies = not self.lacks(trial.case.model, trial.case.domain, trial.claim)
        try:
            return trial.on(self.prepare(trial)) if self.prepare and applies else trial
        except (Unsupported, MalformedScores):
            return trial


def evidential(props: Iterable[Property]) -> list[Property]:
    """What a pass can rest on. A right sum is no evidence, if single scores were asked about."""
    faithful = [prop for prop in props if prop.faithfulness]
    return [prop for prop in faithful if prop.about == "attributions"] or faithful
