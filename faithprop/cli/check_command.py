"""`faithprop check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from faithprop.cli import options as o
from faithprop.cli.shell import Outputs, progress_display
from faithprop.errors import UsageError

_TARGET = (
    "A built-in explainer, file.py:function, package.module:function, or a name in the config."
)


def check(
    targets: Annotated[list[str] | None, Argument(metavar="TARGET...", help=_TARGET)] = None,
    suite: o.Suite = None,
    properties: o.Properties = None,
    examples: Annotated[int | None, Option(help="Cases for each property. [default: 100]")] = None,
    seed: o.Seed = None,
    tolerance: o.Tolerance = None,
    radius: o.Radius = None,
    output: o.Output = None,
    cases: Annotated[
        str | None,
        Option(metavar="NAME", help="A strategy: mild, kinks, forests, …, or file.py:name."),
    ] = None,
    options: o.Options = None,
    model: o.Model = None,
    data: o.Data = None,
    background: o.Background = None,
    label: o.Label = None,
    drop: o.Drop = None,
    categorical: o.Categorical = None,
    bounds: o.Bounds = None,
    allow_pickle: o.AllowPickle = False,
    shrink_budget: Annotated[int, Option(help="Cases tried in shrinking each one.")] = 300,
    case_dir: Annotated[
        Path | None, Option(metavar="DIR", help="Where cases are saved. [default: faithprop-cases]")
    ] = None,
    no_save: Annotated[bool, Option("--no-save", help="Neither save nor replay cases.")] = False,
    include_data: o.IncludeData = False,
    config_file: o.ConfigFile = None,
    json: o.Json = None,
    html: o.Html = None,
    junit: o.Junit = None,
    markdown: o.Markdown = None,
) -> int:
    """Search for a small case on which an explainer is unfaithful."""
    from faithprop import checking
    from faithprop.cli.jobs import Job, arguments_for
    from faithprop.config import Config
    from faithprop.report import Report
    from faithprop.storage.casebook import Casebook
    from faithprop.storage.files import require_writable

    flags = o.settings_from(
        suite=suite, properties=properties, examples=examples, seed=seed, tolerance=tolerance,
        radius=radius, output=output, cases=cases, model=model, data=data, background=background,
        label=label, drop=drop, categorical=categorical, bounds=bounds,
    )  # fmt: skip
    config, root = Config.find(config_file)
    words = list(dict.fromkeys(targets or config.explainers))
    if not words:
        raise UsageError("name an explainer, as in `faithprop check lime`, or configure some")
    outputs = Outputs(json, html, junit, markdown)
    outputs.prepare(data, background, config_file)
    if case_dir and not no_save:
        require_writable(case_dir / "case.json")
    jobs = [Job.of(word, o.keywords_from(options), config, root) for word in words]
    names = [job.name for job in jobs]
    named = {"--model": model, "--data": data, "--background": background, "--config": config_file}
    pairs = [*named.items(), *(("--option", option) for option in options or ())]
    given = [str(word) for pair in pairs if pair[1] for word in pair]
    given += ["--allow-pickle"] * allow_pickle
    reports = []
    with progress_display() as progress:
        for word, job in zip(words, jobs, strict=True):
            model_target = model or config.settings_for(word).get("model")
            built_in = job.target.built_in and word not in config.explainers
            replay_flags = ["--explainer", word] * (not built_in) + given
            folder = case_dir or root / config.case_dir
            casebook = Casebook(folder, job.target, model_target, replay_flags)
            report = checking.check(
                job.explainer,
                name=word if names.count(job.name) > 1 else job.name,
                shrink_budget=shrink_budget,
                case_dir=None if no_save else casebook,
                include_data=include_data,
                progress=progress,
                **arguments_for(word, flags, config, root, allow_pickle),
            )
            reports.append(report)
    return outputs.deliver(Report.merged(*reports))
