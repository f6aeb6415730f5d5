"""`replay`: run a saved case again. Nothing is loaded that only the case file names."""

import pprint
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, Self

from faithprop.cases import Case
from faithprop.cases.query import Explainer
from faithprop.data.columns import Table
from faithprop.diagnosis import FRESH_CASES
from faithprop.errors import UsageError
from faithprop.judging.claim import Claim, Suite
from faithprop.judging.property import Property
from faithprop.judging.runner import Runner
from faithprop.judging.trial import Trial
from faithprop.models.wrappers.constructors import as_model
from faithprop.properties.premises import ignore_the_background
from faithprop.results.result import Result
from faithprop.runs.debugging import Debugger
from faithprop.runs.evaluator import Evaluator
from faithprop.runs.reports import Replay
from faithprop.runs.terms import unwrapped
from faithprop.search.engine import stream
from faithprop.search.faults import Fault
from faithprop.search.source import Source
from faithprop.search.tally import Tally
from faithprop.settings import Settings
from faithprop.storage.config import Config
from faithprop.storage.saved_cases import SavedCase
from faithprop.storage.targets import Target, load_model, named_object
from faithprop.strategies import fitted_cases
from faithprop.suites import SUITES, Choice, select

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
    return Session.of(
        SavedCase.read(saved), explainer, settings, project, allow_pickle, prop
    ).replayed()


@dataclass(frozen=True)
class Session:
    """A saved case, with all that it needs loaded."""

    record: SavedCase
    explainer: Explainer
    case: Case
    prop: Property
    settings: Settings
    claim: Claim

    @classmethod
    def of(
        cls,
        record: SavedCase,
        explainer: Explainer | str | None,
        settings: Settings,
        project: Config,
        allow_pickle: bool,
        prop: Choice | None = None,
    ) -> Self:
        configured = project.given_for(_entry_for(record, explainer, project))
        if not callable(explainer):
            target, root = target_for(record, explainer, {}, project)
            explainer = target.load(root)
        if record.case.users_model:
            settings = _with_its_inputs(record, settings, configured, project.root, allow_pickle)
        code = {
            key: named_object(key, configured.get(key), project.root)
            for key in ("suite", "reference")
        }
        code = {key: named_object(key, getattr(settings, key)) or code[key] for key in code}
        # The case knows a built-in suite itself, and the config may have moved on since.
        if not (code["reference"] or isinstance(code["suite"], Suite)):
            code["suite"] = None
        explainer, settings, _ = unwrapped(explainer, settings)
        if record.case.users_model and settings.model is not None:
            model = as_model(settings.model)
            case = record.case.restored(
                model, record.case.dataset(model, settings.data, settings.background)
            )
        else:
            case = record.case.restored()
        claim = record.claim_on(case, Settings.parse(code))
        (chosen,) = select([prop or record.property_name], claim)
        return cls(record, explainer, case, chosen, settings, claim)

    def replayed(self) -> Replay:
        runner, record = Runner(self.explainer, self.settings, self.claim), self.record
        claim = self.claim
        assumed = record.default_background and claim.known_game == "background"
        if assumed and ignore_the_background([Trial(self.case, runner, claim)]):
            claim = replace(claim, open=frozenset({"game"}), doubt=_OWN_BACKGROUND)
        evaluator = Evaluator(record.explainer, runner, claim, self.settings.include_data)
        return Replay(_judged(evaluator, self.prop, self.case))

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


def _with_its_inputs(
    record: SavedCase,
    given: Settings,
    configured: Mapping[str, Any],
    root: Path,
    allow_pickle: bool,
) -> Settings:
    """The model, the data and the background: as given, or else from the config."""
    model = given.model
    if isinstance(model, str):
        model = load_model(model, allow_pickle=allow_pickle)
    elif model is None and "model" in configured:
        model = load_model(configured["model"], root, allow_pickle=allow_pickle)
    elif model is None and record.model_target:
        raise _named_only_by_the_file("--model", record.model_target)
    absent = [key for key in ("data", "background") if getattr(given, key) is None]
    tables = {key: configured[key] for key in absent if key in configured}
    tables = {key: root / each if isinstance(each, str) else each for key, each in tables.items()}
    return given.model_copy(update={"model": model, **tables})


def _named_only_by_the_file(flag: str, target: str) -> UsageError:
    return UsageError(
        f"only the case file names {target}, and loading that would run its code. "
        f"If you trust it, pass {shlex.join([flag, target])}, or name it in the config."
    )


def _judged(evaluator: Evaluator, prop: Property, case: Case) -> Result:
    tally = Tally(prop)
    tally.judge(evaluator.trial(case))
    # Malformed scores make the property skip the case, and are the finding then.
    tally = evaluator.reportable([tally])[-1]
    if not (tally.decided or tally.fault):
        tally.fault = Fault(case, f"the case can no longer be judged: {tally.reason}")
    return evaluator.result(tally, map(evaluator.trial, _other_cases(case, evaluator.claim)))


def _other_cases(case: Case, claim: Claim) -> Iterator[Case]:
    if case.synthetic:
        alike = fitted_cases(estimators=[case.recipe.estimator]) if case.recipe else None
        drawn = stream(Source(claim, seed=0, given=alike).default, 0)
        yield from (each.case for each in islice(drawn, FRESH_CASES))
    else:
        yield from (replace(case, x=row) for row in case.background[:FRESH_CASES])


def as_pytest(record: SavedCase, given: Mapping[str, str | None]) -> str:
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
    arguments = ", ".join(f"{key}={repr(each) if each else key}" for key, each in targets.items())
    reminder = ""
    if None in targets.values():
        reminder = "    # The case cannot name all of these: import them.\n"
    return (
        f"import faithprop as fp\n\n\ndef test_{name}():\n{reminder}"
        f"    replayed = fp.replay(CASE, {arguments})\n"
        f'    assert replayed.status == "fixed", str(replayed)\n\n\nCASE = {content}\n'
    )
