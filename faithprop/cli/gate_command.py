"""`faithprop gate`."""

from typing import Annotated

from rich.text import Text
from typer import Argument, Option

from faithprop.cli import options as o
from faithprop.cli.shell import Outputs, progress_display, show
from faithprop.errors import UsageError


def gate(
    names: Annotated[
        list[str] | None,
        Argument(metavar="[NAME]...", help="Explainers in the config. [default: all]"),
    ] = None,
    update: Annotated[bool, Option("--update", help="Record the baseline anew.")] = False,
    allow_pickle: o.AllowPickle = False,
    include_data: o.IncludeData = False,
    config_file: o.ConfigFile = None,
    json: o.Json = None,
    html: o.Html = None,
    junit: o.Junit = None,
    markdown: o.Markdown = None,
) -> int:
    """Fail if a configured explainer is worse than its committed baseline."""
    from faithprop.config import Config
    from faithprop.gate.running import Gate
    from faithprop.render.text import inert

    if update and (json or html or junit or markdown):
        raise UsageError("--update compares nothing, so it has no report to write")
    outputs = Outputs(json, html, junit, markdown)
    config, root = Config.find(config_file)
    with progress_display() as progress:
        runner = Gate(config, root, allow_pickle, progress, include_data)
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
