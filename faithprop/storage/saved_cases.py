"""A counterexample as one small JSON file."""

import json
import re
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from dataclasses import replace
from hashlib import blake2b
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self

import numpy as np
from pydantic import BeforeValidator, PlainSerializer

from faithprop.cases import Case
from faithprop.data.inputs import MOST_IN_A_NETWORK
from faithprop.errors import UsageError
from faithprop.judging.claim import Claim
from faithprop.models.base import LARGE
from faithprop.settings import Settings
from faithprop.storage.claims import as_stored
from faithprop.storage.codec import StoredCase
from faithprop.storage.files import Stored, read_versioned, write_atomically
from faithprop.suites import SUITES, stated_claim

FORMAT: Final = 3
_FLAT_LIST = re.compile(r"\[\n(?:[-+.\deE,\s]|null|true|false)*\]")


def _packed(groups: tuple[int, ...]) -> tuple[int, ...] | str:
    """An image has a group for each of its pixels, and the steps between them repeat."""
    if len(groups) <= LARGE:
        return groups
    return b64encode(zlib.compress(np.diff(groups, prepend=0).astype("<i4").tobytes())).decode()


def _unpacked(groups: Any) -> Any:
    if not isinstance(groups, str):
        return groups
    try:
        steps = zlib.decompressobj().decompress(b64decode(groups), 4 * MOST_IN_A_NETWORK)
    except zlib.error as error:
        raise ValueError(error) from None
    return tuple(np.frombuffer(steps, "<i4").cumsum().tolist())


class SavedCase(Stored):
    format: Literal[1, 2, 3]
    """Each earlier format is this one without some of the fields that have defaults."""
    explainer: str
    target: str | None
    options: dict[str, Any]
    model_target: str | None
    property_name: str
    suite: str | dict[str, Any]
    tolerance: float
    radius: float | None
    game: str | None = None
    top_k: int | None = None
    rank_by: str = "size"
    groups: (
        Annotated[
            tuple[int, ...], BeforeValidator(_unpacked), PlainSerializer(_packed, when_used="json")
        ]
        | None
    ) = None
    fixed_background: bool = False
    default_background: bool = False
    """Whether nobody stated it, so that it binds only an explainer that reads it from its query."""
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

    def claim_on(self, case: Case, given: Settings) -> Claim:
        """A suite of the user's own, or a reference, is code, and so has to be given again."""
        stored = self.model_dump(
            include={"suite", "tolerance", "radius", "game", "top_k", "rank_by", "groups"}
        )
        if given.suite is not None or given.reference is not None:
            stored |= {"suite": given.suite, "reference": given.reference}
        elif isinstance(self.suite, str) and self.suite not in SUITES:
            raise UsageError(
                f"the case was held to a definition of your own, {self.suite!r}. Pass it again "
                "with --reference or --suite"
            )
        claim = stated_claim(Settings.parse(stored | {"output": case.output}))
        if self.fixed_background:
            claim = replace(claim, background=tuple(case.background[0].tolist()))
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
