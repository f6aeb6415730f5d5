"""`faithprop replay`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from faithprop.cli import options as o
from faithprop.cli.shell import show
from faithprop.settings import Settings


@o.gathering(flags=o.flags_of("replay"))
def replay(
    flags: dict[str, Any],
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Saved cases.")],
    explainer: Annotated[
        str | None,
        Option(metavar="TARGET", help="The explainer, unless it is built in or in the config."),
    ] = None,
    options: o.Keywords = None,
    allow_pickle: o.AllowPickle = False,
    config_file: o.ConfigFile = None,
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
    from faithprop.errors import UsageError
    from faithprop.render.text import of_replay
    from faithprop.runs import replaying
    from faithprop.storage.config import Config
    from faithprop.storage.saved_cases import SavedCase

    if script + pytest + pdb > 1:
        raise UsageError("give only one of --script, --pytest and --pdb")
    if (script or pytest) and len(files) > 1:
        raise UsageError("--pytest prints one test, and --script one program, so give one file")
    if pytest:
        named = {
            key: str(value) for key, value in {"explainer": explainer, **flags}.items() if value
        }
        print(replaying.as_pytest(SavedCase.read(files[0]), named), end="")
        return 0
    statuses, keywords = [], o.keywords_from(options)
    config, settings = Config.find(config_file), Settings.parse(flags, "replay")
    for file in files:
        record = SavedCase.read(file)
        target, root = replaying.target_for(record, explainer, keywords, config)
        session = replaying.Session.of(record, target.load(root), settings, config, allow_pickle)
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
