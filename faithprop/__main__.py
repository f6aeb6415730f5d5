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

_FINISHED = 100  # Added to a child's status, to tell it from an explainer's own `os._exit(0)`.


def main() -> None:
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
    # Not this process's own command, which may be a script that only calls `main`.
    program = f"import sys; sys.path[:] = {sys.path!a}; from faithprop.__main__ import work; work()"
    command, stopped = [sys.executable, "-c", program, *sys.argv[1:], *flags], list[int]()
    child = subprocess.Popen(command, close_fds=False)

    def pass_on(number: int, frame: object) -> None:
        stopped.append(number)
        child.terminate()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, pass_on)
    status = child.wait() - _FINISHED
    return status if status in range(3) else 2 if stopped else None


def work() -> None:
    from faithprop.cli import app
    from faithprop.hooks import may_die

    may_die.set("--isolate" not in sys.argv)
    parent = os.getppid()

    def end_with_the_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(2)

    threading.Thread(target=end_with_the_parent, daemon=True).start()
    try:
        app(prog_name="faithprop")
    except SystemExit as end:
        sys.exit(_FINISHED + {0: 0, 1: 1}.get(end.code or 0, 2))  # type: ignore[arg-type]


if __name__ == "__main__":
    main()
