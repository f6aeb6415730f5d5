"""A claim as saved cases and baselines hold it. What is stored was settled when it was written."""

from dataclasses import replace
from typing import Self

from faithprop.judging.claim import Claim
from faithprop.storage.files import Stored
from faithprop.suites.integrated_gradients import INTEGRATED_GRADIENTS

_NO_GAME = "the scores' background was not known when this was recorded"


class StoredClaim(Stored):
    """The parts that a baseline's settings may leave to inference."""

    output: str
    label: int | None
    game: str | None
    against_all_rows: bool
    along_paths: bool
    variant: tuple[str, ...] = ()
    on_fitted_cases: bool = False

    @classmethod
    def of(cls, claim: Claim, *, on_fitted_cases: bool) -> Self:
        return cls(
            output=claim.output,
            label=claim.label,
            game=claim.known_game,
            against_all_rows=claim.against_all_rows,
            along_paths=follows_paths(claim),
            variant=claim.variant,
            on_fitted_cases=on_fitted_cases,
        )

    def restored(self, stated: Claim) -> Claim:
        parts = self.model_dump(include={"output", "label", "against_all_rows"})
        claim = replace(stated, **parts, inferred=self.on_fitted_cases)
        return as_stored(claim, self.game, along_paths=self.along_paths, variant=self.variant)


def follows_paths(claim: Claim) -> bool:
    return claim.method is INTEGRATED_GRADIENTS


def as_stored(
    claim: Claim, game: str | None, *, along_paths: bool, variant: tuple[str, ...]
) -> Claim:
    claim = replace(claim, method=INTEGRATED_GRADIENTS if along_paths else None, variant=variant)
    if game is None and claim.suite.games:
        return replace(claim, open=frozenset({"game"}), doubt=_NO_GAME)
    return replace(claim, game=game or claim.game)
