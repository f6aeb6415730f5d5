"""`faithprop gate`."""

from pathlib import Path
from typing import Annotated, Any

from rich.text import Text
from typer import Argument, Option

from faithprop.cli import options as o
from faithprop.cli.shell import Outputs, progress_display, show
from faithprop.errors import UsageError


@o.gathering(flags=o.flags_of("gate"), files=o.REPORT_FILES)
def gate(
    flags: dict[str, Any],
    files: dict[str, Path],
    names: Annotated[
        list[str] | None,
        Argument(metavar="[NAME]...", help="Explainers in the config. [default: all]"),
    ] = None,
    update: Annotated[bool, Option("--update", help="Record the baseline anew.")] = False,
    allow_pickle: o.AllowPickle = False,
    config_file: o.ConfigFile = None,
) -> int:
    """Fail if a configured explainer is worse than its committed baseline."""
    from faithprop.render.text import inert
    from faithprop.runs.gate.running import Gate
    from faithprop.storage.config import Config

    if update and files:
        raise UsageError("--update compares nothing, so it has no report to write")
    outputs = Outputs(**files)
    with progress_display() as progress:
        runner = Gate(Config.find(config_file), allow_pickle, progress, flags)
        outputs.prepare(config_file, runner.baseline.index)
        done = runner.update(names or ()) if update else runner.compare(names or ())
    if not isinstance(done, dict):
        return outputs.deliver(done)
    for name, summary in done.items():
        violated = [
            prop
            for prop, states in summary.properties.items()
            if states.keys() & {"violated", "unsteady"}
        ]
        verdict = f"violates {', '.join(violated)}" if violated else "no violation"
        show(Text(inert(f"{name}: {summary.cases} cases recorded; {verdict}")))
    show(Text(f"Review {runner.baseline.index} and commit its folder."))
    return 0
