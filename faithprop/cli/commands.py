"""The four commands. Each imports what it needs, so that `--help` answers at once."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from rich.text import Text
from typer import Argument, Option

from faithprop.cli.options import Given, Keywords, keywords_from
from faithprop.cli.shell import progress_display, show
from faithprop.errors import UsageError
from faithprop.settings import CASE_DIR, Settings

_TARGET = (
    "A built-in explainer, file.py:function, package.module:function, or a name in the config."
)


def check(
    given: Given,
    targets: Annotated[list[str] | None, Argument(metavar="TARGET...", help=_TARGET)] = None,
    keywords: Keywords = None,
    no_save: Annotated[bool, Option("--no-save", help="Neither save nor replay cases.")] = False,
) -> int:
    """Search for a small case on which an explainer is unfaithful, and save it."""
    from faithprop.cli.outputs import Outputs
    from faithprop.runs import checking
    from faithprop.runs.reports import Report
    from faithprop.storage.files import require_writable
    from faithprop.storage.saved_cases import CaseFolder

    config, flags = given.config, given.flags
    if not (words := list(dict.fromkeys(targets or config.explainers))):
        raise UsageError("name an explainer, as in `faithprop check lime`, or configure some")
    if "case_dir" in flags and not no_save:
        require_writable(flags["case_dir"] / "case.json")
    jobs = [config.load(word, keywords_from(keywords)) for word in words]
    outputs = Outputs(given, *words)
    names, again = [name for name, _, _ in jobs], _for_a_replay(given, keywords or [])
    reports = []
    with progress_display() as progress:
        for word, (name, target, explainer) in zip(words, jobs, strict=True):
            options = config.options_for(word, "check", flags, given.allow_pickle)
            built_in = target.built_in and word not in config.explainers
            folder = CaseFolder(
                options.get("case_dir", config.root / CASE_DIR),
                target,
                (config.given_for(word) | flags).get("model"),
                again if built_in else ["--explainer", word, *again],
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


def _for_a_replay(given: Given, keywords: list[str]) -> list[str]:
    """The flags that have to be typed again."""
    names = ["model", "data", "background", "reference", "timeout"]
    if isinstance(suite := given.flags.get("suite"), str) and ":" in suite:
        names.append("suite")
    pairs = [(f"--{name}", str(given.flags[name])) for name in names if name in given.flags]
    pairs += [("--config", str(given.config_file))] if given.config_file else []
    pairs += [("--option", each) for each in keywords]
    words = [word for pair in pairs for word in pair]
    return [*words, "--allow-pickle"] if given.allow_pickle else words


def audit(
    given: Given,
    target: Annotated[str | None, Argument(help="The explainer, as for `check`.")] = None,
    scores: Annotated[
        Path | None,
        Option(metavar="PATH", help="Attributions computed elsewhere, in place of TARGET."),
    ] = None,
    rows: Annotated[
        Path | None, Option(metavar="FILE", help="Write each row's verdict as CSV or Parquet.")
    ] = None,
    keywords: Keywords = None,
) -> int:
    """Judge the explanation of every row of your data, on your model."""
    from faithprop.cli.outputs import Outputs
    from faithprop.data.tables import writing
    from faithprop.runs import auditing

    if (target is None) == (scores is None):
        raise UsageError("give either an explainer or --scores FILE")
    options = given.config.options_for(target or "", "audit", given.flags, given.allow_pickle)
    if not {"model", "data"} <= options.keys():
        raise UsageError("an audit needs --model and --data")
    if rows:
        given.files["rows"] = rows
        writing.check_writable(rows)
    explained: Any = scores
    if target:
        options["name"], _, explained = given.config.load(target, keywords_from(keywords))
    outputs = Outputs(given, target, scores)
    with progress_display() as progress:
        report = auditing.audit(explained, progress=progress, **options)
    return outputs.deliver(report)


def replay(
    given: Given,
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Saved cases.")],
    explainer: Annotated[
        str | None,
        Option(metavar="TARGET", help="The explainer, unless it is built in or in the config."),
    ] = None,
    keywords: Keywords = None,
    pdb: Annotated[
        bool, Option("--pdb", help="Stop in the debugger at the call that went wrong.")
    ] = False,
    script: Annotated[
        bool, Option("--script", help="Print a program that shows it without faithprop.")
    ] = False,
    pytest: Annotated[
        bool, Option("--pytest", help="Print the case as a standalone test, and run nothing.")
    ] = False,
) -> int:
    """Run saved cases again: still violated, fixed, or error."""
    from faithprop.render.text import of_replay
    from faithprop.runs.replaying import Session, as_pytest, target_for
    from faithprop.storage.saved_cases import SavedCase

    if script + pytest + pdb > 1:
        raise UsageError("give only one of --script, --pytest and --pdb")
    if (script or pytest) and len(files) > 1:
        raise UsageError("--pytest prints one test, and --script one program, so give one file")
    if pytest:
        print(as_pytest(SavedCase.read(files[0]), {"explainer": explainer, **given.flags}), end="")
        return 0
    statuses, options = [], keywords_from(keywords)
    config, settings = given.config, Settings.parse(given.flags, "replay")
    for record in map(SavedCase.read, files):
        target, root = target_for(record, explainer, options, config)
        session = Session(record, target.load(root), settings, config, given.allow_pickle)
        if script:
            # What the explainer prints is no part of the program.
            with redirect_stdout(sys.stderr):
                text = session.debugger().script(target, root)
            print(text, end="")
            return 0
        debugger = session.debugger() if pdb else None
        show(of_replay(replayed := session.replayed()))
        if debugger:
            debugger.debug()
        statuses.append(replayed.exit_code)
    return max(statuses)


def gate(
    given: Given,
    names: Annotated[
        list[str] | None,
        Argument(metavar="[NAME]...", help="Explainers in the config. [default: all]"),
    ] = None,
    update: Annotated[bool, Option("--update", help="Record the baseline anew.")] = False,
    accept: Annotated[bool, Option("--accept", help="Update even if that is worse.")] = False,
) -> int:
    """Fail if a configured explainer is worse than its committed baseline."""
    from faithprop.cli.outputs import Outputs
    from faithprop.render.text import inert
    from faithprop.runs.gate.running import Gate
    from faithprop.runs.gate.subject import described

    if accept and not update:
        raise UsageError("--accept records a worse baseline, so it needs --update")
    outputs = Outputs(given)
    with progress_display() as progress:
        runner = Gate(given.config, given.allow_pickle, given.flags | {"progress": progress})
        if update:
            report, recorded = runner.update(names or (), accept=accept)
        else:
            report, recorded = runner.compare(names or ()), {}
    status = outputs.deliver(report) if report.changes or given.files else report.exit_code
    for name, summary in recorded.items():
        states = summary.properties.items()
        violated = [prop for prop, seen in states if seen.keys() & {"violated", "unsteady"}]
        verdict = f"violates {', '.join(violated)}" if violated else "no violation"
        claim = f" for {described(summary.claim)}" if summary.claim else ""
        show(Text(inert(f"{name}: {summary.cases} cases recorded{claim}; {verdict}")))
    if recorded:
        show(Text(f"Review {runner.baseline.index} and commit its folder."))
    return status
