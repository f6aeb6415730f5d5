"""Reading and writing the files that users keep."""

import json
import os
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from faithprop.errors import UsageError


class Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class NewerFormat(UsageError):
    """The file was written by a later release."""


R = TypeVar("R", bound=Stored)


def write_atomically(path: Path, content: bytes) -> None:
    """Whenever the process dies, `path` holds either all of its old content or all of the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_versioned(path: Path, kind: type[R], newest: int, what: str, remedy: str = "") -> R:
    """The record in a JSON file whose `format` is at most `newest`."""
    try:
        data: Any = json.loads(path.read_bytes())
        version = data.get("format") if isinstance(data, dict) else None
        if isinstance(version, int) and version > newest:
            raise NewerFormat(
                f"{path} has format {version}, and this faithprop reads up to {newest}. "
                "Upgrade faithprop."
            )
        return kind.model_validate(data)
    except NewerFormat:
        raise
    except OSError as error:
        problem = f"cannot be read: {error.strerror}"
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"is damaged, or not {what}: {'.'.join(map(str, first['loc']))}: {first['msg']}"
    except ValueError as error:
        problem = f"is damaged, or not {what}: {error}"
    raise UsageError(f"{path} {problem}. {remedy}".rstrip())


def require_writable(path: Path) -> None:
    """Refuse now, not after the work, a file that cannot be written. Nothing is left changed."""
    try:
        if path.exists():
            path.open("a").close()
        else:
            TemporaryFile(dir=next(folder for folder in path.parents if folder.exists())).close()
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}") from error
