"""One configured explainer, and the claim that the gate holds it to."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from faithprop.errors import ExplainerError, ModelError, UsageError
from faithprop.hooks import Progress
from faithprop.judging.property import Property
from faithprop.judging.runner import MalformedScores, Runner
from faithprop.results.result import Result
from faithprop.runs.checking import check
from faithprop.runs.evaluator import Evaluator
from faithprop.runs.gate.snapshot import Plan, Snapshot, draw, observe
from faithprop.runs.terms import Terms, varies, with_what_it_says
from faithprop.search.source import Source
from faithprop.settings import Settings
from faithprop.storage.config import Config
from faithprop.suites import stated_claim

_INCIDENTAL = {"include_data", "shrink_budget", "case_dir"}  # They change no case and no verdict.
_LOCATING = {"model", "data", "background", "drop"}  # What they lead to is compared instead.
_JUDGING = {"suite", "tolerance", "radius", "output", "game", "top_k", "label"}


class Subject:
    def __init__(
        self, name: str, config: Config, options: dict[str, Any], progress: Progress | None
    ) -> None:
        self.name, self.config, self.options, self.progress = name, config, options, progress
        self.target = config.explainers[name]
        loaded = self.target.load(config.root)
        self.explainer, self.settings = with_what_it_says(loaded, Settings.parse(options))
        self.checked = Runner(self.explainer)

    @property
    def deciding(self) -> dict[str, Any]:
        """Its settings, without defaults: a release that changes one makes no baseline stale."""
        given = self.config.given_for(self.name)
        chosen = {key: given[key] for key in given if key in self.options.keys() - _INCIDENTAL}
        chosen |= {"suite": self.settings.suite} if self.settings.suite else {}
        return comparable(json.loads(json.dumps(chosen).replace("Infinity", "1e308")))

    def as_recorded(self, settings: Mapping[str, Any]) -> "Subject":
        """Judged as its baseline was, so that a new setting cannot hide a regression."""
        if all(settings.get(key) == self.deciding.get(key) for key in _JUDGING):
            return self
        options = {key: value for key, value in self.options.items() if key not in _JUDGING}
        options |= {key: settings[key] for key in settings.keys() & _JUDGING}
        return Subject(self.name, self.config, options, self.progress)

    @cached_property
    def stated(self) -> Source:
        """Its cases, with nothing inferred."""
        return Source.of(stated_claim(self.settings), self.settings)

    @cached_property
    def terms(self) -> Terms | None:
        dataset, claim = self.stated.dataset, self.stated.claim
        if dataset is None:
            return None
        self.checked.varies = varies(dataset, claim, self.checked)
        return Terms.of(dataset, claim, self.settings, self.checked)

    @property
    def inferred(self) -> Source:
        if self.terms:
            return Source.near(self.terms.dataset, self.terms.claim)
        return self.stated.suited_to(self.checked)

    def on(self, source: Source) -> "Measurer":
        evaluator = Evaluator(self.name, self.checked, source.claim, self.settings.include_data)
        if source.dataset and self.terms:
            evaluator = replace(evaluator, divisions=self.terms.divisions)
        return Measurer(self, source, evaluator)

    @contextmanager
    def running(self, consequence: str) -> Iterator[None]:
        try:
            yield
        except (ExplainerError, MalformedScores, ModelError) as error:
            hint = f"For a shrunk case, run `faithprop check {self.name}`."
            raise UsageError(f"{self.name} {consequence}: {error}\n{hint}") from error


@dataclass(frozen=True)
class Measurer:
    """A subject held to one standard."""

    subject: Subject
    source: Source
    evaluator: Evaluator

    def fresh(self, props: Sequence[Property]) -> Snapshot:
        checked, examples = self.subject.checked, self.subject.settings.examples
        return self.observed(draw(self.source.suited_to(checked), props, examples, checked))

    def observed(self, plan: Plan) -> Snapshot:
        trials, observations = [self.evaluator.trial(case) for case, _ in plan.cases], []
        for trial, (_, props) in zip(trials, plan.cases, strict=True):
            observations.append(observe(trial, props))
            if self.subject.progress:
                self.subject.progress(self.subject.name, len(observations), len(trials))
        return Snapshot(trials, observations, plan.refused)

    def search(self, props: Sequence[Property]) -> Sequence[Result]:
        subject, dataset = self.subject, self.source.dataset
        if subject.settings.data is not None and dataset is None:
            return ()  # Only the baseline's own rows are at hand.
        options = subject.options | self.source.claim.stated
        options |= {"output": None} if self.source.claim.other_outputs else {}
        options |= {"background": subject.settings.background, "properties": props}
        options |= {"case_dir": None, "name": subject.name, "progress": subject.progress}
        options |= {"label": dataset.label} if dataset else {}
        return check(subject.explainer, **options).results


def comparable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Without the paths to the user's own model and data."""
    located = settings.keys() & {"data", "background"}
    return {key: value for key, value in settings.items() if not (located and key in _LOCATING)}
