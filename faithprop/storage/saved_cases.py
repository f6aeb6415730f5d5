"""A counterexample as one small JSON file."""

import json
import re
from collections.abc import Iterator, Mapping
from hashlib import blake2b
from os import PathLike
from pathlib import Path
from typing import Any, Final, Literal, Self

from faithprop.judging.claim import Claim
from faithprop.settings import Settings
from faithprop.storage.claims import as_stored
from faithprop.storage.codec import StoredCase
from faithprop.storage.files import Stored, read_versioned, write_atomically
from faithprop.suites import stated_claim

FORMAT: Final = 2
_FLAT_LIST = re.compile(r"\[\n(?:[-+.\deE,\s]|null|true|false)*\]")


class SavedCase(Stored):
    format: Literal[1, 2]
    """Format 1 is format 2 without references to rows."""
    explainer: str
    target: str | None
    options: dict[str, Any]
    model_target: str | None
    property_name: str
    suite: str
    tolerance: float
    radius: float | None
    game: str | None = None
    top_k: int | None = None
    along_paths: bool = False
    variant: tuple[str, ...] = ()
    reason: str
    """What was wrong when the case was found."""
    case: StoredCase

    @classmethod
    def read(cls, source: str | PathLike[str] | Mapping[str, Any]) -> Self:
        """From a file, or from its content."""
        if isinstance(source, Mapping):
            return cls.model_validate(source)
        return read_versioned(Path(source), cls, FORMAT, "a saved case")

    @property
    def claim(self) -> Claim:
        claim = stated_claim(
            Settings.parse(
                self.model_dump(include={"suite", "tolerance", "radius", "game", "top_k"})
                | {"output": self.case.output}
            )
        )
        # Format 1 knew only the background, and later a case without a game has an unknown one.
        game = self.game if self.format > 1 else claim.game
        return as_stored(claim, game, along_paths=self.along_paths, variant=self.variant)

    def to_json(self) -> str:
        """Indented, but with each row of numbers on one line."""
        text = json.dumps(self.model_dump(mode="json"), indent=1, allow_nan=False)
        return _FLAT_LIST.sub(lambda row: json.dumps(json.loads(row[0])), text) + "\n"

    def write(self, folder: Path) -> Path:
        """The name comes from the content, so finding a case twice stores it once."""
        text = self.to_json().encode()
        stem = f"{_slug(self.explainer)}-{_slug(self.property_name)}"
        path = folder / f"{stem}-{blake2b(text, digest_size=3).hexdigest()}.json"
        write_atomically(path, text)
        return path


def saved_for(explainer: str, folder: Path) -> Iterator[tuple[Path, SavedCase]]:
    for path in sorted(folder.glob(f"{_slug(explainer)}-*.json")):
        saved = SavedCase.read(path)
        if saved.explainer == explainer:
            yield path, saved


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:60] or "explainer"
