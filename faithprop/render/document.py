"""What a report says, in the one shape that every format renders."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from faithprop.judging.outcome import STATUSES
from faithprop.render import figures
from faithprop.render.accounts import Account, Line, accounts
from faithprop.render.conclusions import claim_of, conclusion_of, extent_of, gate_conclusion_of
from faithprop.render.figures import FeatureError, share_of_rows, wrong_features
from faithprop.results.audit import AuditRecord
from faithprop.results.gate import NO_VERDICT, GateRecord
from faithprop.results.report import Coverage, Overview, Record, ReportRecord
from faithprop.results.result import Result
from faithprop.suites import PROPERTIES, select
from faithprop.words import counted

_MOODS = {
    **dict.fromkeys(("held", "tolerated", "same", "better"), "good"),
    **dict.fromkeys(("violated", "worse"), "bad"),
    **dict.fromkeys(("error", "undecided", "stale"), "broken"),
    "skipped": "neutral",
}
_GATE_LINES = {
    "claim": "The scores explain the same output and class as before, in the same game.",
    "coverage": "The explainer still gives valid scores on the cases where it did.",
    "error": "The scores' distance from the truth, relative to the truth's size.",
    "size": "The scores' size, relative to the truth's.",
    "angle": "How far the scores point away from the truth.",
    "noise": "The scores' spread between seeds, relative to the truth's size.",
}
_LISTED = 10  # rows that fit one line


class Entry(NamedTuple):
    name: str
    status: str
    summary: str
    meaning: str = ""
    reason: str = ""

    @property
    def mood(self) -> str:
        return _MOODS[self.status]


class Section(NamedTuple):
    """Everything about one explainer."""

    explainer: str
    entries: Sequence[Entry] = ()
    accounts: Sequence[Account] = ()
    remarks: Sequence[str] = ()
    figures: Sequence[Line] = ()
    overview: Overview | None = None
    features: Sequence[FeatureError] = ()

    @property
    def applied(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.status != "skipped"]

    @property
    def asides(self) -> list[str]:
        """One line for all the checks that did not apply, and then the remarks."""
        idle = ((each.name, each.reason) for each in self.entries if each.status == "skipped")
        listed = "; ".join(f"{names} ({why})" if why else names for names, why in _by_reason(idle))
        return [f"did not apply: {listed}", *self.remarks] if listed else [*self.remarks]

    @property
    def evidence(self) -> list[Line]:
        """For a reviewer who was not there. Like a document's `run`, it is only for files."""
        if (overview := self.overview) is None:
            return []
        coverage = overview.coverage
        needed = f"; a pass needs {coverage.least:.0%}" if coverage.least else ""
        stated = {name: value for name, value in overview.settings.items() if value is not None}
        lines = [
            ("claim", f"the scores are {claim_of(overview)}"),
            ("coverage", f"{extent_of(coverage)} came to a verdict{needed}"),
            ("settings", ", ".join(f"{name} {value}" for name, value in stated.items())),
        ]
        for name, each in overview.inputs.items():
            lines += [(name, each.description), *([("", each.digest)] if each.digest else [])]
        return lines


class Document(NamedTuple):
    title: str
    notes: tuple[str, ...]
    sections: list[Section]
    conclusion: str
    run: list[Line]

    @property
    def accounts(self) -> list[Account]:
        return [account for section in self.sections for account in section.accounts]


def document_of(report: Record) -> Document:
    if isinstance(report, GateRecord):
        command, conclusion = "gate", gate_conclusion_of(report)
        sections = [_gate_section(report, explainer) for explainer in report.changes]
    else:
        assert isinstance(report, ReportRecord)
        command = "audit" if isinstance(report, AuditRecord) else "check"
        conclusion = conclusion_of(report)
        sections = [_section(report, explainer) for explainer in report.overviews]
    run: list[Line] = []
    if report.run:
        versions = ", ".join(f"{name} {version}" for name, version in report.run.versions.items())
        run = [("date", report.run.date), ("versions", versions), ("repeat", report.run.command)]
    return Document(f"faithprop {command}", report.notes, sections, conclusion, run)


def _section(report: ReportRecord, explainer: str) -> Section:
    overview = report.overviews[explainer]
    results = [result for result in report.results if result.explainer == explainer]
    by_feature, worst_rows, error_rows = {}, "", []
    if isinstance(report, AuditRecord):
        by_feature, error_rows = report.by_feature, report.error_rows
        worst = report.worst_rows[:_LISTED]
        worst_rows = (
            report.ids.listed(worst) if report.ids and worst else ", ".join(map(str, worst))
        )
    features = wrong_features(overview.accuracy, by_feature)
    lines = {
        "worst rows": worst_rows,
        "by feature": figures.feature_line(features),
        "errors": figures.error_line(overview, violated=any(each.violated for each in results)),
        "metrics": figures.metric_line(overview.metrics),
    }
    entries = [_entry(result, overview.coverage, len(error_rows)) for result in results]
    remarks = _remarks(results, overview.coverage, partial=report.partial)
    shown = [line for line in lines.items() if line[1]]
    return Section(explainer, entries, accounts(results), remarks, shown, overview, features)


def _gate_section(report: GateRecord, explainer: str) -> Section:
    changes, overview = report.changes[explainer], report.overviews.get(explainer)
    entries = [
        Entry(each.name, "skipped", NO_VERDICT)
        if (each.direction, each.summary) == ("same", NO_VERDICT)
        else Entry(each.name, each.direction, each.summary, _meaning(each.name, overview))
        for each in changes
    ]
    examples = accounts(change.example for change in changes if change.example)
    # No figures: the gate's own `error` line has another measure.
    features = wrong_features(overview.accuracy if overview else None, {})
    return Section(explainer, entries, examples, overview=overview, features=features)


def _meaning(line: str, overview: Overview | None) -> str:
    if overview and line in PROPERTIES:
        return select(line, overview.claim)[0].meaning
    return _GATE_LINES.get(line, "")


def _entry(result: Result, coverage: Coverage, error_rows: int) -> Entry:
    """With counts that add up, as in `38 of 100 cases: 37 held, 1 violated`."""
    counts = {status: f"{count:,} {status}" for status, count in (+result.counts).items()}
    if result.rows is not None and result.violated:
        counts["violated"] += f" ({share_of_rows(result.share)})"
    listed = ", ".join(counts[status] for status in STATUSES if status in counts)
    total, asked, unit = result.counts.total(), coverage.asked, coverage.unit
    extent = f"{total:,} of {asked:,} {unit}" if total < asked else counted(total, unit)
    summary = f"{extent}: {listed}" if listed else extent
    if result.failed:
        summary = f"in {counted(error_rows or result.violated or 1, unit)}"
    status = "tolerated" if result.tolerated else result.verdict
    return Entry(result.property, status, summary, result.prop.meaning, result.reason)


def _remarks(results: list[Result], coverage: Coverage, *, partial: bool) -> list[str]:
    """Why properties were left undecided, or judged on fewer cases than were asked for."""
    reasons = []
    for each in results:
        fewer = coverage.unit == "cases" and 0 < each.counts.total() < coverage.asked
        if each.verdict == "undecided" or (each.verdict == "held" and not coverage.enough):
            reasons.append((each.property, each.reason))
        if fewer and each.verdict == "held" and each.prop.every > 1:
            reasons.append((each.property, f"judged on one case in {each.prop.every}"))
    remarks = [f"{names}: {reason}." for names, reason in _by_reason(reasons) if reason]
    stopped = (r.verdict == "violated" and r.counts.total() < coverage.asked for r in results)
    if coverage.unit == "cases" and not partial and any(stopped):
        remarks.append("The search stopped early, once it had a clear violation.")
    return remarks


def _by_reason(reasons: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Each reason once, after the names that share it."""
    names: dict[str, list[str]] = {}
    for name, reason in reasons:
        names.setdefault(reason, []).append(name)
    return [(", ".join(each), reason) for reason, each in names.items()]
