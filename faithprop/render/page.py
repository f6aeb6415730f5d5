"""A report as one HTML page, with no script and nothing to fetch."""

from functools import cache, partial

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from faithprop.render.bars import score_bars, violation_bars
from faithprop.render.document import Document, Entry, document_of
from faithprop.render.pictures import pictures_of
from faithprop.render.text import inert
from faithprop.results.audit import AuditRecord
from faithprop.results.report import Record, ReportRecord

_MOOD_BY_EXIT_CODE = ("good", "bad", "broken")


def page_of(report: Record, *, fragment: bool = False) -> str:
    """With `fragment`, one element for a notebook, which takes on the notebook's own colours."""
    document = document_of(report)
    radius = report.settings["radius"] if isinstance(report, ReportRecord) else None
    template = _templates().get_template("report.html" if fragment else "page.html")
    return template.render(
        document=document,
        mood=_MOOD_BY_EXIT_CODE[report.exit_code],
        settings=_settings(report) if isinstance(report, ReportRecord) else {},
        matrix=_side_by_side(document),
        violations=violation_bars(report) if isinstance(report, AuditRecord) else None,
        pictures_of=partial(pictures_of, radius=radius),
        score_bars=score_bars,
    )


def _settings(report: ReportRecord) -> dict[str, object]:
    """A page travels without the command that made it."""
    shared = report.settings
    own = {
        f"{explainer}: {name}": value
        for explainer, basis in report.bases.items()
        for name, value in basis.settings.items()
        if shared[name] is None
    }
    return {name: value for name, value in (shared | own).items() if value is not None}


def _side_by_side(document: Document) -> dict[str, list[Entry | None]]:
    """For each property, every explainer's entry, if it has one."""
    columns = [{entry.name: entry for entry in section.entries} for section in document.sections]
    return {name: [each.get(name) for each in columns] for column in columns for name in column}


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader("faithprop.render"),
        autoescape=True,
        finalize=_inert_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _inert_text(value: object) -> object:
    """Applied to all that a template prints, before it is escaped."""
    return inert(value) if isinstance(value, str) and not isinstance(value, Markup) else value
