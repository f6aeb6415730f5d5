"""The committed baseline: a summary for people, and one file of arrays for each explainer.

An array file is named after its content and written first. Replacing the summary is then the one
step that changes the baseline, and it is atomic.
"""

import json
import lzma
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Final, Literal

import numpy as np
from filelock import FileLock
from pydantic import Field

from faithprop.cases import Case
from faithprop.data.dataset import Dataset
from faithprop.errors import UsageError
from faithprop.results.gate import Observation, State
from faithprop.storage.codec import StoredCase
from faithprop.storage.files import NewerFormat, Stored, read_versioned, write_atomically
from faithprop.storage.row_references import Changed

FORMAT: Final = 2
UPDATE = "Run `faithprop gate --update` and commit the result."
_RESTORE = "Restore it from version control, or run `faithprop gate --update`."
_ARRAYS = "arrays-*.json.xz"


class Summary(Stored):
    target: str
    options: dict[str, Any]
    settings: dict[str, Any]
    """What decides the cases and the verdicts. If the config differs, the baseline is stale."""
    cases: int
    properties: dict[str, dict[State, int]]
    median_noise: float | None
    median_error: float | None
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]

    @property
    def file_name(self) -> str:
        return _ARRAYS.replace("*", self.sha256[:16])


class _Index(Stored):
    format: Literal[1, 2]
    """Format 1 is format 2 without references to rows."""
    explainers: dict[str, Summary]


class _StoredObservation(Stored):
    case: StoredCase
    states: dict[str, State]
    scores: list[list[float]]


def packed(observations: Sequence[Observation], private: Dataset | None) -> tuple[bytes, str]:
    """The bytes of an array file, and their digest."""
    stored = [
        _StoredObservation(
            case=StoredCase.of(each.case, private),
            states=each.states,
            scores=np.array(each.scores).tolist(),
        )
        for each in observations
    ]
    content = lzma.compress(json.dumps([each.model_dump(mode="json") for each in stored]).encode())
    return content, sha256(content).hexdigest()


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

    def refuse_if_newer(self) -> None:
        """A full update may replace a damaged baseline, but not one that a later release wrote."""
        try:
            self.summaries()
        except NewerFormat:
            raise
        except UsageError:
            return

    def observations(
        self, summary: Summary, restore: Callable[[StoredCase], Case]
    ) -> list[Observation]:
        path = self.folder / summary.file_name
        content = path.read_bytes() if path.is_file() else None
        if content is None or sha256(content).hexdigest() != summary.sha256:
            problem = "missing" if content is None else "damaged"
            raise UsageError(f"the baseline's {path} is {problem}. {_RESTORE}")
        stored = map(_StoredObservation.model_validate, json.loads(lzma.decompress(content)))
        try:
            return [
                Observation(
                    restore(s.case),
                    s.states,
                    np.array(s.scores),
                )
                for s in stored
            ]
        except Changed as change:
            raise UsageError(f"the baseline is stale: {change}. {UPDATE}") from change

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
