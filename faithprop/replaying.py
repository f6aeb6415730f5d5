"""`replay`: run a saved case again."""

import pprint
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from faithprop.cases import Case
from faithprop.dataset import as_model
from faithprop.diagnosis import FRESH_CASES, diagnose
from faithprop.errors import Unsupported, UsageError
from faithprop.models import Generated
from faithprop.properties import FINITE, Choice, Property, Standard, Trial, select
from faithprop.query import Explainer
from faithprop.randomness import global_generators_seeded
from faithprop.report import Counterexample, Result
from faithprop.search.engine import stream
from faithprop.search.findings import FAULTS, confirm
from faithprop.search.source import Source
from faithprop.storage.saved_cases import SavedCase
from faithprop.subject import Subject
from faithprop.targets import Target, load_model

ReplayStatus = Literal["still violated", "fixed", "error"]


@dataclass(frozen=True, repr=False)
class Replay:
    status: ReplayStatus
    result: Result

    @property
    def exit_code(self) -> int:
        return ("fixed", "still violated", "error").index(self.status)

    @property
    def ok(self) -> bool:
        return self.status == "fixed"

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        from faithprop.render import text

        return text.of_replay(self).plain


def replay(
    saved: str | PathLike[str] | Mapping[str, Any],
    explainer: Explainer | None = None,
    *,
    model: Any = None,
    prop: Choice | None = None,
    allow_pickle: bool = False,
) -> Replay:
    """Run a saved case again, from its file or from the file's content.

    `explainer`, `model` and `prop` replace those that the case names, and are needed where it
    could not name them. A user's model that has changed since is refused.
    """
    path = None if isinstance(saved, Mapping) else Path(saved)
    record = SavedCase.read(path) if path else SavedCase.model_validate(saved)
    subject = Subject(explainer or explainer_of(record, path))
    if model is None and record.model_target:
        root = _root_of(record.model_target, path)
        model = load_model(record.model_target, root, allow_pickle=allow_pickle)
    case = record.case.restored(None if model is None else as_model(model))
    (chosen,) = select([prop or record.property_name], record.standard)
    with global_generators_seeded(case.seed):
        return _judged(record.explainer, chosen, Trial(case, subject, record.standard))


def explainer_of(record: SavedCase, path: Path | None) -> Explainer:
    if record.target is None:
        raise UsageError(
            f"the case cannot name its explainer, {record.explainer}, which is not a module-level "
            "function. Pass it with --explainer."
        )
    return Target(record.target, record.options).load(_root_of(record.target, path))


def _root_of(target: str, path: Path | None) -> Path:
    """A file is named from where the check ran: this folder, or else one above the saved case."""
    file = target.rpartition(":")[0] or target
    folders = [Path(), *(path.resolve().parents if path else ())]
    return next((folder for folder in folders if (folder / file).is_file()), Path())


def _judged(name: str, prop: Property, trial: Trial) -> Replay:
    try:
        # Malformed scores make the other properties skip the case, which must not pass for a fix.
        for prop in (FINITE, prop):  # noqa: B020
            outcome, finding = confirm(prop, trial)
            if finding:
                others = map(trial.on, _other_cases(trial.case, trial.standard))
                cause = diagnose(trial, others) if prop.faithfulness else None
                example = Counterexample.of(prop, finding, diagnosis=cause)
                counts = Counter([outcome.status])
                return Replay("still violated", Result(name, prop, counts, counterexample=example))
        if trial.subject.refused or outcome.status == "undecided":
            raise Unsupported(f"the case can no longer be judged: {outcome.reason}")
    except (Unsupported, *FAULTS) as error:
        example = Counterexample(trial.case, str(error))
        return Replay("error", Result(name, prop, Counter(), str(error), True, example))
    return Replay("fixed", Result(name, prop, Counter([outcome.status]), outcome.reason))


def _other_cases(case: Case, standard: Standard) -> Iterator[Case]:
    if isinstance(case.model, Generated):
        drawn = stream(Source(standard, seed=0).default, 0)
        yield from (each.case for each in islice(drawn, FRESH_CASES))
    else:
        yield from (replace(case, x=row) for row in case.background[:FRESH_CASES])


def as_pytest(record: SavedCase) -> str:
    """A test file that holds the whole case. Users' text appears in it only as string literals."""
    name = re.sub(r"[^a-z0-9]+", "_", f"{record.explainer} {record.property_name}".lower()).strip(
        "_"
    )
    content = pprint.pformat(
        record.model_dump(mode="json"), width=96, compact=True, sort_dicts=False
    )
    arguments = "CASE"
    if record.target is None:
        arguments += ", explainer"
    if record.case.users_model and not record.model_target:
        arguments += ", model=model"
    reminder = (
        "" if arguments == "CASE" else "    # The case cannot name these arguments: import them.\n"
    )
    return (
        f"import faithprop as fp\n\n\ndef test_{name}():\n{reminder}"
        f"    replayed = fp.replay({arguments})\n"
        f'    assert replayed.status == "fixed", str(replayed)\n\n\nCASE = {content}\n'
    )
