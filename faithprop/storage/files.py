"""Reading and writing the files that users keep."""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TypeVar
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, ValidationError

from faithprop.errors import UsageError

_DEEPEST = 64  # levels of JSON: far more than faithprop writes, and far fewer than Python can walk


class Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class NewerFormat(UsageError):
    """The file was written by a later release."""


R = TypeVar("R", bound=Stored)


def write_atomically(path: Path, content: bytes) -> None:
    """Whenever the process dies, `path` holds either all of its old content or all of the new."""
    path = path.resolve()  # A symbolic link stays one.
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".faithprop-{uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_output(path: Path, content: bytes, *, append: bool = False) -> None:
    """A file gets all of `content` or none of it. A stream, such as a pipe, is simply written."""
    if is_stream(path):
        standard = _standard_descriptor(path)
        with open(standard or path, "ab", closefd=not standard) as stream:
            stream.write(content)
    elif append and path.exists():
        # In place, since other steps of a job may hold the file open.
        size = path.stat().st_size
        try:
            with path.open("ab") as file:
                file.write(content)
        except BaseException:
            os.truncate(path, size)
            raise
    else:
        write_atomically(path, content)


def is_stream(path: Path) -> bool:
    """Whether it is a device, a pipe or an open descriptor, none of which may be replaced."""
    if not path.exists() or path.is_dir():
        return False
    return not path.is_file() or path.parent == Path("/dev/fd") or bool(_standard_descriptor(path))


def _standard_descriptor(path: Path) -> int | None:
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def overlaps(path: Path, other: Path) -> bool:
    """Whether writing `path` would change the file or folder `other`, by any kind of link."""
    if other.is_dir():
        inside = other.resolve() in path.resolve().parents
        return inside or (path.exists() and any(map(path.samefile, other.rglob("*"))))
    if other.exists():
        return path.exists() and path.samefile(other)
    return path.resolve() == other.resolve()


def read_versioned(path: Path, kind: type[R], newest: int, what: str, remedy: str = "") -> R:
    """The record in a JSON file whose `format` is at most `newest`."""
    try:
        data: Any = json.loads(path.read_bytes())
        _require_shallow(data)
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
    except RecursionError:
        problem = f"is damaged, or not {what}: it is nested too deeply"
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"is damaged, or not {what}: {'.'.join(map(str, first['loc']))}: {first['msg']}"
    except ValueError as error:
        problem = f"is damaged, or not {what}: {error}"
    raise UsageError(f"{path} {problem}. {remedy}".rstrip())


def _require_shallow(data: Any, levels: int = _DEEPEST) -> None:
    if isinstance(data, dict | list):
        if not levels:
            raise RecursionError
        for item in data.values() if isinstance(data, dict) else data:
            _require_shallow(item, levels - 1)


def require_writable(path: Path) -> None:
    """Refuse now, not after the work, a file that cannot be written. Nothing is left changed."""
    try:
        if not is_stream(path):
            if path.exists():
                path.open("a").close()
            TemporaryFile(dir=next(filter(Path.exists, path.resolve().parents))).close()
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}") from error
