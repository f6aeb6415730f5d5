"""Settings for this project's own tests. `pytest --thorough` runs them on more seeds."""

import gc
import os
from tempfile import TemporaryDirectory

import pytest

# Small arrays gain nothing from threads, and the test workers already fill the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# In the workers, glibc keeps freed arrays' pages. Fetching them anew doubles the cost of a model.
os.environ.setdefault("MALLOC_TOP_PAD_", str(2**28))
os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2**25))
# With JAX and PyTorch loaded, a full collection takes a good part of a second.
gc.set_threshold(50_000, 20, 20)

pytest_plugins = ["pytester"]


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="run on more seeds, and slow tests")


def pytest_configure(config):
    config.addinivalue_line("markers", "thorough: runs only with --thorough")
    if not hasattr(config, "workerinput"):
        # What one worker or subprocess compiles, the others of this run load.
        folder = TemporaryDirectory(prefix="faithprop-jax-", ignore_cleanup_errors=True)
        config.add_cleanup(folder.cleanup)
        os.environ["JAX_COMPILATION_CACHE_DIR"] = folder.name
        os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"


def pytest_generate_tests(metafunc):
    if "run_seed" in metafunc.fixturenames:
        seeds = range(10 if metafunc.config.getoption("--thorough") else 1)
        metafunc.parametrize("run_seed", seeds)


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--thorough"):
        for item in items:
            if item.get_closest_marker("thorough"):
                item.add_marker(pytest.mark.skip(reason="needs --thorough"))
