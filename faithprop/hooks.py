"""What a front end may tell a run, or be told by it. Imports nothing, so the plugin stays light."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from faithprop.report import Report

Progress = Callable[[str, int, int | None], None]
"""Told what is being done, how much of it is done, and how much there is, if that is known."""

overrides: dict[str, Any] = {}
"""Arguments of `assert_faithful` that pytest's command line has set."""
listeners: list[Callable[[Report], None]] = []


def announce(report: Report) -> None:
    for listener in listeners:
        listener(report)
