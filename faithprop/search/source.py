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
from faithprop.judging.claim import Claim
from faithprop.judging.property import Property
from faithprop.judging.runner import Runner
from faithprop.models import Generated
from faithprop.search import tree_explainers
from faithprop.search.engine import Drawn, cases_of, remembered, stream
from faithprop.search.outputs import explaining
from faithprop.settings import Settings

_RESOLVABLE_OFFSET = 10  # scales; float32 then places an input to a millionth of a scale
_FLOAT32_ANSWERS = 3  # Each has one chance in 2²⁹ of fitting float32 by accident.
_MOST_PRECISION_DRAWS = 60  # enough for an explainer that supports one case in ten
_MIXED_DRAWS = 30  # enough to meet a fitted model, where one case in four is such
_OF_ANY_WIDTH: tuple[Callable[..., SearchStrategy[Case]], ...] = (
    strategies.cases,
    strategies.monotonic_cases,
    strategies.contribution_cases,
    strategies.forest_cases,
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
    for_float32: bool = False
    """Whether generated features lose the offsets that float32 cannot resolve."""
    unstated: tuple[str, ...] = ()
    """Those of "output" and "game" that the user left open."""
    tree_cases: SearchStrategy[Case] | None = None
    """Fitted cases, in place of the properties' own, for an explainer that takes only trees."""
    notes: tuple[str, ...] = ()
    """What was found out about the explainer."""

    @classmethod
    def of(cls, claim: Claim, settings: Settings, dataset: Dataset | None) -> Self:
        model, cases, label = settings.model, settings.cases, settings.label
        if model is not None and cases is not None:
            raise UsageError("give either cases= or model=, not both")
        if dataset:
            return cls(claim, dataset.seed, strategies.cases_near(dataset), dataset)
        if isinstance(model, Generated):
            cases = strategies.cases(st.just(model))
        elif model is not None:
            raise UsageError("model= needs data= (--data): the rows to search at and around")
        for name in ("data", "background", "bounds", "categorical", "drop", "offset"):
            if getattr(settings, name) is not None and not (
                name == "background" and claim.background
            ):
                raise UsageError(f"{name}= describes your own model, so it needs model= and data=")
        if not (label is None or (isinstance(label, int | np.integer) and label >= 0)):
            raise UsageError(f"label must be the index of a class, not {label!r}")
        unstated = tuple(name for name in ("output", "game") if getattr(settings, name) is None)
        given = None if cases is None else _strategy(cases)
        claim = replace(claim, label=None if label is None else int(label))
        return cls(claim, settings.seed, given, unstated=unstated)

    def stream(self, strategy: SearchStrategy[Case]) -> Iterator[Drawn]:
        """The rows that drawing would miss come first."""
        for row in self.unusual_rows:
            assert self.dataset
            yield Drawn(case := self.dataset.case_at(row), st.just(case), self.seed)
        yield from stream(strategy, self.seed)

    @cached_property
    def unusual_rows(self) -> list[int]:
        return strategies.unusual_rows(self.dataset) if self.dataset else []

    def suited_to(self, runner: Runner) -> Self:
        """This source, with cases that the explainer can take, and the claim that it makes."""
        if self.dataset or self.notes:
            return self
        own = self._built(self.claim.suite.cases) if self.given is None else self.given
        first = islice(cases_of(own, self.seed), 1 if self.given is None else _MIXED_DRAWS)
        generated_only = self.given is None and _can_be_shaped(self.claim.suite.cases)
        if not generated_only and any(case.recipe for case in first):
            return self._with_its_claim(runner, own.filter(lambda case: case.recipe))
        if self.given is not None:
            return self
        generated, claim = cases_of(self.default, self.seed), self.for_any_task
        estimators, note = tree_explainers.estimators_needed(runner, claim, generated, self.seed)
        if not estimators:
            return self._resolvable_by(runner)
        cases = strategies.fitted_cases(estimators=estimators)
        return replace(self, tree_cases=cases, notes=(note,))._with_its_claim(runner, cases)

    @property
    def for_any_task(self) -> Claim:
        """Fitted cases mix classifiers and regressors, unless the user named an output."""
        if "output" not in self.unstated:
            return self.claim
        return replace(self.claim, other_outputs=("probability", "prediction"))

    def _with_its_claim(self, runner: Runner, cases: SearchStrategy[Case]) -> Self:
        if self.claim.inferred or not (self.unstated and self.claim.suite.games):
            return replace(self, claim=self.for_any_task)
        claim = tree_explainers.inferred(
            runner, self.for_any_task, self.unstated, cases_of(cases, self.seed)
        )
        note = f"Inferred: the scores are {claim.in_words()}."
        return replace(self, claim=claim, notes=(*self.notes, note))

    def _resolvable_by(self, explainer: Runner) -> Self:
        """For scores that arrive as float32, the cases lose what that cannot resolve."""
        finer_than_half = answers = 0
        for case in islice(cases_of(self.default, self.seed), _MOST_PRECISION_DRAWS):
            try:
                scores = explainer.explain(case)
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
                return replace(self, for_float32=True, notes=(_FLOAT32_NOTE,))
            if (answers := answers + 1) == 4 * _FLOAT32_ANSWERS:
                break
        return self

    def groups(
        self, props: Sequence[Property]
    ) -> list[tuple[SearchStrategy[Case], list[Property]]]:
        """The properties, gathered by the strategy that they share."""
        if self.given is not None:
            return [(self.default, list(props))]
        fitted = self.tree_cases is not None
        shared: dict[Callable[[], SearchStrategy[Case]] | None, list[Property]] = defaultdict(list)
        for prop in props:
            on_trees = fitted and tree_explainers.applies(prop, self.claim)
            own = prop.cases or self.claim.suite.cases
            forests = fitted and own is self.claim.suite.cases
            shared[None if on_trees else strategies.forest_cases if forests else own].append(prop)
        return [
            (self._own(build) if build else self.default, group) for build, group in shared.items()
        ]

    def narrowed(self, prop: Property, features: int) -> SearchStrategy[Case] | None:
        """The property's cases with at most so many features, if its strategy can be told that."""
        build: Callable[..., SearchStrategy[Case]] = prop.cases or self.claim.suite.cases
        own = self.given is None and self.tree_cases is None and self.claim.width is None
        if not (own and _can_be_shaped(build)):
            return None
        return self._own(build, max_features=features)

    @cached_property
    def default(self) -> SearchStrategy[Case]:
        given = self.tree_cases if self.given is None else self.given
        return self._own(self.claim.suite.cases) if given is None else self._adjusted(given)

    def _own(
        self, build: Callable[..., SearchStrategy[Case]], **shape: Any
    ) -> SearchStrategy[Case]:
        """Drawing is a third of a quick explainer's check, so generated cases are drawn once."""
        cases, claim = self._adjusted(self._built(build, **shape)), self.claim
        asked = claim.output, claim.other_outputs, claim.label, claim.background, claim.width
        name = repr((build, shape, asked, self.for_float32))
        return remembered(cases, name) if _is_known_by_name(build) else cases

    def _built(
        self, build: Callable[..., SearchStrategy[Case]], **shape: Any
    ) -> SearchStrategy[Case]:
        if width := self.claim.width:
            shape |= {"min_features": width, "max_features": width}
        if self.claim.background:
            # In drawn units, a fixed baseline could lie a million scales from everything else.
            shape |= {"units": "none"}
        return build(**shape) if _can_be_shaped(build) else build()

    def _adjusted(self, cases: SearchStrategy[Case]) -> SearchStrategy[Case]:
        label = None if self.dataset else self.claim.label
        if label is not None:
            cases = cases.filter(lambda case: label < case.model.outputs(case.x).shape[1])
            cases = cases.map(lambda case: replace(case, label=label))
        if self.for_float32:
            cases = cases.map(_resolvable)
        if not self.dataset:
            explained = cases.map(partial(explaining, self.claim))
            cases = cast("SearchStrategy[Case]", explained.filter(bool)).map(self.claim.pinned)
            if width := self.claim.width:
                cases = cases.filter(lambda case: case.n_features == width)
        return cases


def _can_be_shaped(build: Callable[..., SearchStrategy[Case]]) -> bool:
    return getattr(build, "func", build) in _OF_ANY_WIDTH


def _is_known_by_name(build: Callable[..., SearchStrategy[Case]]) -> bool:
    """Not with a user's own strategy or function among its arguments: two may print alike."""
    given = [*build.args, *build.keywords.values()] if isinstance(build, partial) else []
    return _can_be_shaped(build) and all(isinstance(each, int | str | tuple) for each in given)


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
    return case.recast(moved, x, background) if far.any() else case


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
