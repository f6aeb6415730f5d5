"""The committed baseline: a summary for people, and one file of arrays for each explainer.

An array file is named after its content and written first. Replacing the summary is then the one
step that changes the baseline, and it is atomic.
"""

import json
import lzma
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self

import numpy as np
from filelock import FileLock
from pydantic import Field

from faithprop.data.dataset import Dataset
from faithprop.errors import UsageError
from faithprop.models import Model
from faithprop.results.gate import Observation, State
from faithprop.storage.claims import StoredClaim
from faithprop.storage.codec import StoredCase
from faithprop.storage.contents import Digests, Fingerprint
from faithprop.storage.files import Stored, read_versioned, write_atomically

FORMAT: Final = 3
UPDATE = "Run `faithprop gate --update` and commit the result."
_RESTORE = "Restore it from version control, or run `faithprop gate --update`."
_ARRAYS = "arrays-*.json.xz"


class Summary(Stored):
    target: str
    options: dict[str, Any]
    settings: dict[str, Any]
    """What decides the cases and the verdicts. If the config differs, the baseline is stale."""
    claim: StoredClaim | None = None
    digests: Digests | None = None
    cases: int
    refused: int | None = None
    """How many more were drawn, which the explainer did not support."""
    properties: dict[str, dict[State, int]]
    median_noise: float | None
    median_error: float | None
    median_size: float | None = None
    """As a share of the truth's."""
    median_angle: float | None = None
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]

    @property
    def file_name(self) -> str:
        return _ARRAYS.replace("*", self.sha256[:16])


class _Index(Stored):
    format: Literal[1, 2, 3]
    """Each earlier format is this one without some of the fields that have defaults."""
    explainers: dict[str, Summary]


class _StoredObservation(Stored):
    case: StoredCase
    states: dict[str, State]
    scores: list[list[float]]


class Arrays(Stored):
    """Format 1 has the list of cases alone."""

    cases: list[_StoredObservation]
    model: Fingerprint | None = None

    @classmethod
    def of(
        cls, observations: Sequence[Observation], dataset: Dataset | None, *, include_data: bool
    ) -> Self:
        cases = [
            _StoredObservation(
                case=StoredCase.of(each.case, None if include_data else dataset),
                states=each.states,
                scores=np.array(each.scores).tolist(),
            )
            for each in observations
        ]
        return cls(cases=cases, model=Fingerprint.of(dataset) if dataset else None)

    def packed(self) -> tuple[bytes, str]:
        """The file's bytes, and their digest."""
        content = lzma.compress(json.dumps(self.model_dump(mode="json")).encode())
        return content, sha256(content).hexdigest()

    @property
    def on_users_model(self) -> bool:
        return any(each.case.users_model or each.case.rows for each in self.cases)

    @property
    def need_data(self) -> bool:
        return any(each.case.rows for each in self.cases)

    def observations(self, model: Model | None, dataset: Dataset | None) -> list[Observation]:
        """Raises `Changed` if the model or the data is no longer that of the cases."""
        return [
            Observation(each.case.restored(model, dataset), each.states, np.array(each.scores))
            for each in self.cases
        ]


@dataclass(frozen=True)
class Baseline:
    folder: Path

    @property
    def index(self) -> Path:
        return self.folder / "summary.json"

    def summaries(self) -> dict[str, Summary]:
        if not self.index.exists():
            raise UsageError(f"there is no baseline at {self.index}. {UPDATE}")
        return dict(read_versioned(self.index, _Index, FORMAT, "a baseline", _RESTORE).explainers)

    def arrays(self, summary: Summary) -> Arrays:
        path = self.folder / summary.file_name
        content = path.read_bytes() if path.is_file() else None
        if content is None or sha256(content).hexdigest() != summary.sha256:
            problem = "missing" if content is None else "damaged"
            raise UsageError(f"the baseline's {path} is {problem}. {_RESTORE}")
        try:
            stored = json.loads(lzma.decompress(content))
            return Arrays.model_validate({"cases": stored} if isinstance(stored, list) else stored)
        except (RecursionError, ValueError, lzma.LZMAError) as error:
            raise UsageError(f"the baseline's {path} is damaged. {_RESTORE}") from error

    def write(self, recorded: Mapping[str, tuple[Summary, bytes]], *, keep_others: bool) -> None:
        """The others are read only now, under a lock, so that no update loses another's work."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock"):
            summaries = self.summaries() if keep_others and self.index.exists() else {}
            for name, (summary, content) in recorded.items():
                write_atomically(self.folder / summary.file_name, content)
                summaries[name] = summary
            index = _Index(format=FORMAT, explainers=summaries).model_dump(mode="json")
            write_atomically(self.index, (json.dumps(index, indent=2) + "\n").encode())
            in_use = {summary.file_name for summary in summaries.values()}
            for path in self.folder.glob(_ARRAYS):
                if path.name not in in_use:
                    path.unlink()
