"""`faithprop audit`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from faithprop.cli import options as o
from faithprop.cli.shell import Outputs, progress_display
from faithprop.errors import UsageError


def audit(
    target: Annotated[str | None, Argument(help="The explainer, as for `check`.")] = None,
    scores: Annotated[
        Path | None,
        Option(metavar="FILE", help="Attributions computed elsewhere, in place of TARGET."),
    ] = None,
    model: o.Model = None,
    data: o.Data = None,
    background: o.Background = None,
    label: o.Label = None,
    drop: o.Drop = None,
    categorical: o.Categorical = None,
    bounds: o.Bounds = None,
    allow_pickle: o.AllowPickle = False,
    suite: o.Suite = None,
    properties: o.Properties = None,
    seed: o.Seed = None,
    tolerance: o.Tolerance = None,
    radius: o.Radius = None,
    output: o.Output = None,
    options: o.Options = None,
    jobs: Annotated[int, Option(help="Worker processes; -1 for all cores.")] = 1,
    max_violations: Annotated[
        float, Option(metavar="SHARE", help="The share of violated rows that still exits 0.")
    ] = 0.0,
    min_coverage: Annotated[
        float, Option(metavar="SHARE", help="The share of rows that a pass must rest on.")
    ] = 0.8,
    include_data: o.IncludeData = False,
    rows: Annotated[
        Path | None, Option(metavar="FILE", help="Write each row's verdict as CSV or Parquet.")
    ] = None,
    config_file: o.ConfigFile = None,
    json: o.Json = None,
    html: o.Html = None,
    junit: o.Junit = None,
    markdown: o.Markdown = None,
) -> int:
    """Judge the explanation of every row of your data, on your model."""
    from faithprop import auditing
    from faithprop.cli.jobs import Job, arguments_for
    from faithprop.config import Config
    from faithprop.tables import writing

    if (target is None) == (scores is None):
        raise UsageError("give either an explainer or --scores FILE")
    flags = o.settings_from(
        suite=suite, properties=properties, seed=seed, tolerance=tolerance, radius=radius,
        output=output, model=model, data=data, background=background, label=label, drop=drop,
        categorical=categorical, bounds=bounds,
    )  # fmt: skip
    config, root = Config.find(config_file)
    arguments = arguments_for(target or "", flags, config, root, allow_pickle)
    if not {"model", "data"} <= arguments.keys():
        raise UsageError("an audit needs --model and --data")
    outputs = Outputs(json, html, junit, markdown, rows)
    outputs.prepare(arguments["data"], arguments.get("background"), scores, config_file)
    if rows:
        writing.check_writable(rows)
    job = Job.of(target, o.keywords_from(options), config, root) if target else None
    with progress_display() as progress:
        report = auditing.audit(
            job.explainer if job else scores,
            name=job.name if job else None,
            jobs=jobs,
            max_violations=max_violations,
            min_coverage=min_coverage,
            include_data=include_data,
            progress=progress,
            **{key: value for key, value in arguments.items() if key not in ("examples", "cases")},
        )
    status = outputs.deliver(report)
    if rows:
        writing.write_table(report.to_frame().reset_index(), rows)
    return status
