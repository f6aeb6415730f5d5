"""Running the gate on a project's configured explainers, and updating its baseline."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from faithprop.cases import Case
from faithprop.checking import check
from faithprop.config import Config, loaded
from faithprop.errors import ExplainerError, ModelError, UsageError, unknown
from faithprop.examining import Examiner
from faithprop.gate.baseline import UPDATE, Baseline, Summary, packed
from faithprop.gate.comparing import Change, Comparer, GateReport
from faithprop.gate.snapshot import Observation, draw, observe
from faithprop.gate.yardstick import Yardstick
from faithprop.hooks import Progress
from faithprop.properties import Property, Standard, Trial, select
from faithprop.report import Result
from faithprop.search.source import Source
from faithprop.storage.codec import StoredCase
from faithprop.storage.files import require_writable
from faithprop.subject import MalformedScores, Subject


@dataclass(frozen=True)
class Gate:
    config: Config
    root: Path
    allow_pickle: bool = False
    progress: Progress | None = None
    include_data: bool = False

    @property
    def baseline(self) -> Baseline:
        return Baseline(self.root / self.config.baseline)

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
        self.gate, self.name, self.target = gate, name, gate.config.explainers[name].located
        given = gate.config.settings_for(name)
        self.explainer = self.target.load(gate.root)
        self.arguments = loaded(given, gate.root, allow_pickle=gate.allow_pickle)
        self.standard = Standard.within(given)
        self.props = select(given.get("properties"), self.standard)
        self.examiner = Examiner(name, Subject(self.explainer), self.standard, gate.include_data)
        # Defaults are left out, so that a release which changes one makes no baseline stale.
        self.settings: dict[str, Any] = json.loads(json.dumps(given).replace("Infinity", "1e308"))

    @cached_property
    def source(self) -> Source:
        other = (*vars(self.standard), "properties", "examples", "seed")
        about_cases = {key: value for key, value in self.arguments.items() if key not in other}
        return Source.of(self.standard, self.arguments.get("seed", 0), **about_cases)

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
            source = self.source.suited_to(self.examiner.subject)
            drawn = draw(
                source, self.props, self.arguments.get("examples", 100), self.examiner.trial
            )
            plan = [(self.examiner.trial(case), props) for case, props in drawn]
            observations = self.observed(plan)
            if any(each.scores is None for each in observations) or self.examiner.subject.malformed:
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
        content, digest = packed(observations, None if self.gate.include_data else source.dataset)
        summary = Summary(
            target=self.target.name,
            options=dict(self.target.options),
            settings=self.settings,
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
        for key in sorted(self.settings.keys() | summary.settings.keys()):
            old, new = (each.get(key, "the default") for each in (summary.settings, self.settings))
            if old != new:
                raise UsageError(
                    f"the baseline is stale: {self.name} was recorded with {key} = {old}, and the "
                    f"config now has {new}. {UPDATE}"
                )

    def restored(self, stored: StoredCase) -> Case:
        """The data is read only for cases that refer to it."""
        return stored.restored(
            self.arguments.get("model"), self.source.dataset if stored.rows else None
        )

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
        arguments: dict[str, Any] = self.arguments | {"properties": props}
        return check(
            self.explainer,
            name=self.name,
            include_data=self.gate.include_data,
            progress=self.gate.progress,
            **arguments,
        ).results


def _median(values: np.ndarray) -> float | None:
    finite = values[np.isfinite(values)]
    return round(float(np.median(finite)), 4) if len(finite) else None
