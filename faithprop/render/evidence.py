"""What a written report tells a reviewer who was not there: what was checked, when and how."""

from faithprop.render.accounts import Line
from faithprop.results.provenance import Run, Subject
from faithprop.results.report import Basis, Coverage


def claim_of(subject: Subject) -> str:
    return subject.claim + " (inferred)" * subject.inferred


def extent_of(coverage: Coverage) -> str:
    return f"{coverage.decided:,} of {coverage.asked:,} {coverage.unit}"


def of_basis(basis: Basis) -> list[Line]:
    coverage, subject = basis.coverage, basis.subject
    covered = f"{extent_of(coverage)} came to a verdict; a pass needs {coverage.least:.0%}"
    settings = (f"{name} {value}" for name, value in basis.settings.items() if value is not None)
    lines = [("coverage", covered), ("settings", ", ".join(settings))]
    if subject is None:
        return lines
    lines.insert(0, ("claim", f"the scores are {claim_of(subject)}"))
    for name, each in subject.inputs.items():
        lines += [
            (name, each.description),
            *([("", f"xxh128 {each.digest}")] if each.digest else []),
        ]
    return lines


def of_run(run: Run | None) -> list[Line]:
    if run is None:
        return []
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    return [("date", run.date), ("versions", versions), ("repeat", run.command)]
