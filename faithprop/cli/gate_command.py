"""`faithprop gate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from rich.text import Text
from typer import Argument, Option

from faithprop.cli import options as o
from faithprop.cli.outputs import Outputs
from faithprop.cli.shell import progress_display, show
from faithprop.errors import UsageError

if TYPE_CHECKING:
    from faithprop.storage.baseline import Summary


@o.gathering(flags=o.flags_of("gate"), files=o.REPORT_FILES)
def gate(
    flags: dict[str, Any],
    files: dict[str, Path],
    names: Annotated[
        list[str] | None,
        Argument(metavar="[NAME]...", help="Explainers in the config. [default: all]"),
    ] = None,
    update: Annotated[bool, Option("--update", help="Record the baseline anew.")] = False,
    accept: Annotated[bool, Option("--accept", help="Update even if that is worse.")] = False,
    allow_pickle: o.AllowPickle = False,
    config_file: o.ConfigFile = None,
) -> int:
    """Fail if a configured explainer is worse than its committed baseline."""
    from faithprop.render.text import inert
    from faithprop.runs.gate.running import Gate
    from faithprop.storage.config import Config

    if accept and not update:
        raise UsageError("--accept records a worse baseline, so it needs --update")
    config = Config.find(config_file)
    outputs = Outputs(files, config, flags, [config_file])
    outputs.prepare()
    with progress_display() as progress:
        runner = Gate(config, allow_pickle, progress, flags)
        chosen = names or ()
        report, recorded = (
            runner.update(chosen, accept=accept) if update else (runner.compare(chosen), {})
        )
    status = outputs.deliver(report) if report.changes or files else report.exit_code
    for name, summary in recorded.items():
        show(Text(inert(f"{name}: {_recorded(summary)}")))
    if recorded:
        show(Text(f"Review {runner.baseline.index} and commit its folder."))
    return status


def _recorded(summary: "Summary") -> str:
    from faithprop.runs.gate.subject import described

    states = summary.properties.items()
    violated = [prop for prop, seen in states if seen.keys() & {"violated", "unsteady"}]
    verdict = f"violates {', '.join(violated)}" if violated else "no violation"
    claim = f" for {described(summary.claim)}" if summary.claim else ""
    return f"{summary.cases} cases recorded{claim}; {verdict}"
