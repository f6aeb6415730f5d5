"""What every command does with the terminal, its output files and its exit status."""

from __future__ import annotations

import atexit
import gc
import json
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer
from rich.console import Console, Group
from rich.text import Text

from faithprop.errors import FaithpropError, UsageError
from faithprop.hooks import Progress, early_listeners

if TYPE_CHECKING:
    from faithprop.results.result import Result
    from faithprop.runs.reports import GateReport, Report

_ALLOCATIONS_PER_COLLECTION = 100_000  # a few megabytes of garbage at most
_SO_FAR = "Found so far, while the search goes on:"


def with_exit_status(command: Callable[..., int]) -> Callable[..., None]:
    """Exit with what the command returns. Nothing but a finding may exit with 1."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        try:
            with _terminating_as_ctrl_c(), _collecting_seldom():
                raise typer.Exit(command(**arguments))
        except typer.Exit:
            raise
        except (FaithpropError, OSError) as error:
            from faithprop.render.text import inert

            show(Text.assemble(("error: ", "bold red"), inert(str(error))), stderr=True)
        except KeyboardInterrupt:
            show(Text("interrupted"), stderr=True)
        except (Exception, SystemExit):
            traceback.print_exc()
        raise typer.Exit(2)

    return run


@contextmanager
def _terminating_as_ctrl_c() -> Iterator[None]:
    """A scheduler or a CI runner stops a job with SIGTERM, and should get its finished rows."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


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


@contextmanager
def progress_display() -> Iterator[Progress]:
    """A bar on a terminal, with a check's first counterexample above it as soon as it is ready.

    Both are gone when the work is done. A log gets only the counterexample.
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
        if console.is_terminal:
            stack.enter_context(live)
        task = bar.add_task("starting", total=None)

        def preview(result: Result) -> None:
            from faithprop.render.accounts import accounts
            from faithprop.render.text import of_account, spaced

            text = spaced([Text(_SO_FAR, "dim"), *map(of_account, accounts((result,)))]) + "\n"
            if console.is_terminal:
                live.update(Group(text, bar), refresh=True)
            else:
                show(text, stderr=True)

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


@dataclass(frozen=True)
class Outputs:
    json: Path | None = None
    html: Path | None = None
    junit: Path | None = None
    markdown: Path | None = None
    rows: Path | None = None

    def prepare(self, *inputs: Path | None) -> None:
        """Refuse now, not after the work, a path that cannot or must not be written."""
        from faithprop.storage.files import require_writable

        taken = [path.resolve() for path in inputs if path]
        for path in filter(None, vars(self).values()):
            if path.is_dir() or path.resolve() in taken:
                raise UsageError(f"{path} is a folder or another of this command's files")
            taken.append(path.resolve())
            require_writable(path)
            path.parent.mkdir(parents=True, exist_ok=True)

    def deliver(self, report: Report | GateReport) -> int:
        from faithprop.render.document import document_of
        from faithprop.render.junit import junit_of
        from faithprop.render.markdown import markdown_of
        from faithprop.render.text import of_document

        document = document_of(report)
        show(of_document(document))
        if self.json:
            text = json.dumps(report.to_dict(), indent=2, allow_nan=False)
            self.json.write_text(text + "\n", encoding="utf-8")
        if self.junit:
            self.junit.write_text(junit_of(document), encoding="utf-8")
        if self.markdown:
            with self.markdown.open("a", encoding="utf-8") as file:
                file.write(markdown_of(document))
        if self.html:
            self.html.write_text(report.to_html(), encoding="utf-8")
        return report.exit_code
