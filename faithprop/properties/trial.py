"""One explainer on one case: what a property is given to judge."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isfinite
from numbers import Real
from typing import Any, Literal, Self, get_args

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.errors import UsageError, unknown
from faithprop.models.outputs import Output
from faithprop.subject import Subject
from faithprop.truth.ladder import Slopes
from faithprop.truth.proofs import Proofs

Suite = Literal["slope", "contribution"]

_SEED_STRIDE = 1_000_003


@dataclass(frozen=True)
class Standard:
    """What the explainer claims, and how closely it is held to that."""

    suite: Suite = "slope"
    output: Output = "probability"
    tolerance: float = 1e-3
    radius: float | None = None

    @classmethod
    def within(cls, settings: Mapping[str, Any]) -> Self:
        """The standard that `settings` give, among other arguments of `check`."""
        return cls(**{key: settings[key] for key in vars(cls()) if key in settings})

    def __post_init__(self) -> None:
        if self.suite not in get_args(Suite):
            raise unknown("suite", self.suite, get_args(Suite))
        if self.output not in get_args(Output):
            raise unknown("output", self.output, get_args(Output))
        if not (isinstance(self.tolerance, Real) and 0 <= self.tolerance < 1):
            raise UsageError(f"tolerance is relative and must be in [0, 1), not {self.tolerance!r}")
        radius = self.radius
        if radius is not None and not (
            isinstance(radius, Real) and radius > 0 and isfinite(radius)
        ):
            raise UsageError(f"radius must be a positive number of feature scales, not {radius!r}")


@dataclass(eq=False)
class Trial:
    """Scores and slopes are computed when first read, and shared by all properties."""

    case: Case
    subject: Subject
    standard: Standard = Standard()
    proofs: Proofs = field(default_factory=Proofs)
    thorough: bool = False
    """Whether a violation must be confirmed, by the prover or by many seeds, before it counts."""

    @property
    def scores(self) -> Floats:
        return self.subject.explain(self.case)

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
    def unit(self) -> Floats | float:
        """Multiplied by this, scores can be compared across features. Contributions already can."""
        return self.case.domain.scale if self.standard.suite == "slope" else 1.0

    def on(self, case: Case) -> Self:
        """The same explainer and standard on another case."""
        return self if case is self.case else replace(self, case=case)

    def reseeded(self, attempt: int) -> Self:
        """The same case under another explainer seed; attempt 0 is this one."""
        if attempt == 0:
            return self
        seed = self.case.seed + attempt * _SEED_STRIDE
        return self._sharing_truth(self.on(replace(self.case, seed=seed)))

    def confirming(self) -> Self:
        return self._sharing_truth(replace(self, thorough=True))

    def _sharing_truth(self, other: Self) -> Self:
        if "truth" in vars(self):
            other.truth = self.truth
        return other
