"""The command's entry point, which outlives whatever the explainer does to its process.

The work is done in a child process, with the explainer inside it, which costs nothing and needs
nothing to be pickled. Only if that child dies is the work done again, with the explainer isolated.
"""

import os
import signal
import subprocess
import sys
import threading
import time

_CHILD = "FAITHPROP_CHILD"
_FINISHED = 100  # Added to a child's status, to tell it from an explainer's own `os._exit(0)`.


def main() -> None:
    if os.environ.pop(_CHILD, None):
        sys.exit(_FINISHED + _work())
    status = _child()
    if status is None:
        print("The process died. Running again with the explainer isolated.", file=sys.stderr)
        status = _child("--isolate")
        if not status:
            problem = "not on the second run" if status == 0 else "not in the explainer alone"
            print(f"error: the process died, and {problem}.", file=sys.stderr)
            status = 2
    sys.exit(status)


def _child(*flags: str) -> int | None:
    """Its exit status, or None if it died."""
    command, stopped = [sys.executable, *sys.orig_argv[1:], *flags], list[int]()
    child = subprocess.Popen(command, env=os.environ | {_CHILD: "1"}, close_fds=False)

    def pass_on(number: int, frame: object) -> None:
        stopped.append(number)
        child.terminate()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, pass_on)
    status = child.wait() - _FINISHED
    return status if status in range(3) else 2 if stopped else None


def _work() -> int:
    from faithprop.cli import app

    parent = os.getppid()

    def end_with_the_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(2)

    threading.Thread(target=end_with_the_parent, daemon=True).start()
    try:
        app(prog_name="faithprop")
    except SystemExit as end:
        return {0: 0, 1: 1}.get(end.code or 0, 2)  # type: ignore[arg-type]
    return 0


if __name__ == "__main__":
    main()
