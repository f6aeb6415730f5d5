"""Counterexamples as small JSON files in a folder."""

import json
import re
import shlex
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self

import numpy as np
from pydantic import BeforeValidator, PlainSerializer

from faithprop.cases import Case
from faithprop.data.dataset import Dataset
from faithprop.data.inputs import MOST_IN_A_NETWORK
from faithprop.errors import UsageError
from faithprop.judging.claim import Claim
from faithprop.models.base import LARGE
from faithprop.results.result import Result
from faithprop.settings import Settings
from faithprop.storage.claims import as_stored, follows_paths
from faithprop.storage.codec import StoredCase
from faithprop.storage.files import Stored, read_versioned, write_atomically
from faithprop.storage.row_references import Changed
from faithprop.storage.targets import Target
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


@dataclass
class CaseFolder:
    """The saved cases, as one explainer's runs use them."""

    folder: Path
    target: Target | None
    model_target: str | None
    flags: list[str]
    """What `faithprop replay` has to be told, since it loads nothing that only a file names."""
    notes: list[str] = field(default_factory=list)

    @classmethod
    def for_api(cls, folder: Path, target: Target | None, dataset: Dataset | None) -> Self:
        """Objects have no names on the command line, so the reader gets placeholders for them."""
        flags = (
            []
            if target and target.built_in
            else ["--explainer", target.name if target else "TARGET"]
        )
        if dataset:
            flags += ["--model", "MODEL", "--data", "FILE"]
            if dataset.background_rows is None:
                flags += ["--background", "FILE"]
        return cls(folder, target, None, flags)

    def cases(
        self, explainer: str, claim: Claim, dataset: Dataset | None
    ) -> Iterator[tuple[str, Case]]:
        """The saved cases that apply to this run, each with its property."""
        for path in sorted(self.folder.glob(f"{_slug(explainer)}-*.json")):
            if (saved := SavedCase.read(path)).explainer != explainer:
                continue
            # In a run on several kinds of model, those that lack the output have their own.
            outputs = claim.output, *claim.other_outputs
            game = saved.game if saved.format > 1 else claim.known_game and "background"
            parts = saved.suite, game, saved.groups, saved.fixed_background
            same_claim = saved.case.output in outputs and parts == (
                claim.suite.setting,
                claim.known_game,
                claim.players.groups,
                bool(claim.background),
            )
            same_model = saved.model_target == self.model_target
            if same_claim and same_model and (saved.case.users_model is None) == (dataset is None):
                try:
                    case = saved.case.restored(dataset.model if dataset else None, dataset)
                    yield saved.property_name, case
                except Changed as change:
                    self.notes.append(f"{path} was not replayed: {change}.")
                except UsageError as error:
                    raise UsageError(f"{path}: {error}") from error

    def saved(self, result: Result, claim: Claim, dataset: Dataset | None) -> Result:
        """Save the result's counterexample, and return the result with the file's name."""
        example = result.counterexample
        assert example is not None
        case = StoredCase.of(example.case, dataset if example.private else None)
        of_the_data = dataset is not None and dataset.background_rows is not None
        record = SavedCase(
            format=FORMAT,
            explainer=result.explainer,
            target=self.target.name if self.target else None,
            options=dict(self.target.options) if self.target else {},
            model_target=self.model_target,
            property_name=result.property,
            **{key: value for key, value in claim.stated.items() if key != "output"},
            groups=claim.players.groups,
            fixed_background=bool(claim.background),
            default_background=of_the_data and not claim.inferred,
            along_paths=follows_paths(claim),
            variant=claim.variant,
            # A reason may quote the row.
            reason="" if case.rows else example.reason,
            case=case,
        )
        try:
            file = str(record.write(self.folder))
        except OSError as error:
            self.notes.append(f"The case could not be saved in {self.folder}: {error.strerror}.")
            return result
        command = shlex.join(["faithprop", "replay", file, *self.flags])
        return replace(result, counterexample=replace(example, file=file, command=command))


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:60] or "explainer"
