"""Running the gate on a project's configured explainers, and updating its baseline."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from faithprop.errors import ExplainerError, UsageError, unknown
from faithprop.judging.property import evidential
from faithprop.results.gate import Change
from faithprop.runs.gate.measures import Measures
from faithprop.runs.gate.review import Review, reviewed
from faithprop.runs.gate.snapshot import decided
from faithprop.runs.gate.subject import Subject, claim_of
from faithprop.runs.provenance import this_run
from faithprop.runs.reports import GateReport
from faithprop.runs.terms import Terms
from faithprop.storage.baseline import Arrays, Baseline, Summary
from faithprop.storage.config import Config
from faithprop.storage.contents import Digests
from faithprop.storage.files import NewerFormat, require_writable


@dataclass(frozen=True)
class Gate:
    config: Config
    allow_pickle: bool = False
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
        records = {name: _recorded(each, last.get(name)) for name, each in subjects.items()}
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
        return {name: Subject(name, config, options[name]) for name in options}


def _stale(reason: str) -> Review:
    return Review([Change("baseline", "stale", reason)])


def _report(reviews: Mapping[str, Review]) -> GateReport:
    notes = tuple(f"{name}: {review.note}" for name, review in reviews.items() if review.note)
    changes = {name: review.changes for name, review in reviews.items()}
    overviews = {name: review.overview for name, review in reviews.items() if review.overview}
    return GateReport(changes, notes, overviews=overviews, run=this_run("faithprop gate"))


def _recorded(subject: Subject, last: Summary | None) -> tuple[Summary, bytes]:
    with subject.running("was not recorded, and the baseline is unchanged"):
        terms = _to_record(subject, last)
        # The gate is the very place for a method that is inexact by design.
        claim = replace(terms.claim, open=terms.claim.open - {"approximation"})
        terms = replace(terms, claim=claim, bound=subject.inferred.bound)
        now = subject.snapshot(terms, terms.properties).draw()
        if now.malformed:
            terms.runner.explain(now.malformed)  # It raises again, and says what is wrong.
        if now.unscored:
            raise ExplainerError("it gives valid scores under some seeds only")
    main, name = evidential(now.props), subject.name
    if claim.open and any(p(t).reason == claim.doubt for t in now.trials for p in main):
        raise UsageError(f"{name} was not recorded: {claim.doubt}. See `faithprop check {name}`.")
    if not any(decided(now.states(prop)) for prop in main):
        reason = "no faithfulness property came to a verdict on any case"
        raise UsageError(f"{name} was not recorded: {reason}. See `faithprop check {name}`.")
    arrays = Arrays.of(now.observations, terms.dataset, include_data=terms.settings.include_data)
    content, digest = arrays.packed()
    medians = Measures.stacked(now.measures.values()).medians
    summary = Summary(
        target=subject.target.name,
        options=dict(subject.target.options),
        settings=subject.deciding,
        claim=claim_of(terms),
        digests=Digests.of(subject.stated.dataset) if subject.stated.dataset else None,
        cases=len(now.trials),
        refused=now.refused,
        properties={prop.name: dict(sorted(now.states(prop).items())) for prop in now.props},
        **{f"median_{measure}": median for measure, median in medians.items()},
        sha256=digest,
    )
    return summary, content


def _to_record(subject: Subject, last: Summary | None) -> Terms:
    """The last claim stands until the config or the scores make another."""
    if not (last and last.claim and last.claim.game) or subject.moved_from(last.claim):
        return subject.inferred
    same_settings = subject.as_recorded(last.settings) is subject
    return (same_settings and subject.held_to(last.claim)) or subject.inferred
