"""The command line."""

import shlex
import sys
from collections.abc import Sequence
from typing import Any

import typer
from typer.core import TyperGroup

from faithprop import hooks
from faithprop.cli.commands import audit, check, gate, replay
from faithprop.cli.options import with_shared_options
from faithprop.cli.shell import with_exit_status


class _Remembering(TyperGroup):
    """Keeps the command line as it was typed, so that a report can say how to repeat it."""

    def main(self, args: Sequence[str] | None = None, *others: Any, **keywords: Any) -> Any:
        words = sys.argv[1:] if args is None else args
        previous = hooks.command_line.set(shlex.join(["faithprop", *words]))
        try:
            return super().main(args, *others, **keywords)
        finally:
            hooks.command_line.reset(previous)


app = typer.Typer(
    cls=_Remembering,
    help="Does this explainer tell the truth about the model?",
    epilog="Exit status: 0 for a pass, 1 for a finding, 2 if it could not run or could not decide.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
)
for command in (check, audit, replay, gate):
    app.command()(with_exit_status(with_shared_options(command, reports=command is not replay)))
