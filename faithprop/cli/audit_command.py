"""`faithprop audit`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from faithprop.cli import options as o
from faithprop.cli.outputs import Outputs
from faithprop.cli.shell import progress_display
from faithprop.errors import UsageError


@o.gathering(flags=o.flags_of("audit"), files=o.REPORT_FILES)
def audit(
    flags: dict[str, Any],
    files: dict[str, Path],
    target: Annotated[str | None, Argument(help="The explainer, as for `check`.")] = None,
    scores: Annotated[
        Path | None,
        Option(metavar="PATH", help="Attributions computed elsewhere, in place of TARGET."),
    ] = None,
    rows: Annotated[
        Path | None, Option(metavar="FILE", help="Write each row's verdict as CSV or Parquet.")
    ] = None,
    keywords: o.Keywords = None,
    allow_pickle: o.AllowPickle = False,
    config_file: o.ConfigFile = None,
) -> int:
    """Judge the explanation of every row of your data, on your model."""
    from faithprop.data.tables import writing
    from faithprop.runs import auditing
    from faithprop.storage.config import Config

    if (target is None) == (scores is None):
        raise UsageError("give either an explainer or --scores FILE")
    config = Config.find(config_file)
    options = config.options_for(target or "", "audit", flags, allow_pickle)
    if not {"model", "data"} <= options.keys():
        raise UsageError("an audit needs --model and --data")
    if rows:
        files["rows"] = rows
        writing.check_writable(rows)
    explained: Any = scores
    if target:
        options["name"], _, explained = config.load(target, o.keywords_from(keywords))
    outputs = Outputs(files, config, flags, [target, scores, config_file])
    outputs.prepare()
    with progress_display() as progress:
        report = auditing.audit(explained, progress=progress, **options)
    return outputs.deliver(report)
