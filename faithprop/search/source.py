"""Where a run's cases come from: the properties' own strategies, the user's, or real rows."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any, Self, cast

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

from faithprop import strategies
from faithprop.cases import Case
from faithprop.data.dataset import Dataset
from faithprop.errors import FaithpropError, Unsupported, UsageError, unknown
from faithprop.judging.property import Property
from faithprop.judging.runner import Runner
from faithprop.judging.trial import Claim
from faithprop.models import Generated
from faithprop.search import tree_claims
from faithprop.search.engine import stream
from faithprop.search.outputs import explaining
from faithprop.settings import Settings

_RESOLVABLE_OFFSET = 10  # scales; float32 then places an input to a millionth of a scale
_FLOAT32_ANSWERS = 3  # Each has one chance in 2²⁹ of fitting float32 by accident.
_MOST_PRECISION_DRAWS = 60  # enough for an explainer that supports one case in ten
_OF_ANY_WIDTH: tuple[Callable[..., SearchStrategy[Case]], ...] = (
    strategies.cases,
    strategies.monotonic_cases,
    strategies.contribution_cases,
)
_FLOAT32_NOTE = (
    "The scores arrive as float32, so the cases have no offset that float32 cannot resolve. "
    "To keep such offsets, pass --cases default."
)


@dataclass(frozen=True)
class Source:
    claim: Claim
    seed: int
    given: SearchStrategy[Case] | None = None
    """One strategy for all properties, in place of their own."""
    dataset: Dataset | None = None
    label: int | None = None
    for_float32: bool = False
    """Whether generated features lose the offsets that float32 cannot resolve."""
    unstated: tuple[str, ...] = ()
    """Those of "output" and "game" that the user left open."""
    tree_cases: SearchStrategy[Case] | None = None
    """Fitted cases, in place of the properties' own, for an explainer that takes only trees."""
    learnt: tuple[str, ...] = ()
    """What was found out about the explainer, as notes."""
    has_inferred_claim: bool = False

    @classmethod
    def of(cls, claim: Claim, settings: Settings) -> Self:
        model, cases, label, seed = settings.model, settings.cases, settings.label, settings.seed
        if model is not None and cases is not None:
            raise UsageError("give either cases= or model=, not both")
        data = settings.background if settings.data is None else settings.data
        if model is not None and data is not None:
            dataset = Dataset.load(settings.model_copy(update={"data": data}))
            return cls.near(dataset, replace(claim, output=dataset.output))
        if isinstance(model, Generated):
            cases = strategies.cases(st.just(model))
        elif model is not None:
            raise UsageError("model= needs data= (--data): the rows to search at and around")
        for name in ("data", "background", "bounds", "categorical", "drop"):
            if getattr(settings, name) is not None:
                raise UsageError(f"{name}= describes your own model, so it needs model= and data=")
        if not (label is None or (isinstance(label, int) and label >= 0)):
            raise UsageError(f"label must be the index of a class, not {label!r}")
        unstated = tuple(name for name in ("output", "game") if getattr(settings, name) is None)
        given = None if cases is None else _strategy(cases)
        return cls(claim, seed, given, label=label, unstated=unstated)

    @classmethod
    def near(cls, dataset: Dataset, claim: Claim) -> Self:
        return cls(claim, dataset.seed, strategies.cases_near(dataset), dataset)

    def suited_to(self, explainer: Runner) -> Self:
        """This source, with cases that the explainer can take, and the claim that it makes."""
        if self.dataset or self.learnt:
            return self
        if self.given is not None:
            first = next(stream(self.given, self.seed), None)
            return (
                self._with_its_claim(explainer, self.given) if first and first.case.recipe else self
            )
        generated, claim = self._drawn(self.default), self._for_any_task
        estimators = tree_claims.estimators_needed(explainer, claim, generated, self.seed)
        if not estimators:
            return self._resolvable_by(explainer)
        cases, note = (
            strategies.fitted_cases(estimators=estimators),
            tree_claims.note_on(estimators),
        )
        return replace(self, tree_cases=cases, learnt=(note,))._with_its_claim(explainer, cases)

    def held_to(self, output: str, game: str | None, variant: tuple[str, ...]) -> Self:
        """On fitted cases, with a claim that was inferred earlier."""
        claim = replace(self._for_any_task, output=output, game=game, variant=variant)
        return replace(self, claim=claim, unstated=(), has_inferred_claim=True)

    def _drawn(self, cases: SearchStrategy[Case]) -> Iterator[Case]:
        return (drawn.case for drawn in stream(cases, self.seed))

    @property
    def _for_any_task(self) -> Claim:
        """Fitted cases mix classifiers and regressors, unless the user named an output."""
        if "output" not in self.unstated:
            return self.claim
        return replace(self.claim, other_outputs=("probability", "prediction"))

    def _with_its_claim(self, explainer: Runner, cases: SearchStrategy[Case]) -> Self:
        claim = self._for_any_task
        if not (self.unstated and claim.suite.against_background):
            return replace(self, claim=claim)
        claim = tree_claims.inferred(explainer, claim, self.unstated, self._drawn(cases))
        learnt = *self.learnt, tree_claims.told(claim)
        return replace(self, claim=claim, learnt=learnt, has_inferred_claim=True)

    def _resolvable_by(self, explainer: Runner) -> Self:
        """For scores that arrive as float32, the cases lose what that cannot resolve."""
        finer_than_half = answers = 0
        for drawn in islice(stream(self.default, self.seed), _MOST_PRECISION_DRAWS):
            try:
                scores = explainer.explain(drawn.case)
            except Unsupported:
                continue
            except FaithpropError:
                break
            # By value, since a list or a cast hides the dtype. Scores such as 1/4 fit any type.
            with np.errstate(over="ignore"):
                if (scores.astype(np.float32) != scores).any():
                    break
                finer_than_half += (scores.astype(np.float16) != scores).any()
            if finer_than_half == _FLOAT32_ANSWERS:
                return replace(self, for_float32=True)
            if (answers := answers + 1) == 4 * _FLOAT32_ANSWERS:
                break
        return self

    @property
    def notes(self) -> list[str]:
        if self.dataset:
            slopeless = [] if self.claim.suite.against_background else self.dataset.slopeless_note
            return [*self.dataset.notes, *slopeless, *self.dataset.missing_note]
        return [*self.learnt, *[_FLOAT32_NOTE] * self.for_float32]

    def groups(
        self, props: Sequence[Property]
    ) -> list[tuple[SearchStrategy[Case], list[Property]]]:
        """The properties, gathered by the strategy that they share."""
        if self.given is not None:
            return [(self.default, list(props))]
        fitted = next(self._drawn(self.default), None) if self.tree_cases is not None else None
        shared: dict[Callable[[], SearchStrategy[Case]] | None, list[Property]] = defaultdict(list)
        for prop in props:
            on_trees = fitted and tree_claims.applies(prop, fitted, self.claim.suite)
            own = prop.cases or self.claim.suite.cases
            forests = fitted and own is self.claim.suite.cases
            shared[None if on_trees else strategies.forest_cases if forests else own].append(prop)
        return [
            (self._adjusted(build()) if build else self.default, group)
            for build, group in shared.items()
        ]

    def narrowed(self, prop: Property, features: int) -> SearchStrategy[Case] | None:
        """The property's cases with at most so many features, if its strategy can be told that."""
        build: Callable[..., SearchStrategy[Case]] = prop.cases or self.claim.suite.cases
        if self.given is not None or self.tree_cases is not None or build not in _OF_ANY_WIDTH:
            return None
        return self._adjusted(build(max_features=features))

    @cached_property
    def default(self) -> SearchStrategy[Case]:
        given = self.tree_cases if self.given is None else self.given
        return self._adjusted(self.claim.suite.cases() if given is None else given)

    def _adjusted(self, cases: SearchStrategy[Case]) -> SearchStrategy[Case]:
        label = self.label
        if label is not None:
            cases = cases.filter(lambda case: label < case.model.outputs(case.x).shape[1])
            cases = cases.map(lambda case: replace(case, label=label))
        if self.for_float32:
            cases = cases.map(_resolvable)
        if not self.dataset:
            explained = cases.map(partial(explaining, self.claim))
            cases = cast("SearchStrategy[Case]", explained.filter(bool))
        return cases


def _resolvable(case: Case) -> Case:
    model = case.model
    if not isinstance(model, Generated):
        return case
    far = np.abs(model.offset) > _RESOLVABLE_OFFSET * model.scale
    moved = model.in_units(np.where(far, 0, model.offset), model.scale)
    # Rounding takes out the digits that the offset's own rounding put in.
    x, background = (
        np.where(far, model.scale * model.standardised(rows).round(6), rows)
        for rows in (case.x, case.background)
    )
    return Case(moved, x, case.label, background, case.seed, case.output) if far.any() else case


def _strategy(cases: Any) -> SearchStrategy[Case]:
    if isinstance(cases, str):
        if cases not in strategies.NAMED:
            raise unknown("strategy", cases, strategies.NAMED)
        cases = strategies.NAMED[cases]
    if callable(cases) and not isinstance(cases, SearchStrategy):
        try:
            cases = cases()
        except TypeError as error:
            raise UsageError(f"cases= must be a strategy, or return one: {error}") from error
    if not isinstance(cases, SearchStrategy):
        raise UsageError(f"cases= must be a Hypothesis strategy, not {type(cases).__name__}")
    return cases
