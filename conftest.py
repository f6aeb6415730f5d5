"""Settings for this project's own tests. `pytest --thorough` runs them on more seeds."""

import os

import pytest

# Small arrays gain nothing from threads, and the test workers already fill the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")

pytest_plugins = ["pytester"]


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="run on more seeds, and slow tests")


def pytest_configure(config):
    config.addinivalue_line("markers", "thorough: runs only with --thorough")


def pytest_generate_tests(metafunc):
    if "run_seed" in metafunc.fixturenames:
        seeds = range(10 if metafunc.config.getoption("--thorough") else 1)
        metafunc.parametrize("run_seed", seeds)


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--thorough"):
        for item in items:
            if item.get_closest_marker("thorough"):
                item.add_marker(pytest.mark.skip(reason="needs --thorough"))
