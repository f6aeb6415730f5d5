"""A report as one HTML page, with no script and nothing to fetch."""

from functools import cache, partial

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import style

from faithprop.render.bars import feature_bars, score_bars
from faithprop.render.chart import SIZE
from faithprop.render.document import document_of
from faithprop.render.error_pictures import error_pictures
from faithprop.render.maps import maps_of, tokens_of
from faithprop.render.pictures import pictures_of
from faithprop.render.text import COMMANDS, inert
from faithprop.results.report import Record, ReportRecord

_MOOD_BY_EXIT_CODE = ("good", "bad", "broken")


@style.context("default")  # Matplotlib's own, whatever the user's is
def page_of(report: Record, *, fragment: bool = False) -> str:
    """With `fragment`, one element for a notebook, which takes on the notebook's own colours."""
    radius = report.settings["radius"] if isinstance(report, ReportRecord) else None
    template = _templates().get_template("report.html" if fragment else "page.html")
    return template.render(
        document=document_of(report.exported()),
        mood=_MOOD_BY_EXIT_CODE[report.exit_code],
        size=SIZE,
        commands=COMMANDS,
        error_pictures=error_pictures,
        feature_bars=feature_bars,
        maps_of=maps_of,
        tokens_of=tokens_of,
        pictures_of=partial(pictures_of, radius=radius),
        score_bars=score_bars,
    )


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
