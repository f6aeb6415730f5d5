"""`replay`: run a saved case again. Nothing is loaded that only the case file names."""

import pprint
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from faithprop.cases import Case
from faithprop.cases.query import Explainer
from faithprop.data.columns import Table
from faithprop.diagnosis import FRESH_CASES
from faithprop.errors import UsageError
from faithprop.judging.claim import Claim, Suite
from faithprop.judging.runner import Runner
from faithprop.judging.trial import Trial
from faithprop.models.base import as_model
from faithprop.properties.premises import ignore_the_background
from faithprop.runs.debugging import Debugger
from faithprop.runs.evaluator import Evaluator
from faithprop.runs.reports import Replay
from faithprop.runs.terms import Terms, unwrapped
from faithprop.search.engine import cases_of
from faithprop.search.faults import Fault
from faithprop.search.source import Source
from faithprop.search.tally import Tally
from faithprop.settings import Settings
from faithprop.storage.config import Config
from faithprop.storage.saved_cases import SavedCase
from faithprop.storage.targets import Target
from faithprop.strategies import fitted_cases
from faithprop.suites import SUITES, Choice, select

_CODE = "suite", "reference"
_INPUTS = "model", "data", "background"
_OWN_BACKGROUND = (
    "the explainer has a background of its own, and the case was found with none stated. Check "
    "it again with background= (--background)"
)


def replay(
    saved: str | PathLike[str] | Mapping[str, Any],
    explainer: Explainer | str | None = None,
    *,
    model: Any = None,
    data: Table | None = None,
    background: Table | None = None,
    prop: Choice | None = None,
    suite: Any = None,
    reference: Explainer | str | None = None,
    allow_pickle: bool = False,
    include_data: bool = False,
    isolate: bool = False,
    timeout: float | None = None,
    config: str | PathLike[str] | None = None,
) -> Replay:
    """Run a saved case again, from its file or from the file's content.

    An explainer that is not built in, a model and data come from these arguments, as objects or
    as targets, or else from the project's config. A model or rows that have changed are refused.
    """
    given = {"model": model, "data": data, "background": background, "include_data": include_data}
    settings = Settings.parse(
        given | {"isolate": isolate, "timeout": timeout, "suite": suite, "reference": reference}
    )
    project = Config.find(Path(config) if config else None)
    return Session(
        SavedCase.read(saved), explainer, settings, project, allow_pickle, prop
    ).replayed()


class Session:
    """A saved case, with all that it needs loaded."""

    def __init__(
        self,
        record: SavedCase,
        explainer: Explainer | str | None,
        settings: Settings,
        project: Config,
        allow_pickle: bool,
        prop: Choice | None = None,
    ) -> None:
        configured = project.given_for(_entry_for(record, explainer, project))
        if not callable(explainer):
            target, root = target_for(record, explainer, {}, project)
            explainer = target.load(root)
        needed = _CODE + _INPUTS if record.case.users_model else _CODE
        given = {key: value for key, value in settings if key in needed and value is not None}
        relevant = Config(project.root, {k: v for k, v in configured.items() if k in needed})
        loaded = relevant.options_for("", "replay", given, allow_pickle)
        if record.case.users_model and "model" not in loaded and record.model_target:
            raise _named_only_by_the_file("--model", record.model_target)
        # The case knows a built-in suite itself, and the config may have moved on since.
        is_code = "reference" in loaded or isinstance(loaded.get("suite"), Suite)
        code = Settings.parse({key: loaded.get(key) for key in _CODE if is_code})
        self.explainer, settings, outer = unwrapped(explainer, settings.model_copy(update=loaded))
        model = dataset = None
        if "model" in loaded:
            model = as_model(settings.model)
            dataset = record.case.dataset(model, settings.data, settings.background)
            dataset = dataset and dataset.behind(outer)
        self.record, self.settings = record, settings
        self.case = record.case.restored(model, dataset)
        self.claim = record.claim_on(self.case, code)
        (self.prop,) = select([prop or record.property_name], self.claim)

    def replayed(self) -> Replay:
        case, claim, record = self.case, self.claim, self.record
        runner = Runner(self.explainer, self.settings, claim)
        assumed = record.default_background and claim.known_game == "background"
        if assumed and ignore_the_background([Trial(case, runner, claim)]):
            claim = replace(claim, open=frozenset({"game"}), doubt=_OWN_BACKGROUND)
        evaluator = Evaluator(record.explainer, Terms(runner, self.settings, claim))
        tally = Tally(self.prop)
        tally.judge(evaluator.trial(case))
        # Malformed scores make the property skip the case, and are the finding then.
        tally = evaluator.reportable([tally])[-1]
        if not (tally.decided or tally.fault):
            tally.fault = Fault(case, f"the case can no longer be judged: {tally.reason}")
        return Replay(evaluator.result(tally, map(evaluator.trial, _other_cases(case, claim))))

    def debugger(self) -> Debugger:
        return Debugger(self.explainer, self.prop, self.case, self.claim)


def _entry_for(record: SavedCase, explainer: object, config: Config) -> str:
    """The name under which the config has this explainer, if it has."""
    same_target = (name for name, each in config.explainers.items() if each.name == record.target)
    names = (explainer if isinstance(explainer, str) else "", record.explainer, *same_target)
    return next((name for name in names if name in config.explainers), "")


def target_for(
    record: SavedCase, word: str | None, options: Mapping[str, Any], config: Config
) -> tuple[Target, Path]:
    """What `word` names, or else the case's own explainer if that may be loaded; and from where."""
    if word and word not in config.explainers:
        stored = record.options if word == record.target else {}
        return Target(word, {**stored, **options}), Path()
    if entry := _entry_for(record, word, config):
        named = config.explainers[entry]
        return Target(named.name, {**named.options, **options}), config.root
    if record.target is None:
        raise UsageError(
            f"the case cannot name its explainer, {record.explainer}, which is not a module-level "
            "function. Pass it with --explainer."
        )
    target = Target(record.target, {**record.options, **options})
    if not target.built_in:
        raise _named_only_by_the_file("--explainer", record.target)
    return target, Path()


def _named_only_by_the_file(flag: str, target: str) -> UsageError:
    return UsageError(
        f"only the case file names {target}, and loading that would run its code. "
        f"If you trust it, pass {shlex.join([flag, target])}, or name it in the config."
    )


def _other_cases(case: Case, claim: Claim) -> Iterator[Case]:
    if case.synthetic:
        alike = fitted_cases(estimators=[case.recipe.estimator]) if case.recipe else None
        yield from islice(cases_of(Source(claim, seed=0, given=alike).default, 0), FRESH_CASES)
    else:
        yield from (replace(case, x=row) for row in case.background[:FRESH_CASES])


def as_pytest(record: SavedCase, given: Mapping[str, Any]) -> str:
    """A test file that holds the case, and spells out all that it loads.

    Users' text appears in it only as string literals.
    """
    words = f"{record.explainer} {record.property_name}".lower()
    name = re.sub(r"[^a-z0-9]+", "_", words).strip("_")
    content = pprint.pformat(
        record.model_dump(mode="json"), width=96, compact=True, sort_dicts=False
    )
    rows = record.case.rows
    needed = {"explainer": record.target}
    needed |= {"model": record.model_target} if record.case.users_model else {}
    if record.suite == "reference":
        needed |= {"reference": None} | ({"suite": None} if given.get("suite") else {})
    elif isinstance(record.suite, str) and record.suite not in SUITES:
        needed |= {"suite": None}
    needed |= {"data": None} if rows else {}
    needed |= {"background": None} if rows and rows.background_rows is None else {}
    targets = {key: given.get(key) or stored for key, stored in needed.items()}
    arguments = ", ".join(
        f"{key}={repr(str(each)) if each else key}" for key, each in targets.items()
    )
    reminder = ""
    if None in targets.values():
        reminder = "    # The case cannot name all of these: import them.\n"
    return (
        f"import faithprop as fp\n\n\ndef test_{name}():\n{reminder}"
        f"    replayed = fp.replay(CASE, {arguments})\n"
        f'    assert replayed.status == "fixed", str(replayed)\n\n\nCASE = {content}\n'
    )
