"""What a report says, in the one shape that every format renders."""

from dataclasses import dataclass
from typing import Literal

from faithprop.render.accounts import Account, Line, accounts
from faithprop.results.audit import AuditRecord
from faithprop.results.gate import GateRecord
from faithprop.results.report import Coverage, Record, ReportRecord, Result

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
_LISTED = 5  # features that fit one line


@dataclass(frozen=True)
class Entry:
    name: str
    status: str
    summary: str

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


@dataclass(frozen=True)
class Document:
    title: str
    notes: tuple[str, ...]
    sections: list[Section]
    conclusion: str
    ok: bool


def document_of(report: Record) -> Document:
    if isinstance(report, GateRecord):
        return _of_gate(report)
    assert isinstance(report, ReportRecord)
    sections = []
    for explainer in report.bases:
        results = [result for result in report.results if result.explainer == explainer]
        entries = [
            Entry(each.property, "tolerated" if each.tolerated else each.verdict, _tally(each))
            for each in results
        ]
        thin = not report.bases[explainer].coverage.enough
        remarks = [
            remark for remark in (*_remarks(results, thin), _figures(report, explainer)) if remark
        ]
        details = _audit_details(report) if isinstance(report, AuditRecord) else []
        sections.append(Section(explainer, entries, accounts(tuple(results)), remarks, details))
    title = "faithprop audit" if isinstance(report, AuditRecord) else "faithprop check"
    return Document(title, report.notes, sections, _conclusion(report), report.ok)


def _of_gate(report: GateRecord) -> Document:
    sections = [
        Section(
            name,
            [Entry(change.name, change.direction, change.summary) for change in changes],
            accounts(tuple(change.example for change in changes if change.example)),
            [],
            [],
        )
        for name, changes in report.changes.items()
    ]
    return Document("faithprop gate", report.notes, sections, _gate_conclusion(report), report.ok)


def _gate_conclusion(report: GateRecord) -> str:
    worse, better, stale = (report.count(each) for each in ("worse", "better", "stale"))
    if report.update == "recorded":
        return f"UPDATED: {f'accepted {worse}' if worse else 'nothing'} worse than the baseline."
    if worse:
        kept = ", so nothing was written" * (report.update == "refused")
        remedy = "If that is intended, run `faithprop gate --update --accept`."
        return f"FAIL: {worse} worse than the baseline{kept}. {remedy}"
    if stale:
        remedy = "Run `faithprop gate --update` and commit the result."
        return f"NOT CHECKED: {stale} stale, and nothing else is worse than the baseline. {remedy}"
    gain = f" {better} better: `faithprop gate --update` locks that in." if better else ""
    return f"PASS: nothing is worse than the baseline.{gain}"


def _audit_details(report: AuditRecord) -> list[Line]:
    shares = sorted(report.by_feature.items(), key=lambda item: -item[1])[:_LISTED]
    lines = [
        ("worst rows", ", ".join(map(str, report.worst_rows[:10]))),
        ("by feature", ", ".join(f"{name} {share:.1%}" for name, share in shares if share)),
    ]
    return [line for line in lines if line[1]]


def _tally(result: Result) -> str:
    """What the verdict rests on, as in `37 held, 1 violated`."""
    counts = (
        f"{result.counts[status]:,} {status}"
        for status in ("held", "violated", "undecided", "skipped")
        if result.counts[status]
    )
    share = f" ({result.share:.1%} violated)" if result.rows is not None and result.violated else ""
    return ", ".join(counts) + share


def _remarks(results: list[Result], thin: bool) -> list[str]:
    """Why properties came to no verdict, or with `thin` coverage to so few. Each reason once."""
    by_reason: dict[str, list[str]] = {}
    for result in results:
        unsettled = ("skipped", "undecided", "held") if thin else ("skipped", "undecided")
        if result.verdict in unsettled and result.reason:
            by_reason.setdefault(result.reason, []).append(result.property)
    return [f"{', '.join(names)}: {reason}." for reason, names in by_reason.items()]


def _figures(report: ReportRecord, explainer: str) -> str:
    labels = {
        "spearman": "Spearman's ρ with the slopes",
        "local_r2": "local R²",
        "sparsity": "sparsity",
        "resolution": "sampling would notice errors, as a share of the largest score, from",
    }
    found = report.metrics.get(explainer, {})
    # An R² has no lower limit, and how far below −1 it lies tells nobody anything.
    shown = {key: f"{value:.3g}" if value >= -1 else "below −1" for key, value in found.items()}
    return ", ".join(f"{label} {shown[key]}" for key, label in labels.items() if key in shown)


def _conclusion(report: ReportRecord) -> str:
    verdicts = [result.verdict for result in report.results if not result.tolerated]
    coverages = [basis.coverage for basis in report.bases.values()]
    thinnest = min(coverages, key=lambda each: (each.enough, each.decided / each.asked))
    if report.partial:
        return "PARTIAL: cut short, so these are only the rows that were finished."
    if report.ok:
        tolerated = len(report.results) - len(verdicts)
        found = "no violation"
        if tolerated:
            found = f"violations of {tolerated} properties stay within the allowed share"
        idle = dict.fromkeys(r.property for r in report.results if r.verdict == "skipped")
        never = f" Never ran: {', '.join(idle)}." if idle else ""
        return f"PASS: {found} in the {_extent(thinnest)} that came to a verdict.{never}"
    if "error" in verdicts:
        return "ERROR: the check could not run to its end."
    if "violated" in verdicts:
        return f"FAIL: {verdicts.count('violated')} of {len(report.results)} checks violated."
    if "undecided" in verdicts:
        return "NOT CHECKED: too little could be decided, for the reason above."
    if not thinnest.decided:
        return "NOT CHECKED: no faithfulness property applied to any case."
    remedy = "--min-coverage" if thinnest.unit == "rows" else "--examples"
    return (
        f"NOT CHECKED: only {_extent(thinnest)} came to a verdict, and a pass needs "
        f"{thinnest.least:.0%}. Remove the cause above, or lower `{remedy}`."
    )


def _extent(coverage: Coverage) -> str:
    return f"{coverage.decided:,} of {coverage.asked:,} {coverage.unit}"
