"""What a written report tells a reviewer who was not there: what was checked, when and how."""

from faithprop.render.accounts import Line
from faithprop.results.gate import Change
from faithprop.results.provenance import Run, Subject
from faithprop.results.report import Coverage, Overview
from faithprop.suites import PROPERTIES, select

_GATE_LINES = {
    "claim": "The scores explain the same output and class as before, in the same game.",
    "coverage": "The explainer still gives valid scores on the cases where it did.",
    "error": "The scores' distance from the truth, relative to the truth's size.",
    "size": "The scores' size, relative to the truth's.",
    "angle": "How far the scores point away from the truth.",
    "noise": "The scores' spread between seeds, relative to the truth's size.",
}


def claim_of(subject: Subject) -> str:
    return f"{subject.claim} (inferred)" if subject.inferred else subject.claim


def extent_of(coverage: Coverage) -> str:
    return f"{coverage.decided:,} of {coverage.asked:,} {coverage.unit}"


def of_line(change: Change, overview: Overview | None) -> str:
    """What a line of a gate's report means."""
    if overview and change.name in PROPERTIES:
        return select(change.name, overview.claim)[0].meaning
    return _GATE_LINES.get(change.name, "")


def of_overview(overview: Overview) -> list[Line]:
    coverage, subject = overview.coverage, overview.subject
    needed = f"; a pass needs {coverage.least:.0%}" if coverage.least else ""
    settings = (f"{name} {value}" for name, value in overview.settings.items() if value is not None)
    lines = [
        ("coverage", f"{extent_of(coverage)} came to a verdict{needed}"),
        ("settings", ", ".join(settings)),
    ]
    if subject is None:
        return lines
    for name, each in subject.inputs.items():
        lines += [(name, each.description), *([("", each.digest)] if each.digest else [])]
    return [("claim", f"the scores are {claim_of(subject)}"), *lines]


def of_run(run: Run | None) -> list[Line]:
    if run is None:
        return []
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    return [("date", run.date), ("versions", versions), ("repeat", run.command)]
