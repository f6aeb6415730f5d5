"""Keeping a fit to one thread, and off the user's terminal."""

import os
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from threading import RLock
from typing import Any

from threadpoolctl import ThreadpoolController

_STDERR = 2
_ONE_AT_A_TIME = RLock()  # the warning filters and the descriptor belong to the whole process


@contextmanager
def quietly() -> Iterator[None]:
    """LightGBM writes each refusal to the descriptor itself, whatever its verbosity."""
    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"), open(os.devnull, "w") as nowhere:
        kept = os.dup(_STDERR)
        os.dup2(nowhere.fileno(), _STDERR)
        try:
            yield
        finally:
            os.dup2(kept, _STDERR)
            os.close(kept)


def one_thread(module: str) -> AbstractContextManager[Any]:
    """scikit-learn's histogram booster has no argument for its threads."""
    limit: AbstractContextManager[Any] = _pools(module).limit(limits=1)
    return limit


@cache
def _pools(after_importing: str) -> Any:
    """Finding the thread pools takes longer than a fit, and each import can add one."""
    return ThreadpoolController().select(user_api="openmp")
