"""The folder of saved cases, as one explainer's runs use it."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from faithprop.cases import Case
from faithprop.data.dataset import Dataset
from faithprop.errors import UsageError
from faithprop.judging.claim import Claim
from faithprop.results.result import Result
from faithprop.storage.claims import follows_paths
from faithprop.storage.codec import StoredCase
from faithprop.storage.row_references import Changed
from faithprop.storage.saved_cases import FORMAT, SavedCase, saved_for
from faithprop.storage.targets import Target


@dataclass
class CaseFolder:
    folder: Path
    target: Target | None
    model_target: str | None
    flags: list[str]
    """What `faithprop replay` has to be told, since it loads nothing that only a file names."""
    notes: list[str] = field(default_factory=list)

    @classmethod
    def for_api(cls, folder: Path, target: Target | None, dataset: Dataset | None) -> Self:
        """Objects have no names on the command line, so the reader gets placeholders for them."""
        flags = (
            []
            if target and target.built_in
            else ["--explainer", target.name if target else "TARGET"]
        )
        if dataset:
            flags += ["--model", "MODEL", "--data", "FILE"]
            if dataset.background_rows is None:
                flags += ["--background", "FILE"]
        return cls(folder, target, None, flags)

    def cases(
        self, explainer: str, claim: Claim, dataset: Dataset | None
    ) -> Iterator[tuple[str, Case]]:
        """The saved cases that apply to this run, each with its property."""
        for path, saved in saved_for(explainer, self.folder):
            # In a run on several kinds of model, those that lack the output have their own.
            outputs = claim.output, *claim.other_outputs
            game = saved.game if saved.format > 1 else claim.known_game and "background"
            parts = saved.suite, game, saved.groups, saved.fixed_background
            same_claim = saved.case.output in outputs and parts == (
                claim.suite.setting,
                claim.known_game,
                claim.players.groups,
                bool(claim.background),
            )
            same_model = saved.model_target == self.model_target
            if same_claim and same_model and (saved.case.users_model is None) == (dataset is None):
                try:
                    yield (
                        saved.property_name,
                        saved.case.restored(dataset.model if dataset else None, dataset),
                    )
                except Changed as change:
                    self.notes.append(f"{path} was not replayed: {change}.")
                except UsageError as error:
                    raise UsageError(f"{path}: {error}") from error

    def saved(self, result: Result, claim: Claim, dataset: Dataset | None) -> Result:
        """Save the result's counterexample, and return the result with the file's name."""
        example = result.counterexample
        assert example is not None
        case = StoredCase.of(example.case, dataset if example.private else None)
        of_the_data = dataset is not None and dataset.background_rows is not None
        record = SavedCase(
            format=FORMAT,
            explainer=result.explainer,
            target=self.target.name if self.target else None,
            options=dict(self.target.options) if self.target else {},
            model_target=self.model_target,
            property_name=result.property,
            **{key: value for key, value in claim.stated.items() if key != "output"},
            groups=claim.players.groups,
            fixed_background=bool(claim.background),
            default_background=of_the_data and not claim.inferred,
            along_paths=follows_paths(claim),
            variant=claim.variant,
            # A reason may quote the row.
            reason="" if case.rows else example.reason,
            case=case,
        )
        try:
            file = str(record.write(self.folder))
        except OSError as error:
            self.notes.append(f"The case could not be saved in {self.folder}: {error.strerror}.")
            return result
        command = shlex.join(["faithprop", "replay", file, *self.flags])
        return replace(result, counterexample=replace(example, file=file, command=command))
