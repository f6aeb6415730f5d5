"""`faithprop replay`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from faithprop.cli import options as o
from faithprop.cli.shell import show


def replay(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Saved cases.")],
    explainer: Annotated[
        str | None, Option(metavar="TARGET", help="Replaces the explainer that the case names.")
    ] = None,
    model: o.Model = None,
    allow_pickle: o.AllowPickle = False,
    pdb: Annotated[
        bool, Option("--pdb", help="Stop in the debugger inside the explainer.")
    ] = False,
    pytest: Annotated[
        bool, Option("--pytest", help="Print the case as a standalone test, and run nothing.")
    ] = False,
) -> int:
    """Run saved cases again: still violated, fixed, or error."""
    from faithprop import replaying
    from faithprop.errors import UsageError
    from faithprop.render.text import of_replay
    from faithprop.storage.saved_cases import SavedCase
    from faithprop.targets import Target, load_model

    if pytest:
        if len(files) > 1:
            raise UsageError("--pytest prints one test, so give it one file")
        changes: dict[str, Any] = {"target": explainer, "options": {}} if explainer else {}
        changes |= {"model_target": model} if model else {}
        print(replaying.as_pytest(SavedCase.read(files[0]).model_copy(update=changes)), end="")
        return 0
    given_model = load_model(model, allow_pickle=allow_pickle) if model else None
    statuses = []
    for file in files:
        function = (
            Target(explainer).load()
            if explainer
            else replaying.explainer_of(SavedCase.read(file), file)
        )
        replayed = replaying.replay(
            file,
            _stopping_once(function) if pdb else function,
            model=given_model,
            allow_pickle=allow_pickle,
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
