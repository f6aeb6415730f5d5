"""The record that every check in this package returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Judgement:
    """A verdict and its reason. A violation's `witness` lets anyone confirm it without a search."""

    verdict: Literal["held", "violated", "undecided"]
    reason: str
    witness: Mapping[str, NDArray[Any]] | None = None

    @property
    def ok(self) -> bool:
        return self.verdict == "held"

    def __bool__(self) -> bool:
        # Otherwise `assert check_...(...)` could never fail.
        return self.ok

    def __str__(self) -> str:
        return f"{self.verdict}: {self.reason}"
