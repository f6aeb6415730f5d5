"""One configured explainer, and the claim that the gate holds it to."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from faithprop.errors import ExplainerError, ModelError, UsageError
from faithprop.hooks import Progress
from faithprop.judging.answers import MalformedScores
from faithprop.judging.property import Property
from faithprop.results.result import Result
from faithprop.runs.check_run import CheckRun
from faithprop.runs.evaluator import Evaluator
from faithprop.runs.gate.snapshot import Plan, Snapshot, draw
from faithprop.runs.settling import settled
from faithprop.runs.terms import Terms, unwrapped
from faithprop.search.source import Source
from faithprop.settings import Settings
from faithprop.storage.case_folder import CaseFolder
from faithprop.storage.config import Config

# These change no case and no verdict.
_INCIDENTAL = {"include_data", "shrink_budget", "case_dir", "isolate", "timeout"}
_LOCATING = {"model", "data", "background", "drop"}  # What they lead to is compared instead.
_JUDGING = {
    *("suite", "reference", "output", "game", "label", "groups"),
    *("tolerance", "radius", "top_k", "rank_by"),
}


class Subject:
    def __init__(
        self, name: str, config: Config, options: dict[str, Any], progress: Progress | None
    ) -> None:
        self.name, self.config, self.options, self.progress = name, config, options, progress
        self.target = config.explainers[name]
        self.explainer = self.target.load(config.root)
        self.settings = Settings.parse(options | {"progress": progress})

    @property
    def deciding(self) -> dict[str, Any]:
        """Its settings, without defaults: a release that changes one makes no baseline stale."""
        given = self.config.given_for(self.name)
        chosen = {key: given[key] for key in given if key in self.options.keys() - _INCIDENTAL}
        said = unwrapped(self.explainer, Settings())[1].suite
        if "suite" not in chosen and isinstance(said, str):
            chosen["suite"] = said
        return comparable(json.loads(json.dumps(chosen).replace("Infinity", "1e308")))

    def as_recorded(self, settings: Mapping[str, Any]) -> "Subject | None":
        """Judged as its baseline was, so that a new setting cannot hide a regression.

        None if that would take code which only the baseline names.
        """
        changed = {key for key in _JUDGING if settings.get(key) != self.deciding.get(key)}
        if not changed:
            return self
        recorded = {key: settings[key] for key in settings.keys() & changed}
        suite = recorded.get("suite")
        if "reference" in recorded or (isinstance(suite, str) and ":" in suite):
            return None
        options = {key: self.options[key] for key in self.options.keys() - changed} | recorded
        return Subject(self.name, self.config, options, self.progress)

    @cached_property
    def stated(self) -> Terms:
        terms = Terms.of(self.explainer, self.settings)
        if terms.dataset:
            terms.runner.varies = terms.varies()
        return terms

    @cached_property
    def inferred(self) -> Terms:
        terms = settled([self.stated])
        return replace(terms, claim=self.on(terms).source.suited_to(terms.runner).claim)

    def on(self, terms: Terms, source: Source | None = None) -> "Measurer":
        source = source or Source.of(terms.claim, terms.settings, terms.dataset)
        evaluator = Evaluator(
            self.name,
            terms.runner,
            source.claim,
            self.settings.include_data,
            terms.dataset,
            terms.references,
        )
        return Measurer(self, terms, source, evaluator)

    @contextmanager
    def running(self, consequence: str) -> Iterator[None]:
        try:
            yield
        except (ExplainerError, MalformedScores, ModelError) as error:
            hint = f"For a shrunk case, run `faithprop check {self.name}`."
            raise UsageError(f"{self.name} {consequence}: {error}\n{hint}") from error


@dataclass(frozen=True)
class Measurer:
    """A subject held to one claim."""

    subject: Subject
    terms: Terms
    source: Source
    evaluator: Evaluator

    def fresh(self, props: Sequence[Property]) -> Snapshot:
        runner, examples = self.terms.runner, self.terms.settings.examples
        return self.observed(draw(self.source.suited_to(runner), props, examples, runner))

    def observed(self, plan: Plan) -> Snapshot:
        progress = self.subject.progress
        return Snapshot.of(
            plan, self.evaluator.trial, progress and partial(progress, self.subject.name)
        )

    def search(self, props: Sequence[Property]) -> Sequence[Result]:
        """A check under the same claim, for counterexamples that are shrunk."""
        settings, source = self.terms.settings, self.source
        if settings.data is not None and source.dataset is None:
            return ()  # Only the baseline's own rows are at hand.
        run = CheckRun(self.evaluator, source.suited_to(self.terms.runner), settings, None)
        if (report := run.report(list(props))).partial:
            raise KeyboardInterrupt
        return report.results

    def saved(self, result: Result) -> Result:
        """With its case in the project's folder, and the command that replays it."""
        subject, example = self.subject, result.counterexample
        if example is None or (
            example.private and not (self.source.dataset and example.case.origin)
        ):
            return result
        folder = subject.settings.case_dir or subject.config.root / "faithprop-cases"
        model = subject.config.given_for(subject.name).get("model")
        cases = CaseFolder(
            folder, subject.target, model, ["--explainer", subject.name, *subject.config.flags]
        )
        return cases.saved(result, self.source.claim, self.source.dataset)


def comparable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Without the paths to the user's own model and data."""
    located = "model" in settings and settings.keys() & {"data", "background"}
    return {key: value for key, value in settings.items() if not (located and key in _LOCATING)}
