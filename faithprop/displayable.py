"""How a report shows itself. Renderers depend on reports, so they are imported only when called."""

from abc import ABC, abstractmethod
from typing import Any


class Displayable(ABC):
    @property
    @abstractmethod
    def exit_code(self) -> int:
        """0 for a pass, 1 for a finding, 2 if it could not run or could not decide."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The report as strict JSON data."""

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        from faithprop.render import text
        from faithprop.render.document import document_of

        return text.of_document(document_of(self)).plain

    def to_html(self) -> str:
        """One self-contained page."""
        from faithprop.render.page import page_of

        return page_of(self)

    def _repr_html_(self) -> str:
        from faithprop.render.page import page_of

        return page_of(self, fragment=True)
