"""One explainer on one case: what a property is given to judge."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from hypothesis.strategies import SearchStrategy

from faithprop.arrays import Floats, same
from faithprop.cases import Case
from faithprop.errors import ExplainerError, Unsupported
from faithprop.judging.outcome import Cause
from faithprop.judging.runner import MalformedScores, Runner
from faithprop.judging.shares import largest_only
from faithprop.truth.shapley.divisions import Division, Divisions
from faithprop.truth.slopes.ladder import Slopes
from faithprop.truth.slopes.proofs import Proofs

SEED_STRIDE = 1_000_003  # a prime, so that no two cases' seeds meet when reseeded


class Reference(NamedTuple):
    """The truth that a gate measures scores against. NaN stands for what is not known."""

    unit: Floats
    owed: Floats
    """What must be met: a value for each feature, or only their sum."""
    scores: Floats
    rounding: float


class Suite(ABC):
    """What scores claim to be: the properties that follow, their truth and their diagnoses."""

    name: str
    properties: Sequence[Any]
    cases: Callable[..., SearchStrategy[Case]]
    diagnose: Callable[[Trial, Iterable[Trial]], Cause | None]
    against_background = False
    only_shapley = False
    """Whether no other fair division will do."""

    @abstractmethod
    def unit(self, trial: Trial) -> Floats:
        """Multiplied by this, scores can be compared across features."""

    @abstractmethod
    def contributions(self, trial: Trial) -> Floats:
        """Each feature's share of the prediction, according to the scores."""

    @abstractmethod
    def linear_model(self, trial: Trial, draws: Floats) -> tuple[Floats, Floats]:
        """The real and the claimed output, at points made from uniform `draws` `(n, k)`."""

    @abstractmethod
    def reference(self, trial: Trial) -> Reference | None: ...


@dataclass(frozen=True)
class Claim:
    """What the explainer claims, and how closely it is held to that."""

    suite: Suite
    output: str
    tolerance: float
    radius: float | None
    game: str | None = "background"
    """What an absent feature means. None if the scores fit no baseline that is known."""
    top_k: int | None = None
    along_paths: bool = False
    """Whether the scores were found to be Integrated Gradients."""
    variant: tuple[str, ...] = ()
    """Which of the accepted readings of the trees the scores were found to follow."""
    doubt: str = ""
    """Why there is no truth to hold single scores to, if there is none."""
    other_outputs: tuple[str, ...] = ()
    """For drawn models that lack `output`, in the order in which they take its place."""

    @property
    def stated(self) -> dict[str, Any]:
        """The settings that give this standard again."""
        game = self.game if self.suite.against_background else None
        limits = {"tolerance": self.tolerance, "radius": self.radius, "top_k": self.top_k}
        return {"suite": self.suite.name, "output": self.output, "game": game, **limits}


@dataclass(eq=False)
class Trial:
    """Scores and slopes are computed when first read, and shared by all properties."""

    case: Case
    explainer: Runner
    claim: Claim
    proofs: Proofs = field(default_factory=Proofs)
    thorough: bool = False
    """Whether a violation must be confirmed, by the prover or by many seeds, before it counts."""
    divisions: Divisions = field(default_factory=Divisions)
    peers: Floats | None = None
    """In an audit, all rows of the data. A diagnosis may look among them."""

    @property
    def scores(self) -> Floats:
        return largest_only(self.explainer.explain(self.case), self.claim.top_k)

    def division(self, *, any_kind: bool = False) -> Division:
        """Shapley's in the standard's game, or with `any_kind`, the one that the scores claim."""
        claim = self.claim
        if claim.game is None or (any_kind and claim.doubt):
            raise Unsupported(claim.doubt)
        paths = any_kind and claim.along_paths
        return self.divisions.of(self.case, claim.game, along_paths=paths, variant=claim.variant)

    @property
    def base(self) -> float:
        """The output with every feature absent. NaN if that is not known."""
        if self.claim.game == "background":
            with np.errstate(invalid="ignore"):  # log-odds can be infinite
                return float(self.case.background_values.mean())
        with suppress(Unsupported):
            return self.division().base
        return np.nan

    @property
    def has_own_background(self) -> bool:
        """Whether the scores stay the same on another background."""
        case, rows = self.case, self.case.background
        other = np.broadcast_to(case.x if same(rows, rows[0]).all() else rows[0], rows.shape)
        with suppress(ExplainerError, MalformedScores):
            return np.array_equal(self.scores, self.on(replace(case, background=other)).scores)
        return False

    @cached_property
    def truth(self) -> Slopes:
        """The measured slopes, in output per feature scale."""
        return self.proofs.measured(self.case)

    @property
    def slopes(self) -> Floats:
        """The measured slopes in the features' own units; NaN where there is none to measure."""
        measured = np.isfinite(self.truth.error)
        return np.where(measured, self.truth.slope / self.case.domain.scale, np.nan)

    @property
    def unit(self) -> Floats:
        return self.claim.suite.unit(self)

    def on(self, case: Case) -> Self:
        """The same explainer and standard on another case."""
        return self if case is self.case else replace(self, case=case)

    def reseeded(self, attempt: int) -> Self:
        """The same case under another explainer seed; attempt 0 is this one."""
        seed = self.case.seed + attempt * SEED_STRIDE
        return self.on(replace(self.case, seed=seed)) if attempt else self

    def confirming(self) -> Self:
        return replace(self, thorough=True)
