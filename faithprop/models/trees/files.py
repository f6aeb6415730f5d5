"""Opening a tree library's own file, which runs no code but may be damaged.

The libraries' native code trusts what it reads: a cut file or a bad index ends the process, while
loading or at a later prediction. So another process tries each file first, by running this module.
"""

import os
import subprocess
import sys
from codecs import BOM_UTF8
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from xxhash import xxh3_128_hexdigest

from faithprop.errors import Unsupported, UsageError, quoted
from faithprop.models.trees import LIBRARIES

_SIGNATURE_BYTES = 64
"""Every library's file says what it is within its first few words."""
_PATIENCE = 600
"""Seconds. Far more than any sound file takes, so that it only ends a reader that never would."""
_TRIAL_ENVIRONMENT = {"PYTHONUTF8": "1", "NUMBA_DISABLE_JIT": "1"}
"""One row goes down the trees in far less time than numba takes to start."""
_REFUSED = 3
"""The trial's exit status when its last line says what is wrong."""


def load(path: Path) -> object | None:
    """The model in a library's own file. None if the file is not one."""
    with path.open("rb") as file:
        start = file.read(_SIGNATURE_BYTES).removeprefix(BOM_UTF8)
    for name, library in LIBRARIES.items():
        if library.wrote(start):
            if find_spec(name.lower()) is None:
                remedy = "pip install 'faithprop[trees]'"
                raise UsageError(f"{path} needs {name}, which is missing: {remedy}")
            if fault := _fault(name, path.resolve(), xxh3_128_hexdigest(path.read_bytes())):
                raise UsageError(f"{name} cannot load {path}: {fault}")
            model: object = library.load(path)
            return model
    return None


@cache
def _fault(name: str, path: Path, digest: str) -> str | None:
    """What goes wrong when another process uses the file. `digest` tells a changed file."""
    try:
        trial = subprocess.run(
            [sys.executable, "-P", "-m", __name__, name, path],
            env=os.environ | _TRIAL_ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE,
        )
    except subprocess.TimeoutExpired:
        return "it is damaged, so that reading it does not end"
    if trial.returncode == _REFUSED:
        return quoted(trial.stderr.decode(errors="replace").splitlines()[-1])
    if trial.returncode:
        return f"it is damaged, and ends the process that reads it (status {trial.returncode})"
    return None


def _try(name: str, path: Path) -> None:
    """One prediction reaches few nodes, so the trees are read too, which checks every index."""
    library = LIBRARIES[name]
    with suppress(Unsupported):
        model = library(library.load(path))
        with suppress(Unsupported):
            model.read({})
        model.predictions(model.blank_row())


if __name__ == "__main__":
    try:
        _try(sys.argv[1], Path(sys.argv[2]))
    except Exception as error:  # each library has its own
        reason = str(error).partition("\n")[0] or type(error).__name__
        print(f"\n{reason}", file=sys.stderr, flush=True)
        os._exit(_REFUSED)  # a library that is torn down may have more to say
