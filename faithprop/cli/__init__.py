"""The command line. Each command imports what it needs, so that `--help` answers at once."""

import typer

from faithprop.cli.audit_command import audit
from faithprop.cli.check_command import check
from faithprop.cli.gate_command import gate
from faithprop.cli.replay_command import replay
from faithprop.cli.shell import with_exit_status

app = typer.Typer(
    help="Does this explainer tell the truth about the model?",
    epilog="Exit status: 0 for a pass, 1 for a finding, 2 if it could not run or could not decide.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
)
for command in (check, audit, replay, gate):
    app.command()(with_exit_status(command))
