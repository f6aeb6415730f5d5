"""`faithprop check`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from faithprop.cli import options as o
from faithprop.cli.outputs import CASE_DIR, Outputs
from faithprop.cli.shell import progress_display
from faithprop.errors import UsageError

_TARGET = (
    "A built-in explainer, file.py:function, package.module:function, or a name in the config."
)


@o.gathering(flags=o.flags_of("check"), files=o.REPORT_FILES)
def check(
    flags: dict[str, Any],
    files: dict[str, Path],
    targets: Annotated[list[str] | None, Argument(metavar="TARGET...", help=_TARGET)] = None,
    keywords: o.Keywords = None,
    no_save: Annotated[bool, Option("--no-save", help="Neither save nor replay cases.")] = False,
    allow_pickle: o.AllowPickle = False,
    config_file: o.ConfigFile = None,
) -> int:
    """Search for a small case on which an explainer is unfaithful, and save it."""
    from faithprop.runs import checking
    from faithprop.runs.reports import Report
    from faithprop.storage.case_folder import CaseFolder
    from faithprop.storage.config import Config
    from faithprop.storage.files import require_writable

    config = Config.find(config_file)
    if not (words := list(dict.fromkeys(targets or config.explainers))):
        raise UsageError("name an explainer, as in `faithprop check lime`, or configure some")
    if "case_dir" in flags and not no_save:
        require_writable(flags["case_dir"] / "case.json")
    jobs = [config.load(word, o.keywords_from(keywords)) for word in words]
    outputs = Outputs(files, config, flags, [*words, config_file])
    outputs.prepare()
    names = [name for name, _, _ in jobs]
    pairs = [
        (name, flags.get(name)) for name in ("model", "data", "background", "reference", "timeout")
    ]
    if ":" in str(flags.get("suite")) and isinstance(flags["suite"], str):
        pairs.append(("suite", flags["suite"]))
    pairs += [("config", config_file), *(("option", each) for each in keywords or ())]
    given = [
        str(word) for name, value in pairs if value is not None for word in (f"--{name}", value)
    ]
    if allow_pickle:
        given.append("--allow-pickle")
    reports = []
    with progress_display() as progress:
        for word, (name, target, explainer) in zip(words, jobs, strict=True):
            options = config.options_for(word, "check", flags, allow_pickle)
            built_in = target.built_in and word not in config.explainers
            folder = CaseFolder(
                options.get("case_dir", config.root / CASE_DIR),
                target,
                (config.given_for(word) | flags).get("model"),
                given if built_in else ["--explainer", word, *given],
            )
            options["name"] = word if names.count(name) > 1 else name
            options["case_dir"] = None if no_save else folder
            try:
                reports.append(checking.check(explainer, progress=progress, **options))
            except KeyboardInterrupt:  # before this search began; the earlier ones are kept
                if not reports:
                    raise
                reports[-1] = replace(reports[-1], partial=True)
            if reports[-1].partial:
                break
    return outputs.deliver(Report.merged(*reports))
