"""What a report says, in the one shape that every format renders."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from faithprop.judging.outcome import MATERIAL
from faithprop.render import evidence
from faithprop.render.accounts import Account, Line, accounts
from faithprop.render.conclusions import conclusion_of, gate_conclusion_of
from faithprop.render.figures import (
    Suspect,
    error_line,
    feature_line,
    metric_line,
    of_rows,
    suspects_of,
)
from faithprop.results.audit import AuditRecord
from faithprop.results.gate import NO_VERDICT, GateRecord
from faithprop.results.report import Overview, Record, ReportRecord
from faithprop.results.result import Result

Mood = Literal["good", "bad", "broken", "neutral"]

_MOODS: dict[str, Mood] = {
    "held": "good",
    "tolerated": "good",
    "same": "good",
    "better": "good",
    "violated": "bad",
    "worse": "bad",
    "error": "broken",
    "undecided": "broken",
    "stale": "broken",
    "skipped": "neutral",
}
_LISTED = 10  # rows that fit one line


@dataclass(frozen=True)
class Entry:
    name: str
    status: str
    summary: str
    meaning: str = ""
    reason: str = ""

    @property
    def mood(self) -> Mood:
        return _MOODS[self.status]


@dataclass(frozen=True)
class Section:
    """Everything about one explainer."""

    explainer: str
    entries: list[Entry]
    accounts: list[Account]
    remarks: list[str]
    details: list[Line]
    evidence: list[Line] = field(default_factory=list)
    """Like a document's `run`, for the formats that travel. A terminal has its own history."""
    overview: Overview | None = None
    suspects: list[Suspect] = field(default_factory=list)

    @property
    def applied(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.status != "skipped"]

    @property
    def asides(self) -> list[str]:
        """One line for all the checks that did not apply, and then the remarks."""
        idle = ((each.name, each.reason) for each in self.entries if each.status == "skipped")
        listed = "; ".join(f"{names} ({why})" if why else names for names, why in _by_reason(idle))
        return [f"did not apply: {listed}"] * bool(listed) + self.remarks


@dataclass(frozen=True)
class Document:
    title: str
    notes: tuple[str, ...]
    sections: list[Section]
    conclusion: str
    ok: bool
    run: list[Line] = field(default_factory=list)


def document_of(report: Record) -> Document:
    if isinstance(report, GateRecord):
        return _of_gate(report)
    assert isinstance(report, ReportRecord)
    sections = [_section(report, explainer) for explainer in report.overviews]
    title = "faithprop audit" if isinstance(report, AuditRecord) else "faithprop check"
    run = evidence.of_run(report.run)
    return Document(title, report.notes, sections, conclusion_of(report), report.ok, run)


def _section(report: ReportRecord, explainer: str) -> Section:
    overview, audit = (
        report.overviews[explainer],
        report if isinstance(report, AuditRecord) else None,
    )
    results = [result for result in report.results if result.explainer == explainer]
    suspects = suspects_of(overview.accuracy, {} if audit is None else audit.by_feature)
    worst_rows = ", ".join(map(str, [] if audit is None else audit.worst_rows[:_LISTED]))
    errors = error_line(overview, violated=any(result.violated for result in results))
    remarks = *_remarks(results, not overview.coverage.enough), metric_line(overview.metrics)
    return Section(
        explainer,
        list(map(_entry, results)),
        # The first is the headline. Among material ones, the suite's order is the better guide.
        sorted(accounts(tuple(results)), key=lambda each: -min(each.example.severity, MATERIAL)),
        list(filter(None, remarks)),
        [line for line in (errors, feature_line(suspects), ("worst rows", worst_rows)) if line[1]],
        evidence.of_overview(overview),
        overview,
        suspects,
    )


def _entry(result: Result) -> Entry:
    status = "tolerated" if result.tolerated else result.verdict
    return Entry(result.property, status, _tally(result), result.prop.meaning, result.reason)


def _of_gate(report: GateRecord) -> Document:
    sections = [_gate_section(report, explainer) for explainer in report.changes]
    conclusion, run = gate_conclusion_of(report), evidence.of_run(report.run)
    return Document("faithprop gate", report.notes, sections, conclusion, report.ok, run)


def _gate_section(report: GateRecord, explainer: str) -> Section:
    changes, overview = report.changes[explainer], report.overviews.get(explainer)
    entries = [
        Entry(change.name, "skipped", NO_VERDICT)
        if (change.direction, change.summary) == ("same", NO_VERDICT)
        else Entry(
            change.name, change.direction, change.summary, evidence.of_line(change, overview)
        )
        for change in changes
    ]
    examples = accounts(tuple(change.example for change in changes if change.example))
    if overview is None:
        return Section(explainer, entries, examples, [], [])
    # Its own `error` line has another measure, so only a page adds the errors' pictures.
    suspects = suspects_of(overview.accuracy, {})
    return Section(
        explainer, entries, examples, [], [], evidence.of_overview(overview), overview, suspects
    )


def _tally(result: Result) -> str:
    """What the verdict rests on, as in `37 held, 1 violated`."""
    counts = (
        f"{result.counts[status]:,} {status}"
        for status in ("held", "violated", "undecided", "skipped")
        if result.counts[status]
    )
    audited = result.rows is not None and result.violated
    return ", ".join(counts) + (f" ({of_rows(result.share)} violated)" if audited else "")


def _remarks(results: list[Result], thin: bool) -> list[str]:
    """Why properties were left undecided, or with `thin` coverage decided so seldom."""
    unsettled = ("undecided", "held") if thin else ("undecided",)
    reasons = ((each.property, each.reason) for each in results if each.verdict in unsettled)
    return [f"{names}: {reason}." for names, reason in _by_reason(reasons) if reason]


def _by_reason(reasons: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Each reason once, after the names that share it."""
    names: dict[str, list[str]] = {}
    for name, reason in reasons:
        names.setdefault(reason, []).append(name)
    return [(", ".join(each), reason) for reason, each in names.items()]
