"""What a run returns: its record, which shows itself in a terminal, a notebook or a page."""

from typing import Any

from faithprop.render import text
from faithprop.results.audit import AuditRecord
from faithprop.results.gate import GateRecord
from faithprop.results.report import ReplayRecord, ReportRecord


class _Displayed:
    def __repr__(self: Any) -> str:
        return text.of_report(self).plain

    def to_html(self: Any, *, fragment: bool = False) -> str:
        """One self-contained page, or with `fragment`, one element for a notebook."""
        from faithprop.render.page import page_of  # Matplotlib is slow to load.

        return page_of(self, fragment=fragment)

    def _repr_html_(self) -> str:
        return self.to_html(fragment=True)


class Report(_Displayed, ReportRecord):
    """The verdicts of a check or an audit. It is true if it is `ok`."""


class AuditReport(Report, AuditRecord):
    """A report with a verdict for every row."""


class GateReport(_Displayed, GateRecord):
    """What got worse and what got better since the baseline."""


class Replay(ReplayRecord):
    def __repr__(self) -> str:
        return text.of_replay(self).plain
