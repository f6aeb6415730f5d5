"""Opening a tree library's own file, which runs no code but may be damaged.

The libraries' native code trusts what it reads: a cut file or a bad index ends the process, while
loading or at a later prediction. So another process tries each file first, by running this module.
A command spares that on its first run, since it is run again if it dies.
"""

import faulthandler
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
from faithprop.hooks import may_die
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
            if may_die.get():
                model, fault = _tried(name, path)
            else:
                fault = _fault(name, path.resolve(), xxh3_128_hexdigest(path.read_bytes()))
                model = None if fault else library.load(path)
            if fault:
                raise UsageError(f"{name} cannot load {path}: {fault}")
            return model
    return None


@cache
def _fault(name: str, path: Path, digest: str) -> str | None:
    """What goes wrong when another process uses the file. `digest` tells a changed file."""
    trial = subprocess.run(
        [sys.executable, "-P", "-m", __name__, name, path],
        env=os.environ | _TRIAL_ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if trial.returncode == _REFUSED:
        return trial.stderr.decode(errors="replace").splitlines()[-1]
    if trial.returncode:
        return f"it is damaged, and ends the process that reads it (status {trial.returncode})"
    return None


def _tried(name: str, path: Path) -> tuple[object, str | None]:
    """One prediction reaches few nodes, so the trees are read too, which checks every index."""
    library = LIBRARIES[name]
    faulthandler.dump_traceback_later(_PATIENCE, exit=True)
    try:
        loaded = library.load(path)
        with suppress(Unsupported):
            model = library(loaded)
            with suppress(Unsupported):
                model.read({})
            model.predictions(model.blank_row())
    except Exception as error:  # each library has its own
        return None, quoted(str(error).partition("\n")[0] or type(error).__name__)
    finally:
        faulthandler.cancel_dump_traceback_later()
    return loaded, None


if __name__ == "__main__":
    if reason := _tried(sys.argv[1], Path(sys.argv[2]))[1]:
        print(f"\n{reason}", file=sys.stderr, flush=True)
        os._exit(_REFUSED)  # a library that is torn down may have more to say
