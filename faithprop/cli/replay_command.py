"""`faithprop replay`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from faithprop.cli import options as o
from faithprop.cli.shell import show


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
        bool, Option("--pdb", help="Stop in the debugger inside the explainer.")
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

    if pytest:
        if len(files) > 1:
            raise UsageError("--pytest prints one test, so give it one file")
        named = {
            key: str(value) for key, value in {"explainer": explainer, **flags}.items() if value
        }
        print(replaying.as_pytest(SavedCase.read(files[0]), named), end="")
        return 0
    statuses, keywords = [], o.keywords_from(options)
    for file in files:
        record = SavedCase.read(file)
        function = replaying.explainer_for(record, explainer, keywords, Config.find(config_file))
        replayed = replaying.replay(
            file,
            _stopping_once(function) if pdb else function,
            allow_pickle=allow_pickle,
            config=config_file,
            **flags,
        )
        show(of_replay(replayed))
        statuses.append(replayed.exit_code)
    return max(statuses)


def _stopping_once(explainer: Callable[..., Any]) -> Callable[..., Any]:
    """The first call is the saved case. Later ones only confirm and diagnose it."""
    import pdb

    first = [True]

    def stopping(query: Any) -> Any:
        if not (first and first.pop()):
            return explainer(query)
        debugger = pdb.Pdb()
        scores = debugger.runcall(explainer, query)
        if scores is None and debugger.quitting:
            raise KeyboardInterrupt
        return scores

    return stopping
