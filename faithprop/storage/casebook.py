"""The folder of saved cases, as one explainer's runs use it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from faithprop.cases import Case
from faithprop.errors import UsageError
from faithprop.models import Model
from faithprop.properties import Standard
from faithprop.storage.codec import ModelChanged
from faithprop.storage.saved_cases import SavedCase, saved_for
from faithprop.targets import Target


@dataclass
class Casebook:
    folder: Path
    target: Target | None = None
    model_target: str | None = None
    notes: list[str] = field(default_factory=list)

    def cases(
        self, explainer: str, standard: Standard, model: Model | None
    ) -> Iterator[tuple[str, Case, Path]]:
        """The saved cases that apply to this run, each with its property and its file."""
        for path, saved in saved_for(explainer, self.folder):
            same_claim = (saved.suite, saved.case.output) == (standard.suite, standard.output)
            same_model = saved.model_target == self.model_target
            if same_claim and same_model and (saved.case.users_model is None) == (model is None):
                try:
                    yield saved.property_name, saved.case.restored(model), path
                except ModelChanged as change:
                    self.notes.append(f"{path} was not replayed: {change}.")
                except UsageError as error:
                    raise UsageError(f"{path}: {error}") from error

    def save(
        self, explainer: str, prop: str, standard: Standard, case: Case, reason: str
    ) -> str | None:
        saved = SavedCase.of(
            case,
            explainer=explainer,
            target=self.target,
            model_target=self.model_target,
            property_name=prop,
            standard=standard,
            reason=reason,
        )
        try:
            return str(saved.write(self.folder))
        except OSError as error:
            self.notes.append(f"The case could not be saved in {self.folder}: {error.strerror}.")
            return None
