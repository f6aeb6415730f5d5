"""Where a run's cases come from: the properties' own strategies, the user's, or real rows."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self

from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

from faithprop import strategies
from faithprop.cases import Case
from faithprop.dataset import Dataset, Table
from faithprop.errors import UsageError, unknown
from faithprop.models import Generated
from faithprop.properties import DEFAULT_CASES, Property, Standard
from faithprop.targets import load_object


@dataclass(frozen=True)
class Source:
    standard: Standard
    seed: int
    given: SearchStrategy[Case] | None = None
    """One strategy for all properties, in place of their own."""
    dataset: Dataset | None = None
    label: int | None = None

    @classmethod
    def of(
        cls,
        standard: Standard,
        seed: int,
        *,
        cases: SearchStrategy[Case] | str | None = None,
        model: Any = None,
        data: Table | None = None,
        label: int | str | None = None,
        **about_data: Any,
    ) -> Self:
        seed = checked_seed(seed)
        if model is not None and cases is not None:
            raise UsageError("give either cases= or model=, not both")
        data = about_data.get("background") if data is None and model is not None else data
        if model is not None and data is not None:
            dataset = Dataset.load(
                model, data, label=label, output=standard.output, seed=seed, **about_data
            )
            return cls(standard, seed, strategies.cases_near(dataset), dataset)
        if isinstance(model, Generated):
            cases = strategies.cases(st.just(model))
        elif model is not None:
            raise UsageError("model= needs data= (--data): the rows to search at and around")
        for name, value in {"data": data, **about_data}.items():
            if value is not None:
                raise UsageError(f"{name}= describes your own model, so it needs model= and data=")
        if not (label is None or (isinstance(label, int) and label >= 0)):
            raise UsageError(f"label must be the index of a class, not {label!r}")
        return cls(standard, seed, None if cases is None else _strategy(cases), label=label)

    def groups(
        self, props: Sequence[Property]
    ) -> list[tuple[SearchStrategy[Case], list[Property]]]:
        """The properties, gathered by the strategy that they share."""
        if self.given is not None:
            return [(self.default, list(props))]
        shared: dict[Callable[[], SearchStrategy[Case]], list[Property]] = defaultdict(list)
        for prop in props:
            shared[prop.cases or DEFAULT_CASES[self.standard.suite]].append(prop)
        return [(self._adjusted(build()), group) for build, group in shared.items()]

    @cached_property
    def default(self) -> SearchStrategy[Case]:
        given = self.given
        return self._adjusted(DEFAULT_CASES[self.standard.suite]() if given is None else given)

    def _adjusted(self, cases: SearchStrategy[Case]) -> SearchStrategy[Case]:
        label, output = self.label, self.standard.output
        if label is not None:
            cases = cases.filter(lambda case: label < case.model.predict_proba(case.x).shape[1])
            cases = cases.map(lambda case: replace(case, label=label))
        if output != "probability":
            cases = cases.map(lambda case: replace(case, output=output))
        return cases


def checked_seed(seed: int) -> int:
    if not isinstance(seed, Integral) or seed < 0:
        raise UsageError(f"seed must be a whole number from 0, not {seed!r}")
    return int(seed)


def _strategy(cases: Any) -> SearchStrategy[Case]:
    if isinstance(cases, str):
        if ":" not in cases and cases not in strategies.NAMED:
            raise unknown("strategy", cases, strategies.NAMED)
        cases = load_object(cases) if ":" in cases else strategies.NAMED[cases]
    if callable(cases) and not isinstance(cases, SearchStrategy):
        try:
            cases = cases()
        except TypeError as error:
            raise UsageError(f"cases= must be a strategy, or return one: {error}") from error
    if not isinstance(cases, SearchStrategy):
        raise UsageError(f"cases= must be a Hypothesis strategy, not {type(cases).__name__}")
    return cases
