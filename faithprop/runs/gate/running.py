"""Running the gate on a project's configured explainers, and updating its baseline."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from faithprop.cases import Case
from faithprop.errors import ExplainerError, ModelError, UsageError, unknown
from faithprop.hooks import Progress
from faithprop.judging.explainer import CheckedExplainer, MalformedScores
from faithprop.judging.property import Property
from faithprop.judging.trial import Trial
from faithprop.results.gate import Change, Observation
from faithprop.results.report import Result
from faithprop.runs.checking import check
from faithprop.runs.examiner import Examiner
from faithprop.runs.gate.comparing import Comparer
from faithprop.runs.gate.snapshot import draw, observe
from faithprop.runs.gate.yardstick import Yardstick
from faithprop.runs.reports import GateReport
from faithprop.search.source import Source
from faithprop.settings import Settings
from faithprop.storage.baseline import UPDATE, Baseline, Summary, packed
from faithprop.storage.codec import StoredCase
from faithprop.storage.config import Config
from faithprop.storage.files import require_writable
from faithprop.suites import select, standard_of

_INCIDENTAL = {"include_data", "shrink_budget", "case_dir"}  # They change no case and no verdict.


@dataclass(frozen=True)
class Gate:
    config: Config
    allow_pickle: bool = False
    progress: Progress | None = None
    flags: Mapping[str, Any] = field(default_factory=dict)

    @property
    def baseline(self) -> Baseline:
        return Baseline(self.config.root / self.config.baseline)

    def compare(self, names: Sequence[str] = ()) -> GateReport:
        """Compare the named explainers, or all, with the baseline."""
        chosen, summaries = self._chosen(names), self.baseline.summaries()
        for name in () if names else summaries.keys() - self.config.explainers.keys():
            raise UsageError(
                f"the baseline is stale: {name!r} is no longer in the config. {UPDATE}"
            )
        gated = [_Gated(self, name) for name in chosen]
        for each in gated:
            each.require_current(summaries.get(each.name))
        return GateReport({each.name: each.changes(summaries[each.name]) for each in gated})

    def update(self, names: Sequence[str] = ()) -> dict[str, Summary]:
        """Record all explainers, or only the named ones. On any error, nothing changes."""
        chosen = self._chosen(names)
        self.baseline.refuse_if_newer()
        require_writable(self.baseline.index)
        if names and self.baseline.index.exists():
            self.baseline.summaries()  # A damaged one is refused before the work.
        recorded = {name: _Gated(self, name).recorded() for name in chosen}
        self.baseline.write(recorded, keep_others=bool(names))
        return {name: summary for name, (summary, _) in recorded.items()}

    def _chosen(self, names: Sequence[str]) -> list[str]:
        if not self.config.explainers:
            raise UsageError(
                "there is nothing to gate. Add a table [tool.faithprop.explainers] to "
                'pyproject.toml, with lines such as: lime = "explainers.py:my_lime"'
            )
        for name in set(names) - self.config.explainers.keys():
            raise unknown("explainer", name, self.config.explainers)
        return list(names or self.config.explainers)


class _Gated:
    """One configured explainer."""

    def __init__(self, gate: Gate, name: str) -> None:
        config = gate.config
        self.gate, self.name, self.target = gate, name, config.explainers[name]
        self.explainer = self.target.load(config.root)
        self.options = config.options_for(name, "check", gate.flags, gate.allow_pickle)
        self.settings = Settings.parse(self.options)
        self.standard = standard_of(self.settings)
        if self.settings.output is None and self.settings.model is not None:
            with suppress(UsageError):  # Cases that hold their rows need no data.
                self.standard = self.source.standard
        self.props = select(self.settings.properties, self.standard)
        checked = CheckedExplainer(self.explainer)
        self.examiner = Examiner(name, checked, self.standard, self.settings.include_data)
        # Defaults are left out, so that a release which changes one makes no baseline stale.
        given = config.given_for(name)
        deciding = {key: given[key] for key in given if key in self.options.keys() - _INCIDENTAL}
        self.recorded_settings = json.loads(json.dumps(deciding).replace("Infinity", "1e308"))

    @cached_property
    def source(self) -> Source:
        return Source.of(self.standard, self.settings)

    def observed(self, plan: Sequence[tuple[Trial, Sequence[Property]]]) -> list[Observation]:
        observations = []
        for trial, props in plan:
            observations.append(observe(trial, props))
            if self.gate.progress:
                self.gate.progress(self.name, len(observations), len(plan))
        return observations

    @contextmanager
    def running(self, consequence: str) -> Iterator[None]:
        try:
            yield
        except (ExplainerError, MalformedScores, ModelError) as error:
            hint = f"For a shrunk case, run `faithprop check {self.name}`."
            raise UsageError(f"{self.name} {consequence}: {error}\n{hint}") from error

    def recorded(self) -> tuple[Summary, bytes]:
        with self.running("was not recorded, and the baseline is unchanged"):
            source = self.source.suited_to(self.examiner.explainer)
            drawn = draw(source, self.props, self.settings.examples, self.examiner.trial)
            plan = [(self.examiner.trial(case), props) for case, props in drawn]
            observations = self.observed(plan)
            if (
                any(each.scores is None for each in observations)
                or self.examiner.explainer.malformed
            ):
                raise ExplainerError("it gives valid scores on some cases or seeds only")
        states = {
            prop.name: Counter(o.states[prop.name] for o in observations if prop.name in o.states)
            for prop in self.props
        }
        if not any(states[prop.name].keys() - {"open"} for prop in self.props if prop.faithfulness):
            raise UsageError(
                f"{self.name} was not recorded: no faithfulness property applies to any case. "
                f"`faithprop check {self.name}` says why."
            )
        measures = [
            Yardstick(trial)(o.scores) for (trial, _), o in zip(plan, observations, strict=True)
        ]
        noise, error = np.array([(m.noise, m.error) for m in measures if m]).reshape(-1, 2).T
        content, digest = packed(
            observations, None if self.settings.include_data else source.dataset
        )
        summary = Summary(
            target=self.target.name,
            options=dict(self.target.options),
            settings=self.recorded_settings,
            cases=len(observations),
            properties={name: dict(sorted(counts.items())) for name, counts in states.items()},
            median_noise=_median(noise),
            median_error=_median(error),
            sha256=digest,
        )
        return summary, content

    def require_current(self, summary: Summary | None) -> None:
        if summary is None:
            raise UsageError(f"the baseline is stale: it has no explainer {self.name!r}. {UPDATE}")
        for key in sorted(self.recorded_settings.keys() | summary.settings.keys()):
            old, new = (
                each.get(key, "the default") for each in (summary.settings, self.recorded_settings)
            )
            if old != new:
                raise UsageError(
                    f"the baseline is stale: {self.name} was recorded with {key} = {old}, and the "
                    f"config now has {new}. {UPDATE}"
                )

    def restored(self, stored: StoredCase) -> Case:
        """The data is read only for cases that refer to it."""
        return stored.restored(self.settings.model, self.source.dataset if stored.rows else None)

    def changes(self, summary: Summary) -> list[Change]:
        before = self.gate.baseline.observations(summary, self.restored)
        props = select(list(summary.properties), self.standard)
        trials = [self.examiner.trial(each.case) for each in before]
        plan = [
            (trial, [prop for prop in props if prop.name in old.states])
            for trial, old in zip(trials, before, strict=True)
        ]
        with self.running("could not be compared with its baseline"):
            return Comparer(
                self.examiner, trials, before, self.observed(plan), self.search
            ).changes(props)

    def search(self, props: Sequence[Property]) -> Sequence[Result]:
        options = self.options | {"properties": props, "case_dir": None, "name": self.name}
        return check(self.explainer, progress=self.gate.progress, **options).results


def _median(values: np.ndarray) -> float | None:
    finite = values[np.isfinite(values)]
    return round(float(np.median(finite)), 4) if len(finite) else None
