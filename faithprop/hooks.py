"""What a front end may tell a run, or be told by it. Imports nothing, so the plugin stays light."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

Progress = Callable[[str, int, int | None], None]
"""Told what is being done, how much of it is done, and how much there is, if that is known."""

command_line = ContextVar("command_line", default="")
"""What was typed to start this run, if it was started from a shell."""
may_die = ContextVar("may_die", default=False)
"""Whether this run is started again, with more care, if its process dies."""
overrides: dict[str, Any] = {}
"""Arguments of `assert_faithful` that pytest's command line has set."""
listeners: list[Callable[[Any], None]] = []
early_listeners: list[Callable[[Any], None]] = []
"""Told the first result of a check that has a counterexample, while the check goes on."""


def announce(report: Any) -> None:
    for listener in listeners:
        listener(report)
