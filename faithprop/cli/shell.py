"""What every command does with the terminal and its exit status."""

from __future__ import annotations

import atexit
import gc
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import TYPE_CHECKING, Any

import typer
from rich.console import Console, Group
from rich.text import Text

from faithprop.errors import FaithpropError
from faithprop.hooks import Progress, early_listeners

if TYPE_CHECKING:
    from faithprop.results.result import Result

_ALLOCATIONS_PER_COLLECTION = 100_000  # a few megabytes of garbage at most
_ECHO = 0.5  # seconds within which the Ctrl-C that the parent passes on is the same Ctrl-C
_SO_FAR = "Found so far, while the search goes on:"


def with_exit_status(command: Callable[..., int]) -> Callable[..., None]:
    """Exit with what the command returns. Nothing but a finding may exit with 1."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        try:
            with _stopping_once(), _collecting_seldom():
                raise typer.Exit(command(**arguments))
        except typer.Exit:
            raise
        except (FaithpropError, OSError) as error:
            show_error(str(error))
        except KeyboardInterrupt:
            show(Text("interrupted"), stderr=True)
        except (Exception, SystemExit):
            traceback.print_exc()
        raise typer.Exit(2)

    return run


@contextmanager
def _stopping_once() -> Iterator[None]:
    """A scheduler or a CI runner stops a job with SIGTERM, and should get its finished rows."""
    last = -_ECHO

    def interrupt(number: int, frame: object) -> None:
        nonlocal last
        if time.monotonic() - last > _ECHO:
            last = time.monotonic()
            raise KeyboardInterrupt

    previous = {each: signal.signal(each, interrupt) for each in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """The libraries load a million objects that never die, and each collection visits them."""
    previous = gc.get_threshold()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*previous)


def show(text: Text, *, stderr: bool = False) -> None:
    stream: Any = sys.stderr if stderr else sys.stdout
    if hasattr(stream, "reconfigure"):
        # A console that cannot show σ gets its escape, not a crash.
        stream.reconfigure(errors="backslashreplace")
    Console(stderr=stderr, soft_wrap=True).print(text)


def show_error(message: str) -> None:
    from faithprop.render.text import inert

    show(Text.assemble(("error: ", "bold red"), inert(message)), stderr=True)


def is_watched() -> bool:
    """Rich takes a log with forced colours for a terminal, and would redraw the bar in it."""
    return sys.stderr.isatty()


@contextmanager
def progress_display() -> Iterator[Progress]:
    """A bar on a terminal, with a check's first counterexample above it as soon as it is ready.

    Both are gone when the work is done. A log gets neither, since it would keep them.
    """
    from rich import progress
    from rich.live import Live

    console = Console(stderr=True)
    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    bar = progress.Progress(*columns, console=console)
    with ExitStack() as stack:
        live = Live(bar, console=console, transient=True)
        task = bar.add_task("starting", total=None)

        def preview(result: Result) -> None:
            from faithprop.render.accounts import accounts
            from faithprop.render.text import of_account, spaced

            text = spaced([Text(_SO_FAR, "dim"), *map(of_account, accounts((result,)))]) + "\n"
            live.update(Group(text, bar), refresh=True)

        if is_watched():
            stack.enter_context(live)
            early_listeners.append(preview)
            stack.callback(early_listeners.remove, preview)

        def tell(doing: str, done: int, total: int | None) -> None:
            # Only a new task can go back from a known total to an unknown one.
            nonlocal task
            if bar.tasks[0].description != doing:
                bar.remove_task(task)
                task = bar.add_task(doing, total=total)
            bar.update(task, completed=done)

        yield tell
