"""What can go wrong in reading a file, as errors that name it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from faithprop.errors import UsageError, quoted

_ONE_TABLE = "It must be one table: a header, then rows of equal length, with no notes below."


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror or error}") from error
    except UnicodeError as error:
        raise UsageError(f"{path} is not UTF-8; save it as UTF-8 (in Excel, CSV UTF-8)") from error
    except UsageError as error:
        raise UsageError(f"{path} cannot be read: {error}") from error
    except pa.ArrowException as error:
        raise UsageError(f"{path} cannot be read: {quoted(error)}\n{_ONE_TABLE}") from error
