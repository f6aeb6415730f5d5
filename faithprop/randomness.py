"""Borrowing the global random generators, for code that knows no other source."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np


@contextmanager
def global_generators_seeded(seed: int) -> Iterator[None]:
    """Seed those of Python, NumPy and PyTorch, and give each its state back afterwards."""
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        if generator := getattr(sys.modules.get("torch"), "default_generator", None):
            restore.callback(generator.set_state, generator.get_state())
            generator.manual_seed(seed % 2**32)
        yield
