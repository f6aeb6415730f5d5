"""What scores claim to be, and how closely they are held to that."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from hypothesis.strategies import SearchStrategy

from faithprop import strategies
from faithprop.cases import Case
from faithprop.cases.players import Players
from faithprop.cases.quantities import QUANTITIES
from faithprop.data.dataset import Dataset
from faithprop.judging.reasons import RANKINGS
from faithprop.judging.tolerance import FeatureSizes
from faithprop.truth.references import Reference

GAMES = {"background": "interventional", "tree-paths": "path-dependent"}
"""What an absent feature can mean, by the name that `game=` takes, with shap's name for it."""
_SAMPLED = 1_000  # coalitions for each player, of a game that is too large to enumerate


@dataclass(frozen=True, eq=False)
class Suite:
    """An attribution method: its definition, what follows from that, and its typical slips."""

    name: str
    noun: str
    """What one score is, as in `Shapley value`."""
    reference: Callable[..., Reference] | None = None
    """From a `Trial` to the definition on its model. It may raise `Unsupported`."""
    axioms: Sequence[Any] = ()
    """Properties to check beside equality with the reference."""
    methods: Sequence[Suite] = ()
    """For a suite that is only axioms, the methods that are known to meet them."""
    games: Sequence[str] = ()
    """What an absent feature may mean. Empty if no feature is ever absent."""
    per_unit: bool = False
    """Whether a score is per unit of its feature, as a slope is."""
    cases: Callable[..., SearchStrategy[Case]] = strategies.contribution_cases
    causes: Sequence[Callable[..., Any]] = ()
    """Hypotheses about a violation, beside those that fit any method."""
    pairs: bool = False
    """Whether each ordered pair of features gets a score."""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """What the config's table for it holds, beside its name."""
    width: int | None = None
    """The number of features, if its parameters fix that."""
    seeded: bool = False
    """Whether its definition is the user's own function, which may draw from a query's seed."""
    calls: Callable[[int], int] = lambda players: min(2**players, _SAMPLED * players)
    """Of the model, for so many players and one background row. It decides what is in reach."""

    @property
    def setting(self) -> str | dict[str, Any]:
        return {"name": self.name, **self.parameters} if self.parameters else self.name

    @property
    def definition(self) -> Suite:
        """The method whose reference scores are put beside, unless they follow another."""
        return self if self.reference else self.methods[0]

    @property
    def local(self) -> bool:
        """Whether scores are held to the paper's definitions, and not to a reference."""
        return self.per_unit and self.reference is None

    @property
    def adds_up(self) -> bool:
        """Whether the scores and a base value sum to the output."""
        return any(axiom.about == "sum" for axiom in self.axioms)


@dataclass(frozen=True)
class Claim:
    """Each part is stated, or confirmed by the scores, or `open`. None that is open accuses."""

    suite: Suite
    output: str
    tolerance: float
    radius: float | None = None
    game: str = "background"
    top_k: int | None = None
    players: Players = field(default_factory=Players)
    background: tuple[float, ...] | None = None
    """The one background row, or its number for all features, if no premise may rewrite it."""
    rank_by: str = "size"
    names_only: bool = False
    """Whether the `top_k` features are only named, in order, and have no scores."""
    label: int | None = None
    """None for each row's predicted class, or for whichever a drawn case has."""
    against_all_rows: bool = False
    """Whether the background is the data itself."""
    method: Suite | None = None
    """The one of the suite's `methods` that the scores follow."""
    variant: tuple[str, ...] = ()
    """Which of the accepted readings of the trees the scores follow."""
    other_outputs: tuple[str, ...] = ()
    """For drawn models that lack `output`, in the order in which they take its place."""
    inferred: bool = False
    """Whether any part was read from the scores."""
    open: frozenset[str] = frozenset()
    """Those of "method", "output", "class" and "game" that are only the nearest guess, and
    "approximation" for a method that is inexact by design."""
    doubt: str = ""
    """What was tried for those, and the option that settles them."""
    sizes: FeatureSizes | None = None
    """In an audit, each feature is held to its own size too."""

    @property
    def definition(self) -> Suite:
        """The method whose reference the scores are put beside."""
        return self.method or self.suite.definition

    @property
    def width(self) -> int | None:
        """The number of features, if the claim makes sense for only one."""
        widths = len(self.players.groups or ()), self.suite.width, len(self.background or ())
        return next((width for width in widths if width and width > 1), None)

    def pinned(self, case: Case) -> Case:
        """The case with the claim's own background, if it has one."""
        if self.background is None or self.width not in (None, case.n_features):
            return case
        row = np.broadcast_to(self.background, (1, case.n_features))
        return case if np.array_equal(row, case.background, True) else replace(case, background=row)

    @property
    def known_game(self) -> str | None:
        return self.game if self.suite.games and "game" not in self.open else None

    @property
    def stated(self) -> dict[str, Any]:
        """The settings that give this claim again."""
        limits = {"tolerance": self.tolerance, "radius": self.radius, "top_k": self.top_k}
        return {
            "suite": self.suite.setting,
            "output": self.output,
            "game": self.known_game,
            **limits,
            "rank_by": self.rank_by,
        }

    def on(self, dataset: Dataset) -> Dataset:
        """The same rows, explained as this claims. Raises `UsageError` if they cannot be."""
        if self.output != dataset.output:
            dataset = dataset.explaining(self.output)
        if self.against_all_rows and dataset.background_rows is not None:
            dataset = replace(dataset, background=dataset.rows, background_rows=dataset.positions)
        return replace(dataset, label=self.label)

    def in_words(self, dataset: Dataset | None = None, *, each_class: bool = False) -> str:
        """As in `Shapley values of the margin of class 1, against 20 background rows`."""
        what = f"{(self.method or self.suite).noun}s of"
        if self.top_k:
            what = f"the {self.top_k} {RANKINGS[self.rank_by]} {what}"
        if self.names_only:
            what = f"the names of {what}"
        parts = [f"{what} {self._title(dataset, each_class)}"]
        if self.players.groups:
            parts.append(f"for {self.players.side(0)} groups of features")
        if self.radius is not None:
            parts.append(f"within radius {self.radius:g}")
        if self.suite.games:
            parts.append(self._baseline(dataset))
        return ", ".join([*parts, *self.variant])

    def _title(self, dataset: Dataset | None, each_class: bool) -> str:
        if dataset and not dataset.quantity.classes and dataset.n_outputs > 1:
            target = "each target" if self.label is None else f"target {self.label}"
            return f"{dataset.domain.quantity(self.output).symbol} of {target}"
        if dataset:
            own = "the predicted class" if dataset.row_labels is None else "each row's class"
            label = own if self.label is None else self.label
            return dataset.domain.quantity(self.output).title("each class" if each_class else label)
        if self.other_outputs and self.output == "margin":
            return "what the trees add up to (a booster's margin, a forest's output)"
        title = QUANTITIES[self.output]().title("the explained class")
        return f"{title}, or a regressor's prediction" if self.other_outputs else title

    def _baseline(self, dataset: Dataset | None) -> str:
        if self.game == "tree-paths":
            return "in the path-dependent game"
        if dataset is None:
            return (
                "against a fixed baseline" if self.background else "against each case's background"
            )
        if self.against_all_rows:
            return "against the data itself"
        count = len(dataset.background)
        return "against 1 background row" if count == 1 else f"against {count:,} background rows"
