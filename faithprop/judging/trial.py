"""One explainer on one case: what a property is given to judge."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.data import digests
from faithprop.data.dataset import Dataset
from faithprop.errors import Unsupported
from faithprop.judging.answers import Answer
from faithprop.judging.claim import Claim, Suite
from faithprop.judging.runner import Runner, or_raise
from faithprop.truth.references import Reference, References
from faithprop.truth.slopes.ladder import Slopes, require_reach
from faithprop.truth.slopes.networks import confirmed
from faithprop.truth.slopes.probe import Probe
from faithprop.truth.slopes.proofs import Proofs

SEED_STRIDE = 1_000_003  # a prime, so that no two cases' seeds meet when reseeded
_FEWER = ". Score fewer groups= of features, against one row of background="
_CONFIRMING_ROWS = 2


@dataclass(eq=False)
class Trial:
    """Scores and slopes are computed when first read, and shared by all properties."""

    case: Case
    explainer: Runner
    claim: Claim
    proofs: Proofs = field(default_factory=Proofs)
    references: References = field(default_factory=References)
    dataset: Dataset | None = None
    """The user's data, if the case is one of its rows."""
    thorough: bool = False
    """Whether a violation must be confirmed, by the prover or by many seeds, before it counts."""

    @property
    def scores(self) -> Floats:
        return self.answer.scores

    @property
    def answer(self) -> Answer:
        """The scores, with the base value and the ranks that came with them."""
        return or_raise(self.explainer.answer(self.case))

    def reference(self, method: Suite | None = None) -> Reference:
        """That of `method`, or else the claim's. Raises `Unsupported` if the model has none."""
        case, claim, method = self.case, self.claim, method or self.claim.definition
        build = method.reference
        assert build is not None
        if method.games and claim.game not in method.games:
            raise Unsupported(f"{method.noun}s are not defined in this game")
        if case.model.large:
            calls = method.calls(len(self.unit)) * (len(case.background) if method.games else 1)
            require_reach(case.model, calls, _FEWER if method.games else "")
        rows = digests.of_numbers(case.background) if claim.game == "background" else None
        key: tuple[object, ...] = method, case.model, case.output, case.label, rows, claim.variant
        key += (claim.players, case.seed if method.seeded else None)
        return self.references.remembered(key, lambda: build(self))

    @property
    def base(self) -> float:
        """The output with every feature absent. NaN if that is not known."""
        if self.claim.game == "background":
            return self.case.background_mean
        with suppress(Unsupported):
            return self.reference().base
        return np.nan

    @property
    def autodiff_holds(self) -> bool:
        """Whether a large network's values confirm its gradient. A run asks that once."""

        def holds() -> bool:
            rows = self.dataset.sample[:_CONFIRMING_ROWS] if self.dataset else self.case.x[None]
            return bool(np.isfinite(confirmed(Probe.through(rows, self.case))[1]).all())

        return self.references.remembered(("autodiff", self.case.output), holds)

    def require_autodiff(self) -> None:
        if self.case.model.large and not self.autodiff_holds:
            raise Unsupported(
                "at this size it takes autodiff, which the model's values do not confirm"
            )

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
        """Multiplied by this, scores can be compared across features."""
        count = self.claim.players.count(self.case.n_features)
        return self.case.domain.scale if self.claim.suite.per_unit else np.ones(count)

    @property
    def names(self) -> Sequence[str]:
        """What each score is of."""
        return self.claim.players.names(self.case.domain.names)

    def on(self, case: Case) -> Self:
        """The same explainer and claim on another case."""
        return self if case is self.case else replace(self, case=self.claim.pinned(case))

    def reseeded(self, attempt: int) -> Self:
        """The same case under another explainer seed; attempt 0 is this one."""
        seed = self.case.seed + attempt * SEED_STRIDE
        return self.on(replace(self.case, seed=seed)) if attempt else self

    def confirming(self) -> Self:
        return replace(self, thorough=True)
