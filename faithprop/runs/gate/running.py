"""Running the gate on a project's configured explainers, and updating its baseline."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from faithprop.errors import UsageError, unknown
from faithprop.hooks import Progress
from faithprop.results.gate import Change
from faithprop.runs.gate.recording import recorded
from faithprop.runs.gate.review import Review, reviewed
from faithprop.runs.gate.subject import Subject
from faithprop.runs.provenance import this_run
from faithprop.runs.reports import GateReport
from faithprop.storage.baseline import Baseline, Summary
from faithprop.storage.config import Config
from faithprop.storage.files import NewerFormat, require_writable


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
        subjects, summaries, reviews = self._subjects(names), self.baseline.summaries(), {}
        arrays = {n: self.baseline.arrays(summaries[n]) for n in subjects if n in summaries}
        for name, subject in subjects.items():
            reviews[name] = (
                reviewed(subject, summaries[name], arrays[name])
                if name in summaries
                else _stale(f"it has no explainer {name!r}")
            )
        for name in () if names else sorted(summaries.keys() - subjects.keys()):
            reviews[name] = _stale(f"{name!r} is no longer in the config")
        return _report(reviews)

    def update(
        self, names: Sequence[str] = (), *, accept: bool = False
    ) -> tuple[GateReport, dict[str, Summary]]:
        """Record the named explainers, or all. On a regression or an error, nothing changes."""
        subjects, last = self._subjects(names), self._last(needed=bool(names))
        require_writable(self.baseline.index)
        reviews = {
            name: self._before_update(subject, last[name], accept=accept)
            for name, subject in subjects.items()
            if name in last
        }
        report = _report(reviews)
        if report.count("worse") and not accept:
            return replace(report, update="refused"), {}
        records = {name: recorded(subject, last.get(name)) for name, subject in subjects.items()}
        self.baseline.write(records, keep_others=bool(names))
        summaries = {name: summary for name, (summary, _) in records.items()}
        return replace(report, update="recorded"), summaries

    def _last(self, *, needed: bool) -> dict[str, Summary]:
        """A full update may replace a damaged baseline, but not one that a later release wrote."""
        try:
            return self.baseline.summaries()
        except UsageError as error:
            if isinstance(error, NewerFormat) or (needed and self.baseline.index.exists()):
                raise
            return {}

    def _before_update(self, subject: Subject, last: Summary, *, accept: bool) -> Review:
        arrays = None
        with suppress(UsageError):
            arrays = self.baseline.arrays(last)
        try:
            return reviewed(subject, last, arrays)
        except UsageError as error:
            if not accept:
                remedy = "To record it without comparing, add --accept."
                raise UsageError(f"{error}\nThe baseline is unchanged. {remedy}") from error
            return _stale(str(error).partition("\n")[0])

    def _subjects(self, names: Sequence[str]) -> dict[str, Subject]:
        config = self.config
        if not config.explainers:
            raise UsageError(
                "there is nothing to gate. Add a table [tool.faithprop.explainers] to "
                'pyproject.toml, with lines such as: lime = "explainers.py:my_lime"'
            )
        for name in set(names) - config.explainers.keys():
            raise unknown("explainer", name, config.explainers)
        options = {
            name: config.options_for(name, "check", self.flags, self.allow_pickle)
            for name in names or config.explainers
        }
        return {name: Subject(name, config, options[name], self.progress) for name in options}


def _stale(reason: str) -> Review:
    return Review([Change("baseline", "stale", reason)])


def _report(reviews: Mapping[str, Review]) -> GateReport:
    notes = tuple(note for review in reviews.values() for note in review.notes)
    changes = {name: review.changes for name, review in reviews.items()}
    overviews = {name: review.overview for name, review in reviews.items() if review.overview}
    return GateReport(changes, notes, overviews=overviews, run=this_run("faithprop gate"))
